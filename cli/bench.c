// `rtlens bench`: times one op, all ops, a model's step, or the host's share of a GPU run.
#include "bench/native/bench.h"
#include "bench/native/host.h"
#include "bench/native/locator.h"
#include "cli/command.h"

#define INT_OPTION(flag, target, help) {flag, 0, 0, G_OPTION_ARG_INT, &(target), help, "N"}
#define STRING_OPTION(flag, target, help, metavar)                                                 \
    {flag, 0, 0, G_OPTION_ARG_FILENAME, &(target), help, metavar}

static void settings_clear(BenchSettings *settings) {
    g_free(settings->graph_path);
    g_free(settings->save_path);
    g_free(settings->data_directory);
    g_free(settings->model);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BenchSettings, settings_clear)

static GStrv list_benchmark_names(void) {
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_strv_builder_addv(names, (const char **)bench_names);
    g_strv_builder_addv(names, (const char **)model_bench_names);
    g_strv_builder_add(names, "host");
    return g_strv_builder_end(names);
}

// Parses `arguments` again, so that the options of the other benchmarks are errors.
static Status run_host_benchmark(const Command *command, char **arguments) {
    g_autofree char *config_path = NULL;
    g_autofree char *data_directory = NULL;
    const GOptionEntry options[] = {STRING_OPTION("config", config_path, "", "FILE"),
                                    STRING_OPTION("data", data_directory, "", "DIR"),
                                    {0}};
    g_auto(GStrv) operands = NULL;
    if (command_parse_arguments(&operands, command, arguments, options, 1, -1) != STATUS_OK ||
        !config_path || !data_directory) {
        return error_input("usage: rtlens bench host --config FILE --data DIR [KEY=VALUE...]");
    }
    g_auto(RunConfig) config = {0};
    TRY(run_config_read(&config, config_path, operands + 1));
    g_free(config.run->data);
    config.run->data = g_canonicalize_filename(data_directory, NULL);
    g_autoptr(json_t) results = json_array();
    TRY(bench_host(results, &config));
    for (size_t i = 0; i < json_array_size(results); i++) {
        json_print_line(stdout, json_array_get(results, i));
    }
    return STATUS_OK;
}

static Status run_bench_command(const Command *command, char **arguments) {
    g_auto(BenchSettings) settings = bench_defaults;
    g_autofree char *device_option = NULL;
    g_autofree char *precision_option = NULL;
    g_autofree char *config_path = NULL;
    gboolean skewed = FALSE;
    gboolean int8 = FALSE;
    gboolean traffic = FALSE;
    const GOptionEntry options[] = {
        {"device", 0, 0, G_OPTION_ARG_FILENAME, &device_option, "Where to run", "auto|cpu|cuda"},
        {"precision", 0, 0, G_OPTION_ARG_FILENAME, &precision_option, "GEMM precision",
         "fp32|bf16"},
        INT_OPTION("repeats", settings.repeat_count, "Timed samples (15)"),
        INT_OPTION("sequences", settings.sequence_count,
                   "Sequences in the transformer's batch (64)"),
        INT_OPTION("nodes", settings.node_count, "gatv2: total node count (419)"),
        INT_OPTION("edges", settings.edge_count, "gatv2: total edge count (173633)"),
        INT_OPTION("graphs", settings.graph_count, "gatv2: disjoint graphs in the batch (1)"),
        INT_OPTION("hidden", settings.hidden_size, "gatv2: hidden size (256)"),
        {"skewed", 0, 0, G_OPTION_ARG_NONE, &skewed, "gatv2: a few nodes take most edges", NULL},
        STRING_OPTION("graph", settings.graph_path, "gatv2: edges, as --save writes them", "FILE"),
        STRING_OPTION("data", settings.data_directory, "Models, host: a mined dataset", "DIR"),
        STRING_OPTION("config", config_path, "host: the config to train", "FILE"),
        STRING_OPTION("model", settings.model, "Models: the text encoder (MiniLM)",
                      "NAME|DIR|random"),
        INT_OPTION("steps", settings.step_count, "Models: batches in a sample (1)"),
        {"int8", 0, 0, G_OPTION_ARG_NONE, &int8, "embed, request: quantize the encoder", NULL},
        {"traffic", 0, 0, G_OPTION_ARG_NONE, &traffic,
         "Under the CUDA simulator: count memory traffic, not time", NULL},
        STRING_OPTION("save", settings.save_path,
                      "gatv2, models: save the inputs and outputs, for a peer", "FILE"),
        {0}};
    g_auto(GStrv) operands = NULL;
    TRY(command_parse_arguments(&operands, command, arguments, options, 1, -1));
    if (g_ascii_strcasecmp(operands[0], "host") == 0) {
        return run_host_benchmark(command, arguments);
    }
    if (config_path || operands[1]) {
        return error_input("only 'bench host' takes --config and KEY=VALUE, not 'bench %s'",
                           operands[0]);
    }
    settings.skewed = skewed;
    settings.int8 = int8;
    settings.counts_traffic = traffic;
    g_auto(GStrv) names = list_benchmark_names();
    int benchmark_index = 0, device_choice = 0, precision = 0;
    TRY(choice_parse(&benchmark_index, "OP", operands[0], (const char *const *)names));
    TRY(choice_parse(&device_choice, "--device", device_option, device_choice_names));
    TRY(choice_parse(&precision, "--precision", precision_option, precision_names));

    g_autoptr(Device) device = NULL;
    TRY(device_open(&device, device_choice, 0));
    if (traffic && !device->backend->count_traffic) {
        return error_input("--traffic needs the CUDA simulator, but the device is %s",
                           device_get_name(device));
    }
    device_set_precision(device, precision);
    g_autoptr(json_t) results = json_array();
    int model_index = benchmark_index - (int)g_strv_length((char **)bench_names);
    Status status = model_index < 0
                        ? bench_run(results, device, benchmark_index, settings)
                        : bench_run_one(results, device, model_benches[model_index], settings);
    for (size_t i = 0; i < json_array_size(results); i++) { // including results before a failure
        json_print_line(stdout, json_array_get(results, i));
    }
    return status;
}

const Command command_bench = {
    .name = "bench",
    .arguments = "OP|all|host [KEY=VALUE...]",
    .summary = "Time an op or a model's step, one JSON object a measurement",
    .example = "rtlens bench gatv2 --nodes 1980 --edges 1682282",
    .run = run_bench_command,
};
