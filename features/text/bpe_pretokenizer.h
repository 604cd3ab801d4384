// GPT-2's pre-tokenizer: splits text into the words within which byte-level BPE merges.
#pragma once

#include <stddef.h>

// Returns the size in bytes of the first word of `text`, which must not be empty.
size_t bpe_get_word_size(const char *text);
