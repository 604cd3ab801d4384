// Trains the ranker or reranker of a cascade model, with a listwise loss over the blocks of each
// example.
#pragma once

#include "trainer/locator/ranker_examples.h"
#include "trainer/loop.h"

// Collective. The caller sets stage.name and stage.schedule.
Status ranker_stage_train(Experiment *experiment, const FeatureRanker *ranker, Stage stage,
                          const RankerExamples *training, const RankerExamples *validation,
                          const LoopContext *context);

// Collective. Fits the ranker's confidence model on `examples`.
Status ranker_stage_fit_confidence(Experiment *experiment, const FeatureRanker *ranker,
                                   const RankerExamples *examples);
