// Model initialization for training.
#pragma once

#include "trainer/locator/experiment.h"
#include "trainer/locator/settings.h"

// Initializes the weights from the seed, except those loaded from a pretrained text encoder or from
// ranker.start.
Status model_init_locator(Locator **out, const Experiment *experiment,
                          const TrainSettings *settings);

// Hashes the initial weights of `component`, with the vocabulary or pretrained encoder that they
// depend on.
uint64_t model_init_compute_digest(const Locator *locator, ModelComponent component);
