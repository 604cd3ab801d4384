// Confines the sources that a thread reads to a set of directories.
#pragma once

#include "base/error.h"

// Sets *real_paths to those of `directories`, which is NULL-terminated. The caller frees it.
Status root_directories_resolve(GStrv *real_paths, const char *const *directories);

// Sets this thread's roots, which are borrowed, from root_directories_resolve. NULL allows any
// path.
void root_directories_set(char *const *real_paths);

// Returns STATUS_BAD_INPUT if `path`, with its symlinks resolved, is outside this thread's roots.
Status root_directories_check(const char *path);
