// Trains a FeatureNetwork of any kind with the training loop.
#pragma once

#include "models/common/feature_network.h"
#include "trainer/loop.h"

typedef struct {
    const char *name; // stage name in the log and in metrics
    const Samples *training;
    // The epoch with the lowest Brier score on these samples is kept; if NULL, the last epoch.
    const Samples *validation;
    Schedule schedule;
} NetworkFitOptions;

// Fits the scaler, initializes the weights from `context->random` and minimizes cross-entropy.
// Batches are not sharded across ranks.
Status network_fit(FeatureNetwork *network, const NetworkFitOptions *options,
                   const LoopContext *context);
