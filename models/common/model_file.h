// A complete model in one safetensors file: weights, architecture, and either the vocabulary or the
// name of the LoRA adapter's base encoder.
#pragma once

#include "models/common/request_hashes.h"
#include "models/locator/builtin.h"
#include "models/locator/locator.h"

#define MODEL_FILE_NAME "model.safetensors"

// Returns the model file in `path` if that is a directory, otherwise a copy of `path`. The caller
// frees it.
char *model_file_resolve_path(const char *path);

// `path` is as for model_file_read.
Status model_file_open(Safetensors **out, const char *path);

Status model_file_write(const char *path, const Locator *locator,
                        const RequestHashes *trained_requests);

// `path` is a built-in model's name, a model file or a run directory. `tape` and `cache` are passed
// to text_view_finalize.
Status model_file_read(Locator **out, Tape *tape, const char *path, CacheDirectory *cache);
// Like model_file_read, but does not finalize the text view.
Status model_file_read_for_training(Locator **out, Device *device, const char *path);

// Reads only the architecture, so it needs no device and no text encoder.
Status model_file_read_config(LocatorConfig *config, const char *path);

// Adds the requests that the model trained on, and clears is_complete unless the file has them all.
Status model_file_read_trained_requests(RequestHashes *hashes, const char *path);

// Hashes the file's bytes. `path` is as for model_file_read.
Status model_file_compute_hash(uint64_t *hash, const char *path);
