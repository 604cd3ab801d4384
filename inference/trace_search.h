// The breadth-first search behind `trace`.
#pragma once

#include "inference/trace.h"
#include "inference/trace_roots.h"

// Why a signal has no further step.
typedef enum { END_NONE, END_INPUT, END_OUTPUT, END_UNDRIVEN, END_UNUSED, END_INACTIVE } TraceEnd;

// A statement that drives or reads `signal` or, with an `end`, its declaration.
typedef struct {
    SignalRef signal;
    const HierarchyNode *node; // the instance that contains `statement`
    const Statement *statement;
    uint32_t root, parent; // `parent` is a smaller step index, or NO_INDEX
    int depth;
    Span next_signals; // in TraceTree.signals: the statement's operands, or its targets
    EdgeRole role;
    EdgeTiming timing;
    TraceEnd end;
    bool is_bidirectional;
} TraceStep;

typedef struct {
    GArray *steps;   // of TraceStep
    GArray *signals; // of SignalRef
    GArray *order;   // of uint32_t: the steps to report, in depth-first order
    bool is_truncated;
} TraceTree;

// `roots` is an array of SignalRef. The direction is that of context->graph and of `query`.
TraceTree trace_search(const TraceContext *context, const GArray *roots, const TraceQuery *query);
void trace_tree_clear(TraceTree *tree);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TraceTree, trace_tree_clear)
