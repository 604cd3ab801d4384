// `rtlens statistics`: prints summary statistics of a mined dataset.
#include "datasets/mining/statistics.h"
#include "base/file.h"
#include "base/log.h"
#include "cli/command.h"

static void print_table(const json_t *statistics) {
    static const char *const columns[][2] = {{"requests", "requests"},   {"pairs", "pairs"},
                                             {"snapshots", "snapshots"}, {"mean_nodes", "blocks"},
                                             {"mean_edges", "edges"},    {"lines", "lines"}};
    size_t column_count = G_N_ELEMENTS(columns) - !json_object_get(statistics, "graph_seconds");
    printf("%-24s %-10s", "IP", "split");
    for (size_t i = 0; i < column_count; i++) {
        printf(" %9s", columns[i][1]);
    }
    size_t index = 0;
    const json_t *ip = NULL;
    json_array_foreach(json_object_get(statistics, "ips"), index, ip) {
        g_autofree char *name =
            log_sanitize_text(json_string_value(json_object_get(ip, "name")), "");
        printf("\n%-24s %-10s", name, json_string_value(json_object_get(ip, "split")));
        for (size_t i = 0; i < column_count; i++) {
            printf(" %9.0f", json_number_value(json_object_get(ip, columns[i][0])));
        }
    }
    putchar('\n');
}

static Status run_statistics_command(const Command *command, char **arguments) {
    static const char *const formats[] = {"text", "json", NULL};
    g_autofree char *format_name = NULL;
    g_autofree char *repository = NULL;
    g_autofree char *output_directory = NULL;
    const GOptionEntry options[] = {
        {"repo", 0, 0, G_OPTION_ARG_FILENAME, &repository,
         "The repository that was mined, to count lines and time graphs too", "GIT"},
        {"out", 0, 0, G_OPTION_ARG_FILENAME, &output_directory,
         "Write DIR/statistics.json, which 'rtlens report' reads, and print nothing", "DIR"},
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &format_name, "How to print them (default: text)",
         "text|json"},
        {0}};
    g_auto(GStrv) operands = NULL;
    int is_json = 0;
    TRY(command_parse_arguments(&operands, command, arguments, options, 1, 1));
    TRY(choice_parse(&is_json, "--format", format_name, formats));

    g_autofree char *path =
        output_directory ? g_build_filename(output_directory, "statistics.json", NULL) : NULL;
    g_autoptr(json_t) statistics = NULL;
    TRY(path ? statistics_check_replaceable(path) : STATUS_OK);
    TRY(statistics_compute(&statistics, operands[0], repository));
    if (path) {
        TRY(file_make_directory(output_directory));
        return json_write_file(path, statistics);
    }
    if (is_json) {
        json_print_line(stdout, statistics);
    } else {
        print_table(statistics);
    }
    return STATUS_OK;
}

const Command command_statistics = {
    "statistics", "DIR", "Count a mined dataset's requests, lines and graph sizes",
    "rtlens statistics data/opentitan --repo opentitan", run_statistics_command};
