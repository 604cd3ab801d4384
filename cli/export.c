// `rtlens export`: writes a mined dataset in a text format, or a model's text encoder.
#include "datasets/shards/export.h"
#include "cli/command.h"
#include "datasets/mining/settings.h"
#include "datasets/shards/audit.h"
#include "models/text/sentence_export.h"

enum { FORMAT_JSON, FORMAT_QRELS, FORMAT_BEIR, FORMAT_AUDIT, FORMAT_ENCODER };
static const char *const formats[] = {"json", "qrels", "beir", "audit", "sentence-transformers",
                                      NULL};

static const char *const part_names[] = {"blocks", "sites", "both", NULL};

static Status print_json_lines(const char *directory, DatasetPart part, Split split) {
    g_auto(MiningSettings) defaults = {0};
    TRY(config_load(&defaults, mining_fields, NULL, NULL));
    g_autoptr(json_t) default_settings = config_to_json(&defaults, mining_fields);
    return export_json(stdout, directory, part, split, default_settings);
}

static Status run_export_command(const Command *command, char **arguments) {
    g_autofree char *format_name = NULL;
    g_autofree char *split_name = NULL;
    g_autofree char *output_directory = NULL;
    g_autofree char *part_name = NULL;
    int sample_size = 100;
    int seed = 0;
    const GOptionEntry options[] = {
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &format_name,
         "A request a line (the default), TREC's or BEIR's files, a sample as CSV, or a model's "
         "text encoder",
         "json|qrels|beir|audit|sentence-transformers"},
        {"split", 0, 0, G_OPTION_ARG_FILENAME, &split_name, "Only this split",
         "train|validation|test"},
        {"part", 0, 0, G_OPTION_ARG_FILENAME, &part_name,
         "For --format json: the block requests (the default), the site requests, or both",
         "blocks|sites|both"},
        {"out", 0, 0, G_OPTION_ARG_FILENAME, &output_directory,
         "The directory for --format beir or sentence-transformers", "DIR"},
        {"sample", 0, 0, G_OPTION_ARG_INT, &sample_size,
         "How many requests to audit (default: 100)", "N"},
        {"seed", 0, 0, G_OPTION_ARG_INT, &seed, "Draws another sample to audit", "N"},
        {0}};
    g_auto(GStrv) operands = NULL;
    TRY(command_parse_arguments(&operands, command, arguments, options, 1, 1));
    int format = 0;
    int split = SPLIT_COUNT;
    TRY(choice_parse(&format, "--format", format_name, formats));
    if (split_name) {
        TRY(choice_parse(&split, "--split", split_name, split_names));
    }
    int part = PART_BLOCKS;
    TRY(choice_parse(&part, "--part", part_name, part_names));
    if (part_name && format != FORMAT_JSON) {
        return error_input("--part %s requires --format json", part_name);
    }
    if (format == FORMAT_ENCODER) {
        return output_directory && !split_name
                   ? sentence_export_encoder(output_directory, operands[0])
                   : error_input(
                         "--format sentence-transformers requires --out DIR, and takes no --split");
    }
    if ((format == FORMAT_BEIR) != (output_directory != NULL)) {
        return error_input("--format beir requires --out DIR, and vice versa; other formats are "
                           "written to stdout");
    }
    if (sample_size < 1) {
        return error_input("--sample must be at least 1, not %d", sample_size);
    }
    if (format == FORMAT_JSON) {
        return print_json_lines(operands[0], part, split);
    }

    g_autoptr(Dataset) dataset = NULL;
    TRY(dataset_open(&dataset, operands[0]));
    if (format == FORMAT_QRELS) {
        export_qrels(stdout, dataset, split);
        return STATUS_OK;
    }
    if (format == FORMAT_AUDIT) {
        return audit_export(stdout, dataset, split, sample_size, (Random){seed});
    }
    return export_beir(output_directory, dataset, split);
}

const Command command_export = {
    "export", "DIR|MODEL", "Export a dataset's requests and answers, or a model's text encoder",
    "rtlens export data/opentitan --split test --format qrels", run_export_command};
