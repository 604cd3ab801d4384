// Trains classification trees by Gini impurity (CART), singly or as a random forest (Breiman) mixed
// with extremely randomized trees (Geurts, Ernst and Wehenkel).
#pragma once

#include "base/random.h"
#include "models/netflow/forest.h"

typedef struct {
    int tree_count;
    int min_leaf_rows;          // minimum row count of a leaf
    int max_depth;              // maximum number of splits above a leaf; 0 for no limit
    double feature_fraction;    // fraction of features tried per split; 0 for sqrt(feature count)
    bool use_bootstrap;         // each tree samples its rows with replacement
    double extra_tree_fraction; // fraction of extremely randomized trees, which use all rows and
                                // try one random threshold per feature
    // try one random threshold for each feature
} ForestSettings;

// The leaves hold class probabilities. `gains` is NULL or [column_count], and receives the total
// impurity reduction of each feature. The result is independent of the thread count.
Forest *forest_fit(double *gains, const Samples *samples, const ForestSettings *settings,
                   Random random);
