// Training on several datasets, without leaking the requests that the primary one holds out.
#pragma once

#include "datasets/shards/dataset.h"

// Opens the block part at `path`. Fails if it has a request of `primary` in an earlier split.
// Otherwise moves to SPLIT_COUNT each of its training requests that has the commit or the diff of a
// held-out request of `primary`, or mostly the blocks of a held-out IP.
Status more_data_open(Dataset **out, Dataset *primary, const char *path, bool should_warn);

// Appends the training requests that more_data_open leaves in each of `paths` (NULL-terminated) to
// `dataset`, a block part whose own requests and ids stay as they are. Updates its summary and
// hash.
Status more_data_append(Dataset *dataset, char *const *paths);
