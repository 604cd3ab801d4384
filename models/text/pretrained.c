#include "models/text/pretrained.h"

#include "base/file.h"
#include "features/text/bpe.h"
#include "features/text/tokenizer_json.h"
#include "models/text/hf_config.h"
#include "models/text/trained_encoder.h"
#include "net/hf_hub.h"

#include <string.h>

#define WEIGHTS_FILE "model.safetensors"

// The caller frees *path.
static Status fetch_file(char **path, const Pretrained *pretrained, const char *name) {
    g_autofree char *directory = NULL;
    TRY(hf_hub_fetch_model(&directory, pretrained->source, (const char *[]){name, NULL}));
    *path = g_build_filename(directory, name, NULL);
    return STATUS_OK;
}

Status pretrained_read_optional_json(json_t **out, char **path, const Pretrained *pretrained,
                                     const char *name) {
    int index = 0;
    *out = NULL;
    *path = g_build_filename(pretrained->directory, name, NULL);
    TRY(hf_hub_fetch_any(&index, pretrained->source, (const char *[]){name, NULL}, true));
    return index == 0 ? json_read_file(out, *path) : STATUS_OK;
}

// vocab.txt and vocab.json come first because stored models hold digests of them.
static Status read_vocabulary(Pretrained *pretrained, TextEncoderConfig *config) {
    bool is_roberta = pretrained->first_position > 0;
    const char *const names[] = {is_roberta ? "vocab.json" : "vocab.txt", "tokenizer.json", NULL};
    int index = 0;
    bool is_modernbert = config->architecture == ARCHITECTURE_MODERNBERT;
    TRY(hf_hub_fetch_any(&index, pretrained->source, names + is_modernbert, false));
    bool is_json = is_modernbert || index != 0;
    TRY(fetch_file(&pretrained->vocabulary_path, pretrained, names[is_json]));
    g_autofree char *path = NULL;
    if (is_roberta && !is_json) {
        config->lower_case = false;
        TRY(fetch_file(&path, pretrained, "merges.txt"));
        return bpe_read_vocabulary(&pretrained->vocabulary, pretrained->vocabulary_path, path);
    }
    g_autoptr(json_t) options = NULL;
    if (is_json) {
        TRY(pretrained_read_optional_json(&options, &path, pretrained, "tokenizer_config.json"));
        return tokenizer_json_read(&pretrained->vocabulary, &config->lower_case,
                                   pretrained->vocabulary_path,
                                   json_is_true(json_object_get(options, "split_special_tokens")));
    }
    TRY(fetch_file(&path, pretrained, "tokenizer_config.json"));
    TRY(json_read_file(&options, path));
    config->lower_case = !json_is_false(json_object_get(options, "do_lower_case"));
    return file_read(&pretrained->vocabulary, NULL, pretrained->vocabulary_path);
}

static Status fetch_shards(Pretrained *pretrained) {
    g_autofree char *index_path = NULL;
    g_autoptr(json_t) index = NULL;
    TRY(fetch_file(&index_path, pretrained, WEIGHTS_FILE ".index.json"));
    TRY(json_read_file(&index, index_path));
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    const char *tensor = NULL;
    json_t *shard = NULL;
    json_object_foreach(json_object_get(index, "weight_map"), tensor, shard) {
        const char *name = json_string_value(shard);
        if (!name || strchr(name, '/')) {
            return error_input(
                "%s: the weight_map entry of '%s' is not the name of a file in the same directory",
                index_path, tensor);
        }
        if (g_hash_table_add(names, (void *)name)) {
            char *path = NULL;
            TRY(fetch_file(&path, pretrained, name));
            g_ptr_array_add(pretrained->shard_paths, path);
        }
    }
    return pretrained->shard_paths->len > 0
               ? STATUS_OK
               : error_input("%s: weight_map is missing or empty", index_path);
}

