// Trains each model enabled in the settings, and selects the best classifier.
#pragma once

#include "trainer/netflow/netflow_data.h"
#include "trainer/run.h"

// Each classifier is trained on `data->train_subset` and evaluated on `data->validation`. Tree
// models are then retrained on both; a network keeps its best epoch. In `results`, adds
// "validation" to each entry of "models", and the tree models' importances to each entry of
// "features".
Status netflow_compare_models(json_t *results, NetflowModel *model, Tape *tape,
                              const NetflowData *data, const NetflowSettings *settings,
                              const Run *run);
