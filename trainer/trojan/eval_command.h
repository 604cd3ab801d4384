// Evaluates a saved screener on a set of labeled designs.
#pragma once

#include "base/json.h"

// Implements `rtlens eval` for the task. The metrics are under the key "assessed".
Status evaluate_screener(json_t **results, const char *run_directory, char *const *overrides);
