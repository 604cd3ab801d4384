// rtlens_locate.
#include "api/context.h"
#include "api/options.h"
#include "api/result.h"
#include "inference/locate_formats.h"

static Status open_search(rtlens_context *context) {
    const DesignOptions *design = &context->design;
    return search_open(&context->search,
                       &(SearchOptions){.model = context->model,
                                        .device = context->device,
                                        .kinds = context->kinds,
                                        .repository = context->repository,
                                        .defines = design->defines,
                                        .include_directories = design->include_directories,
                                        .exclude = design->exclude,
                                        .list_gaps = &design->list_gaps,
                                        .no_cache = context->no_cache});
}

static Status prepare_query(rtlens_locate_options *options, rtlens_context *context,
                            const rtlens_locate_options *caller_options) {
    *options = (rtlens_locate_options)RTLENS_LOCATE_OPTIONS_INIT;
    TRY(options_read(options, caller_options));
    TRY(result_check_format(options->format, RTLENS_FORMAT_JSON));
    if (options->top_k < 0) {
        return error_input("--top must be 0 or more, not %d", options->top_k);
    }
    // An explicit revision with its own paths needs only the file lists' macros.
    if (!options->omits_listed_files || !options->revision) {
        TRY(context_resolve_revision(&options->revision, context));
    }
    return context->search ? STATUS_OK : open_search(context);
}

static Status locate_request(rtlens_result **result, rtlens_context *context,
                             const rtlens_locate_options *caller_options) {
    rtlens_locate_options options;
    TRY(prepare_query(&options, context, caller_options));
    if (options.request && options.diff) {
        return error_input("options.request and options.diff are mutually exclusive");
    }
    if (!options.request && !options.diff) {
        return error_input("options.request is NULL; expected the text of a change request");
    }
    g_autoptr(json_t) id =
        json_loads(options.id_json ? options.id_json : "null", JSON_DECODE_ANY, NULL);
    if (!id) {
        return error_input("options.id_json is not JSON: %s", options.id_json);
    }
    g_auto(GStrv) paths = options.omits_listed_files && options.paths
                              ? g_strdupv((char **)options.paths)
                              : context_list_paths(context, options.paths);
    bool is_json = options.format == RTLENS_FORMAT_JSON;
    bool has_colors = options.format == RTLENS_FORMAT_COLORED_TEXT;
    if (options.diff) {
        g_autoptr(json_t) sites = json_pack("{s:O}", "id", id);
        TRY(search_locate_diff(
            sites, context->search,
            (Query){.request = options.diff, .revision = options.revision, .paths = paths},
            options.top_k));
        *result = is_json ? result_new_json(g_steal_pointer(&sites))
                          : result_new_text(hits_json_to_text(sites, has_colors));
        return STATUS_OK;
    }
    g_auto(Hits) hits = {0};
    TRY(search_locate(
        &hits, context->search,
        (Query){.request = options.request, .revision = options.revision, .paths = paths}));
    *result = is_json ? result_new_json(hits_to_json(&hits, id, options.top_k))
                      : result_new_text(hits_to_text(&hits, options.top_k, has_colors));
    return STATUS_OK;
}

rtlens_status rtlens_prepare_locate(rtlens_context *context, const rtlens_locate_options *options) {
    return (rtlens_status)prepare_query(&(rtlens_locate_options){0}, context, options);
}

rtlens_status rtlens_locate(rtlens_result **result, rtlens_context *context,
                            const rtlens_locate_options *options) {
    context_begin_call(context);
    return context_end_call(locate_request(result, context, options));
}
