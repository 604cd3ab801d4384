// The training stages of a cascade model (ranker, LoRA adapter, reranker), and their examples from
// all of a run's datasets.
#pragma once

#include "trainer/locator/ranker_examples.h"
#include "trainer/locator/settings.h"
#include "trainer/loop.h"

typedef struct {
    Experiment *experiment;
    const TrainSettings *settings;
    RankerExamples *design_examples; // the ranker's, kept until `shortlists` is made from them
    RankerExamples *shortlists; // rerank candidates of the training requests; computed on first use
} CascadeStages;

void cascade_stages_clear(CascadeStages *stages);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CascadeStages, cascade_stages_clear)

// Collective. Trains `component`; the components before it must already be trained.
Status cascade_stages_train(CascadeStages *stages, ModelComponent component,
                            const LoopContext *context);
