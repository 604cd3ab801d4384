// Mines one commit: its request, the parent's snapshot of each IP that it touches, and the relevant
// blocks.
#pragma once

#include "datasets/mining/layout.h"
#include "datasets/mining/message.h"
#include "datasets/mining/mined_commit.h"
#include "rtl/frontend.h"

// Shared by all threads.
typedef struct {
    const MiningSettings *settings;
    const Layout *layout;
    // NULL if the caller supplies the request. Then neither the message nor max_ips drops a commit,
    // and a merge is diffed against its first parent.
    const MessageRules *messages;
    Frontend *frontend;
    BlockKindMask kinds; // of the block part
} MiningRules;

// Never fails: an unreadable commit gets a `filter_reason` that says so.
MinedCommit *commit_mine(Repository *repository, const MiningRules *rules, const git_oid *id);
