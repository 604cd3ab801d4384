// Trains a site ranker by cross-entropy between its softmax and the shares of the real hunks.
#pragma once

#include "models/locator/site_ranker.h"
#include "trainer/loop.h"

// `training` and `validation` are arrays of SiteExample. The validation score is the mean
// log-likelihood; if `validation` is empty, the last weights are kept.
Status site_stage_train(const SiteRanker *ranker, Schedule schedule, const GArray *training,
                        const GArray *validation, const LoopContext *context);
