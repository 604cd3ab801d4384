// Finds a diff's changes in a design, whose files may be those before or after it.
#pragma once

#include "features/sites/diff_parser.h"
#include "features/sites/site_index.h"

// A run of changed lines, as the items [first, end) that it overlaps on each side. An empty range
// lies before the item `first`.
typedef struct {
    uint32_t first[DIFF_SIDE_COUNT], end[DIFF_SIDE_COUNT];
} ItemChange;

typedef struct {
    uint32_t file;       // in the SiteIndex
    DiffSide index_side; // the version that the SiteIndex has
    SiteFile versions[DIFF_SIDE_COUNT];
    GBytes *bytes;   // backing storage of the other version
    GArray *changes; // of ItemChange, ascending; each has an item
} ChangedFile;

// *out receives an array of ChangedFile, which borrows from `index`. The paths that are not in
// `index` are appended to `skipped_paths`. A hunk that fits neither version is an input error.
Status diff_find_changes(GArray **out, GPtrArray *skipped_paths, const Diff *diff,
                         const SiteIndex *index);
