// The last step of fine-tuning a model from ranker.start.
#pragma once

#include "trainer/locator/experiment.h"

// Collective. Replaces experiment->locator with the model at `start_path` if that has a higher
// validation MRR. Each stage keeps its own best epoch, but a better first ranker changes the
// reranker's inputs, so the cascade as a whole can still get worse.
Status adaptation_keep_better_model(Experiment *experiment, const char *start_path);
