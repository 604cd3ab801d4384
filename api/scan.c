// rtlens_scan.
#include "inference/scan.h"
#include "api/context.h"
#include "api/options.h"
#include "api/result.h"
#include "base/choice.h"

static Status make_scan_options(ScanOptions *scan_options, const rtlens_scan_options *options,
                                const DesignOptions *design, char *const *paths) {
    int method = METHOD_CANDIDATES;
    int combiner = 0;
    TRY(options->method ? choice_parse(&method, "--method", options->method, method_names)
                        : STATUS_OK);
    TRY(choice_parse(&combiner, "--combine", options->combiner, combiner_names));
    if (!*paths) {
        return error_input(
            "expected the PATH of a design, or -f with a list of files; see 'rtlens scan --help'");
    }
    if (!(options->confidence >= 0.5 && options->confidence <= 0.9999)) {
        return error_input("--confidence must be from 0.5 to 0.9999, not %g", options->confidence);
    }
    if (options->fail_at && !(*options->fail_at >= 0 && *options->fail_at <= 1)) {
        return error_input("--fail-at must be a probability from 0 to 1, not %g",
                           *options->fail_at);
    }
    if (options->top_k < 0) {
        return error_input("--top must be 0 or more, not %d", options->top_k);
    }
    bool has_trusted_paths = options->trusted_paths && *options->trusted_paths;
    if (has_trusted_paths && options->trusted_revision) {
        return error_input(
            "--against and --against-rev each name the trusted version; pass only one");
    }
    const char *line_option = has_trusted_paths           ? "--against"
                              : options->trusted_revision ? "--against-rev"
                              : options->baseline         ? "--baseline"
                                                          : NULL;
    if (line_option && method != METHOD_CANDIDATES) {
        return error_input(
            "%s requires --method places: the other methods classify only whole designs",
            line_option);
    }
    *scan_options = (ScanOptions){
        .paths = paths,
        .trusted_paths = has_trusted_paths ? (char *const *)options->trusted_paths : NULL,
        .defines = design->defines,
        .include_directories = design->include_directories,
        .model_path = options->model,
        .method = method,
        .combiner = combiner,
        .confidence = options->confidence,
        .max_findings = options->top_k,
        .exclude = design->exclude,
        .allowed_gaps = (char *const *)options->allowed_gaps,
        .list_gaps = &design->list_gaps,
        .fails_on_gaps = options->fail_at != NULL,
        .trusted_revision = options->trusted_revision,
        .baseline_path = options->baseline,
    };
    return STATUS_OK;
}

// Returns NULL if `screening` passes.
static char *describe_gate_failure(const ScanResult *screening, double fail_at) {
    if (screening->verdict.probability >= fail_at) {
        return g_strdup_printf("the probability of a Trojan, %.2f, reaches --fail-at %g",
                               screening->verdict.probability, fail_at);
    }
    const UnreadEntry *gap = scan_find_blocking_gap(screening);
    g_autofree char *description = gap ? unread_format_entry(gap) : NULL;
    return gap ? g_strdup_printf("--fail-at requires the whole design, or --allow-unread for each "
                                 "file or module that was not read: %s",
                                 description)
               : NULL;
}

static rtlens_result *format_screening(const ScanResult *screening, rtlens_format format) {
    switch (format) {
    case RTLENS_FORMAT_JSON:
        return result_new_json(scan_to_json(screening));
    case RTLENS_FORMAT_SARIF:
        return result_new_json(scan_to_sarif(screening));
    default:
        return result_new_text(scan_to_text(screening));
    }
}

static Status screen_design(rtlens_result **result, rtlens_context *context,
                            const rtlens_scan_options *caller_options) {
    rtlens_scan_options options = RTLENS_SCAN_OPTIONS_INIT;
    TRY(options_read(&options, caller_options));
    TRY(result_check_format(options.format, RTLENS_FORMAT_SARIF));
    g_auto(GStrv) paths = context_list_paths(context, options.paths);
    ScanOptions scan_options;
    TRY(make_scan_options(&scan_options, &options, &context->design, paths));
    g_auto(ScanResult) screening = {0};
    TRY(scan_design(&screening, &scan_options));
    *result = format_screening(&screening, options.format);
    if (options.fail_at) {
        (*result)->gate_failure = describe_gate_failure(&screening, *options.fail_at);
    }
    return STATUS_OK;
}

rtlens_status rtlens_scan(rtlens_result **result, rtlens_context *context,
                          const rtlens_scan_options *options) {
    context_begin_call(context);
    return context_end_call(screen_design(result, context, options));
}
