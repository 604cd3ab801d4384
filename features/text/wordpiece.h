// BERT's WordPiece. tokenizer.h wraps and documents these functions.
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef struct WordPiece WordPiece;

Status wordpiece_new(WordPiece **out, const char *vocabulary, bool lower_case, const char *origin);
void wordpiece_free(WordPiece *wordpiece);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WordPiece, wordpiece_free)

int wordpiece_get_vocabulary_size(const WordPiece *wordpiece);
int wordpiece_encode(int32_t *ids, int max_ids, const WordPiece *wordpiece, const char *text);
