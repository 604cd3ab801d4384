// The site ranker's input: the features of some items of a design, for one request.
//
// Trained weights depend on these features: any change must increment SITE_FEATURES_VERSION.
#pragma once

#include "features/sites/site_evidence.h"

#define SITE_FEATURES_VERSION 1

enum { SITE_FEATURE_COUNT = 248, SITE_WORD_FEATURE_COUNT = 16, SITE_REQUEST_FEATURE_COUNT = 32 };

// Where a word of the request matches, relative to an item.
typedef enum {
    SITE_MATCH_CODE,
    SITE_MATCH_DEFINED,
    SITE_MATCH_COMMENT,
    SITE_MATCH_FUZZY,
    SITE_MATCH_ENCLOSING,
    SITE_MATCH_NEARBY,
    SITE_MATCH_FILE_NAME,
    SITE_MATCH_FILE,
    SITE_MATCH_COUNT
} SiteMatch;

// Categories (kinds and flags) and the request's hashed stems select rows of embedding tables.
enum { SITE_CATEGORY_SLOTS = 8, SITE_CATEGORY_COUNT = 256 };
enum { SITE_STEM_BUCKETS = 4096, SITE_REQUEST_STEM_SLOTS = 32 };

// Features are 8-bit fixed point, as the feature ranker's are.
typedef struct {
    WordMask matches[SITE_MATCH_COUNT];
    uint8_t features[SITE_FEATURE_COUNT];
    uint8_t categories[SITE_CATEGORY_SLOTS];
    uint32_t item; // design-wide
} SiteRow;

typedef struct {
    uint8_t features[SITE_REQUEST_FEATURE_COUNT];
    uint16_t stems[SITE_REQUEST_STEM_SLOTS]; // the request's first distinct stems, then zeros
    uint32_t word_count, row_count;
    uint16_t word_stems[MAX_QUERY_WORDS];
    uint8_t word_features[MAX_QUERY_WORDS][SITE_WORD_FEATURE_COUNT];
    SiteRow rows[];
} SiteInput;

// `items` [count] must be ascending. The caller frees the result.
SiteInput *site_input_new(const SiteEvidence *evidence, const uint32_t *items, uint32_t count);
