// BERT's normalizer and pre-tokenizer in one pass: splits text into the words that WordPiece
// encodes.
#pragma once

#include <stddef.h>

enum { WORD_MAX_CHARACTERS = 100 };

extern const char *const
    bert_special_tokens[]; // NULL-terminated; each always forms a word by itself

// `word` is not NUL-terminated, and is NULL if it exceeds WORD_MAX_CHARACTERS. Return false to
// stop.
typedef bool (*WordVisitor)(void *context, const char *word, size_t size);

// `lower_case` also strips accents. Invalid UTF-8 bytes and U+FFFD are dropped.
void bert_pretokenize(const char *text, bool lower_case, WordVisitor visit, void *context);
