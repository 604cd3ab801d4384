// Finds instances whose logic is absent or is not RTL.
#pragma once

#include "rtl/loader.h"

// Adds the instantiated modules that are undefined or only stubs, once per instantiating file, and
// the gate-level netlists. The first `file_count` elements of `files` are the design files.
void module_gaps_collect(Unread *unread, const GPtrArray *files, size_t file_count);
