#include "models/common/model_file.h"

#include "base/file.h"
#include "features/ranker/ranking_features.h"
#include "models/common/tensor_list.h"

#include <xxhash.h>

#define FORMAT_NAME "rtlens-locator"
#define FORMAT_VERSION "1"

static char *format_block_kinds(BlockKindMask kinds) {
    GString *text = g_string_new(NULL);
    for (int kind = 0; kind < BLOCK_KIND_COUNT; kind++) {
        if (kinds & (1U << kind)) {
            g_string_append_printf(text, "%s%s", text->len ? "," : "", block_kind_names[kind]);
        }
    }
    return g_string_free(text, FALSE);
}

Status model_file_write(const char *path, const Locator *locator,
                        const RequestHashes *trained_requests) {
    g_auto(TensorList) list = tensor_list_new();
    for (ModelComponent component = 0; component < COMPONENT_COUNT; component++) {
        const Parameters *parameters = locator_get_parameters(locator, component);
        if (!parameters) {
            continue;
        }
        g_autofree char *prefix = g_strconcat(model_component_names[component], ".", NULL);
        float *values = parameters_download(parameters, parameters->values);
        g_ptr_array_add(list.buffers, values);
        parameters_list_tensors(list.tensors, list.names, parameters, values, prefix);
        TRY(device_synchronize(parameters->device));
    }

    NamedTensor hashes = request_hashes_make_tensor(trained_requests);
    g_array_append_val(list.tensors, hashes);
    g_ptr_array_add(list.buffers, (float *)hashes.values);

    g_autofree char *config = locator_config_to_string(&locator->config);
    g_autofree char *kinds = format_block_kinds(locator->kinds);
    const TextView *view = locator_get_text_view(locator);
    const char *const *prompts = locator->config.text.prompts;
    const char *metadata[] = {"format",
                              FORMAT_NAME,
                              "version",
                              FORMAT_VERSION,
                              "shape",
                              config,
                              "kinds",
                              kinds,
                              "vocabulary",
                              locator->text ? locator->text->vocabulary : "",
                              "signals",
                              G_STRINGIFY(RANKING_FEATURES_VERSION),
                              "base",
                              view ? view->base : "",
                              "base_digest",
                              view ? view->base_digest : "",
                              "vocabulary_digest",
                              view ? view->vocabulary_digest : "",
                              REQUEST_HASHES_TENSOR,
                              trained_requests->is_complete ? "all" : "some",
                              "query_prompt",
                              prompts[TEXT_QUERY] ? prompts[TEXT_QUERY] : "",
                              "document_prompt",
                              prompts[TEXT_DOCUMENT] ? prompts[TEXT_DOCUMENT] : "",
                              NULL};
    return safetensors_write(path, (const NamedTensor *)list.tensors->data, list.tensors->len,
                             metadata);
}

static Status build_cascade(Locator **out, Device *device, const LocatorConfig *config,
                            const Safetensors *file, const char *path) {
    const char *base = safetensors_get_metadata(file, "base");
    const char *feature_version = safetensors_get_metadata(file, "signals");
    if (g_strcmp0(feature_version, G_STRINGIFY(RANKING_FEATURES_VERSION)) != 0) {
        return error_input("%s: unsupported feature version '%s' in metadata 'signals', expected "
                           "%d; the model needs a newer rtlens",
                           path, feature_version ? feature_version : "", RANKING_FEATURES_VERSION);
    }
    if (!locator_config_has_component(config, COMPONENT_LORA)) {
        return locator_new_cascade(out, device, config, NULL);
    }
    if (!base) {
        return error_input("%s: the metadata key 'base' is missing", path);
    }
    Status status = locator_new_cascade(out, device, config, base);
    if (status != STATUS_OK) {
        error_set("%s\nThe model '%s' needs the text encoder %s. Get it with 'rtlens fetch %s' on "
                  "a machine that reaches the hub, and copy the cache here (HF_HOME, or "
                  "~/.cache/huggingface); or use --model " MODEL_LITE ", which needs no download",
                  error_get_message(), path, base, base);
        return status;
    }
    if (text_view_check_base(locator_get_text_view(*out),
                             safetensors_get_metadata(file, "base_digest"),
                             safetensors_get_metadata(file, "vocabulary_digest")) != STATUS_OK) {
        return error_input("%s: %s; --model " MODEL_LITE " needs no text encoder", path,
                           error_get_message());
    }
    return STATUS_OK;
}

