// `rtlens scan`: screens one design for hardware Trojans.
#include "cli/design_arguments.h"

#include <math.h>

enum { TOP_K_UNSET = G_MININT };

typedef struct {
    char *model, *method, *combiner, *format, *against_revision, *baseline;
    GStrv against, allow_unread;
    double confidence, fail_at;
    int top_k;
    DesignOptions design;
} CommandOptions;

static void options_clear(CommandOptions *options) {
    g_free(options->model);
    g_free(options->method);
    g_free(options->combiner);
    g_free(options->format);
    g_free(options->against_revision);
    g_free(options->baseline);
    g_strfreev(options->against);
    g_strfreev(options->allow_unread);
    design_options_clear(&options->design);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CommandOptions, options_clear)

static Status print_screening(const DesignOptions *design, const rtlens_scan_options *scan) {
    g_autoptr(rtlens_context) context = NULL;
    g_autoptr(rtlens_result) result = NULL;
    TRY(design_options_open_context(&context, design, (rtlens_context_options){0}));
    TRY((Status)rtlens_scan(&result, context, scan));
    fputs(rtlens_result_get_output(result), stdout);
    fflush(stdout); // before any error message
    const char *gate_failure = rtlens_result_get_gate_failure(result);
    return gate_failure ? error_failed("%s", gate_failure) : STATUS_OK;
}

static Status run_scan_command(const Command *command, char **arguments) {
    static const char *const formats[] = {"text", "json", "sarif", NULL};
    static const rtlens_format format_values[] = {RTLENS_FORMAT_TEXT, RTLENS_FORMAT_JSON,
                                                  RTLENS_FORMAT_SARIF};
    rtlens_scan_options scan = RTLENS_SCAN_OPTIONS_INIT;
    g_auto(CommandOptions)
        options = {.confidence = scan.confidence, .fail_at = INFINITY, .top_k = TOP_K_UNSET};
    const GOptionArg string_arg = G_OPTION_ARG_FILENAME;
    const GOptionEntry entries[] = {
        DESIGN_OPTION_ENTRIES(options.design),
        {"against", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.against,
         "Weigh only what differs from this trusted version; may be repeated", "PATH"},
        {"against-rev", 0, 0, string_arg, &options.against_revision,
         "Weigh only what differs from this Git revision", "REV"},
        {"baseline", 0, 0, string_arg, &options.baseline,
         "Accept the findings whose fingerprints are in this file", "FILE"},
        {"top", 0, 0, G_OPTION_ARG_INT, &options.top_k,
         "Lines to list, or 0 for all (default: 5; in SARIF, all)", "N"},
        {"format", 0, 0, string_arg, &options.format, "How to print (default: text)",
         "text|json|sarif"},
        {"fail-at", 0, 0, G_OPTION_ARG_DOUBLE, &options.fail_at,
         "Exit with status 1 if the probability is P or more, or if part of the design was not "
         "read",
         "P"},
        {"allow-unread", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.allow_unread,
         "Let --fail-at pass unread files or modules that match; may be repeated", "PATTERN"},
        {"confidence", 0, 0, G_OPTION_ARG_DOUBLE, &options.confidence,
         "Of the prediction set (default: 0.95)", "C"},
        {"model", 0, 0, string_arg, &options.model, "A run, in place of the built-in model", "DIR"},
        {"method", 0, 0, string_arg, &options.method,
         "places (the default), graph, tabular, early, late, noodle or joint", "NAME"},
        {"combine", 0, 0, string_arg, &options.combiner,
         "For late fusion's p-values: max (the default), min, mean, fisher or stouffer", "NAME"},
        {0}};
    g_auto(GStrv) paths = NULL;
    int format = 0;
    // Skip the first entry, --kinds: a scan reads all block kinds.
    TRY(command_parse_arguments(&paths, command, arguments, entries + 1, 0, -1));
    TRY(choice_parse(&format, "--format", options.format, formats));
    scan.format = format_values[format];
    if (options.top_k != TOP_K_UNSET) {
        scan.top_k = options.top_k;
    } else if (scan.format == RTLENS_FORMAT_SARIF) {
        scan.top_k = 0; // code hosts treat an omitted SARIF alert as fixed
    }
    scan.paths = CONST_STRV(paths);
    scan.trusted_paths = CONST_STRV(options.against);
    scan.allowed_gaps = CONST_STRV(options.allow_unread);
    scan.trusted_revision = options.against_revision;
    scan.baseline = options.baseline;
    scan.model = options.model;
    scan.method = options.method;
    scan.combiner = options.combiner;
    scan.confidence = options.confidence;
    scan.fail_at = options.fail_at == INFINITY ? NULL : &options.fail_at;
    return print_screening(&options.design, &scan);
}

const Command command_scan = {
    "scan", "PATH...", "Screen a design for hardware Trojans, and say where to look",
    "rtlens scan vendor/uart --against releases/uart-1.2", run_scan_command};
