// Mines commits on several threads, and delivers them in order.
#pragma once

#include "datasets/mining/commit.h"

typedef Status (*CommitSink)(void *data, MinedCommit *commit); // takes ownership of `commit`

// Calls `sink` on the calling thread for each of `commits` (of git_oid), until it fails. The
// calling thread counts toward `thread_count`: it mines whenever the next result is not ready.
// Lookahead is bounded to a few batches a thread.
Status pipeline_mine_commits(const char *repository_path, const MiningRules *rules,
                             const GArray *commits, int thread_count, CommitSink sink, void *data);
