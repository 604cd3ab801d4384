#include "rtl/flow/hierarchy.h"

enum { KEY_NODE, KEY_VALUE, KEY_GUARD, KEY_SYMBOL, KEY_DEFPARAM, KEY_VARIANT };

static constexpr Constant UNKNOWN_VALUE = {0, CONST_UNKNOWN};

struct Hierarchy {
    LinkedDesign *design;
    GHashTable *instantiations; // Scope pointer to a GArray of Instantiation
    GArray *no_instantiations;
    GHashTable *first_variants; // of the Instance pointers that are not first
    GHashTable *index;          // the KEY_ values prefix its keys
    GPtrArray *nodes;
    GArray *values; // of Constant
    FoldContext fold_context;
    const HierarchyNode *current; // the node that `fold_context` evaluates in
};

static uint64_t make_key(int key_kind, const void *owner, uint64_t member) {
    return name_combine_hashes(name_combine_hashes(key_kind, (uintptr_t)owner), member);
}

static const Instance *get_instance(const LinkedUnit *unit, uint32_t index) {
    return &g_array_index(unit->unit->instances, Instance, index);
}

static void add_instantiations(Hierarchy *hierarchy, const LinkedUnit *unit) {
    for (uint32_t i = 0; i < unit->unit->instances->len; i++) {
        const Instance *instance = get_instance(unit, i);
        ScopeRef module = linker_find_module(&hierarchy->design->linker, unit, instance->module);
        if (!module.unit) {
            continue;
        }
        uint64_t key = make_key(KEY_SYMBOL, unit, instance->symbol);
        uint32_t first = index_map_get(hierarchy->index, key);
        if (first == NO_INDEX) {
            index_map_set(hierarchy->index, key, i);
        } else if (get_instance(unit, first)->block == instance->block &&
                   get_instance(unit, first)->module == instance->module &&
                   instance->symbol != NO_INDEX) {
            g_hash_table_insert(hierarchy->first_variants, (void *)instance,
                                (void *)get_instance(unit, first));
            index_map_set(hierarchy->index, make_key(KEY_VARIANT, get_instance(unit, first), 0), i);
            continue;
        }
        GArray *list = g_hash_table_lookup(hierarchy->instantiations, scope_ref_get_scope(module));
        if (!list) {
            list = ARRAY_NEW(Instantiation);
            g_hash_table_insert(hierarchy->instantiations, (void *)scope_ref_get_scope(module),
                                list);
        }
        array_push(list, &(Instantiation){scope_ref_get_owner((ScopeRef){unit, instance->scope}),
                                          instance});
    }
}

// A parameter whose name any defparam sets has an unknown value.
static void add_defparams(Hierarchy *hierarchy, const Unit *unit) {
    for (guint i = 0; i < unit->blocks->len; i++) {
        const UnitBlock *block = &g_array_index(unit->blocks, UnitBlock, i);
        bool is_defparam = block->block.kind == BLOCK_INSTANCE && !block->has_instances;
        for (uint32_t j = 0; is_defparam && j < block->accesses.count; j++) {
            Span steps = g_array_index(unit->accesses, Access, block->accesses.first + j).steps;
            if (steps.count > 0) {
                NameHash name =
                    g_array_index(unit->steps, AccessStep, steps.first + steps.count - 1).member;
                index_map_set(hierarchy->index, make_key(KEY_DEFPARAM, NULL, name), 0);
            }
        }
    }
}

static Constant get_symbol_value(void *user_data, uint32_t symbol);

