// A request's weighted words and identifiers, matched against a design's stems and names.
#pragma once

#include "features/sites/site_index.h"

// A set of query words: bit i stands for SiteQuery.words[i].
typedef uint64_t WordMask;
enum { MAX_QUERY_WORDS = 64, MAX_QUERY_STEMS = 1024 };

// NOLINTBEGIN(bugprone-macro-parentheses): `word` is a declarator
#define FOR_EACH_WORD(word, mask)                                                                  \
    for (WordMask rest = (mask), word = 0; rest && (word = __builtin_ctzll(rest), true);           \
         rest &= rest - 1)
// NOLINTEND(bugprone-macro-parentheses)

typedef enum [[clang::flag_enum]] {
    WORD_IN_SUBJECT = 1,
    WORD_IN_TAG = 2, // the subject's "[tag]" or "tag:"
    WORD_IN_IDENTIFIER = 4,
    WORD_IN_PROSE = 8, // outside identifiers
    WORD_OUTSIDE_LOG = 16,
    WORD_IS_UPPERCASE = 32,
    WORD_IN_NEW_IDENTIFIER = 64, // one that the design lacks
} WordFlag;
enum { WORD_FLAG_COUNT = 7 };

typedef struct {
    FileStem stem;
    uint32_t id; // in the design's stems, or SITE_INDEX_NOT_FOUND
    uint32_t position, frequency;
    unsigned flags;     // of WordFlag
    float salience;     // from its use in the request alone
    float weight;       // salience times IDF
    WordMask neighbors; // the words next to it in the request
} QueryWord;

// How a name of the design matches the request.
typedef struct {
    WordMask exact, fuzzy;
    float coverage; // the weight of its matched words, discounted by those that are not matched
    float bigrams;
    float quoted;  // its IDF and salience, if the request has the whole identifier
    float sibling; // its similarity to a compound identifier of the request other than itself
} NameMatch;

typedef struct {
    QueryWord words[MAX_QUERY_WORDS]; // those that match a stem of the design, by descending weight
    uint32_t word_count;
    WordMask subject, tag;
    GArray *all_words; // of QueryWord: the request's distinct stems in order, matched or not
    uint32_t token_count, identifier_count, new_identifier_count;
    WordMask *exact, *fuzzy; // [stem count]; fuzzy: abbreviations, acronyms and compounds
    NameMatch *names;        // [name count]
    GHashTable *identifiers; // set of the hashes of the request's whole words
} SiteQuery;

SiteQuery *site_query_new(const SiteIndex *index, const char *request);
void site_query_free(SiteQuery *query);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SiteQuery, site_query_free)

static inline float site_query_sum_weights(const SiteQuery *query, WordMask mask) {
    float sum = 0;
    FOR_EACH_WORD(word, mask) {
        sum += query->words[word].weight;
    }
    return sum;
}

// Matches the words of `text`, such as a path, which need not occur in the design. Sets `exact`,
// `fuzzy`, and as `coverage` the fraction of its words that match.
NameMatch site_query_match_text(const SiteQuery *query, const char *text);
