// `rtlens import`: builds a dataset from JSON Lines.
#include "cli/command.h"
#include "datasets/mining/importer.h"

static Status run_import_command(const Command *command, char **arguments) {
    g_autofree char *repository_path = NULL;
    g_autofree char *output_directory = NULL;
    g_autofree char *config_path = NULL;
    const GOptionEntry options[] = {
        {"repo", 0, 0, G_OPTION_ARG_FILENAME, &repository_path,
         "The repository that has the lines' commits and revisions", "GIT"},
        {"out", 0, 0, G_OPTION_ARG_FILENAME, &output_directory, "Where to write the dataset",
         "DIR"},
        {"config", 0, 0, G_OPTION_ARG_FILENAME, &config_path, "Mining settings, as YAML", "FILE"},
        {0}};
    g_auto(GStrv) operands = NULL;
    TRY(command_parse_arguments(&operands, command, arguments, options, 1, -1));
    if (!repository_path || !*repository_path || !output_directory || !*output_directory) {
        return error_input("--repo GIT and --out DIR are required");
    }
    const char *path = g_str_equal(operands[0], "-") ? "/dev/stdin" : operands[0];
    return importer_build_dataset(
        &(ImportJob){path, repository_path, output_directory, config_path, operands + 1});
}

const Command command_import = {"import", "FILE --repo GIT --out DIR [key=value...]",
                                "Turn JSON Lines of requests into a dataset",
                                "rtlens import issues.jsonl --repo my-chip --out data/issues",
                                run_import_command};
