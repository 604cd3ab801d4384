#include "inference/trace.h"

#include "inference/selection.h"
#include "inference/trace_json.h"

const char *const trace_direction_names[] = {"drivers", "loads", NULL};

struct Tracer {
    Frontend *frontend;
    DiskCache *disk_cache;
    GStrv exclude;
    bool has_logged_unread;
};

Tracer *tracer_new(const TracerOptions *options) {
    Tracer *tracer = g_new(Tracer, 1);
    *tracer = (Tracer){frontend_new(&(FrontendOptions){.defines = options->defines,
                                                       .disk_cache = options->disk_cache}),
                       options->disk_cache, .exclude = g_strdupv((char **)options->exclude)};
    return tracer;
}

void tracer_free(Tracer *tracer) {
    frontend_free(tracer->frontend);
    g_strfreev(tracer->exclude);
    g_free(tracer);
}

static Status add_steps(json_t *trace, LinkedDesign *design, const TraceQuery *query) {
    g_autoptr(Hierarchy) hierarchy = hierarchy_new(design);
    g_autoptr(FlowGraph) graph = flow_graph_new(design, hierarchy, query->direction == TRACE_LOADS);
    TraceContext context = {design, hierarchy, graph};
    if (query->target_module) {
        const HierarchyNode *source = NULL;
        const HierarchyNode *target = NULL;
        TRY(trace_find_module(&source, &context, query->name));
        TRY(trace_find_module(&target, &context, query->target_module));
        return trace_json_add_port_chain(trace, &context, source, target);
    }
    g_autoptr(GArray) roots = ARRAY_NEW(SignalRef);
    TRY(trace_find_signals(roots, &context, query->name));
    g_auto(TraceTree) tree = trace_search(&context, roots, query);
    return trace_json_add_tree(trace, &context, roots, &tree, query->direction);
}

Status tracer_trace(json_t **out, Tracer *tracer, SourceTree *tree, const TraceQuery *query) {
    if (query->depth < 0) {
        return error_input("the depth must be 0 or more, not %d", query->depth);
    }
    g_autoptr(Selection) selection = NULL;
    TRY(selection_filter_tree(&selection, tree,
                              &(SelectionOptions){query->paths, tracer->exclude,
                                                  .cache = tracer->disk_cache,
                                                  .keeps_all_logic = true}));
    g_autoptr(LinkedDesign) design = NULL;
    TRY(linked_design_open(&design, tracer->frontend, tree));
    disk_cache_flush(tracer->disk_cache);
    g_autoptr(json_t) trace =
        json_pack("{s:o, s:s}", "name", json_make_string(query->name), "direction",
                  trace_direction_names[query->target_module ? TRACE_LOADS : query->direction]);
    Status status = add_steps(trace, design, query);

    // The gaps may also explain why a name was not found.
    g_auto(Unread) design_gaps = {0};
    g_auto(Unread) unread = {0};
    linked_design_collect_gaps(&design_gaps, design);
    selection_explain_gaps(&unread, selection, &design_gaps);
    tracer->has_logged_unread = tracer->has_logged_unread || unread_log_summary(&unread);
    TRY(status);
    json_object_set_new(trace, "unread", unread_to_json(&unread));
    *out = g_steal_pointer(&trace);
    return STATUS_OK;
}
