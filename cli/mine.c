// `rtlens mine`: builds a dataset from a repository's history, or one for each repository of a
// corpus.
#include "cli/command.h"
#include "datasets/mining/corpus_miner.h"
#include "datasets/mining/miner.h"

enum { MAX_THREADS = 256 };

static Status run_mine_command(const Command *command, char **arguments) {
    g_autofree char *output_directory = NULL;
    g_autofree char *config_path = NULL;
    g_autofree char *corpus_path = NULL;
    g_auto(GStrv) training_names = NULL;
    int thread_count = 0;
    const GOptionEntry options[] = {
        {"out", 0, 0, G_OPTION_ARG_FILENAME, &output_directory, "Where to write the dataset",
         "DIR"},
        {"config", 0, 0, G_OPTION_ARG_FILENAME, &config_path,
         "The rules, as YAML; the defaults suit any RTL repository", "FILE"},
        {"corpus", 0, 0, G_OPTION_ARG_FILENAME, &corpus_path,
         "Mine each repository that FILE lists, from GIT/NAME to DIR/NAME", "FILE"},
        {"only", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &training_names,
         "With --corpus: of the training repositories, only this one; repeatable", "NAME"},
        {"threads", 0, 0, G_OPTION_ARG_INT, &thread_count,
         "Maximum worker threads (default: OMP_NUM_THREADS or one per CPU, up to 16)", "N"},
        {0}};
    g_auto(GStrv) operands = NULL;
    TRY(command_parse_arguments(&operands, command, arguments, options, 1, -1));
    if (!output_directory || !*output_directory) {
        return error_input("--out DIR is required: the output directory of the dataset");
    }
    if (thread_count < 0 || thread_count > MAX_THREADS) {
        return error_input("--threads must be between 1 and %d, not %d", MAX_THREADS, thread_count);
    }
    if (corpus_path ? config_path != NULL : training_names != NULL) {
        return error_input(
            "%s",
            corpus_path
                ? "--config cannot be combined with --corpus; include it from a repository's entry"
                : "--only requires --corpus FILE");
    }
    if (corpus_path) {
        return corpus_miner_build_datasets(&(CorpusJob){corpus_path, operands + 1, training_names,
                                                        operands[0], output_directory,
                                                        thread_count});
    }
    g_auto(MiningSettings) settings = {0};
    TRY(config_load(&settings, mining_fields, config_path, operands + 1));
    return miner_build_dataset(operands[0], output_directory, &settings, NULL, thread_count);
}

const Command command_mine = {
    "mine", "GIT --out DIR [key=value...]", "Turn a Git history into a dataset of change requests",
    "rtlens mine opentitan --out data/opentitan --config configs/data/opentitan.yaml",
    run_mine_command};
