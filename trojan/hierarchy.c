#include "trojan/hierarchy.h"

// A module with several instances is inlined if it is small, and while the copies add at most
// 1 / COPY_BUDGET_DIVISOR of the design's DFG nodes, plus a constant.
enum { MAX_COPIED_NODES = 2000, COPY_BUDGET_DIVISOR = 4, MIN_COPY_BUDGET = 50000 };

typedef struct {
    ModuleEntry *parent, *child;
} InstanceEdge;

static void add_block(Hierarchy *hierarchy, BlockEntry entry, CircuitForm form) {
    const LinkedUnit *unit = &hierarchy->linker->units[entry.unit];
    const UnitBlock *block = entry.block;
    const NodeTypeInfo *first_node =
        &g_array_index(unit->unit->type_infos, NodeTypeInfo, block->nodes.first);
    ModuleEntry *module = hierarchy_get_module(hierarchy, (ScopeRef){unit, first_node->scope});
    BlockKind kind = block->block.kind;
    bool is_defparam = kind == BLOCK_INSTANCE && !block->has_instances;
    // The statements of a header file are lowered where it is included.
    bool is_fragment = module->scope_ref.scope == FILE_SCOPE && kind != BLOCK_FUNCTION;
    if (kind == BLOCK_PARAMETER || kind == BLOCK_TYPEDEF || is_defparam || is_fragment) {
        return;
    }
    uint32_t index = hierarchy->blocks->len;
    if (kind == BLOCK_FUNCTION && form == CIRCUIT_NORMALIZED) {
        uint32_t function = linker_resolve_symbol(hierarchy->linker, unit, first_node->payload);
        entry.next = index_map_get(hierarchy->functions, function);
        index_map_set(hierarchy->functions, function, index);
    } else {
        *(module->first_block == NO_INDEX
              ? &module->first_block
              : &g_array_index(hierarchy->blocks, BlockEntry, module->last_block).next) = index;
        module->last_block = index;
        module->node_count += block->nodes.count;
    }
    array_push(hierarchy->blocks, &entry);
}

static void add_unit_blocks(Hierarchy *hierarchy, uint32_t unit_index, CircuitForm form) {
    const Unit *unit = hierarchy->linker->units[unit_index].unit;
    Span instances = {0};
    for (guint i = 0; i < unit->blocks->len; i++) {
        instances = (Span){instances.first + instances.count, 0};
        while (instances.first + instances.count < unit->instances->len &&
               g_array_index(unit->instances, Instance, instances.first + instances.count).block ==
                   i) {
            instances.count++;
        }
        add_block(hierarchy,
                  (BlockEntry){unit_index, &g_array_index(unit->blocks, UnitBlock, i), instances,
                               NO_INDEX},
                  form);
    }
}

static GArray *list_instance_edges(const Hierarchy *hierarchy) {
    const Linker *linker = hierarchy->linker;
    GArray *edges = ARRAY_NEW(InstanceEdge);
    for (const LinkedUnit *unit = linker->units; unit < linker->units + linker->unit_count;
         unit++) {
        const GArray *instances = unit->unit->instances;
        for (guint i = 0; i < instances->len; i++) {
            const Instance *instance = &g_array_index(instances, Instance, i);
            ScopeRef child = linker_find_module(linker, unit, instance->module);
            if (child.unit && !instance_is_repeated(instances, i)) {
                InstanceEdge edge = {
                    hierarchy_get_module(hierarchy, (ScopeRef){unit, instance->scope}),
                    hierarchy_get_module(hierarchy, child)};
                edge.child->is_in_design |= module_get_scope(edge.parent)->port_count > 0;
                array_push(edges, &edge);
            }
        }
    }
    return edges;
}

