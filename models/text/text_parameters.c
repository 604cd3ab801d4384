// Declares a text encoder's parameters, for each architecture.
#include "models/text/text_encoder.h"

#include <math.h>

static const Initializer bert_initializer = {.stddev = 0.02f};

static Linear add_layer_linear(TextEncoder *encoder, int layer, const char *name, int input_size,
                               int output_size) {
    g_autofree char *full_name = g_strdup_printf("encoder.layer.%d.%s", layer, name);
    return linear_new_with_initializer(encoder->parameters, full_name, input_size, output_size,
                                       bert_initializer);
}

static LayerNorm add_layer_norm(TextEncoder *encoder, int layer, const char *name) {
    g_autofree char *full_name = g_strdup_printf("encoder.layer.%d.%s.LayerNorm", layer, name);
    return layer_norm_new(encoder->parameters, full_name, encoder->config.hidden_size,
                          encoder->config.norm_epsilon);
}

static TextLayer add_bert_layer(TextEncoder *encoder, int index) {
    int hidden_size = encoder->config.hidden_size;
    int ffn_size = encoder->config.ffn_size;
    g_autofree char *attention_name = g_strdup_printf("encoder.layer.%d.attention.self", index);
    g_autofree char *qkv_name =
        g_strdup_printf("%s.query|%s.key|%s.value", attention_name, attention_name, attention_name);
    TextLayer layer = {.first_parameter = encoder->parameters->list->len};
    layer.qkv = linear_new_with_initializer(encoder->parameters, qkv_name, hidden_size, hidden_size,
                                            bert_initializer);
    layer.attention_output =
        add_layer_linear(encoder, index, "attention.output.dense", hidden_size, hidden_size);
    layer.attention_norm = add_layer_norm(encoder, index, "attention.output");
    layer.ffn_up = add_layer_linear(encoder, index, "intermediate.dense", hidden_size, ffn_size);
    layer.ffn_down = add_layer_linear(encoder, index, "output.dense", ffn_size, hidden_size);
    layer.output_norm = add_layer_norm(encoder, index, "output");
    return layer;
}

static Tensor *add_embedding_table(TextEncoder *encoder, const char *name, int row_count) {
    return parameters_add_matrix(encoder->parameters, name, "weight", row_count,
                                 encoder->config.hidden_size, bert_initializer);
}

static void add_bert_parameters(TextEncoder *encoder) {
    const TextEncoderConfig *config = &encoder->config;
    encoder->word_embeddings =
        add_embedding_table(encoder, "embeddings.word_embeddings", config->vocabulary_size);
    encoder->position_embeddings =
        add_embedding_table(encoder, "embeddings.position_embeddings", config->max_positions);
    encoder->token_type_embeddings =
        add_embedding_table(encoder, "embeddings.token_type_embeddings", config->token_type_count);
    encoder->embedding_norm = layer_norm_new(encoder->parameters, "embeddings.LayerNorm",
                                             config->hidden_size, config->norm_epsilon);
    for (int i = 0; i < config->layer_count; i++) {
        encoder->layers[i] = add_bert_layer(encoder, i);
    }
}

// In fp32, as transformers computes it.
static void fill_rotations(float *rotations, const Tensor *shape, double theta) {
    int half = shape->column_count / 2;
    for (int i = 0; i < half; i++) {
        float frequency = 1.0f / powf((float)theta, (float)i / (float)half);
        for (int position = 0; position < shape->row_count; position++) {
            float *row = rotations + (size_t)position * shape->column_count;
            row[i] = cosf((float)position * frequency);
            row[half + i] = sinf((float)position * frequency);
        }
    }
}

static Status add_modernbert_constants(TextEncoder *encoder) {
    const TextEncoderConfig *config = &encoder->config;
    int head_size = config->hidden_size / config->head_count;
    Parameters *constants = encoder->constants = parameters_new(encoder->parameters->device);
    encoder->zero_bias =
        parameters_add_vector(constants, "zero", "bias", config->hidden_size, (Initializer){0});
    Tensor *global = encoder->global_rotations = parameters_add_matrix(
        constants, "global", "rotations", config->max_tokens, head_size, (Initializer){0});
    Tensor *local = encoder->local_rotations = parameters_add_matrix(
        constants, "local", "rotations", config->max_tokens, head_size, (Initializer){0});
    TRY(parameters_allocate(constants));
    g_autofree float *flat = g_new0(float, constants->element_count);
    fill_rotations(flat + (global->values - constants->values), global, config->global_rope_theta);
    fill_rotations(flat + (local->values - constants->values), local, config->local_rope_theta);
    parameters_upload(constants, constants->values, flat);
    return STATUS_OK;
}

