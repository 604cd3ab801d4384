// Builds the BM25 indexes of snapshots, which share most of their block texts, from cached terms.
#pragma once

#include "features/text/bm25.h"
#include "rtl/design/design.h"

// Thread-safe. It keeps the terms of texts with ids below `text_count`, up to `budget_bytes`.
typedef struct TermCache TermCache;

TermCache *term_cache_new(uint32_t text_count, size_t budget_bytes, WordRule rule,
                          TermHashFunction hash_term);
void term_cache_free(TermCache *cache);

// Like bm25_new_for_queries, for the block texts of `design`.
Bm25 *term_cache_build_index(TermCache *cache, const Design *design, const char *const *queries);
