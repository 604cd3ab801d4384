// Parser for simulator file lists (the arguments of -f and -F).
#pragma once

#include "rtl/design/unread.h"

// The contents of one or more file lists, as strings in order of appearance.
typedef struct {
    GPtrArray *paths;
    GPtrArray *include_directories;
    GPtrArray *defines; // NAME or NAME=VALUE
    Unread unread;      // hardware sources in other languages
} FileLists;

// Relative paths are resolved against the working directory in `cwd_relative_lists` (-f), and
// against the list's directory in `self_relative_lists` (-F). Each array is NULL or
// NULL-terminated. The caller must clear `out`, even on failure.
Status file_lists_read(FileLists *out, char *const *cwd_relative_lists,
                       char *const *self_relative_lists);
void file_lists_clear(FileLists *lists);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FileLists, file_lists_clear)

bool define_is_valid(const char *define); // NAME or NAME=VALUE
