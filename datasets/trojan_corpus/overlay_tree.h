// A view of a source tree with fewer files, or with other content for one of them.
#pragma once

#include "rtl/source/sources.h"

// Borrows `base`, which still supplies included files, and copies `files`, an array of SourceFile
// sorted by path. If `path` is not NULL, that file has the content `text`.
SourceTree *overlay_tree_new(SourceTree *base, const GArray *files, const char *path,
                             const GString *text);
