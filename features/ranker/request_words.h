// A request's distinct stems, with their usage in the request and their document frequency in a
// design.
#pragma once

#include "features/ranker/inverted_index.h"
#include "features/ranker/ranker_input.h"

enum { MAX_REQUEST_WORDS = 64, MAX_REQUEST_TOKENS = 256 };

typedef struct {
    StemmedToken token; // the first occurrence in the request
    uint32_t first_position, frequency;
    bool in_tag, in_subject, in_identifier, is_uppercase;
    uint32_t block_count, file_count; // those whose code or comments contain the stem
    uint32_t *block_counts_by_file;   // [the index's file_count]
} RequestWord;

typedef struct {
    RequestWord words[MAX_REQUEST_WORDS];
    uint8_t token_words[MAX_REQUEST_TOKENS]; // as in RankerInput
    uint32_t count, token_count;
    GString *text; // the tokens, lowercased and space-separated
} RequestWords;

RequestWords *request_words_new(const InvertedIndex *index, const char *request);
void request_words_free(RequestWords *words);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RequestWords, request_words_free)

// Fills `features` [words->count, WORD_FEATURE_COUNT].
void request_words_compute_features(uint8_t *features, const RequestWords *words,
                                    const InvertedIndex *index);
