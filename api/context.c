#include "api/context.h"

#include "api/options.h"
#include "base/choice.h"
#include "base/parallel.h"
#include "base/root_directories.h"
#include "models/common/model_file.h"

// Returns NULL for an empty list.
static GStrv copy_strings(const char *const *strings) {
    return strings && *strings ? g_strdupv((char **)strings) : NULL;
}

// The first call sizes the thread pool, so two contexts must not make it at once.
static gpointer initialize_thread_pool(gpointer) {
    return GINT_TO_POINTER(parallel_get_thread_count());
}

static Status open_context(rtlens_context **out, const rtlens_context_options *caller_options) {
    static GOnce once = G_ONCE_INIT;
    g_once(&once, initialize_thread_pool, NULL);
    rtlens_context_options options = RTLENS_CONTEXT_OPTIONS_INIT;
    TRY(options_read(&options, caller_options));
    int device = 0;
    TRY(choice_parse(&device, "--device", options.device, device_choice_names));
    g_autoptr(rtlens_context) context = g_new(rtlens_context, 1);
    *context = (rtlens_context){
        .model = g_strdup(options.model ? options.model : MODEL_DEFAULT),
        .repository = g_strdup(options.repository),
        .device = device,
        .no_cache = options.no_cache,
        .design = {.kind_names = g_strdup(options.kinds),
                   .defines = copy_strings(options.defines),
                   .include_directories = copy_strings(options.include_directories),
                   .file_lists = copy_strings(options.file_lists),
                   .relative_file_lists = copy_strings(options.relative_file_lists),
                   .exclude = copy_strings(options.exclude)},
        .listed_paths = g_new0(char *, 1),
    };
    if (options.root_directories && *options.root_directories) {
        TRY(root_directories_resolve(&context->root_directories, options.root_directories));
    }
    TRY(design_options_read_file_lists(&context->listed_paths, &context->design));
    TRY(design_options_validate(&context->kinds, &context->design));
    *out = g_steal_pointer(&context);
    return STATUS_OK;
}

rtlens_status rtlens_context_open(rtlens_context **context, const rtlens_context_options *options) {
    return (rtlens_status)open_context(context, options);
}

void rtlens_context_close(rtlens_context *context) {
    if (context) {
        g_clear_pointer(&context->search, search_close);
        g_clear_pointer(&context->tracer, tracer_free);
        g_clear_pointer(&context->trace_cache, disk_cache_close);
        cache_directory_clear(&context->trace_cache_directory);
        g_clear_pointer(&context->embedder, embedder_close);
        design_options_clear(&context->design);
        g_strfreev(context->listed_paths);
        g_strfreev(context->root_directories);
        g_free(context->model);
        g_free(context->repository);
        g_free(context);
    }
}

void context_begin_call(const rtlens_context *context) {
    root_directories_set(context->root_directories);
}

rtlens_status context_end_call(Status status) {
    root_directories_set(NULL);
    return (rtlens_status)status;
}

GStrv context_list_paths(const rtlens_context *context, const char *const *paths) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    if (paths) {
        g_strv_builder_addv(builder, (const char **)paths);
    }
    g_strv_builder_addv(builder, (const char **)context->listed_paths);
    return g_strv_builder_end(builder);
}

Status context_resolve_revision(const char **revision, const rtlens_context *context) {
    if (!*revision && context->repository) {
        *revision = "HEAD";
    }
    return *revision ? design_options_reject_file_lists(&context->design) : STATUS_OK;
}
