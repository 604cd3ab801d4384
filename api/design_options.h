// Options that control how RTL is read.
#pragma once

#include "rtl/design/design.h"

typedef struct {
    char *kind_names;
    GStrv defines;
    GStrv include_directories;
    GStrv file_lists, relative_file_lists; // -f and -F
    GStrv exclude;
    Unread list_gaps; // sources that the file lists skipped
} DesignOptions;

// Reads the -f and -F file lists. Appends their files to *operands, and their macros and include
// directories to `options`, so call it before using either.
Status design_options_read_file_lists(GStrv *operands, DesignOptions *options);
// Validates `options`, and sets *kinds if --kinds was given.
Status design_options_validate(BlockKindMask *kinds, const DesignOptions *options);
// Returns an error if there are file lists, which cannot describe a Git revision.
Status design_options_reject_file_lists(const DesignOptions *options);
void design_options_clear(DesignOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DesignOptions, design_options_clear)
