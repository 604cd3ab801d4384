// Okapi BM25 over a small set of documents.
#pragma once

#include "features/text/word_scan.h"

#include <glib.h>

typedef struct Bm25 Bm25;

// Indexes the words of `documents` [count]. WORDS_WHOLE is the paper's baseline.
Bm25 *bm25_new(const char *const *documents, size_t count, WordRule rule);
// Maps a word of a document or query to its term, or to 0 to skip it.
typedef uint64_t (*TermHashFunction)(Word word);
Bm25 *bm25_new_with_term_hash(const char *const *documents, size_t count, WordRule rule,
                              TermHashFunction hash_term);

// Returns the terms of `text`, followed by 0. The caller frees them.
uint64_t *bm25_tokenize(size_t *term_count, const char *text, WordRule rule,
                        TermHashFunction hash_term);
// Like bm25_new_with_term_hash for tokenized `documents`, but faster, since it can score only
// `queries` (NULL-terminated).
Bm25 *bm25_new_for_queries(const uint64_t *const *documents, size_t count, WordRule rule,
                           TermHashFunction hash_term, const char *const *queries);
void bm25_free(Bm25 *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bm25, bm25_free)

// Fills `scores` with one score per document.
void bm25_score_query(float *scores, const Bm25 *index, const char *query);
// Like bm25_score_query, but a term that is repeated in `query` counts once.
void bm25_score_distinct_terms(float *scores, const Bm25 *index, const char *query);

// The formula's two factors, for indexes with other layouts. A term contributes idf * frequency /
// (frequency + saturation) to a document's score.
double bm25_compute_idf(size_t document_count, size_t document_frequency);
double bm25_compute_saturation(double length, size_t document_count, double total_length);
