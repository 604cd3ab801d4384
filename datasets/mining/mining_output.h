// Receives a repository's mined commits: counts them, drops duplicates, and writes the rest.
#pragma once

#include "datasets/mining/mined_commit.h"
#include "datasets/mining/settings.h"
#include "datasets/shards/duplicate_index.h"
#include "datasets/shards/writer.h"

typedef struct MiningOutput MiningOutput;

// Borrows its arguments. Changes that are in `known_requests`, which may be NULL, are dropped.
MiningOutput *mining_output_new(DatasetWriter *writer, Repository *repository,
                                const DuplicateIndex *known_requests);
void mining_output_free(MiningOutput *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MiningOutput, mining_output_free)

// A CommitSink, whose `data` is the MiningOutput.
Status mining_output_add_commit(void *data, MinedCommit *owned_commit);

const FilterCounts *mining_output_get_counts(const MiningOutput *output);

// Assigns the splits, adds them and the dropped duplicates to `origin`, and commits the dataset.
Status mining_output_commit(MiningOutput *output, json_t *origin, const MiningSettings *settings);
