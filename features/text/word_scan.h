// Splits prose or RTL into words. Chinese and Japanese have no spaces, so a run of their characters
// yields its overlapping character bigrams, or its only character.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef enum {
    WORDS_WHOLE, // runs of letters, digits and _
    WORDS_SPLIT, // also splits at _, at case changes and between letters and digits
} WordRule;

typedef struct {
    const char *start;
    size_t length;
    uint64_t hash;  // FNV-1a of the lowercased characters
    size_t overlap; // the number of trailing bytes that the next word repeats
} Word;

// Sets `word` to the next word and advances `*cursor` past it. Returns false at the end of the
// text.
bool word_scan_next(Word *word, const char **cursor, WordRule rule);
