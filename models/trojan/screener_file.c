// Reads and writes a screener as one safetensors file, with its hyperparameters in the metadata.
#include "models/trojan/screener.h"

#include "base/json.h"
#include "models/common/model_file.h"

#include <math.h>

// Indexed by whether the scorer has a network, which an older rtlens must not ignore.
static const char *const FORMATS[] = {"rtlens screener 1", "rtlens screener 2"};
#define CONFIG_JSON_FORMAT "{s:i, s:i, s:i, s:i, s:i, s:i, s:i}"
enum { MAX_LAYER_WIDTH = 1024, MAX_CALIBRATION_DESIGNS = 1 << 20 };

alignas(64) static const unsigned char builtin_model[] = {
#embed "../weights/screener/model.safetensors"
};

typedef struct {
    const char *name;
    size_t offset, count; // in ScoreNetwork
} NetworkTensor;

#define NETWORK_TENSOR(member)                                                                     \
    {"places." #member, offsetof(ScoreNetwork, member),                                            \
     sizeof(ScoreNetwork){}.member / (sizeof(float))}
static const NetworkTensor network_tensors[] = {
    NETWORK_TENSOR(hidden_weights), NETWORK_TENSOR(hidden_biases), NETWORK_TENSOR(output_weights),
    NETWORK_TENSOR(biases), NETWORK_TENSOR(size_weight)};

// The calibration of changes follows those of the methods.
enum { CALIBRATION_COUNT = METHOD_COUNT + 1 };

static GArray *get_calibration_scores(const Screener *screener, int index, int label) {
    return (index < METHOD_COUNT ? screener->calibrations[index] : screener->change_calibration)
        .scores[label];
}

static char *make_calibration_name(int index, int label) {
    return g_strdup_printf("calibration.%s.%s",
                           index < METHOD_COUNT ? method_names[index] : "change",
                           class_names[label]);
}

static void add_vector(TensorList *list, const char *name, const float *values, guint count) {
    NamedTensor tensor = {g_string_chunk_insert(list->names, name), {1, {count}}, values};
    g_array_append_val(list->tensors, tensor);
}

Status screener_write(const char *path, const Screener *screener) {
    g_auto(TensorList) list = tensor_list_new();
    add_vector(&list, "places.weight", screener->candidate_scorer.weights, CANDIDATE_FEATURE_COUNT);
    add_vector(&list, "places.bias", &screener->candidate_scorer.bias, 1);
    const CandidateScorer *scorer = &screener->candidate_scorer;
    for (size_t i = 0; scorer->has_network && i < G_N_ELEMENTS(network_tensors); i++) {
        NetworkTensor tensor = network_tensors[i];
        add_vector(&list, tensor.name, G_STRUCT_MEMBER_P(&scorer->network, tensor.offset),
                   tensor.count);
    }
    const Parameters *encoder = screener->encoder.parameters;
    g_autofree float *weights = parameters_download(encoder, encoder->values);
    parameters_list_tensors(list.tensors, list.names, encoder, weights, "encoder.");
    for (int method = 0; method < CNN_COUNT; method++) {
        g_autofree char *prefix = g_strconcat(method_names[method], ".", NULL);
        TRY(feature_network_export_tensors(&list, screener->cnns[method], prefix));
    }
    for (int i = 0; i < CALIBRATION_COUNT * CLASS_COUNT; i++) {
        const GArray *scores = get_calibration_scores(screener, i / CLASS_COUNT, i % CLASS_COUNT);
        g_autofree char *name = make_calibration_name(i / CLASS_COUNT, i % CLASS_COUNT);
        if (scores->len > 0) {
            add_vector(&list, name, (const float *)scores->data, scores->len);
        }
    }
    ScreenerConfig config = screener->config;
    g_autoptr(json_t) config_json = json_pack(
        CONFIG_JSON_FORMAT, "layers", config.graph.layer_count, "width", config.graph.hidden_size,
        "heads", config.graph.head_count, "edge_size", config.graph.edge_size, "channels",
        config.channel_count, "hidden", config.hidden_size, "winner", screener->best_method);
    g_autofree char *text = json_to_string(config_json);
    return safetensors_write(
        path, (const NamedTensor *)list.tensors->data, list.tensors->len,
        (const char *[]){"format", FORMATS[scorer->has_network], "shape", text, NULL});
}

