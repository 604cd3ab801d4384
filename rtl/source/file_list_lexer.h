// Splits a simulator's file list into words.
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef struct {
    char *text;           // with quotes removed and environment variables expanded
    GStrv parts;          // `text` split at each + that is neither quoted nor from a variable
    char *unset_variable; // the first unset variable, which is left unexpanded; or NULL
    uint32_t line;
} ListWord;

// *words receives a GArray of ListWord that owns its elements. `path` is used in error messages.
Status file_list_split_words(GArray **words, const char *text, const char *path);
