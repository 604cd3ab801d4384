// The connectivity between the selected blocks of a design. There is no elaboration: a module has
// one set of nets, regardless of its instance count.
#pragma once

#include "rtl/graph/exclusion.h"
#include "rtl/graph/select_index.h"
#include "rtl/symbols/fold.h"

typedef enum : uint8_t {
    ARC_ACROSS, // within a module
    ARC_DOWN,   // into an instance
    ARC_UP      // out of an instance
} ArcDirection;

typedef enum : uint8_t {
    PROPAGATE_INDICES,   // as PROPAGATE_MEMBERS, and so does each bit or element
    PROPAGATE_MEMBERS,   // each member of the source maps to the same member of the target
    PROPAGATE_ANY,       // any part of the source affects all of the target
    PROPAGATE_WHOLE_ONLY // as PROPAGATE_ANY, except that a single source member does not propagate
} ArcPropagation;

typedef struct {
    SelectEntry from;
    SelectPath to;
    BranchSet branches; // of the statement that creates the arc
    uint32_t instance;  // instance index of an ARC_DOWN or ARC_UP
    ArcDirection direction;
    ArcPropagation propagation;
    EdgeTiming timing; // not combinational if the arc passes through a register or latch
    // Set only for the arcs of instances:
    EdgeRole role;
    uint32_t statement; // index into Unit.statements
} NetArc;

// A reference to a net, or to part of one.
typedef struct {
    SelectPath path;
    BranchSet branches; // design-wide
    EdgeRole role;
} NetReference;

// A selected block's read or write of a net.
typedef struct {
    SelectEntry entry;
    BranchSet branches;
    uint32_t block;
    uint32_t unit; // index of the unit that contains the block
    EdgeRole role;
    EdgeTiming timing;
} Terminal;

// The first linker->symbol_count nets correspond to symbols. The rest are junctions, each merging
// the inputs of an unselected block or a black box.
typedef struct {
    SelectList readers, arcs, up_arcs;
    bool is_driven;
} Net;

typedef struct {
    FoldContext *fold_context;
    ExclusionTable exclusions;
    GArray *nets;
    SelectIndex arcs;    // of NetArc
    SelectIndex readers; // of Terminal
    GArray *drivers;     // of Terminal
    uint32_t instance_count;
} Netlist;

void netlist_init(Netlist *netlist, FoldContext *fold_context);
// Creates the nets, with no arcs or terminals.
void netlist_init_empty(Netlist *netlist, FoldContext *fold_context);
void netlist_clear(Netlist *netlist);

static inline Net *netlist_get_net(const Netlist *netlist, uint32_t net) {
    return &g_array_index(netlist->nets, Net, net);
}

// For netlist_instances.c:
// Appends a NetReference to `references` for each net that `access` may name. There are several if
// generate branches share a name.
void netlist_resolve_access(GArray *references, Netlist *netlist, const LinkedUnit *unit,
                            const Access *access);
SelectPath netlist_add_junction(Netlist *netlist);
void netlist_add_arc(Netlist *netlist, NetArc arc);
void netlist_add_reader(Netlist *netlist, NetReference reference, uint32_t block);
void netlist_add_driver(Netlist *netlist, const LinkedUnit *unit, NetReference reference,
                        uint32_t block, EdgeTiming timing);
// Connects the instances of `unit_count` consecutive units.
void netlist_add_instances(Netlist *netlist, const LinkedUnit *units, uint32_t unit_count);
