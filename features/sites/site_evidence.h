// Scores of a request against every item and file of a design, before any learning.
#pragma once

#include "features/sites/site_query.h"

typedef enum {
    CHANNEL_CODE,
    CHANNEL_SUBJECT,
    CHANNEL_DEFINED,
    CHANNEL_COMMENT,
    CHANNEL_FUZZY,
    CHANNEL_COVERAGE,
    CHANNEL_DEFINED_COVERAGE,
    CHANNEL_BIGRAMS,
    CHANNEL_QUOTED,
    CHANNEL_SIBLING,
    CHANNEL_LOCAL,   // words weighted by their rarity within the item's file
    CHANNEL_CONTEXT, // the words of the item, of the items that enclose it, and of its file's name
    // The rest are propagated from the best-matching items, through the names that they share.
    CHANNEL_SAME_FILE,
    CHANNEL_OTHER_FILE,
    CHANNEL_FAN_IN,
    CHANNEL_SECOND_FAN_IN,
    CHANNEL_COUNT
} Channel;

typedef struct {
    float values[CHANNEL_COUNT];
} Channels;

typedef struct {
    WordMask code, defined, comment, fuzzy, enclosing;
} ItemWords;

typedef enum {
    FILE_SCORE_NAME,
    FILE_SCORE_NAME_SUBJECT,
    FILE_SCORE_NAME_TAG,
    FILE_SCORE_NAME_FUZZY,
    FILE_SCORE_NAME_COVERAGE,
    FILE_SCORE_NAME_QUOTED,
    FILE_SCORE_DIRECTORY,
    FILE_SCORE_BM25,
    FILE_SCORE_BM25_SUBJECT,
    FILE_SCORE_SHARE, // of each word's occurrences in the design
    FILE_SCORE_QUOTED,
    FILE_SCORE_SIZE,
    FILE_SCORE_SHARED_NAMES,
    FILE_SCORE_INSTANCES,
    FILE_SCORE_TOTAL,
    FILE_SCORE_CHILDREN, // the best total of the files that it instantiates
    FILE_SCORE_PARENTS,
    FILE_SCORE_COUNT
} FileScore;

typedef struct {
    Channels maxima; // over its items
    WordMask name_words, concentrated_words;
    float scores[FILE_SCORE_COUNT];
} FileEvidence;

typedef struct {
    const SiteIndex *index; // borrowed
    SiteQuery *query;
    Channels *channels; // [item_count], each divided by its maximum over the design
    Channels maxima;
    ItemWords *item_words; // [item_count]
    float *priorities;     // [item_count]: a fixed blend of the above, which selects the candidates
    FileEvidence *files;   // [file_count]
} SiteEvidence;

SiteEvidence *site_evidence_new(const SiteIndex *index, const char *request);
void site_evidence_free(SiteEvidence *evidence);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SiteEvidence, site_evidence_free)

// Returns the indices of the `count` largest of the non-negative `values` [value_count], in
// descending order. The caller frees them.
uint32_t *select_top_indices(const float *values, uint32_t value_count, uint32_t count);
