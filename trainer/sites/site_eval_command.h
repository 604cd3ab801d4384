// `rtlens eval` for a site ranker.
#pragma once

#include "trainer/sites/site_evaluation.h"

#define NO_BLOCK_MODEL "none"

// Reads the feature ranker `name` for SiteEvaluation.block_model. *out stays NULL if `name` is
// NO_BLOCK_MODEL.
Status site_block_model_read(Locator **out, Tape *tape, const char *name);

Status sites_run_eval(json_t **results, const char *model_path, char *const *overrides);
