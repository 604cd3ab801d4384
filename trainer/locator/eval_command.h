// `rtlens eval`: evaluates a trained locator on any dataset.
#pragma once

#include "base/json.h"

// `model_path` names a run or a model. `overrides` (NULL-terminated) may set the keys data, splits,
// rankers, anonymise, wording, name, device and out. Only rank 0 receives `results`.
Status locator_run_eval(json_t **results, const char *model_path, char *const *overrides);