Hierarchy *hierarchy_new(LinkedDesign *design) {
    Hierarchy *hierarchy = g_new(Hierarchy, 1);
    *hierarchy = (Hierarchy){design,
                             g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
                             ARRAY_NEW(Instantiation),
                             index_map_new(),
                             index_map_new(),
                             g_ptr_array_new_with_free_func(g_free),
                             .values = ARRAY_NEW(Constant)};
    fold_context_init(&hierarchy->fold_context, &design->linker);
    hierarchy->fold_context.get_symbol_value = get_symbol_value;
    hierarchy->fold_context.user_data = hierarchy;
    for (uint32_t i = 0; i < design->linker.unit_count; i++) {
        add_instantiations(hierarchy, &design->linker.units[i]);
        add_defparams(hierarchy, design->linker.units[i].unit);
    }
    return hierarchy;
}

void hierarchy_free(Hierarchy *hierarchy) {
    fold_context_clear(&hierarchy->fold_context);
    g_hash_table_unref(hierarchy->instantiations);
    g_array_unref(hierarchy->no_instantiations);
    g_hash_table_unref(hierarchy->first_variants);
    g_hash_table_unref(hierarchy->index);
    g_ptr_array_unref(hierarchy->nodes);
    g_array_unref(hierarchy->values);
    g_free(hierarchy);
}

const Instance *hierarchy_get_first_variant(const Hierarchy *hierarchy, const Instance *instance) {
    const Instance *first = g_hash_table_lookup(hierarchy->first_variants, instance);
    return first ? first : instance;
}

const GArray *hierarchy_get_instantiations(const Hierarchy *hierarchy, ScopeRef module) {
    const GArray *list =
        g_hash_table_lookup(hierarchy->instantiations, scope_ref_get_scope(module));
    return list ? list : hierarchy->no_instantiations;
}

static const HierarchyNode *intern_node(Hierarchy *hierarchy, HierarchyNode node) {
    uint64_t key = node.parent ? make_key(KEY_NODE, node.parent, (uintptr_t)node.instance)
                               : make_key(KEY_NODE, scope_ref_get_scope(node.module), 0);
    uint32_t index = index_map_get(hierarchy->index, key);
    if (index == NO_INDEX) {
        index = node.index = hierarchy->nodes->len;
        g_ptr_array_add(hierarchy->nodes, g_memdup2(&node, sizeof node));
        index_map_set(hierarchy->index, key, index);
    }
    return hierarchy->nodes->pdata[index];
}

const HierarchyNode *hierarchy_get_child(Hierarchy *hierarchy, const HierarchyNode *parent,
                                         const Instance *instance) {
    instance = hierarchy_get_first_variant(hierarchy, instance);
    uint32_t index =
        index_map_get(hierarchy->index, make_key(KEY_NODE, parent, (uintptr_t)instance));
    if (index != NO_INDEX) {
        return hierarchy->nodes->pdata[index];
    }
    ScopeRef module =
        linker_find_module(&hierarchy->design->linker, parent->module.unit, instance->module);
    const Linker *linker = &hierarchy->design->linker;
    linker->budget->units[parent->module.unit - linker->units].is_too_deep |=
        module.unit && parent->depth == MAX_HIERARCHY_DEPTH;
    return module.unit && parent->depth < MAX_HIERARCHY_DEPTH
               ? intern_node(hierarchy,
                             (HierarchyNode){module, parent, instance, .depth = parent->depth + 1})
               : NULL;
}

const HierarchyNode *hierarchy_find_child(Hierarchy *hierarchy, const HierarchyNode *parent,
                                          uint32_t symbol) {
    const LinkedUnit *unit = linker_get_scope(&hierarchy->design->linker, symbol).unit;
    uint32_t index =
        index_map_get(hierarchy->index, make_key(KEY_SYMBOL, unit, symbol - unit->first_symbol));
    return index == NO_INDEX || unit != parent->module.unit
               ? NULL
               : hierarchy_get_child(hierarchy, parent, get_instance(unit, index));
}

