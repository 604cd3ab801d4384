// Hardware sources that are not read: those in other formats, and those that the user excludes.
#pragma once

#include "rtl/source/sources.h"

// Whether the extension of `path` denotes a hardware source for which source_is_rtl is false.
bool source_is_skipped(const char *path);
// Adds `path` to `unread` if source_is_skipped.
void source_report_skipped(Unread *unread, const char *path);

// Removes the files and gaps of `tree` that match `patterns` (see path_matches_patterns). The files
// remain available to `include, and supply macros. Call it at most once on a tree.
void source_tree_exclude(SourceTree *tree, char *const *patterns);
