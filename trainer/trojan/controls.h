// Control baselines that ignore a design's logic: logistic regression on its token count, and a
// random forest on its token counts by kind.
#pragma once

#include "trainer/loop.h"
#include "trainer/trojan/prediction.h"

// Trains on `training_designs`, and fills in the control columns of `predictions`, an array of
// DesignPrediction.
Status controls_predict_designs(GArray *predictions, const GPtrArray *training_designs,
                                const LoopContext *context);
