// Loads a pretrained text encoder: a BERT, RoBERTa or ModernBERT by hub name or directory, or the
// encoder of a model from `rtlens train`.
#pragma once

#include "base/json.h"
#include "models/text/text_encoder.h"

// Without @REVISION, this name refers to the commit that the built-in model was trained with.
#define PRETRAINED_DEFAULT_NAME "sentence-transformers/all-MiniLM-L6-v2"
#define PRETRAINED_DEFAULT_COMMIT "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"

typedef struct {
    char *reference; // opens the same files again: an absolute path, or a hub name with a fixed
                     // commit
    char *directory;
    char *vocabulary;
    char *vocabulary_path;
    char *weights_path;       // the first of shard_paths
    GPtrArray *shard_paths;   // empty for a trained model
    char *source;             // a directory or NAME@COMMIT, as hf_hub_fetch_any takes
    const char *name_prefix;  // of the tensors, if the file has a task head
    int first_position;       // the first token's row in the file's position embeddings
    bool skips_normalization; // set by pretrained_read_modules

    float *trained_values; // a trained model's weights, in the layout of the parameters; or NULL
    TextEncoderConfig trained_config;
} Pretrained;

// Whether `model` is a built-in model, a run directory or a model file from `rtlens train`.
bool pretrained_is_trained_model(const char *model);

// Downloads `model` if necessary, and sets the architecture in `config`. It keeps max_tokens,
// pooling and prompts, which a stored model has fixed.
Status pretrained_open(Pretrained **out, TextEncoderConfig *config, const char *model);
void pretrained_free(Pretrained *pretrained);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pretrained, pretrained_free)

// For a new bi-encoder: sets those of max_tokens, pooling and prompts that `config` leaves to the
// encoder, from its sentence-transformers modules. Rejects any other kind of model.
Status pretrained_read_modules(TextEncoderConfig *config, Pretrained *pretrained);

// Reads the JSON file `name` of the model, or sets *out to NULL if there is none. The caller frees
// *path.
Status pretrained_read_optional_json(json_t **out, char **path, const Pretrained *pretrained,
                                     const char *name);

Status pretrained_load_weights(TextEncoder *encoder, const Pretrained *pretrained);
// Like pretrained_load_weights, for read-only weights: see parameters_map.
Status pretrained_map_weights(TextEncoder *encoder, const Pretrained *pretrained);

// All of the above, for inference with the model's own settings. `max_tokens` is 0 for its own.
Status pretrained_load_encoder(TextEncoder **out, Device *device, const char *model,
                               int max_tokens);
