// Isolation forest (Liu, Ting and Zhou): random splits isolate an outlier at a smaller depth.
#pragma once

#include "base/random.h"
#include "models/netflow/forest.h"

typedef struct {
    int tree_count;
    int rows_per_tree; // subsample size
} IsolationSettings;

// The forest predicts the mean depth at which a row is isolated.
Forest *isolation_forest_fit(const Samples *samples, IsolationSettings settings, Random random);
