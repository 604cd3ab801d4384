// Downloads the pretrained weights of a run into the cache, for jobs without network access.
#pragma once

#include "trainer/run.h"

// Also validates the encoder, so that an unsupported one is rejected before a job is queued. Sets
// *directory to its location, which the caller frees, or to NULL if there is nothing to fetch.
Status fetch_encoder(char **directory, const char *model);
Status fetch_run_weights(char **directory, const RunConfig *config);

// Returns the encoder that `config` names, or the trained model that refers to one; NULL if the run
// needs neither.
const char *fetch_get_source(const RunConfig *config);
