// Combines a block model's scores with the site ranker's shares, in both directions. The two are
// trained apart, so neither has learned from the other's fit to its training requests.
#pragma once

#include "features/sites/site_selection.h"
#include "rtl/design/design.h"

// Reweights `items` [count] toward the blocks and files that `block_scores` favor, and fills
// `site_terms` [block_count] with the term to add to each block's score. The scores are logits.
void block_fusion_apply(float *site_terms, ItemShares *items, uint32_t count,
                        const SiteIndex *index, const Design *design, const float *block_scores);
