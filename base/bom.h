// The UTF-8 byte order mark, which some editors write at the start of a file.
#pragma once

#include <string.h>

// Returns the mark's length in bytes if `text` starts with it, and otherwise 0.
static inline size_t bom_get_length(const char *text) {
    return strncmp(text, "\uFEFF", 3) == 0 ? 3 : 0;
}
