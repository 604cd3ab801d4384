// The result of mining one commit.
#pragma once

#include "datasets/mining/filter_counts.h"
#include "datasets/mining/git.h"

// A change as a request of one part of the dataset.
typedef struct {
    FilterReason filter_reason;
    Design *snapshot;        // this and `relevant_blocks` are complete only for FILTER_KEPT
    GArray *relevant_blocks; // of uint32_t
} ChangeLabels;

// One commit's change to one IP.
typedef struct {
    char *ip;
    ChangeLabels parts[PART_COUNT];
    GArray *hunks;        // of Hunk
    uint64_t change_hash; // as in Request
    GArray *files; // of SourceFile: the site snapshot's files, whose paths that snapshot owns
} IpChange;

typedef struct {
    git_oid id;
    int64_t time;
    FilterReason filter_reason; // FILTER_KEPT if any change is kept as a block request; else the
                                // commit's reason, or its first change's
    char *request;
    char *structured; // as in Request
    char *error_text; // why the commit was unreadable or unparsed, or got no LLM reply
    GArray *changes;  // of IpChange, sorted by IP
} MinedCommit;

MinedCommit *mined_commit_new(const git_oid *id);
// The result is valid until the next call.
IpChange *mined_commit_add_change(MinedCommit *commit, const char *ip);
// Whether any change is kept, in either part.
bool mined_commit_is_kept(const MinedCommit *commit);
// Assigns `reason` to the commit and to each of its changes, where they were kept so far.
void mined_commit_drop(MinedCommit *commit, FilterReason reason);
void mined_commit_free(MinedCommit *commit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MinedCommit, mined_commit_free)

void ip_change_drop(IpChange *change, FilterReason reason); // in each part that kept it
// Copies the list of the files in `sources`. Requires the site snapshot.
void ip_change_set_files(IpChange *change, const SourceTree *sources);
