// Feature selection: keeps the top k features by ANOVA F-score.
#pragma once

#include "trainer/netflow/netflow_data.h"

// F-scores are computed on `data->train_subset`. If features.top lists several values of k, selects
// the one for which a small forest has the lowest validation Brier score. Adds to `results`
// "features", one object per feature kept, and "selection", one per k tried.
void netflow_select_features(json_t *results, NetflowData *data, NetflowModel *model,
                             const NetflowSettings *settings);
