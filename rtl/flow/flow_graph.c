// Instantiates the flows of a module for one node of the hierarchy.
#include "rtl/flow/flow_graph.h"

#include "rtl/flow/flow_index.h"
#include "rtl/graph/index_mapping.h"

struct FlowGraph {
    FlowIndex index;
    const Linker *linker;
    Hierarchy *hierarchy;
    GHashTable *importers; // a name to a GPtrArray of the units that use it undeclared; lazy
    size_t inactive_count; // in the current query
};

// Whether `unit` may name a net inside one of its instances.
static bool has_hierarchical_names(const Unit *unit) {
    for (guint i = 0; unit->instances->len > 0 && i < unit->accesses->len; i++) {
        const Access *access = &g_array_index(unit->accesses, Access, i);
        SymbolKind kind = access->steps.count
                              ? symbols_get_symbol(&unit->symbols, access->symbol)->kind
                              : SYMBOL_VALUE;
        if (kind == SYMBOL_INSTANCE || kind == SYMBOL_SCOPE) {
            return true;
        }
    }
    return false;
}

FlowGraph *flow_graph_new(LinkedDesign *design, Hierarchy *hierarchy, bool is_forward) {
    FlowGraph *graph = g_new(FlowGraph, 1);
    *graph = (FlowGraph){.linker = &design->linker, .hierarchy = hierarchy};
    flow_index_init(&graph->index, design, hierarchy, is_forward);
    for (uint32_t i = 0; i < design->linker.unit_count; i++) {
        if (has_hierarchical_names(design->linker.units[i].unit)) {
            flow_index_add_unit(&graph->index, &design->linker.units[i]);
        }
    }
    return graph;
}

void flow_graph_free(FlowGraph *graph) {
    flow_index_clear(&graph->index);
    g_clear_pointer(&graph->importers, g_hash_table_unref);
    g_free(graph);
}

static GHashTable *list_importers(const Linker *linker) {
    GHashTable *importers =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (uint32_t i = 0; i < linker->symbol_count; i++) {
        const Symbol *symbol = linker_get_symbol(linker, i);
        if (symbol->kind == SYMBOL_UNDECLARED) {
            GPtrArray *units = g_hash_table_lookup(importers, GSIZE_TO_POINTER(symbol->name));
            if (!units) {
                units = g_ptr_array_new();
                g_hash_table_insert(importers, GSIZE_TO_POINTER(symbol->name), units);
            }
            g_ptr_array_add(units, (void *)linker_get_scope(linker, i).unit);
        }
    }
    return importers;
}

// Whether all instances share the nets of `owner`.
static bool is_global_scope(ScopeRef owner) {
    ScopeKind kind = scope_ref_get_scope(owner)->kind;
    return kind == SCOPE_PACKAGE || kind == SCOPE_FILE;
}

static void index_importers(FlowGraph *graph, uint32_t net) {
    const Symbol *symbol = linker_get_symbol(graph->linker, net);
    if (symbol_is_constant(symbol) && !graph->index.is_forward) {
        return; // only its declaration drives it
    }
    graph->importers = graph->importers ? graph->importers : list_importers(graph->linker);
    const GPtrArray *units = g_hash_table_lookup(graph->importers, GSIZE_TO_POINTER(symbol->name));
    for (guint i = 0; units && i < units->len; i++) {
        flow_index_add_unit(&graph->index, units->pdata[i]);
    }
}

// Returns the innermost instance in the hierarchical name `access`, which is in `node`.
static const HierarchyNode *follow_hierarchical_name(FlowGraph *graph, const HierarchyNode *node,
                                                     const Access *access) {
    const LinkedUnit *unit = node->module.unit;
    uint32_t symbol = linker_resolve_symbol(graph->linker, unit, access->symbol);
    for (uint32_t i = 0; node && symbol != NO_INDEX && i < access->steps.count; i++) {
        NameHash member =
            g_array_index(unit->unit->steps, AccessStep, access->steps.first + i).member;
        const Symbol *outer = linker_get_symbol(graph->linker, symbol);
        if (member && outer->kind == SYMBOL_SCOPE) {
            symbol = linker_find_member((ScopeRef){node->module.unit, outer->inner_scope}, member);
        } else if (member && outer->kind == SYMBOL_INSTANCE) {
            const HierarchyNode *child = hierarchy_find_child(graph->hierarchy, node, symbol);
            if (!child || scope_ref_get_scope(child->module)->kind != SCOPE_MODULE) {
                break;
            }
            node = child;
            symbol = linker_find_member(node->module, member);
        }
    }
    return node;
}

