#include "models/netflow/netflow_file.h"

#include "base/file.h"
#include "base/json.h"
#include "models/common/model_file.h"

#define FORMAT_NAME "rtlens-flows"
#define FORMAT_VERSION "1"
#define BENIGN_DEPTHS_TENSOR "anomaly.benign_depths"

// Adds an entry per trained model to `submodels`, and its tensors to `list`. A network's entry is
// [kind, hidden, channels, steps]; the others are empty arrays.
static Status serialize_submodels(json_t *submodels, TensorList *list, const NetflowModel *model) {
    for (NetflowKind kind = 0; kind < NETFLOW_HYBRID; kind++) {
        const NetflowSubmodel *submodel = &model->submodels[kind];
        g_autofree char *prefix = g_strconcat(netflow_kind_names[kind], ".", NULL);
        json_t *entry = NULL;
        if (submodel->network) {
            FeatureNetworkConfig config = submodel->network->config;
            entry = json_pack("[i, i, i, i]", config.kind, config.hidden_size, config.channel_count,
                              config.step_count);
            json_object_set_new(submodels, netflow_kind_names[kind], entry);
            TRY(feature_network_export_tensors(list, submodel->network, prefix));
        } else if (netflow_model_has_kind(model, kind)) {
            json_object_set_new(submodels, netflow_kind_names[kind], json_array());
        }
        if (submodel->forest) {
            forest_export_tensors(list, submodel->forest, prefix);
        }
    }
    if (netflow_model_has_kind(model, NETFLOW_ANOMALY)) {
        tensor_list_add(list, BENIGN_DEPTHS_TENSOR, (const float *)model->benign_depths->data,
                        (int)model->benign_depths->len, 1);
    }
    return STATUS_OK;
}

static json_t *serialize_features(const GPtrArray *features) {
    json_t *list = json_array();
    for (guint i = 0; i < features->len; i++) {
        const Feature *feature = features->pdata[i];
        json_array_append_new(
            list, json_pack("{s:s, s:s*}", "column", feature->column, "word", feature->category));
    }
    return list;
}

Status netflow_file_write(const char *path, const NetflowModel *model) {
    json_t *features = serialize_features(model->features);
    json_t *classes = json_array();
    json_t *submodels = json_object();
    g_autoptr(json_t) description =
        json_pack("{s:o, s:o, s:o, s:b, s:o, s:s, s:f}", "features", features, "classes", classes,
                  "models", submodels, "has_benign", model->has_benign, "label_column",
                  json_make_string(model->label_column), "best",
                  netflow_kind_names[model->best_kind], "false_alarms", model->false_positive_rate);
    if (model->known_categories->len > 0) {
        json_object_set_new(description, "categories", serialize_features(model->known_categories));
    }
    for (char **name = model->class_names; *name; name++) {
        json_array_append_new(classes, json_make_string(*name));
    }
    g_auto(TensorList) list = tensor_list_new();
    g_autofree char *booster_text = NULL;
    const Booster *booster = model->submodels[NETFLOW_BOOSTING].booster;
    TRY(serialize_submodels(submodels, &list, model));
    TRY(booster ? booster_save_to_string(&booster_text, booster) : STATUS_OK);
    g_autofree char *text = json_to_string(description);
    const char *metadata[] = {"format",      FORMAT_NAME, "version",  FORMAT_VERSION,
                              "description", text,        "boosting", booster ? booster_text : "",
                              NULL};
    return safetensors_write(path, (const NamedTensor *)list.tensors->data, list.tensors->len,
                             metadata);
}

// Returns false if `list` is malformed.
static bool read_features(GPtrArray *features, const json_t *list, bool categories_only) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *column = NULL;
        const char *category = NULL;
        if (json_unpack(json_array_get(list, i), "{s:s, s?s}", "column", &column, "word",
                        &category) != 0) {
            return false;
        }
        if (category || !categories_only) {
            features_add(features, column, category);
        }
    }
    return true;
}

static Status read_description(NetflowModel *model, json_t *description) {
    json_t *features = NULL;
    json_t *classes = NULL;
    const char *label_column = NULL;
    const char *best = NULL;
    int has_benign = 0;
    bool is_valid =
        json_unpack(description, "{s:o, s:o, s:b, s:s, s:s, s:F}", "features", &features, "classes",
                    &classes, "has_benign", &has_benign, "label_column", &label_column, "best",
                    &best, "false_alarms", &model->false_positive_rate) == 0 &&
        netflow_kind_parse(&model->best_kind, best) == STATUS_OK &&
        model->best_kind < NETFLOW_ANOMALY && json_array_size(features) >= 1 &&
        json_array_size(classes) >= 2;
    model->has_benign = has_benign;
    model->label_column = g_strdup(label_column);
    model->class_names = g_new0(char *, json_array_size(classes) + 1);
    for (size_t i = 0; is_valid && i < json_array_size(classes); i++) {
        model->class_names[i] = g_strdup(json_string_value(json_array_get(classes, i)));
        is_valid = model->class_names[i] != NULL;
    }
    // A model of release 0.1.0 records only the categories that are features.
    const json_t *categories = json_object_get(description, "categories");
    is_valid = is_valid && read_features(model->features, features, false) &&
               read_features(model->known_categories, categories ? categories : features, true);
    return is_valid ? STATUS_OK
                    : error_input("the \"description\" metadata is corrupt: expected features, "
                                  "classes, has_benign, label_column, best and false_alarms");
}