static Status fetch_weights(Pretrained *pretrained) {
    int index = 0;
    TRY(hf_hub_fetch_any(&index, pretrained->source,
                         (const char *[]){WEIGHTS_FILE, WEIGHTS_FILE ".index.json", NULL}, false));
    if (index == 1) {
        return fetch_shards(pretrained);
    }
    char *path = NULL;
    Status status = fetch_file(&path, pretrained, WEIGHTS_FILE);
    if (status == STATUS_OK) {
        g_ptr_array_add(pretrained->shard_paths, path);
    } else if (status == STATUS_BAD_INPUT) {
        error_set("%s\n  docs/text-encoders.md converts a pytorch_model.bin in one line",
                  error_get_message());
    }
    return status;
}

// Fetches config.json, which fixes the commit and determines which other files are required.
static Status locate_files(Pretrained *pretrained, const char *model) {
    bool is_directory = g_file_test(model, G_FILE_TEST_IS_DIR);
    bool is_default = !is_directory && g_str_equal(model, PRETRAINED_DEFAULT_NAME);
    Status status = hf_hub_fetch_model(
        &pretrained->directory,
        is_default ? PRETRAINED_DEFAULT_NAME "@" PRETRAINED_DEFAULT_COMMIT : model,
        (const char *[]){"config.json", NULL});
    if (status == STATUS_FAILED) {
        error_set("%s\n  and likewise its weights, tokenizer and modules: omit the file name",
                  error_get_message());
    }
    TRY(status);
    g_autofree char *commit = g_path_get_basename(pretrained->directory);
    pretrained->source = is_directory
                             ? g_canonicalize_filename(model, NULL)
                             : g_strdup_printf("%.*s@%s", (int)strcspn(model, "@"), model, commit);
    pretrained->reference = g_strdup(is_default ? model : pretrained->source);
    return STATUS_OK;
}

Status pretrained_open(Pretrained **out, TextEncoderConfig *config, const char *model) {
    g_autoptr(Pretrained) pretrained = g_new0(Pretrained, 1);
    pretrained->shard_paths = g_ptr_array_new_with_free_func(g_free);
    if (pretrained_is_trained_model(model)) {
        TRY(trained_encoder_read(pretrained, config, model));
    } else {
        TRY(locate_files(pretrained, model));
        g_autofree char *config_path = g_build_filename(pretrained->directory, "config.json", NULL);
        TRY(hf_config_read(pretrained, config, config_path));
        TRY(read_vocabulary(pretrained, config));
        TRY(fetch_weights(pretrained));
        pretrained->weights_path = pretrained->shard_paths->pdata[0];
    }
    *out = g_steal_pointer(&pretrained);
    return STATUS_OK;
}

void pretrained_free(Pretrained *pretrained) {
    g_free(pretrained->reference);
    g_free(pretrained->directory);
    g_free(pretrained->vocabulary);
    g_free(pretrained->vocabulary_path);
    g_ptr_array_unref(pretrained->shard_paths);
    g_free(pretrained->source);
    g_free(pretrained->trained_values);
    g_free(pretrained);
}

// Reads `table`, skipping the first `skipped_rows` rows in the file.
static Status read_rows_with_offset(float *values, const Safetensors *file, NamedTensor table,
                                    int skipped_rows) {
    size_t column_count = (size_t)table.shape.sizes[1];
    size_t element_count = (size_t)table.shape.sizes[0] * column_count;
    table.shape.sizes[0] += skipped_rows;
    g_autofree float *full_table = g_new(float, element_count + skipped_rows * column_count);
    TRY(safetensors_read(full_table, file, table.name, table.shape));
    memcpy(values, full_table + skipped_rows * column_count, element_count * sizeof *values);
    return STATUS_OK;
}

