// The instance hierarchy, elaborated on demand: each instance's parameters, and the generate
// branches that they select. The iterations of a generate loop share one node.
#pragma once

#include "rtl/flow/linked_design.h"

// One instance of a module or, without a parent, any instance of it. A package is a node too.
typedef struct HierarchyNode HierarchyNode;
struct HierarchyNode {
    ScopeRef module;
    const HierarchyNode *parent;
    const Instance *instance; // in the unit of `parent`
    int depth;
    uint32_t index; // in order of creation
};

// The statement in `parent_module` that instantiates a module.
typedef struct {
    ScopeRef parent_module;
    const Instance *instance;
} Instantiation;

typedef struct Hierarchy Hierarchy;

Hierarchy *hierarchy_new(LinkedDesign *design); // borrows `design`
void hierarchy_free(Hierarchy *hierarchy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Hierarchy, hierarchy_free)

// An instance that differs between `ifdef branches has one Instance for each. Returns the first.
const Instance *hierarchy_get_first_variant(const Hierarchy *hierarchy, const Instance *instance);

// Returns an array of Instantiation, owned by `hierarchy`.
const GArray *hierarchy_get_instantiations(const Hierarchy *hierarchy, ScopeRef module);

// The hierarchy owns its nodes, and equal nodes have one address.
// Returns the only instance of `module`, or else the node for any instance.
const HierarchyNode *hierarchy_get_node(Hierarchy *hierarchy, ScopeRef module);
// Returns NULL if the module is not in the design, or is nested too deeply.
const HierarchyNode *hierarchy_get_child(Hierarchy *hierarchy, const HierarchyNode *parent,
                                         const Instance *instance);
// The same, for the instance that the design-wide `symbol` names.
const HierarchyNode *hierarchy_find_child(Hierarchy *hierarchy, const HierarchyNode *parent,
                                          uint32_t symbol);
// Returns a new array of the nodes that `node` can be, each with a parent. It is empty for a
// top-level module.
GPtrArray *hierarchy_list_instances(Hierarchy *hierarchy, const HierarchyNode *node);

// Whether the instantiation of `node` overrides the design-wide parameter `symbol`.
bool hierarchy_is_overridden(const Hierarchy *hierarchy, const HierarchyNode *node,
                             uint32_t symbol);
// Returns false if the parameters of `node` rule out the generate branch of `block`, an index into
// the blocks of its unit. The parameters of a node without a parent may have any value.
bool hierarchy_is_active(Hierarchy *hierarchy, const HierarchyNode *node, uint32_t block);

// Returns a name such as "uart.u_core.u_rx", without generate blocks. The caller frees it.
char *hierarchy_format_path(const Hierarchy *hierarchy, const HierarchyNode *node);
const char *hierarchy_get_name(const Hierarchy *hierarchy, const HierarchyNode *node);
