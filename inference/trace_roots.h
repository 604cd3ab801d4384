// Resolves the names that `trace` takes.
#pragma once

#include "rtl/flow/flow_graph.h"

typedef struct {
    LinkedDesign *design;
    Hierarchy *hierarchy;
    FlowGraph *graph;
} TraceContext;

// Appends a SignalRef to `signals` for each signal or constant that `name` can mean; see
// TraceQuery.name. Finding none, or too many, is an input error.
Status trace_find_signals(GArray *signals, const TraceContext *context, const char *name);

// Sets *node to the module or instance `name`, which must be unique.
Status trace_find_module(const HierarchyNode **node, const TraceContext *context, const char *name);

// Appends the signals that the statements at `line` of the file `path` assign or connect, or else
// those that the line declares or mentions. `path` is that of a SourceFile.
Status trace_find_line_signals(GArray *signals, const TraceContext *context, const char *path,
                               uint32_t line);
