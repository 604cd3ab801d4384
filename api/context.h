// The state that the calls of the public API share.
#pragma once

#include "api/cleanup.h"
#include "api/design_options.h"
#include "inference/embed.h"
#include "inference/locate.h"
#include "inference/trace.h"

struct rtlens_context {
    char *model;
    char *repository; // may be NULL
    DeviceChoice device;
    bool no_cache;
    DesignOptions design;   // with the file lists' macros and include directories
    BlockKindMask kinds;    // 0 if none were given
    GStrv listed_paths;     // from the file lists
    GStrv root_directories; // real paths; NULL if reading is not confined
    Search *search;         // opened by the first locate call
    Tracer *tracer;         // opened by the first trace call, with its cache
    CacheDirectory trace_cache_directory;
    DiskCache *trace_cache;
    Embedder *embedder;      // opened by the first embed call
    int embedder_max_tokens; // the option that it was opened with
};

// These enclose each call that reads RTL. context_end_call returns `status`.
void context_begin_call(const rtlens_context *context);
rtlens_status context_end_call(Status status);

// Returns `paths`, which may be NULL, followed by those of the file lists. The caller frees it.
GStrv context_list_paths(const rtlens_context *context, const char *const *paths);

// Sets *revision to the commit to read, or to NULL for the files on disk.
Status context_resolve_revision(const char **revision, const rtlens_context *context);
