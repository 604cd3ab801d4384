// rtlens_trace.
#include "api/context.h"
#include "api/options.h"
#include "api/result.h"
#include "base/choice.h"
#include "datasets/mining/checkout.h"
#include "datasets/mining/repository.h"

static Status make_query(TraceQuery *query, const rtlens_trace_options *options, GStrv paths) {
    static const rtlens_trace_options defaults = RTLENS_TRACE_OPTIONS_INIT;
    static char *const current_directory[] = {".", NULL};
    int direction = 0;
    TRY(choice_parse(&direction, "--direction", options->direction, trace_direction_names));
    if (!options->name) {
        return error_input("options.name is NULL; expected a signal, a parameter or FILE:LINE");
    }
    if (options->target_module &&
        (options->direction || options->includes_clocks || options->depth != defaults.depth)) {
        return error_input("--to cannot be combined with --direction, --depth or --clocks");
    }
    if (options->depth < 0) {
        return error_input("--depth must be 0 or more, not %d", options->depth);
    }
    if (options->max_step_count < 0) {
        return error_input("options.max_step_count must be 0 or more, not %d",
                           options->max_step_count);
    }
    *query = (TraceQuery){.name = options->name,
                          .paths = *paths ? paths : current_directory,
                          .direction = direction,
                          .depth = options->depth,
                          .max_step_count = options->max_step_count,
                          .includes_clocks = options->includes_clocks,
                          .target_module = options->target_module};
    return STATUS_OK;
}

static Status open_tracer(rtlens_context *context) {
    TRY(cache_directory_open(&context->trace_cache_directory, !context->no_cache));
    context->trace_cache =
        disk_cache_open(&context->trace_cache_directory, disk_cache_get_build_id());
    context->tracer = tracer_new(&(TracerOptions){.defines = context->design.defines,
                                                  .exclude = context->design.exclude,
                                                  .disk_cache = context->trace_cache});
    return STATUS_OK;
}

static Status run_query(json_t **trace, rtlens_context *context, const TraceQuery *query,
                        const char *revision) {
    TRY(context_resolve_revision(&revision, context));
    TRY(context->tracer ? STATUS_OK : open_tracer(context));
    g_autoptr(Repository) repository = NULL;
    g_autoptr(SourceTree) tree = NULL;
    if (revision) {
        TRY(repository_open(&repository, context->repository ? context->repository : "."));
        TRY(repository_open_sources(&tree, repository, revision, query->paths));
    } else {
        TRY(checkout_open_sources(&tree, query->paths, context->design.include_directories));
    }
    unread_add_all(&tree->unread, &context->design.list_gaps);
    return tracer_trace(trace, context->tracer, tree, query);
}

static Status trace_name(rtlens_result **result, rtlens_context *context,
                         const rtlens_trace_options *caller_options) {
    rtlens_trace_options options = RTLENS_TRACE_OPTIONS_INIT;
    TRY(options_read(&options, caller_options));
    TRY(result_check_format(options.format, RTLENS_FORMAT_JSON_LINES));
    g_auto(GStrv) paths = context_list_paths(context, options.paths);
    TraceQuery query;
    TRY(make_query(&query, &options, paths));
    g_autoptr(json_t) trace = NULL;
    TRY(run_query(&trace, context, &query, options.revision));
    if (options.format == RTLENS_FORMAT_JSON) {
        *result = result_new_json(g_steal_pointer(&trace));
    } else {
        bool is_json_lines = options.format == RTLENS_FORMAT_JSON_LINES;
        *result = result_new_text((is_json_lines ? trace_to_json_lines : trace_to_text)(trace));
    }
    return STATUS_OK;
}

rtlens_status rtlens_trace(rtlens_result **result, rtlens_context *context,
                           const rtlens_trace_options *options) {
    context_begin_call(context);
    return context_end_call(trace_name(result, context, options));
}