// Returns the node that holds `net`, which a statement in `node` names by `access`, if not NULL.
static const HierarchyNode *find_net_node(FlowGraph *graph, const HierarchyNode *node, uint32_t net,
                                          const Access *access) {
    if (net >= graph->linker->symbol_count) {
        return net == NO_INDEX ? NULL : node;
    }
    ScopeRef owner = scope_ref_get_owner(linker_get_scope(graph->linker, net));
    if (access && !scope_ref_equal(owner, node->module) && !is_global_scope(owner)) {
        node = follow_hierarchical_name(graph, node, access);
    }
    return node && scope_ref_equal(owner, node->module)
               ? node
               : hierarchy_get_node(graph->hierarchy, owner);
}

static ScopeRef get_flow_module(const Flow *flow) {
    const Unit *unit = flow->unit->unit;
    uint32_t first_node =
        g_array_index(unit->blocks, UnitBlock, flow->statement->block).nodes.first;
    return scope_ref_get_owner((ScopeRef){
        flow->unit,
        g_array_index(unit->type_infos, NodeTypeInfo, first_node + flow->statement->node).scope});
}

// Returns the node whose copy of the statement of `flow` names `signal`, or NULL.
static const HierarchyNode *find_statement_node(FlowGraph *graph, const Flow *flow,
                                                const SignalRef *signal) {
    ScopeRef module = get_flow_module(flow);
    const HierarchyNode *node = signal->node;
    while (node && !scope_ref_equal(node->module, module)) {
        node = node->parent;
    }
    if (node == signal->node) {
        return node;
    }
    node = node ? node : hierarchy_get_node(graph->hierarchy, module);
    // The name must lead to the same instances, as far up as those of `signal` are known.
    const HierarchyNode *named = find_net_node(graph, node, signal->path.net, flow->near_access);
    for (const HierarchyNode *known = signal->node; known->parent && named->parent;
         known = known->parent, named = named->parent) {
        if (known->instance != named->instance) {
            return NULL;
        }
    }
    return node;
}

// Removes the steps of `path` from the first member that its type is known to lack, as after a
// copy between different struct types.
static void remove_foreign_members(SelectPath *path, FoldContext *fold_context, int first_step) {
    for (int i = first_step; i < path->step_count; i++) {
        SelectPath prefix = *path;
        prefix.step_count = i;
        prefix.member_mask &= (1U << i) - 1;
        if (path->member_mask >> i & 1 &&
            fold_lacks_field(fold_context, index_mapping_get_type(fold_context, &prefix),
                             (uint32_t)path->steps[i].low)) {
            *path = prefix;
        }
    }
}

// Returns the part of the far side of `flow` that `source` corresponds to.
static SelectPath translate_path(const FlowGraph *graph, const Flow *flow,
                                 const SelectPath *source) {
    FoldContext *fold_context = graph->index.netlist.fold_context;
    SelectPath target = flow->far;
    int matched_count = 0;
    select_path_overlaps(&matched_count, source, &flow->near.path);
    // A select that is paired with a member takes unknown bits of a packed struct.
    if (target.net == NO_INDEX || flow->propagation > PROPAGATE_MEMBERS ||
        matched_count == source->step_count ||
        (source->member_mask >> matched_count & 1 && flow->near.path.step_count > matched_count)) {
        return target;
    }
    bool is_symbol = target.net < graph->linker->symbol_count;
    // The sign bit of a driver also drives the bits above it.
    if (flow->propagation == PROPAGATE_INDICES &&
        !fold_get_type(fold_context, fold_symbol_type(fold_context, target.net)).bounds.is_signed) {
        target = index_mapping_translate(fold_context, source, &flow->near.path, &flow->far);
    } else {
        select_path_append_suffix(&target, source, matched_count);
    }
    if (is_symbol) {
        remove_foreign_members(&target, fold_context, flow->far.step_count);
    }
    return target;
}

// Whether `flow` sets the default of a parameter that the instantiation of `node` overrides.
static bool is_unused_default(const FlowGraph *graph, const Flow *flow, const HierarchyNode *node) {
    uint32_t target = graph->index.is_forward ? flow->far.net : flow->near.path.net;
    return g_array_index(flow->unit->unit->blocks, UnitBlock, flow->statement->block).block.kind ==
               BLOCK_PARAMETER &&
           hierarchy_is_overridden(graph->hierarchy, node, target);
}

