// Locates files relative to librtlens, or to the executable that links this code statically, in a
// build tree, an installation or a bundle.
#pragma once

// Returns the path of `name` in the first of `search_directories` (NULL-terminated, relative to
// that binary's directory) that contains it, or NULL. The caller frees it.
char *installation_find_file(const char *name, const char *const *search_directories);
