#include "inference/trace_json.h"

static const char *const end_names[] = {NULL, "input", "output", "undriven", "unused", "inactive"};

char *trace_format_signal(LinkedDesign *design, const SelectPath *path) {
    GString *text = g_string_new(linked_design_get_symbol_name(design, path->net));
    for (int i = 0; i < path->step_count; i++) {
        SelectStep step = path->steps[i];
        if (path->member_mask >> i & 1) {
            g_string_append_printf(text, ".%s",
                                   linked_design_get_name(design, NULL, (uint32_t)step.low));
        } else if (step.low == INT32_MIN || step.high == INT32_MAX) {
            g_string_append(text, path->member_mask >> i ? "[*]" : "");
        } else if (step.low == step.high) {
            g_string_append_printf(text, "[%d]", step.low);
        } else {
            g_string_append_printf(text, "[%d:%d]", step.high, step.low);
        }
    }
    return g_string_free(text, FALSE);
}

json_t *trace_json_make_block(const LinkedDesign *design, const LinkedUnit *unit, uint32_t block) {
    const UnitBlock *entry = &g_array_index(unit->unit->blocks, UnitBlock, block);
    const SourceFile *source = &linked_design_get_input(design, unit, entry->range.input)->source;
    Block located = entry->block;
    located.file = source->path;
    located.template_path = source->template_path;
    return block_to_json(&located);
}

json_t *trace_json_make_line_block(LinkedDesign *design, ScopeRef module, SourcePosition position,
                                   const char *kind) {
    json_t *block = block_to_json(&(Block){
        linked_design_get_input(design, module.unit, position.input)->source.path,
        linked_design_get_scope_name(design, module), position.line, .last_line = position.line});
    json_object_set_new(block, "kind", json_string(kind));
    return block;
}

Status trace_json_set_line(json_t *step, LinkedDesign *design, const LinkedUnit *unit,
                           SourcePosition position) {
    g_autofree char *text = NULL;
    TRY(linked_design_read_line(&text, design, unit, position));
    json_object_set_new(
        step, "file",
        json_make_string(linked_design_get_input(design, unit, position.input)->source.path));
    json_object_set_new(step, "line", json_integer(position.line));
    json_object_set_new(step, "text", json_make_string(text));
    return STATUS_OK;
}

// An implicit net is declared by its module.
static SourcePosition get_declaration(const LinkedDesign *design, const SignalRef *signal) {
    SourcePosition position = linker_get_symbol(&design->linker, signal->path.net)->position;
    return position.line ? position : scope_ref_get_scope(signal->node->module)->position;
}

static json_t *make_declaration_block(LinkedDesign *design, const SignalRef *signal) {
    NodeCategory category = linker_get_symbol(&design->linker, signal->path.net)->category;
    return trace_json_make_line_block(
        design, signal->node->module, get_declaration(design, signal),
        category >= NODE_INPUT && category <= NODE_INOUT ? "port" : "declaration");
}

static json_t *make_step_block(LinkedDesign *design, const TraceStep *step) {
    return step->statement
               ? trace_json_make_block(design, step->node->module.unit, step->statement->block)
               : make_declaration_block(design, &step->signal);
}

// The logic of a gate or of a missing module has the name of its instance in `step`.
static json_t *make_signal_name(LinkedDesign *design, const SignalRef *signal,
                                const TraceStep *step) {
    if (signal->path.net < design->linker.symbol_count) {
        g_autofree char *name = trace_format_signal(design, &signal->path);
        return json_make_string(name);
    }
    const LinkedUnit *unit = step->node->module.unit;
    uint32_t symbol =
        g_array_index(unit->unit->instances, Instance, step->statement->instance).symbol;
    return json_make_string(
        symbol == NO_INDEX ? "(gate)"
                           : linked_design_get_symbol_name(design, unit->first_symbol + symbol));
}

static json_t *make_instance_path(const TraceContext *context, const HierarchyNode *node) {
    g_autofree char *path = hierarchy_format_path(context->hierarchy, node);
    return json_make_string(path);
}

// Whether `step` passes a module outside the design, whose behavior is a guess.
static bool is_inferred(const LinkedDesign *design, const TraceStep *step) {
    const LinkedUnit *unit = step->node->module.unit;
    NameHash module =
        step->statement && step->statement->instance != NO_INDEX
            ? g_array_index(unit->unit->instances, Instance, step->statement->instance).module
            : 0;
    return module && !linker_find_module(&design->linker, unit, module).unit;
}

static Status add_step_details(json_t *out, const TraceContext *context, const TraceTree *tree,
                               const TraceStep *step) {
    LinkedDesign *design = context->design;
    json_object_set_new(out, "instance", make_instance_path(context, step->signal.node));
    TRY(trace_json_set_line(out, design, step->node->module.unit,
                            step->statement ? step->statement->position
                                            : get_declaration(design, &step->signal)));
    json_t *next_signals = json_array();
    json_object_set_new(out, "next", next_signals);
    for (uint32_t i = 0; i < step->next_signals.count; i++) {
        const SignalRef *signal =
            &g_array_index(tree->signals, SignalRef, step->next_signals.first + i);
        json_array_append_new(next_signals, make_signal_name(design, signal, step));
    }
    if (step->end) {
        json_object_set_new(out, "end", json_string(end_names[step->end]));
    }
    if (is_inferred(design, step)) {
        json_object_set_new(out, "inferred", json_true());
    }
    return STATUS_OK;
}

Status trace_json_add_tree(json_t *trace, const TraceContext *context, const GArray *roots,
                           const TraceTree *tree, TraceDirection direction) {
    LinkedDesign *design = context->design;
    json_t *root_list = json_array();
    json_t *steps = json_array();
    json_object_set_new(trace, "roots", root_list);
    json_object_set_new(trace, "steps", steps);
    json_object_set_new(trace, "truncated", json_boolean(tree->is_truncated));
    for (guint i = 0; i < roots->len; i++) {
        const SignalRef *signal = &g_array_index(roots, SignalRef, i);
        g_autofree char *name = trace_format_signal(design, &signal->path);
        json_t *root = json_pack("{s:o, s:o}", "signal", json_make_string(name), "instance",
                                 make_instance_path(context, signal->node));
        json_array_append_new(root_list, root);
        TRY(trace_json_set_line(root, design, signal->node->module.unit,
                                get_declaration(design, signal)));
    }
    g_autofree uint32_t *output_indices = g_new(uint32_t, tree->steps->len);
    for (guint i = 0; i < tree->order->len; i++) {
        uint32_t index = g_array_index(tree->order, uint32_t, i);
        const TraceStep *step = &g_array_index(tree->steps, TraceStep, index);
        output_indices[index] = i;
        json_t *blocks[] = {
            make_step_block(design, step),
            step->parent == NO_INDEX
                ? make_declaration_block(design, &g_array_index(roots, SignalRef, step->root))
                : make_step_block(design, &g_array_index(tree->steps, TraceStep, step->parent))};
        json_t *out = json_pack(
            "{s:o, s:o, s:o, s:s, s:s, s:i, s:i, s:o}", "signal",
            make_signal_name(design, &step->signal, step), "from", blocks[direction == TRACE_LOADS],
            "to", blocks[direction != TRACE_LOADS], "role", edge_role_names[step->role], "timing",
            edge_timing_names[step->timing], "depth", step->depth, "root", (int)step->root,
            "parent",
            step->parent == NO_INDEX ? json_null() : json_integer(output_indices[step->parent]));
        json_array_append_new(steps, out);
        TRY(add_step_details(out, context, tree, step));
    }
    return STATUS_OK;
}