static Status build_locator(Locator **out, Device *device, const Safetensors *file,
                            const char *path) {
    const char *version = safetensors_get_metadata(file, "version");
    const char *config_text = safetensors_get_metadata(file, "shape");
    const char *kinds_text = safetensors_get_metadata(file, "kinds");
    const char *vocabulary = safetensors_get_metadata(file, "vocabulary");
    if (g_strcmp0(safetensors_get_metadata(file, "format"), FORMAT_NAME) != 0 || !version) {
        return error_input(
            "%s: not a model from 'rtlens train': expected metadata 'format' = '" FORMAT_NAME
            "' and a 'version'",
            path);
    }
    if (!g_str_equal(version, FORMAT_VERSION)) {
        return error_input("%s: unsupported format version %s, expected " FORMAT_VERSION
                           "; the model needs a newer rtlens",
                           path, version);
    }
    if (!config_text || !kinds_text || !vocabulary) {
        return error_input("%s: the metadata key '%s' is missing", path,
                           !config_text  ? "shape"
                           : !kinds_text ? "kinds"
                                         : "vocabulary");
    }
    LocatorConfig config;
    BlockKindMask kinds = 0;
    g_auto(GStrv) kind_names = g_strsplit(kinds_text, ",", -1);
    if (locator_config_parse(&config, config_text) != STATUS_OK ||
        block_kinds_parse(&kinds, kind_names) != STATUS_OK) {
        return error_input("%s: %s", path, error_get_message());
    }
    config.text.prompts[TEXT_QUERY] =
        g_intern_string(safetensors_get_metadata(file, "query_prompt"));
    config.text.prompts[TEXT_DOCUMENT] =
        g_intern_string(safetensors_get_metadata(file, "document_prompt"));
    TRY(locator_config_has_component(&config, COMPONENT_RANKER)
            ? build_cascade(out, device, &config, file, path)
            : locator_new(out, device, &config, vocabulary, path));
    (*out)->kinds = kinds;
    return STATUS_OK;
}

char *model_file_resolve_path(const char *path) {
    bool is_run = g_file_test(path, G_FILE_TEST_IS_DIR);
    return g_build_filename(path, is_run ? MODEL_FILE_NAME : NULL, NULL);
}

static Status find_model_file(char **file, const char *path) {
    if (!file_exists(path)) {
        return error_input("%s: no such model; expected " MODEL_FULL ", " MODEL_LITE
                           ", a run directory or a model file",
                           path);
    }
    *file = model_file_resolve_path(path);
    return file_exists(*file)
               ? STATUS_OK
               : error_input("%s contains no " MODEL_FILE_NAME ": it is not a finished run", path);
}

Status model_file_open(Safetensors **out, const char *path) {
    g_autoptr(GBytes) builtin = builtin_model_get_bytes(path);
    if (builtin) {
        return safetensors_open_bytes(out, builtin, path);
    }
    g_autofree char *file = NULL;
    TRY(find_model_file(&file, path));
    return safetensors_open(out, file);
}

Status model_file_read_config(LocatorConfig *config, const char *path) {
    g_autoptr(Safetensors) file = NULL;
    TRY(model_file_open(&file, path));
    const char *text = safetensors_get_metadata(file, "shape");
    return text ? locator_config_parse(config, text)
                : error_input("%s: the metadata key 'shape' is missing", path);
}

Status model_file_read_trained_requests(RequestHashes *hashes, const char *path) {
    g_autoptr(Safetensors) file = NULL;
    TRY(model_file_open(&file, path));
    hashes->is_complete &=
        g_strcmp0(safetensors_get_metadata(file, REQUEST_HASHES_TENSOR), "all") == 0;
    return request_hashes_read_tensor(hashes, file, path);
}

Status model_file_compute_hash(uint64_t *hash, const char *path) {
    g_autoptr(GBytes) bytes = builtin_model_get_bytes(path);
    if (!bytes) {
        g_autofree char *file = NULL;
        g_autoptr(GMappedFile) mapping = NULL;
        TRY(find_model_file(&file, path));
        TRY(file_map(&mapping, file));
        bytes = g_mapped_file_get_bytes(mapping);
    }
    *hash = XXH3_64bits(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    return STATUS_OK;
}

Status model_file_read_for_training(Locator **out, Device *device, const char *path) {
    g_autoptr(Safetensors) file = NULL;
    g_autoptr(Locator) locator = NULL;
    TRY(model_file_open(&file, path));
    TRY(build_locator(&locator, device, file, path));
    for (ModelComponent component = 0; component < COMPONENT_COUNT; component++) {
        Parameters *parameters = locator_get_parameters(locator, component);
        g_autofree char *prefix = g_strconcat(model_component_names[component], ".", NULL);
        TRY(parameters ? parameters_read(parameters->values, parameters, file, prefix) : STATUS_OK);
    }
    *out = g_steal_pointer(&locator);
    return STATUS_OK;
}

Status model_file_read(Locator **out, Tape *tape, const char *path, CacheDirectory *cache) {
    g_autoptr(Locator) locator = NULL;
    TRY(model_file_read_for_training(&locator, tape->device, path));
    if (locator_get_text_view(locator)) {
        TRY(text_view_finalize(locator->cascade->text, tape, cache));
    }
    *out = g_steal_pointer(&locator);
    return STATUS_OK;
}
