// A site ranker in one safetensors file.
#pragma once

#include "models/common/request_hashes.h"
#include "models/locator/site_ranker.h"

Status site_model_write(const char *path, const SiteRanker *ranker,
                        const RequestHashes *trained_requests);

// `path` is MODEL_SITES, a model file or a run directory.
Status site_model_read(SiteRanker **out, Device *device, const char *path);
// False also if `path` cannot be read, which model_file_read then reports.
bool site_model_exists(const char *path);
