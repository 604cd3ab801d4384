// Resolves `include names to paths on disk. RTL is untrusted input, so an include may only resolve
// below the directories that the user specified.
#pragma once

#include <glib.h>

typedef struct IncludeSearch IncludeSearch;

// `directories` is NULL or NULL-terminated.
IncludeSearch *include_search_new(char *const *directories);
void include_search_free(IncludeSearch *search);

// Allows includes below `path` if it is a directory, or else below its parent directory. Symlinks
// are resolved first.
void include_search_allow_path(IncludeSearch *search, const char *path);
bool include_search_is_allowed(IncludeSearch *search, const char *path);

// Registers `path`, which is borrowed, for lookup by basename. A path with `is_fallback` is used
// only if no other matches.
void include_search_add_path(IncludeSearch *search, const char *path, bool is_fallback);

// Calls `try_path` on each candidate path for `name` in the file `including_path`, in order of
// precedence, until it returns true.
bool include_search_try_paths(const IncludeSearch *search, const char *including_path,
                              const char *name, bool (*try_path)(void *context, const char *path),
                              void *context);
