// `rtlens trace`: follows a signal or a parameter, or lists the ports between two modules.
#include "cli/design_arguments.h"

typedef struct {
    char *direction, *target_module, *format;
    int depth;
    gboolean includes_clocks, no_cache;
    DesignOptions design;
} TraceOptions;

static void options_clear(TraceOptions *options) {
    g_free(options->direction);
    g_free(options->target_module);
    g_free(options->format);
    design_options_clear(&options->design);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TraceOptions, options_clear)

static Status run_trace_command(const Command *command, char **arguments) {
    static const char *const formats[] = {"text", "json", NULL};
    rtlens_trace_options query = RTLENS_TRACE_OPTIONS_INIT;
    g_auto(TraceOptions) options = {.depth = query.depth};
    const GOptionArg string_arg = G_OPTION_ARG_FILENAME;
    const GOptionEntry entries[] = {
        {"direction", 0, 0, string_arg, &options.direction, "Backward (the default) or forward",
         "drivers|loads"},
        {"depth", 0, 0, G_OPTION_ARG_INT, &options.depth,
         "Assignments to follow (default: 3; 0: all)", "N"},
        {"clocks", 0, 0, G_OPTION_ARG_NONE, &options.includes_clocks,
         "Follow clocks and resets too", NULL},
        {"to", 0, 0, string_arg, &options.target_module,
         "List the ports that a new signal needs from module NAME to this one", "MODULE"},
        SOURCE_OPTION_ENTRIES(options.design),
        {"format", 0, 0, string_arg, &options.format, "How to print (default: text)", "text|json"},
        {"no-cache", 0, 0, G_OPTION_ARG_NONE, &options.no_cache, "Neither read nor write the index",
         NULL},
        {0}};
    g_auto(GStrv) operands = NULL;
    int is_json = 0;
    TRY(command_parse_arguments(&operands, command, arguments, entries, 1, -1));
    TRY(choice_parse(&is_json, "--format", options.format, formats));
    query.name = operands[0];
    query.paths = CONST_STRV(operands + 1);
    query.direction = options.direction;
    query.target_module = options.target_module;
    query.depth = options.depth;
    query.includes_clocks = options.includes_clocks;
    query.format = is_json ? RTLENS_FORMAT_JSON_LINES : RTLENS_FORMAT_TEXT;
    g_autoptr(rtlens_context) context = NULL;
    g_autoptr(rtlens_result) result = NULL;
    TRY(design_options_open_context(&context, &options.design,
                                    (rtlens_context_options){.no_cache = options.no_cache}));
    TRY((Status)rtlens_trace(&result, context, &query));
    fputs(rtlens_result_get_output(result), stdout);
    return STATUS_OK;
}

const Command command_trace = {
    .name = "trace",
    .arguments = "NAME [PATH...]",
    .summary = "Follow a signal or a parameter to its drivers or its loads",
    .example = "rtlens trace uart_core.rx_valid --direction loads hw/ip/uart",
    .run = run_trace_command,
};
