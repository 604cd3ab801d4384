// The arcs of a FlowGraph within modules, indexed by the net that a query arrives on.
#pragma once

#include "rtl/flow/hierarchy.h"
#include "rtl/graph/netlist.h"

// A dependency, in the direction of the search. `far.net` is NO_INDEX if there is no other side.
typedef struct {
    SelectEntry near;
    SelectPath far;
    const LinkedUnit *unit;
    const Statement *statement;
    const Access *near_access, *far_access; // set at least for hierarchical names
    uint32_t ifdef_branch;
    ArcDirection direction;
    ArcPropagation propagation;
    EdgeRole role;
    EdgeTiming timing;
    bool is_bidirectional;
} Flow;

typedef struct {
    LinkedDesign *design;
    Hierarchy *hierarchy;
    bool is_forward;
    Netlist netlist;
    SelectIndex flows; // of Flow
    GArray *lists;     // of SelectList
    GHashTable *list_by_key;
    bool *is_indexed; // per unit
    GRegex *reset_pattern;
} FlowIndex;

void flow_index_init(FlowIndex *index, LinkedDesign *design, Hierarchy *hierarchy, bool is_forward);
void flow_index_clear(FlowIndex *index);

// Does nothing if `unit` is indexed. Every unit that refers to a net must be added before the net
// is looked up.
void flow_index_add_unit(FlowIndex *index, const LinkedUnit *unit);

// Appends the indices of the flows that overlap `path` to `matches`. With an `instance`, they are
// those that leave it by a port; with NULL, all others.
void flow_index_find(GArray *matches, FlowIndex *index, const Instance *instance,
                     const SelectPath *path);
