// The baselines for sites: BM25 over windows of MAX_SITE_LINES lines, with identifiers split and
// stemmed, and a block ranking with each block shown by its best window.
#pragma once

#include "features/sites/site_selection.h"
#include "rtl/design/design.h"

typedef struct WindowScorer WindowScorer;

WindowScorer *window_scorer_new(void);
void window_scorer_free(WindowScorer *scorer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WindowScorer, window_scorer_free)

// Scores the windows of `index`, which it borrows until the next call. It keeps the terms of the
// previous index's files.
void window_scorer_score(WindowScorer *scorer, const SiteIndex *index, const char *request);

// Both return an array of at most `max_count` Site that do not overlap, best first.
GArray *window_scorer_rank_windows(const WindowScorer *scorer, uint32_t max_count);
// `order` [block_count] ranks the blocks of `design`.
GArray *window_scorer_rank_blocks(const WindowScorer *scorer, const Design *design,
                                  const uint32_t *order, uint32_t max_count);
