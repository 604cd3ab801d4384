// Source files on disk, filtered by Git's ignore rules.
#pragma once

#include "rtl/source/sources.h"

// Like source_tree_from_disk, but an untracked file that its checkout ignores is not part of the
// design, unless it or its ignored directory is in `paths`. Outside a checkout, nothing is ignored.
// A submodule that is not checked out is added to (*out)->unread.
Status checkout_open_sources(SourceTree **out, char *const *paths,
                             char *const *include_directories);
// The same, but Git's ignore rules do not apply.
Status checkout_open_all_sources(SourceTree **out, char *const *paths,
                                 char *const *include_directories);

// Returns `path` relative to the root of the working directory's checkout, or else of its own;
// NULL outside any checkout. The caller frees the result.
char *checkout_find_relative_path(const char *path);
