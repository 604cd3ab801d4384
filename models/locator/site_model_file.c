#include "models/locator/site_model_file.h"

#include "models/common/model_file.h"
#include "models/common/tensor_list.h"

#define FORMAT_NAME "rtlens-sites"
#define FORMAT_VERSION G_STRINGIFY(SITE_FEATURES_VERSION)

static const ConfigField fields[] = {SITE_RANKER_FIELDS, {0}};

Status site_model_write(const char *path, const SiteRanker *ranker,
                        const RequestHashes *trained_requests) {
    const Parameters *parameters = ranker->parameters;
    g_auto(TensorList) list = tensor_list_new();
    float *values = parameters_download(parameters, parameters->values);
    g_ptr_array_add(list.buffers, values);
    parameters_list_tensors(list.tensors, list.names, parameters, values, "");
    TRY(device_synchronize(parameters->device));
    NamedTensor hashes = request_hashes_make_tensor(trained_requests);
    g_array_append_val(list.tensors, hashes);
    g_ptr_array_add(list.buffers, (float *)hashes.values);
    g_autofree char *shape =
        g_strdup_printf("ranker.hidden=%d\nranker.members=%d", ranker->config.hidden_size,
                        ranker->config.ensemble_size);
    const char *metadata[] = {
        "format", FORMAT_NAME, "version", FORMAT_VERSION, "shape", shape, REQUEST_HASHES_TENSOR,
        "all",    NULL};
    return safetensors_write(path, (const NamedTensor *)list.tensors->data, list.tensors->len,
                             metadata);
}

static bool is_site_model(const Safetensors *file) {
    return g_strcmp0(safetensors_get_metadata(file, "format"), FORMAT_NAME) == 0;
}

bool site_model_exists(const char *path) {
    g_autoptr(Safetensors) file = NULL;
    g_autoptr(GBytes) builtin = builtin_model_get_bytes(path);
    return builtin ? g_str_equal(path, MODEL_SITES)
                   : model_file_open(&file, path) == STATUS_OK && is_site_model(file);
}

Status site_model_read(SiteRanker **out, Device *device, const char *path) {
    g_autoptr(Safetensors) file = NULL;
    TRY(model_file_open(&file, path));
    const char *version = safetensors_get_metadata(file, "version");
    const char *shape = safetensors_get_metadata(file, "shape");
    if (!is_site_model(file) || !version || !shape) {
        return error_input("%s: not a site ranker: expected metadata 'format' = '" FORMAT_NAME
                           "', a 'version' and a 'shape'",
                           path);
    }
    if (!g_str_equal(version, FORMAT_VERSION)) {
        return error_input("%s: unsupported format version %s, expected " FORMAT_VERSION
                           "; the model needs a newer rtlens",
                           path, version);
    }
    SiteRankerConfig config = {0};
    g_auto(GStrv) assignments = g_strsplit(shape, "\n", -1);
    if (config_load(&config, fields, NULL, assignments) != STATUS_OK) {
        return error_input("%s: %s", path, error_get_message());
    }
    g_autoptr(SiteRanker) ranker = NULL;
    TRY(site_ranker_new(&ranker, device, config));
    TRY(parameters_map(ranker->parameters, file, ""));
    *out = g_steal_pointer(&ranker);
    return STATUS_OK;
}
