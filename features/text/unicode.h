// Character properties as in Hugging Face's tokenizers. Their tables are older than utf8proc's, and
// they treat an unknown mark or punctuation character as a letter.
#pragma once

#include <stdint.h>
#include <utf8proc.h>

enum { UNICODE_MAX_DECOMPOSITION = 4 };

// Exact for the categories that BERT tests: non-spacing marks, punctuation, separators and
// controls.
utf8proc_category_t unicode_get_category(int32_t code);
bool unicode_is_ideograph(int32_t code);

// Fills `decomposition` with the canonical decomposition of `code`, which may be `code` itself.
// Returns its length.
int unicode_decompose(int32_t decomposition[UNICODE_MAX_DECOMPOSITION], int32_t code);
int unicode_get_combining_class(int32_t code);
