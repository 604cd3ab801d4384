// Finds what the analyzed files leave unread.
#pragma once

#include "rtl/loader.h"

// Adds tree->unread, then each file's diagnostic, missing includes and undefined macros. `files` is
// the result of loader_load_files for `tree`.
void file_gaps_collect(Unread *unread, const GPtrArray *files, const SourceTree *tree);
