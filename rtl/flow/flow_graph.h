// The dependencies between signals, one statement at a time, in one instance at a time. A unit is
// indexed when a query first reaches it.
#pragma once

#include "rtl/flow/hierarchy.h"
#include "rtl/graph/netlist.h"

// A signal or constant, or a part of one, in one instance. A net that is no symbol stands for the
// logic of a gate or of a module outside the design.
typedef struct {
    const HierarchyNode *node;
    SelectPath path;
} SignalRef;

// A statement that drives or reads a signal, with a signal on its other side.
typedef struct {
    const HierarchyNode *node; // the instance that contains `statement`
    const Statement *statement;
    SignalRef other;       // other.node is NULL if there is none, as for a constant value
    SelectPath matched;    // the statement's own reference to the signal
    uint32_t ifdef_branch; // see flow_graph_is_exclusive
    EdgeRole role;         // of the read
    EdgeTiming timing;
    bool is_connection;    // it passes a value to or from an instance, and computes nothing
    bool is_bidirectional; // an inout or interface port
} FlowLink;

typedef struct FlowGraph FlowGraph;

// Borrows `design` and `hierarchy`. Links lead to readers if `is_forward`, otherwise to drivers.
FlowGraph *flow_graph_new(LinkedDesign *design, Hierarchy *hierarchy, bool is_forward);
void flow_graph_free(FlowGraph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowGraph, flow_graph_free)

// Appends the links of `signal` to `links`. Returns the number of further statements that the
// parameters of their instances rule out.
size_t flow_graph_find_links(GArray *links, FlowGraph *graph, const SignalRef *signal);

// Whether two values of FlowLink.ifdef_branch exclude each other.
bool flow_graph_is_exclusive(const FlowGraph *graph, const HierarchyNode *node, uint32_t first,
                             uint32_t second);

// Appends a SignalRef to `signals` for each net that `access`, in `node`, may name.
void flow_graph_resolve_access(GArray *signals, FlowGraph *graph, const HierarchyNode *node,
                               const Access *access);