static Status read_submodel(NetflowModel *model, NetflowKind kind, json_t *entry, Device *device,
                            const Safetensors *file) {
    NetflowSubmodel *submodel = &model->submodels[kind];
    g_autofree char *prefix = g_strconcat(netflow_kind_names[kind], ".", NULL);
    int input_count = (int)model->features->len;
    int class_count = (int)g_strv_length(model->class_names);
    if (kind == NETFLOW_BOOSTING) {
        const char *text = safetensors_get_metadata(file, "boosting");
        return booster_load_from_string(&submodel->booster, text ? text : "", class_count);
    }
    if (kind == NETFLOW_ANOMALY) {
        TRY(tensor_read_rows(model->benign_depths, file, BENIGN_DEPTHS_TENSOR, 1));
        return forest_read(&submodel->forest, file, prefix, input_count, 1);
    }
    if (kind == NETFLOW_TREE || kind == NETFLOW_FOREST) {
        return forest_read(&submodel->forest, file, prefix, input_count, class_count);
    }
    FeatureNetworkConfig config = {
        .input_size = input_count, .class_count = class_count, .use_signed_log = true};
    if (json_unpack(entry, "[i, i, i, i]", &config.kind, &config.hidden_size, &config.channel_count,
                    &config.step_count) != 0 ||
        config.kind > NETWORK_RNN ||
        MIN(MIN(config.hidden_size, config.channel_count), config.step_count) < 1 ||
        MAX(MAX(config.hidden_size, config.channel_count), config.step_count) >
            NETFLOW_MAX_LAYER_WIDTH) {
        return error_input("the layer sizes of model '%s' are corrupt: expected [kind, hidden, "
                           "channels, steps] with sizes from 1 to %d",
                           netflow_kind_names[kind], NETFLOW_MAX_LAYER_WIDTH);
    }
    TRY(feature_network_new(&submodel->network, device, config));
    return feature_network_read_tensors(submodel->network, file, prefix);
}

static Status read_model(NetflowModel *model, Device *device, const Safetensors *file,
                         NetflowKind requested_kind) {
    const char *text = safetensors_get_metadata(file, "description");
    if (g_strcmp0(safetensors_get_metadata(file, "format"), FORMAT_NAME) != 0 || !text) {
        return error_input("not a flow classifier; train one with configs/paper/flows.yaml");
    }
    const char *version = safetensors_get_metadata(file, "version");
    if (g_strcmp0(version, FORMAT_VERSION) != 0) {
        return error_input("the model's format version is '%s', expected '" FORMAT_VERSION
                           "'; it needs a newer rtlens",
                           version ? version : "");
    }
    g_autoptr(json_t) description = json_loads(text, 0, NULL);
    TRY(read_description(model, description));
    for (NetflowKind kind = 0; kind < NETFLOW_HYBRID; kind++) {
        json_t *entry =
            json_object_get(json_object_get(description, "models"), netflow_kind_names[kind]);
        if (entry && (requested_kind == NETFLOW_KIND_COUNT || kind == requested_kind ||
                      kind == model->best_kind || kind == NETFLOW_ANOMALY)) {
            TRY(read_submodel(model, kind, entry, device, file));
        }
    }
    return netflow_model_has_kind(model, model->best_kind)
               ? STATUS_OK
               : error_input("the best model, '%s', is missing",
                             netflow_kind_names[model->best_kind]);
}

Status netflow_file_read(NetflowModel **out, Device *device, const char *path, NetflowKind kind) {
    g_autofree char *model_path = model_file_resolve_path(path);
    if (!file_exists(model_path)) {
        return error_input("%s is not a finished run or a model file", path);
    }
    g_autoptr(Safetensors) file = NULL;
    g_autoptr(NetflowModel) model = netflow_model_new();
    TRY(safetensors_open(&file, model_path));
    Status status = read_model(model, device, file, kind);
    if (status != STATUS_OK) {
        error_set("%s: %s", model_path, error_get_message());
        return status;
    }
    *out = g_steal_pointer(&model);
    return STATUS_OK;
}