static Status read_config(ScreenerConfig *config, int *best_method, const Safetensors *file,
                          const char *path) {
    const char *text = safetensors_get_metadata(file, "shape");
    const char *format = safetensors_get_metadata(file, "format");
    if ((g_strcmp0(format, FORMATS[0]) != 0 && g_strcmp0(format, FORMATS[1]) != 0) || !text) {
        return error_input("%s is not a Trojan screener of this version; train one with a config "
                           "that has 'task: noodle'",
                           path);
    }
    g_autoptr(json_t) config_json = json_loads(text, 0, NULL);
    GraphNetworkConfig *graph = &config->graph;
    bool is_valid = json_unpack(config_json, CONFIG_JSON_FORMAT, "layers", &graph->layer_count,
                                "width", &graph->hidden_size, "heads", &graph->head_count,
                                "edge_size", &graph->edge_size, "channels", &config->channel_count,
                                "hidden", &config->hidden_size, "winner", best_method) == 0;
    const int widths[] = {graph->hidden_size, graph->head_count, graph->edge_size / 2,
                          config->channel_count, config->hidden_size};
    for (size_t i = 0; i < G_N_ELEMENTS(widths); i++) {
        is_valid &= widths[i] > 0 && widths[i] <= MAX_LAYER_WIDTH;
    }
    is_valid = is_valid && graph->layer_count >= 0 && graph->layer_count <= GRAPH_MAX_LAYERS &&
               dataflow_encoder_supports_config(*graph) && *best_method >= 0 &&
               *best_method <= METHOD_LATE;
    return is_valid
               ? STATUS_OK
               : error_input(
                     "%s: corrupt model: metadata 'shape' is malformed or out of range: %.200s",
                     path, text);
}

static Status read_calibration(GArray *scores, const Safetensors *file, const char *name) {
    TensorShape shape = {0};
    if (!safetensors_find_shape(&shape, file, name)) {
        return STATUS_OK;
    }
    g_array_set_size(scores, MIN(shape.sizes[0], MAX_CALIBRATION_DESIGNS));
    return safetensors_read((float *)scores->data, file, name, (TensorShape){1, {scores->len}});
}

static Status read_network(ScoreNetwork *network, const Safetensors *file, const char *path) {
    for (size_t i = 0; i < G_N_ELEMENTS(network_tensors); i++) {
        NetworkTensor tensor = network_tensors[i];
        float *values = G_STRUCT_MEMBER_P(network, tensor.offset);
        TRY(safetensors_read(values, file, tensor.name, (TensorShape){1, {(int64_t)tensor.count}}));
        for (size_t j = 0; j < tensor.count; j++) {
            if (!(fabsf(values[j]) < 1e6f)) { // so no sum overflows
                return error_input("%s: corrupt model: tensor '%s' holds %g", path, tensor.name,
                                   values[j]);
            }
        }
    }
    return STATUS_OK;
}

static Status read_screener(Screener **out, Device *device, const Safetensors *file,
                            const char *path) {
    ScreenerConfig config = {0};
    int best_method = 0;
    g_autoptr(Screener) screener = NULL;
    TRY(read_config(&config, &best_method, file, path));
    TRY(screener_new(&screener, device, config));
    screener->best_method = best_method;
    CandidateScorer *scorer = &screener->candidate_scorer;
    TRY(safetensors_read(scorer->weights, file, "places.weight",
                         (TensorShape){1, {CANDIDATE_FEATURE_COUNT}}));
    TRY(safetensors_read(&scorer->bias, file, "places.bias", (TensorShape){1, {1}}));
    if (isnan(candidate_scorer_compute_score(scorer, (const float[CANDIDATE_FEATURE_COUNT]){0}))) {
        return error_input(
            "%s: corrupt model: tensor 'places.weight' or 'places.bias' is not finite", path);
    }
    scorer->has_network = g_str_equal(safetensors_get_metadata(file, "format"), FORMATS[1]);
    TRY(scorer->has_network ? read_network(&scorer->network, file, path) : STATUS_OK);
    Parameters *encoder = screener->encoder.parameters;
    TRY(parameters_read(encoder->values, encoder, file, "encoder."));
    for (int method = 0; method < CNN_COUNT; method++) {
        g_autofree char *prefix = g_strconcat(method_names[method], ".", NULL);
        TRY(feature_network_read_tensors(screener->cnns[method], file, prefix));
    }
    for (int i = 0; i < CALIBRATION_COUNT * CLASS_COUNT; i++) {
        g_autofree char *name = make_calibration_name(i / CLASS_COUNT, i % CLASS_COUNT);
        TRY(read_calibration(get_calibration_scores(screener, i / CLASS_COUNT, i % CLASS_COUNT),
                             file, name));
    }
    *out = g_steal_pointer(&screener);
    return STATUS_OK;
}

Status screener_open(Screener **out, Device *device, const char *path) {
    g_autoptr(Safetensors) file = NULL;
    if (!path) {
        g_autoptr(GBytes) bytes = g_bytes_new_static(builtin_model, sizeof builtin_model);
        TRY(safetensors_open_bytes(&file, bytes, "the built-in model"));
        return read_screener(out, device, file, "the built-in model");
    }
    g_autofree char *model_path = model_file_resolve_path(path);
    TRY(safetensors_open(&file, model_path));
    return read_screener(out, device, file, model_path);
}
