// Follows a signal or a parameter through a design's logic, ports and hierarchy.
#pragma once

#include "base/cache/disk_cache.h"
#include "rtl/source/sources.h"

typedef enum { TRACE_DRIVERS, TRACE_LOADS } TraceDirection;
extern const char *const trace_direction_names[]; // "drivers", "loads", NULL

typedef struct {
    char *const *defines;  // see FrontendOptions.defines
    char *const *exclude;  // see path_matches_patterns; may be NULL
    DiskCache *disk_cache; // borrowed; its namespace must be the build ID. May be NULL
} TracerOptions;

// Keeps the parsed files between queries.
typedef struct Tracer Tracer;

Tracer *tracer_new(const TracerOptions *options);
void tracer_free(Tracer *tracer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tracer, tracer_free)

typedef struct {
    // `signal`, `signal.member[3]`, `module.signal`, `module.instance.signal`, `package::name` or
    // `FILE:LINE`. With `target_module`, a module.
    const char *name;
    char *const *paths; // those that the tree was opened with; NULL-terminated, not empty
    TraceDirection direction;
    int depth;             // the number of assignments to follow; 0 for no limit
    size_t max_step_count; // 0 for no limit. The deepest steps are dropped first
    bool includes_clocks;  // whether to follow clocks and resets
    // If not NULL, the steps are the ports that a new signal needs from module `name` to this one.
    const char *target_module;
} TraceQuery;

// `tree` is freshly opened by checkout_open_sources or repository_open_sources, and is filtered
// here; tree->unread may hold more gaps, such as those of file lists. *out receives
//   {"name", "direction", "roots": [ROOT], "steps": [STEP], "truncated", "unread"}
// where a STEP has "signal", "from", "to", "role", "timing" and "depth" (docs/tracing.md), and
// carries its source line as "file", "line" and "text". A name that is not found is an input error.
// Logs the summary of the gaps once per Tracer.
Status tracer_trace(json_t **out, Tracer *tracer, SourceTree *tree, const TraceQuery *query);

// These format a result of tracer_trace as the command prints it. The caller frees the text.
char *trace_to_text(const json_t *trace);
char *trace_to_json_lines(const json_t *trace); // a line per step; the first also has "unread"