static LayerNorm add_unbiased_norm(TextEncoder *encoder, const char *prefix, const char *name) {
    Tensor *weight =
        parameters_add_vector(encoder->parameters, prefix, name, encoder->config.hidden_size,
                              (Initializer){.mean = 1.0f});
    return (LayerNorm){weight, encoder->zero_bias, (float)encoder->config.norm_epsilon};
}

static TextLayer add_modernbert_layer(TextEncoder *encoder, int index) {
    Parameters *parameters = encoder->parameters;
    int hidden_size = encoder->config.hidden_size;
    int ffn_size = encoder->config.ffn_size;
    g_autofree char *name = g_strdup_printf("layers.%d", index);
    g_autofree char *next_norm = index + 1 < encoder->config.layer_count
                                     ? g_strdup_printf("layers.%d.attn_norm", index + 1)
                                     : g_strdup("final_norm");
    TextLayer layer = {.first_parameter = parameters->list->len,
                       .attention_output.bias = encoder->zero_bias,
                       .ffn_down.bias = encoder->zero_bias};
    layer.qkv.weight = parameters_add_matrix(parameters, name, "attn.Wqkv.weight", 3 * hidden_size,
                                             hidden_size, bert_initializer);
    layer.attention_output.weight = parameters_add_matrix(
        parameters, name, "attn.Wo.weight", hidden_size, hidden_size, bert_initializer);
    layer.attention_norm = add_unbiased_norm(encoder, name, "mlp_norm.weight");
    layer.ffn_up.weight = parameters_add_matrix(parameters, name, "mlp.Wi.weight", 2 * ffn_size,
                                                hidden_size, bert_initializer);
    layer.ffn_down.weight = parameters_add_matrix(parameters, name, "mlp.Wo.weight", hidden_size,
                                                  ffn_size, bert_initializer);
    layer.output_norm = add_unbiased_norm(encoder, next_norm, "weight");
    return layer;
}

static void add_modernbert_parameters(TextEncoder *encoder) {
    encoder->word_embeddings =
        add_embedding_table(encoder, "embeddings.tok_embeddings", encoder->config.vocabulary_size);
    encoder->embedding_norm = add_unbiased_norm(encoder, "embeddings.norm", "weight");
    for (int i = 0; i < encoder->config.layer_count; i++) {
        encoder->layers[i] = add_modernbert_layer(encoder, i);
    }
}

Status text_encoder_new(TextEncoder **out, Device *device, TextEncoderConfig config,
                        const char *vocabulary, const char *origin) {
    g_autoptr(TextEncoder) encoder = g_new0(TextEncoder, 1);
    encoder->config = config;
    encoder->vocabulary = g_strdup(vocabulary);
    encoder->parameters = parameters_new(device);
    TRY(tokenizer_new(&encoder->tokenizer, vocabulary, config.lower_case, origin));
    if (tokenizer_get_vocabulary_size(encoder->tokenizer) > config.vocabulary_size) {
        return error_input("%s: the vocabulary has %d tokens, but text.vocabulary is %d", origin,
                           tokenizer_get_vocabulary_size(encoder->tokenizer),
                           config.vocabulary_size);
    }
    encoder->layers = g_new(TextLayer, config.layer_count);
    if (config.architecture == ARCHITECTURE_MODERNBERT) {
        TRY(add_modernbert_constants(encoder));
        add_modernbert_parameters(encoder);
    } else {
        add_bert_parameters(encoder);
    }
    TRY(parameters_allocate(encoder->parameters));
    *out = g_steal_pointer(&encoder);
    return STATUS_OK;
}

void text_encoder_free(TextEncoder *encoder) {
    g_clear_pointer(&encoder->tokenizer, tokenizer_free);
    parameters_free(encoder->parameters);
    g_clear_pointer(&encoder->constants, parameters_free);
    g_free(encoder->vocabulary);
    g_free(encoder->layers);
    g_free(encoder);
}

Status text_encoder_freeze(TextEncoder *encoder, int layer_count) {
    if (layer_count >= encoder->config.layer_count) {
        return error_input("text.frozen_layers (%d) must be less than the encoder's %d layers",
                           layer_count, encoder->config.layer_count);
    }
    encoder->frozen_layer_count = layer_count;
    encoder->parameters->frozen_count =
        layer_count > 0 ? encoder->layers[layer_count].first_parameter : 0;
    return STATUS_OK;
}

void text_encoder_quantize(TextEncoder *encoder) {
    for (int i = 0; i < encoder->config.layer_count; i++) {
        const TextLayer *layer = &encoder->layers[i];
        parameters_quantize(encoder->parameters, layer->qkv.weight);
        parameters_quantize(encoder->parameters, layer->attention_output.weight);
        parameters_quantize(encoder->parameters, layer->ffn_up.weight);
        parameters_quantize(encoder->parameters, layer->ffn_down.weight);
    }
}
