// Finds the leading and trailing comments of a block.
#pragma once

#include "rtl/preprocess/lexer.h"

// Returns the comments directly above [start, end), then the trailing ones, joined by newlines. The
// caller frees the result.
char *comments_extract_adjacent(const LexedFile *lexed, uint32_t start, uint32_t end);
