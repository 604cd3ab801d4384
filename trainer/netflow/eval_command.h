// `rtlens eval` for netflow runs: evaluates the classifiers on another labeled dataset.
#pragma once

#include "base/json.h"

// The Task's evaluation callback.
Status netflow_evaluate_run(json_t **results, const char *run_path, char *const *overrides);
