// Reads a unified diff, as `git diff` and `diff -u` write it.
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef enum { DIFF_OLD, DIFF_NEW, DIFF_SIDE_COUNT } DiffSide;

typedef struct {
    const char *paths[DIFF_SIDE_COUNT]; // hunks of one file share the pointers
    uint32_t starts[DIFF_SIDE_COUNT];   // the number of the file's lines before the hunk
    uint32_t first_line, line_count;    // in Diff.lines; each starts with ' ', '-', '+' or '\'
} DiffHunk;

typedef struct {
    char *text;       // owns the lines and the paths
    GPtrArray *lines; // without line endings
    GArray *hunks;    // of DiffHunk
} Diff;

// Text between the files' sections is skipped. The caller clears `diff`, even on failure.
Status diff_parse(Diff *diff, const char *text);
void diff_clear(Diff *diff);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Diff, diff_clear)

// Whether `line` of a hunk is part of the file on `side`. Editors strip an empty line's prefix.
static inline bool diff_line_has_side(const char *line, DiffSide side) {
    return !*line || *line == ' ' || *line == (side == DIFF_OLD ? '-' : '+');
}
