// Index terms for matching requests to RTL. Prose and identifiers yield the same terms: "the FIFO's
// depths" matches `fifo_depth_q`.
#pragma once

#include "features/text/word_scan.h"

#include <glib.h>

typedef enum {
    TERMS_STEMS,         // stemmed words of prose and identifiers, without stop words
    TERMS_BIGRAMS,       // two consecutive stems
    TERMS_ABBREVIATIONS, // likely abbreviations: req for "request", cnt for "count"
    TERMS_IDENTIFIERS,   // whole identifiers, without suffixes such as _i, _o, _d and _q
    TERM_KIND_COUNT
} TermKind;

typedef struct {
    GArray *by_kind[TERM_KIND_COUNT]; // of uint64_t hashes
} Terms;

Terms terms_new(void);
void terms_clear(Terms *terms);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Terms, terms_clear)

// Overwrites `terms` with those of `text`.
void terms_extract(Terms *terms, const char *text);

// Appends `word` in lowercase, preceded by a space unless `text` is empty or ends in a NUL. Omits
// its overlap with the next word, so that a text encoder reads each character once.
void terms_append_word(GString *text, Word word);

enum { MAX_TERM_LENGTH = 63 };

typedef struct {
    char text[MAX_TERM_LENGTH + 1]; // lowercase
    size_t length;
} TermToken;

typedef struct {
    TermToken surface, stem;
    uint64_t stem_hash;
} StemmedToken;

// Fills `token` from `word`. Returns false for a stop word or a single character.
bool terms_stem_token(StemmedToken *token, Word word);

// Returns a score in [0, 1] for either token being an abbreviation of the other, such as "wkup" and
// "wakeup".
float terms_score_abbreviation(const StemmedToken *query_token, const StemmedToken *code_token);

// Returns the stem hash of a WORDS_SPLIT `word`, or 0 for a stop word or a single character.
uint64_t terms_hash_stem(Word word);

// Returns the TERMS_IDENTIFIERS hash of a WORDS_WHOLE `word`, and shortens it to the hashed part.
uint64_t terms_hash_identifier(Word *word);
