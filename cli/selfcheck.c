// `rtlens selfcheck`: compares every kernel with a float64 reference.
#include "runtime/selfcheck/selfcheck.h"
#include "base/json.h"
#include "base/log.h"
#include "cli/command.h"

static void print_text(const SelfcheckResult *result, void *) {
    printf("%-4s  %7.1e  %s%s%s\n", result->passed ? "ok" : "FAIL", result->error, result->name,
           result->passed ? "" : ": ", result->passed ? "" : result->buffer_name);
}

static void print_json(const SelfcheckResult *result, void *) {
    g_autofree char *digest = g_strdup_printf("%016" G_GINT64_MODIFIER "x", result->digest);
    g_autoptr(json_t) line =
        json_pack("{ss sb so sf ss ss}", "case", result->name, "passed", result->passed, "error",
                  json_make_number(result->error), "tolerance", result->tolerance, "buffer",
                  result->buffer_name, "digest", digest);
    json_print_line(stdout, line);
}

static Status run_selfcheck_command(const Command *command, char **arguments) {
    static const char *const formats[] = {"text", "json", NULL};
    g_autofree char *device_option = NULL;
    g_autofree char *format_name = NULL;
    const GOptionEntry options[] = {
        {"device", 0, 0, G_OPTION_ARG_FILENAME, &device_option, "Where to run", "auto|cpu|cuda"},
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &format_name, "How to print", "text|json"},
        {0},
    };
    g_auto(GStrv) operands = NULL;
    int device_choice = 0;
    int is_json = 0;
    TRY(command_parse_arguments(&operands, command, arguments, options, 0, 1));
    TRY(choice_parse(&device_choice, "--device", device_option, device_choice_names));
    TRY(choice_parse(&is_json, "--format", format_name, formats));

    g_autoptr(Device) device = NULL;
    TRY(device_open_unchecked(&device, device_choice, 0));
    log_info("device: %s", device_get_name(device));
    TRY(selfcheck_run(device, operands[0], is_json ? print_json : print_text, NULL));
    fflush(stdout);
    log_info("every case passed");
    return STATUS_OK;
}

const Command command_selfcheck = {
    .name = "selfcheck",
    .arguments = "[PART-OF-A-CASE-NAME]",
    .summary = "Check every kernel on this device against a float64 reference",
    .example = "rtlens selfcheck --device cuda gatv2",
    .run = run_selfcheck_command,
};
