// A design's graph under two name-matching rules that, unlike the DTG, ignore scopes and ports.
// They give graphs near the paper's in size.
#pragma once

#include "rtl/design/design.h"

// Counts of ordered pairs of distinct blocks, once for each signal name that links the pair.
typedef struct {
    uint64_t edge_count_by_name; // the first block writes the name and the second reads it
    uint64_t
        edge_count_by_mention; // both blocks access the name, as all flip-flops access their clock
} NameLinks;

// `design` must include DESIGN_DFGS.
NameLinks name_links_count(const Design *design);

// Sets `out` to the Edge array that edge_count_by_mention counts. An edge has the role and timing
// with which its target uses the name. The count is quadratic in a name's blocks, so it has a
// limit.
Status name_links_build_mention_edges(GArray **out, const Design *design);
