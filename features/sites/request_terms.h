// Splits a request into words and identifiers, and records how it uses each. Reads no design.
#pragma once

#include "features/sites/site_query.h"

typedef struct {
    uint64_t hash; // see terms_hash_identifier
    uint32_t first_token, token_count;
    bool is_code; // has an underscore, a digit or inner capitals, or is in backquotes
    float salience;
} RequestIdentifier;

typedef struct {
    GArray *words;       // of QueryWord, at most MAX_QUERY_STEMS; without ids, weights or neighbors
    GArray *tokens;      // of uint32_t: each occurrence's index in `words`
    GArray *identifiers; // of RequestIdentifier: each whole word
} RequestTerms;

RequestTerms request_terms_extract(const char *request);
void request_terms_clear(RequestTerms *terms);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RequestTerms, request_terms_clear)