// Returns NULL if the chain of only instances is a cycle, or is too long.
static const HierarchyNode *find_node(Hierarchy *hierarchy, ScopeRef module, int depth) {
    const GArray *list = hierarchy_get_instantiations(hierarchy, module);
    if (list->len != 1) {
        return intern_node(hierarchy, (HierarchyNode){.module = module});
    }
    const Instantiation *only = &g_array_index(list, Instantiation, 0);
    const HierarchyNode *parent = depth < MAX_HIERARCHY_DEPTH / 2
                                      ? find_node(hierarchy, only->parent_module, depth + 1)
                                      : NULL;
    return parent ? hierarchy_get_child(hierarchy, parent, only->instance) : NULL;
}

const HierarchyNode *hierarchy_get_node(Hierarchy *hierarchy, ScopeRef module) {
    const HierarchyNode *node = find_node(hierarchy, module, 0);
    return node ? node : intern_node(hierarchy, (HierarchyNode){.module = module});
}

GPtrArray *hierarchy_list_instances(Hierarchy *hierarchy, const HierarchyNode *node) {
    GPtrArray *nodes = g_ptr_array_new();
    if (node->parent) {
        g_ptr_array_add(nodes, (void *)node);
        return nodes;
    }
    const GArray *list = hierarchy_get_instantiations(hierarchy, node->module);
    for (guint i = 0; i < list->len; i++) {
        const Instantiation *item = &g_array_index(list, Instantiation, i);
        const HierarchyNode *child = hierarchy_get_child(
            hierarchy, hierarchy_get_node(hierarchy, item->parent_module), item->instance);
        if (child) {
            g_ptr_array_add(nodes, (void *)child);
        }
    }
    return nodes;
}

static Constant evaluate_term(Hierarchy *hierarchy, const HierarchyNode *node, uint32_t scope,
                              TermId term) {
    const HierarchyNode *outer = hierarchy->current;
    hierarchy->current = node;
    Constant value = fold_constant(&hierarchy->fold_context, (ScopeRef){node->module.unit, scope},
                                   symbols_get_term(scope_ref_get_table(node->module), term));
    hierarchy->current = outer;
    return value;
}

// Returns the connection of `instance`, a variant of that of `node`, that overrides `symbol`.
static const Connection *find_override(const HierarchyNode *node, const Instance *instance,
                                       uint32_t symbol) {
    const GArray *connections = node->parent->module.unit->unit->connections;
    for (uint32_t i = 0; i < instance->connections.count; i++) {
        const Connection *connection =
            &g_array_index(connections, Connection, instance->connections.first + i);
        if (!connection->port.is_parameter) {
            break;
        }
        if (!connection->is_empty &&
            symbols_find_port(scope_ref_get_table(node->module), node->module.scope,
                              connection->port) == symbol - node->module.unit->first_symbol) {
            return connection;
        }
    }
    return NULL;
}

// Iterates over the variants of the instance of `node`. Returns NULL after the last.
static const Instance *get_next_variant(const Hierarchy *hierarchy, const HierarchyNode *node,
                                        const Instance *variant) {
    uint32_t last = index_map_get(hierarchy->index, make_key(KEY_VARIANT, node->instance, 0));
    while (last != NO_INDEX && variant++ < get_instance(node->parent->module.unit, last)) {
        if (hierarchy_get_first_variant(hierarchy, variant) == node->instance) {
            return variant;
        }
    }
    return NULL;
}

bool hierarchy_is_overridden(const Hierarchy *hierarchy, const HierarchyNode *node,
                             uint32_t symbol) {
    for (const Instance *variant = node->instance; variant;
         variant = get_next_variant(hierarchy, node, variant)) {
        if (!find_override(node, variant, symbol)) {
            return false;
        }
    }
    return node->instance != NULL;
}