// Decides for children before their parents, so that a module's inlined size is known. A module
// in or above a cycle of instances is never reached, and is not inlined.
static void choose_inlined_modules(Hierarchy *hierarchy, const GArray *edges,
                                   uint64_t copy_budget) {
    ModuleEntry *modules = hierarchy->modules;
    g_autofree uint32_t *pending_counts = g_new0(uint32_t, hierarchy->module_count);
    g_autofree uint32_t *first_edges =
        g_new0(uint32_t, hierarchy->module_count); // by child, 1-based
    g_autofree uint32_t *next_edges = g_new0(uint32_t, edges->len + 1);
    for (guint i = 0; i < edges->len; i++) {
        InstanceEdge edge = g_array_index(edges, InstanceEdge, i);
        if (edge.child == edge.parent) {
            edge.child->is_recursive = true;
        } else if (!module_is_portless_root(edge.parent) &&
                   edge.parent->scope_ref.scope != FILE_SCOPE) {
            edge.child->instance_count++;
            pending_counts[edge.parent - modules]++;
            next_edges[i + 1] = first_edges[edge.child - modules];
            first_edges[edge.child - modules] = i + 1;
        }
    }
    g_autoptr(GPtrArray) queue = g_ptr_array_new();
    for (uint32_t i = 0; i < hierarchy->module_count; i++) {
        if (pending_counts[i] == 0 && modules[i].instance_count > 0) {
            g_ptr_array_add(queue, &modules[i]);
        }
    }
    for (guint i = 0; i < queue->len; i++) {
        ModuleEntry *module = queue->pdata[i];
        uint64_t size = module->inlined_node_count += module->node_count + 1;
        uint64_t cost = size * (MAX(module->instance_count, 1) - 1);
        module->is_inlined = module->instance_count > 0 && !module->is_recursive &&
                             !scope_ref_is_stub(module->scope_ref) &&
                             (cost == 0 || (size <= MAX_COPIED_NODES && cost <= copy_budget));
        copy_budget -= module->is_inlined ? cost : 0;
        for (uint32_t edge = first_edges[module - modules]; edge; edge = next_edges[edge]) {
            ModuleEntry *parent = g_array_index(edges, InstanceEdge, edge - 1).parent;
            parent->inlined_node_count += module->is_inlined ? size : 0;
            if (--pending_counts[parent - modules] == 0) {
                g_ptr_array_add(queue, parent);
            }
        }
    }
}

void hierarchy_init(Hierarchy *hierarchy, const Linker *linker, CircuitForm form) {
    *hierarchy = (Hierarchy){linker, g_new(uint32_t, linker->unit_count),
                             .blocks = ARRAY_NEW(BlockEntry), .functions = index_map_new()};
    uint64_t node_count = 0;
    for (uint32_t i = 0; i < linker->unit_count; i++) {
        hierarchy->first_modules[i] = hierarchy->module_count;
        hierarchy->module_count += linker->units[i].unit->symbols.scopes->len;
        node_count += linker->units[i].unit->nodes->len;
    }
    hierarchy->modules = g_new(ModuleEntry, hierarchy->module_count);
    for (uint32_t i = 0; i < linker->unit_count; i++) {
        for (guint scope = 0; scope < linker->units[i].unit->symbols.scopes->len; scope++) {
            hierarchy->modules[hierarchy->first_modules[i] + scope] = (ModuleEntry){
                {&linker->units[i], scope}, .first_block = NO_INDEX, .last_block = NO_INDEX};
        }
        add_unit_blocks(hierarchy, i, form);
    }
    g_autoptr(GArray) edges = list_instance_edges(hierarchy);
    choose_inlined_modules(
        hierarchy, edges,
        form == CIRCUIT_NORMALIZED ? node_count / COPY_BUDGET_DIVISOR + MIN_COPY_BUDGET : 0);
}

void hierarchy_clear(Hierarchy *hierarchy) {
    g_free(hierarchy->first_modules);
    g_free(hierarchy->modules);
    g_array_unref(hierarchy->blocks);
    g_hash_table_unref(hierarchy->functions);
}
