// Resolves a pretrained model by hub name or directory, using the Hugging Face cache layout.
#pragma once

#include "base/error.h"

// Sets *directory to a directory that contains all `files` (NULL-terminated): `model` itself if it
// is a directory, otherwise the cached snapshot of the hub name NAME[@REVISION], after downloading
// any missing files. A snapshot directory is named by its commit. The caller frees it.
Status hf_hub_fetch_model(char **directory, const char *model, const char *const *files);

// Sets *index to that of one of `candidates` (NULL-terminated) that `model` has, and fetches that
// file; or to -1 if it has none. A file that is already present is preferred, and then an earlier
// one. `model` is a directory or NAME@COMMIT. With HF_HUB_OFFLINE, a file of which the cache has no
// record is an error if `is_strict`, and otherwise counts as absent.
Status hf_hub_fetch_any(int *index, const char *model, const char *const *candidates,
                        bool is_strict);
