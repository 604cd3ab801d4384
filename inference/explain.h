// Explains a block's rank with evidence that a user can verify.
#pragma once

#include "features/ranker/inverted_index.h"

typedef struct Explainer Explainer;

// Borrows `index`.
Explainer *explainer_new(const InvertedIndex *index, const char *request);
void explainer_free(Explainer *explainer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Explainer, explainer_free)

typedef struct {
    GArray *lines; // of uint32_t: ascending offsets of the best-matching lines in the block; at
                   // least one
    GPtrArray
        *words; // the request's words that occur in the block or its comments, by descending IDF
    GArray *drivers; // of uint32_t: blocks that this block reads, excluding clock and reset edges
    GArray *readers; // of uint32_t: blocks that read this block, with the same exclusion
} Explanation;

Explanation explainer_explain_block(const Explainer *explainer, uint32_t block);
void explanation_clear(Explanation *explanation);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Explanation, explanation_clear)

// Whether the code or comments of `block` contain a stem of `request`.
bool block_matches_request(const Block *block, const char *request);
