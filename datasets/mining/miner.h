// Builds a dataset from a Git history.
#pragma once

#include "datasets/mining/settings.h"
#include "datasets/shards/duplicate_index.h"

// Logs the counts of kept and dropped commits. The dataset does not depend on `thread_count`; 0
// means one for each processor. If no request is kept, fails and writes nothing. Changes that are
// in `known_requests`, which may be NULL, are dropped.
Status miner_build_dataset(const char *repository_path, const char *output_directory,
                           const MiningSettings *settings, const DuplicateIndex *known_requests,
                           int thread_count);
