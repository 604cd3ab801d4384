// The blobs of a Hugging Face cache: files named by the SHA-256 or Git blob id of their content.
// Other programs share the cache, so no function removes a blob.
#pragma once

#include "base/error.h"

enum { HF_SHA1_DIGITS = 40 };

// Both return false if `text` is NULL.
bool hf_is_commit_id(const char *text);
bool hf_is_blob_hash(const char *text);

// Returns STATUS_FAILED if the content of `path` does not have `hash`.
Status hf_blob_verify(const char *path, const char *hash);

// Whether `link`, a file of a snapshot, refers to a blob whose content does not match its name.
bool hf_blob_is_modified(const char *link);

// Renames `download_path` to `blob_path`. A file that is already there is kept under a new name.
Status hf_blob_install(const char *download_path, const char *blob_path);
