// The RTL front end: builds a Design from a SourceTree.
#pragma once

#include "base/cache/disk_cache.h"
#include "rtl/design/design.h"
#include "rtl/source/sources.h"

typedef struct {
    BlockKindMask kinds;
    char *const
        *defines; // NULL-terminated NAME or NAME=VALUE; if empty, all `ifdef branches are parsed
    int thread_count;      // 0 means parallel_get_thread_count()
    DiskCache *disk_cache; // borrowed; its namespace must be the build ID. May be NULL
} FrontendOptions;

// Holds a bounded cache of analyzed file versions, keyed by their content and their includes.
// Thread-safe.
typedef struct Frontend Frontend;

Frontend *frontend_new(const FrontendOptions *options);
void frontend_free(Frontend *frontend);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Frontend, frontend_free)

// *out may outlive `frontend` and `tree`. Syntax errors do not fail the build: the blocks that
// parse are returned, and (*out)->unread has the rest.
Status frontend_build_design(Design **out, Frontend *frontend, SourceTree *tree, DesignParts parts);
// The same, with `kinds` instead of FrontendOptions.kinds.
Status frontend_build_design_with_kinds(Design **out, Frontend *frontend, SourceTree *tree,
                                        BlockKindMask kinds, DesignParts parts);
// The first phase of frontend_build_design: returns the analyzed files, as loader_load_files does.
Status frontend_load_files(GPtrArray **files, Frontend *frontend, SourceTree *tree);

// Releases the file versions that were not used since the previous call, and resets the count
// below.
void frontend_trim_caches(Frontend *frontend);

// Returns the number of distinct file versions that were only partially parsed so far.
size_t frontend_get_partial_file_count(Frontend *frontend);
