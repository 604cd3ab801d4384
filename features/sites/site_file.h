// One file version's text, items and terms. It depends on no other file and is a contiguous,
// pointer-free buffer, so it can be stored in a DiskCache.
#pragma once

#include "features/ranker/terms.h"
#include "rtl/design/items.h"

// An occurrence of an identifier. Both bits are set in a port connection.
typedef struct {
    uint32_t name : 30, is_defined : 1, is_read : 1;
} Mention;

typedef enum {
    SHAPE_TOKENS,
    SHAPE_LOGIC_OPERATORS,
    SHAPE_CHOICES, // ?: operators
    SHAPE_ARITHMETIC,
    SHAPE_NUMBERS,
    SHAPE_SELECTS,
    SHAPE_MACROS,
    SHAPE_TODOS,
    SHAPE_COUNT
} ItemShape;

// Each range ends where the next item's begins.
typedef struct {
    uint32_t first_mention, first_comment_stem;
    uint8_t shape[SHAPE_COUNT]; // saturated counts
} ItemTerms;

// A distinct identifier, without suffixes such as _i and _q.
typedef struct {
    uint64_t hash;
    uint32_t first_stem; // in `name_stems`; the range ends where the next name's begins
    uint32_t item_count;
} FileName;

enum { MAX_STEM_TEXT = 18 };

typedef struct {
    uint64_t hash;
    uint32_t item_count;
    uint8_t length, stem_length; // of `text`, and of its prefix that is the stem
    char text[MAX_STEM_TEXT];    // lowercase; not NUL-terminated
} FileStem;

// Evidence that a stem of an identifier abbreviates a word of the comment beside it.
typedef struct {
    uint32_t word, abbreviation; // indices into `stems`
} Abbreviation;

typedef struct {
    uint32_t item_count, name_count, stem_count, mention_count;
    uint32_t name_stem_count, comment_stem_count, abbreviation_count, text_size;
} SiteFileSizes;

// A non-owning view of the buffer.
typedef struct {
    SiteFileSizes sizes;
    const FileName *names; // [name_count + 1]
    const FileStem *stems;
    const Item *items;
    const ItemTerms *item_terms; // [item_count + 1]
    const Mention *mentions;
    const uint32_t *name_stems, *comment_stems; // indices into `stems`
    const Abbreviation *abbreviations;
    const char *text; // NUL-terminated
} SiteFile;

GBytes *site_file_build(const char *text, size_t size);
SiteFile site_file_make_view(GBytes *bytes);

FileStem file_stem_from_token(const StemmedToken *token);
// As terms_score_abbreviation, with `word` as the query token.
float file_stem_score_abbreviation(const FileStem *word, const FileStem *stem);
