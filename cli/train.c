// `rtlens train` and `rtlens eval`, which share their options and result format.
#include "cli/command.h"
#include "runtime/distributed/communicator.h"
#include "trainer/run.h"

#include <string.h>

typedef Status (*ResultFunction)(json_t **results, const char *path, char *const *overrides);

static Status run_and_print_results(const Command *command, char **arguments,
                                    ResultFunction compute_results) {
    static const char *const formats[] = {"text", "json", NULL};
    g_autofree char *format_name = NULL;
    const GOptionEntry options[] = {{"format", 0, 0, G_OPTION_ARG_FILENAME, &format_name,
                                     "How to print the results (default: text)", "text|json"},
                                    {0}};
    g_auto(GStrv) operands = NULL;
    int is_json = 0;
    TRY(command_parse_arguments(&operands, command, arguments, options, 1, -1));
    TRY(choice_parse(&is_json, "--format", format_name, formats));

    g_autoptr(json_t) results = NULL;
    Status status = compute_results(&results, operands[0], operands + 1);
    if (status != STATUS_OK) {
        return comm_abort_early(status);
    }
    return run_print_results(stdout, results, is_json);
}

static Status train_from_config(json_t **results, const char *path, char *const *overrides) {
    g_auto(RunConfig) config = {0};
    TRY(run_config_load(&config, path, overrides));
    TRY(run_config_compute_fingerprint(&config, NULL));
    g_auto(GStrv) keys = g_strdupv((char **)overrides);
    for (char **key = keys; *key; key++) {
        *strchrnul(*key, '=') = '\0';
    }
    for (char **key = keys; *key; key++) {
        TRY(run_config_check_override(&config, *key, (const char *const *)keys));
    }
    return run_train(results, &config);
}

static Status run_train_command(const Command *command, char **arguments) {
    return run_and_print_results(command, arguments, train_from_config);
}

static Status run_eval_command(const Command *command, char **arguments) {
    return run_and_print_results(command, arguments, run_evaluate);
}

const Command command_train = {
    "train", "CONFIG [KEY=VALUE...]", "Train a model, or resume its training, and then evaluate it",
    "rtlens train configs/paper/rtlocating.yaml data=data/opentitan out=runs/paper",
    run_train_command};

const Command command_eval = {"eval", "RUN [data=DIR] [splits=LIST] [device=NAME] [out=DIR]",
                              "Evaluate a trained model on a dataset",
                              "rtlens eval runs/paper data=data/ibex", run_eval_command};
