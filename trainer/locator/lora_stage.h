// Trains the LoRA adapter of a cascade model's text encoder. The contrastive loss compares a
// request with one relevant block, with hard negatives from the first ranker, and with in-batch
// negatives.
#pragma once

#include "trainer/locator/ranker_examples.h"
#include "trainer/locator/settings.h"
#include "trainer/loop.h"

// Collective. Uses the examples of `shortlists` that have trains_encoder set.
Status lora_stage_train(Experiment *experiment, const StageSettings *settings,
                        const RankerExamples *shortlists, const LoopContext *context);
