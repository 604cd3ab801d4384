// `rtlens fetch`: downloads pretrained weights into the cache, for machines without network access.
#include "trainer/fetch.h"
#include "base/log.h"
#include "cli/command.h"

static void print_directory(const char *directory) {
    if (directory) {
        puts(directory);
    } else {
        log_info("this model needs no pretrained weights, so there is nothing to fetch");
    }
}

static Status fetch_for_config(const char *path, char *const *overrides) {
    g_auto(RunConfig) config = {0};
    g_autofree char *directory = NULL;
    TRY(run_config_read(&config, path, overrides));
    TRY(fetch_run_weights(&directory, &config));
    print_directory(directory);
    return STATUS_OK;
}

static bool is_config(const char *operand) {
    return g_file_test(operand, G_FILE_TEST_IS_REGULAR) ||
           g_regex_match_simple("\\.ya?ml$", operand, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static Status run_fetch_command(const Command *command, char **arguments) {
    g_auto(GStrv) operands = NULL;
    TRY(command_parse_arguments(&operands, command, arguments, NULL, 0, -1));
    if (!operands[0] || is_config(operands[0])) {
        return fetch_for_config(operands[0], operands[0] ? operands + 1 : NULL);
    }
    for (char **model = operands; *model; model++) {
        g_autofree char *directory = NULL;
        TRY(fetch_encoder(&directory, *model));
        print_directory(directory);
    }
    return STATUS_OK;
}

const Command command_fetch = {"fetch", "[CONFIG [KEY=VALUE...] | MODEL...]",
                               "Download pretrained weights, for jobs that run without a network",
                               "rtlens fetch configs/paper/rtlocating.yaml", run_fetch_command};
