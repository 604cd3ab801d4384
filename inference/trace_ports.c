// The shortest port chain between two modules: up to a common ancestor, then down.
#include "inference/trace_json.h"

// A node that contains the start of a search.
typedef struct {
    const HierarchyNode *node;
    const HierarchyNode *child; // the instance in `node` that leads to the start; NULL at the start
    uint32_t previous;          // the Ancestor that `child` is
    int distance;
} Ancestor;

static GArray *list_ancestors(Hierarchy *hierarchy, const HierarchyNode *start) {
    GArray *ancestors = ARRAY_NEW(Ancestor);
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    array_push(ancestors, &(Ancestor){start, NULL, NO_INDEX, 0});
    for (guint i = 0; i < ancestors->len; i++) {
        Ancestor current = g_array_index(ancestors, Ancestor, i);
        g_autoptr(GPtrArray) instances = hierarchy_list_instances(hierarchy, current.node);
        for (guint j = 0; j < instances->len; j++) {
            const HierarchyNode *child = instances->pdata[j];
            if (hierarchy_is_active(hierarchy, child->parent, child->instance->block) &&
                g_hash_table_add(visited, (void *)child->parent)) {
                array_push(ancestors, &(Ancestor){child->parent, child, i, current.distance + 1});
            }
        }
    }
    return ancestors;
}

// Whether some instance is both `a` and `b`.
static bool can_coincide(const HierarchyNode *a, const HierarchyNode *b) {
    while (a->parent && b->parent && a->instance == b->instance) {
        a = a->parent;
        b = b->parent;
    }
    return !(a->parent && b->parent) && scope_ref_equal(a->module, b->module);
}

typedef struct {
    const TraceContext *context;
    json_t *steps;
    json_t *last_block; // owned by `steps`
} ChainWriter;

// Takes ownership of `block`, which contains `position` in the unit of `node`.
static Status add_edit(ChainWriter *writer, const char *edit, const HierarchyNode *node,
                       SourcePosition position, json_t *block) {
    size_t index = json_array_size(writer->steps);
    g_autofree char *path = hierarchy_format_path(writer->context->hierarchy, node);
    json_t *step = json_pack("{s:s, s:O, s:o, s:s, s:s, s:i, s:i, s:o, s:o, s:s}", "signal", "",
                             "from", writer->last_block ? writer->last_block : block, "to", block,
                             "role", edge_role_names[ROLE_DATA], "timing",
                             edge_timing_names[TIMING_COMBINATIONAL], "depth", 1, "root", 0,
                             "parent", index ? json_integer((json_int_t)index - 1) : json_null(),
                             "instance", json_make_string(path), "edit", edit);
    json_array_append_new(writer->steps, step);
    writer->last_block = block;
    return trace_json_set_line(step, writer->context->design, node->module.unit, position);
}

static Status add_module_edit(ChainWriter *writer, const char *edit, const HierarchyNode *node) {
    SourcePosition position = scope_ref_get_scope(node->module)->position;
    return add_edit(
        writer, edit, node, position,
        trace_json_make_line_block(writer->context->design, node->module, position, "module"));
}

// A new port also changes the module's other instances.
static Status add_port(ChainWriter *writer, const char *edit, const HierarchyNode *child) {
    TRY(add_module_edit(writer, edit, child));
    json_t *others = json_array();
    json_object_set_new(json_array_get(writer->steps, json_array_size(writer->steps) - 1),
                        "other_instances", others);
    const GArray *instantiations =
        hierarchy_get_instantiations(writer->context->hierarchy, child->module);
    for (guint i = 0; i < instantiations->len; i++) {
        const Instantiation *item = &g_array_index(instantiations, Instantiation, i);
        if (item->instance != child->instance) {
            json_array_append_new(others, trace_json_make_block(writer->context->design,
                                                                item->parent_module.unit,
                                                                item->instance->block));
        }
    }
    return STATUS_OK;
}

static Status add_connection(ChainWriter *writer, const HierarchyNode *child) {
    const LinkedUnit *unit = child->parent->module.unit;
    return add_edit(
        writer, "connection", child->parent,
        g_array_index(unit->unit->statements, Statement, child->instance->statement).position,
        trace_json_make_block(writer->context->design, unit, child->instance->block));
}

static Status add_ascent(ChainWriter *writer, const GArray *ancestors, const Ancestor *top) {
    g_autoptr(GPtrArray) children = g_ptr_array_new();
    for (; top->child; top = &g_array_index(ancestors, Ancestor, top->previous)) {
        g_ptr_array_add(children, (void *)top->child);
    }
    for (guint i = children->len; i-- > 0;) {
        TRY(add_port(writer, "output", children->pdata[i]));
        TRY(add_connection(writer, children->pdata[i]));
    }
    return STATUS_OK;
}

Status trace_json_add_port_chain(json_t *trace, const TraceContext *context,
                                 const HierarchyNode *source, const HierarchyNode *target) {
    g_autoptr(GArray) ups = list_ancestors(context->hierarchy, source);
    g_autoptr(GArray) downs = list_ancestors(context->hierarchy, target);
    const Ancestor *up = NULL;
    const Ancestor *down = NULL;
    for (guint i = 0; i < ups->len; i++) {
        const Ancestor *a = &g_array_index(ups, Ancestor, i);
        for (guint j = 0; j < downs->len; j++) {
            const Ancestor *b = &g_array_index(downs, Ancestor, j);
            if (up && a->distance + b->distance >= up->distance + down->distance) {
                break;
            }
            if (can_coincide(a->node, b->node)) {
                up = a;
                down = b;
            }
        }
    }
    if (!up) {
        return error_input("no module in the design contains both %s and %s; pass the files of "
                           "their common parent",
                           linked_design_get_scope_name(context->design, source->module),
                           linked_design_get_scope_name(context->design, target->module));
    }
    ChainWriter writer = {context, .steps = json_array()};
    json_object_set_new(trace, "roots", json_array());
    json_object_set_new(trace, "steps", writer.steps);
    json_object_set_new(trace, "truncated", json_false());
    TRY(add_ascent(&writer, ups, up));
    TRY(add_module_edit(&writer, "wire", up->node));
    for (; down->child; down = &g_array_index(downs, Ancestor, down->previous)) {
        TRY(add_connection(&writer, down->child));
        TRY(add_port(&writer, "input", down->child));
    }
    return STATUS_OK;
}
