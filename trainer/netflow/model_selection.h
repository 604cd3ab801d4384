// Model selection: picks the best classifier on the validation set.
#pragma once

#include "models/netflow/netflow_model.h"

// `predictions[kind]` is [row_count, class_count], or NULL if that classifier was not trained.
// Returns the kind with the lowest Brier score, except that the forest, if trained, is replaced
// only by a model that is two standard errors better: otherwise a small validation set often
// selects a worse model by chance.
NetflowKind netflow_select_best_model(float *const *predictions, const Samples *samples);
