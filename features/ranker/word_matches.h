// Match features between a request's words and a block's fields, and the request's coverage of the
// block's identifiers.
#pragma once

#include "features/ranker/block_fields.h"
#include "features/ranker/request_words.h"

typedef struct WordMatcher WordMatcher;

WordMatcher *word_matcher_new(const InvertedIndex *index,
                              const RequestWords *words); // borrows both
void word_matcher_free(WordMatcher *matcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WordMatcher, word_matcher_free)

// Fills `matches` [MATCH_FEATURE_COUNT, word_count] and `coverage` [COVERAGE_FEATURE_COUNT], which
// must be zeroed.
void word_matcher_match_block(uint8_t *matches, uint8_t *coverage, WordMatcher *matcher,
                              uint32_t block, const BlockFields *fields);
