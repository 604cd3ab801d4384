// Checks that a commit's diff maps to the syntax tree: the paper's Appendix C.2, phase 2, check 2.
#pragma once

#include "datasets/mining/filter_counts.h"
#include "datasets/mining/git.h"
#include "datasets/mining/settings.h"
#include "rtl/design/design.h"

// One IP on one side of a commit.
typedef struct {
    const SourceTree *sources;
    const Design *design;
} IpVersion;

// Sets *reason if the change violates `rule`, and otherwise leaves it unchanged. For a file that
// was read only in part, also replaces *error_text.
Status hunks_filter_change(FilterReason *reason, char **error_text, Repository *repository,
                           HunkRule rule, IpVersion before, IpVersion after);