static Constant evaluate_parameter(Hierarchy *hierarchy, const HierarchyNode *node,
                                   uint32_t symbol) {
    Constant result = UNKNOWN_VALUE;
    for (const Instance *variant = node->instance; variant;
         variant = get_next_variant(hierarchy, node, variant)) {
        const Connection *override = find_override(node, variant, symbol);
        Constant value =
            override ? evaluate_term(hierarchy, node->parent, variant->scope, override->value)
                     : fold_initializer(&hierarchy->fold_context, symbol);
        if (value.kind != CONST_EXACT || (result.kind && result.number != value.number)) {
            return UNKNOWN_VALUE;
        }
        result = value;
    }
    return result;
}

static Constant get_symbol_value(void *user_data, uint32_t symbol) {
    Hierarchy *hierarchy = user_data;
    const HierarchyNode *node = hierarchy->current;
    uint64_t key = make_key(KEY_VALUE, node, symbol);
    uint32_t index = index_map_get(hierarchy->index, key);
    if (index == NO_INDEX) {
        index = array_push(hierarchy->values, &UNKNOWN_VALUE); // the value within a cycle
        index_map_set(hierarchy->index, key, index);
        const Symbol *declared = linker_get_symbol(&hierarchy->design->linker, symbol);
        if (!declared->has_other_value &&
            index_map_get(hierarchy->index, make_key(KEY_DEFPARAM, NULL, declared->name)) ==
                NO_INDEX) {
            Constant value = declared->is_overridable
                                 ? evaluate_parameter(hierarchy, node, symbol)
                                 : fold_initializer(&hierarchy->fold_context, symbol);
            g_array_index(hierarchy->values, Constant, index) = value;
        }
    }
    return g_array_index(hierarchy->values, Constant, index);
}

// Whether the condition of `guard` is known to fail, whatever its parent's.
static bool is_guard_false(Hierarchy *hierarchy, const HierarchyNode *node,
                           const GenerateGuard *guard) {
    Constant value = evaluate_term(hierarchy, node, guard->scope, guard->value);
    bool is_known = value.kind == CONST_EXACT;
    bool is_true = guard->label_count == 0 && value.number != 0;
    TermId label = guard->labels;
    for (uint32_t i = 0; i < guard->label_count; i++) {
        Constant label_value = evaluate_term(hierarchy, node, guard->scope, label);
        is_known &= label_value.kind == CONST_EXACT;
        is_true |= label_value.number == value.number;
        label += symbols_get_term(scope_ref_get_table(node->module), label)->size;
    }
    return is_known && is_true != guard->is_true;
}

bool hierarchy_is_active(Hierarchy *hierarchy, const HierarchyNode *node, uint32_t block) {
    const Unit *unit = node->module.unit->unit;
    uint32_t first = g_array_index(unit->blocks, UnitBlock, block).guard;
    if (first == UNCONDITIONAL) {
        return true;
    }
    uint64_t key = make_key(KEY_GUARD, node, first);
    uint32_t is_active = index_map_get(hierarchy->index, key);
    if (is_active == NO_INDEX) {
        is_active = true;
        for (uint32_t i = first; is_active && i != UNCONDITIONAL;) {
            const GenerateGuard *guard = &g_array_index(unit->symbols.guards, GenerateGuard, i);
            is_active = !is_guard_false(hierarchy, node, guard);
            i = guard->parent;
        }
        index_map_set(hierarchy->index, key, is_active);
    }
    return is_active;
}

const char *hierarchy_get_name(const Hierarchy *hierarchy, const HierarchyNode *node) {
    return node->parent && node->instance->symbol != NO_INDEX
               ? linked_design_get_symbol_name(hierarchy->design,
                                               node->parent->module.unit->first_symbol +
                                                   node->instance->symbol)
               : linked_design_get_scope_name(hierarchy->design, node->module);
}

char *hierarchy_format_path(const Hierarchy *hierarchy, const HierarchyNode *node) {
    GString *path = g_string_new(hierarchy_get_name(hierarchy, node));
    while ((node = node->parent)) {
        g_string_prepend(g_string_prepend_c(path, '.'), hierarchy_get_name(hierarchy, node));
    }
    return g_string_free(path, FALSE);
}