// `node` contains the statement of `flow`.
static void add_link(GArray *links, FlowGraph *graph, const Flow *flow, const HierarchyNode *node,
                     const SignalRef *signal) {
    bool is_own_instance = flow->direction == ARC_UP && signal->node->parent;
    if (!is_own_instance && !hierarchy_is_active(graph->hierarchy, node, flow->statement->block)) {
        graph->inactive_count++;
        return;
    }
    if (is_unused_default(graph, flow, node)) {
        return;
    }
    SignalRef other = {.path = translate_path(graph, flow, &signal->path)};
    if (flow->direction == ARC_DOWN && other.path.net != NO_INDEX) {
        other.node = hierarchy_get_child(
            graph->hierarchy, node,
            &g_array_index(flow->unit->unit->instances, Instance, flow->statement->instance));
    } else {
        other.node = find_net_node(graph, node, other.path.net, flow->far_access);
    }
    bool enters_black_box = other.node && other.path.net >= graph->linker->symbol_count;
    array_push(links, &(FlowLink){node, flow->statement, other, flow->near.path, flow->ifdef_branch,
                                  flow->role, flow->timing,
                                  flow->direction != ARC_ACROSS || enters_black_box ||
                                      flow->is_bidirectional,
                                  flow->is_bidirectional});
}

// With a `child`, adds the links that leave it by a port; otherwise all others.
static void add_links(GArray *links, FlowGraph *graph, const HierarchyNode *child,
                      const SignalRef *signal) {
    g_autoptr(GArray) matches = ARRAY_NEW(uint32_t);
    flow_index_find(matches, &graph->index, child ? child->instance : NULL, &signal->path);
    for (guint i = matches->len; i-- > 0;) {
        const Flow *flow =
            &g_array_index(graph->index.flows.entries, Flow, g_array_index(matches, uint32_t, i));
        const HierarchyNode *node =
            child ? child->parent : find_statement_node(graph, flow, signal);
        if (node) {
            add_link(links, graph, flow, node, signal);
        }
    }
}

// Whether a value can leave an instance by `symbol`, in the direction of the search.
static bool is_exit(const FlowGraph *graph, const Symbol *symbol, ScopeRef module) {
    bool is_input = symbol->category == NODE_INPUT || symbol->is_overridable;
    return scope_ref_get_scope(module)->kind == SCOPE_INTERFACE || symbol->category == NODE_INOUT ||
           symbol->kind == SYMBOL_INTERFACE_PORT ||
           (graph->index.is_forward ? symbol->category == NODE_OUTPUT : is_input);
}

size_t flow_graph_find_links(GArray *links, FlowGraph *graph, const SignalRef *signal) {
    ScopeRef module = signal->node->module;
    uint32_t net = signal->path.net;
    graph->inactive_count = 0;
    flow_index_add_unit(&graph->index, module.unit);
    if (net < graph->linker->symbol_count && is_global_scope(module)) {
        index_importers(graph, net);
    }
    add_links(links, graph, NULL, signal);
    if (net < graph->linker->symbol_count &&
        is_exit(graph, linker_get_symbol(graph->linker, net), module)) {
        g_autoptr(GPtrArray) children = hierarchy_list_instances(graph->hierarchy, signal->node);
        for (guint i = 0; i < children->len; i++) {
            const HierarchyNode *child = children->pdata[i];
            flow_index_add_unit(&graph->index, child->parent->module.unit);
            add_links(links, graph, child, signal);
        }
    }
    return graph->inactive_count;
}

bool flow_graph_is_exclusive(const FlowGraph *graph, const HierarchyNode *node, uint32_t first,
                             uint32_t second) {
    return exclusion_is_exclusive(&graph->index.netlist.exclusions, node->module.unit, first,
                                  second);
}

void flow_graph_resolve_access(GArray *signals, FlowGraph *graph, const HierarchyNode *node,
                               const Access *access) {
    g_autoptr(GArray) references = ARRAY_NEW(NetReference);
    netlist_resolve_access(references, &graph->index.netlist, node->module.unit, access);
    for (guint i = 0; i < references->len; i++) {
        SelectPath path = g_array_index(references, NetReference, i).path;
        array_push(signals, &(SignalRef){find_net_node(graph, node, path.net, access), path});
    }
}
