// The requests that a model trained on, which no evaluation may score as held out. A request is
// recognized by its ID and commit, or, in a dataset that names its IPs differently, by its commit,
// subject line and the file of an answer.
#pragma once

#include "models/common/request_hashes.h"
#include "trainer/locator/experiment.h"
#include "trainer/locator/settings.h"

// Adds the training split of `dataset`.
Status trained_requests_add_dataset(RequestHashes *hashes, Dataset *dataset);

// Fills the new set `hashes` with all that a run trains on: the training splits of `dataset` and
// ranker.more_data, and the requests that ranker.start trained on.
Status trained_requests_collect(RequestHashes *hashes, Dataset *dataset,
                                const TrainSettings *settings);

// Removes the requests that the model at `model_path` trained on from the validation and test
// splits in the bit mask `splits` of the NULL-terminated `datasets`, and logs their count. Fails if
// that empties a split.
Status trained_requests_exclude(Dataset *const *datasets, const char *model_path, unsigned splits);