// Returns the shard that has the tensor *name, which may have a task head's prefix there and, for a
// norm, BERT's original name; or NULL. Updates *name.
static const Safetensors *find_tensor(const char **name, GStringChunk *names,
                                      const GPtrArray *shards, const Pretrained *pretrained) {
    for (int variant = 0; variant < 4; variant++) {
        g_autoptr(GString) candidate = g_string_new(variant % 2 ? pretrained->name_prefix : "");
        g_string_append(candidate, *name);
        if (variant >= 2) {
            g_string_replace(candidate, "LayerNorm.weight", "LayerNorm.gamma", 1);
            g_string_replace(candidate, "LayerNorm.bias", "LayerNorm.beta", 1);
        }
        for (guint i = 0; i < shards->len; i++) {
            TensorShape shape;
            if (safetensors_find_shape(&shape, shards->pdata[i], candidate->str)) {
                *name = g_string_chunk_insert(names, candidate->str);
                return shards->pdata[i];
            }
        }
    }
    return NULL;
}

static Status read_shards(float *flat, const Parameters *parameters, const Pretrained *pretrained) {
    g_autoptr(GPtrArray) shards = g_ptr_array_new_with_free_func((GDestroyNotify)safetensors_close);
    for (guint i = 0; i < pretrained->shard_paths->len; i++) {
        Safetensors *shard = NULL;
        TRY(safetensors_open(&shard, pretrained->shard_paths->pdata[i]));
        g_ptr_array_add(shards, shard);
    }
    g_autoptr(GArray) tensors = g_array_new(FALSE, FALSE, sizeof(NamedTensor));
    g_autoptr(GStringChunk) names = g_string_chunk_new(4096);
    parameters_list_tensors(tensors, names, parameters, flat, "");
    for (guint i = 0; i < tensors->len; i++) {
        NamedTensor named = g_array_index(tensors, NamedTensor, i);
        float *values = flat + (named.values - flat);
        const Safetensors *file = find_tensor(&named.name, names, shards, pretrained);
        if (!file) {
            return error_input("%s: no tensor '%s'",
                               shards->len > 1 ? pretrained->directory : pretrained->weights_path,
                               named.name);
        }
        TRY(g_str_has_suffix(named.name, "position_embeddings.weight")
                ? read_rows_with_offset(values, file, named, pretrained->first_position)
                : safetensors_read(values, file, named.name, named.shape));
    }
    return STATUS_OK;
}

Status pretrained_load_weights(TextEncoder *encoder, const Pretrained *pretrained) {
    Parameters *parameters = encoder->parameters;
    g_autofree float *flat =
        pretrained->trained_values ? NULL : g_new0(float, parameters->element_count);
    TRY(flat ? read_shards(flat, parameters, pretrained) : STATUS_OK);
    parameters_upload(parameters, parameters->values, flat ? flat : pretrained->trained_values);
    return STATUS_OK;
}

Status pretrained_map_weights(TextEncoder *encoder, const Pretrained *pretrained) {
    if (pretrained->first_position > 0 || pretrained->shard_paths->len != 1) {
        return pretrained_load_weights(encoder, pretrained);
    }
    g_autoptr(Safetensors) file = NULL;
    TRY(safetensors_open(&file, pretrained->weights_path));
    const char *norm_name = ((const Parameter *)encoder->embedding_norm.weight)->names[0];
    TensorShape shape;
    return safetensors_find_shape(&shape, file, norm_name)
               ? parameters_map(encoder->parameters, file, "")
               : pretrained_load_weights(encoder, pretrained);
}

Status pretrained_load_encoder(TextEncoder **out, Device *device, const char *model,
                               int max_tokens) {
    TextEncoderConfig config = {.max_tokens = max_tokens};
    g_autoptr(Pretrained) pretrained = NULL;
    g_autoptr(TextEncoder) encoder = NULL;
    TRY(pretrained_open(&pretrained, &config, model));
    TRY(pretrained_read_modules(&config, pretrained));
    if (text_encoder_config_validate(&config) != STATUS_OK) {
        return error_input("%s has an unsupported size: %s", model, error_get_message());
    }
    TRY(text_encoder_new(&encoder, device, config, pretrained->vocabulary,
                         pretrained->vocabulary_path));
    TRY(pretrained_map_weights(encoder, pretrained));
    encoder->skips_normalization = pretrained->skips_normalization;
    *out = g_steal_pointer(&encoder);
    return STATUS_OK;
}
