#include "models/text/lora.h"

#include <math.h>
#include <string.h>

static constexpr int MATRICES_PER_LAYER = 4;

static Tensor **get_weight_slot(TextLayer *layers, int index) {
    TextLayer *layer = &layers[index / MATRICES_PER_LAYER];
    Linear *linears[] = {&layer->qkv, &layer->attention_output, &layer->ffn_up, &layer->ffn_down};
    return &linears[index % MATRICES_PER_LAYER]->weight;
}

static int count_matrices(const TextEncoder *encoder) {
    return encoder->config.layer_count * MATRICES_PER_LAYER;
}

Status lora_adapter_new(LoraAdapter *adapter, const TextEncoder *base, int rank) {
    static const char *const names[] = {"qkv", "attention_output", "expand", "contract"};
    adapter->parameters = parameters_new(base->parameters->device);
    adapter->matrices = g_new(LoraMatrices, count_matrices(base));
    for (int i = 0; i < count_matrices(base); i++) {
        const Tensor *weight = *get_weight_slot(base->layers, i);
        g_autofree char *name =
            g_strdup_printf("layers.%d.%s", i / MATRICES_PER_LAYER, names[i % MATRICES_PER_LAYER]);
        Initializer lora_a_initializer = {.stddev = 1 / sqrtf((float)weight->column_count)};
        adapter->matrices[i].lora_a = parameters_add_matrix(
            adapter->parameters, name, "down", rank, weight->column_count, lora_a_initializer);
        adapter->matrices[i].lora_b = parameters_add_matrix(
            adapter->parameters, name, "up", weight->row_count, rank, (Initializer){0});
    }
    return parameters_allocate(adapter->parameters);
}

void lora_adapter_clear(LoraAdapter *adapter) {
    g_clear_pointer(&adapter->parameters, parameters_free);
    g_clear_pointer(&adapter->matrices, g_free);
}

TextEncoder lora_adapter_apply(Tape *tape, const LoraAdapter *adapter, const TextEncoder *base) {
    TextEncoder adapted = *base;
    adapted.layers = TAPE_ALLOC_HOST(tape, TextLayer, base->config.layer_count);
    memcpy(adapted.layers, base->layers, base->config.layer_count * sizeof(TextLayer));
    for (int i = 0; i < count_matrices(base); i++) {
        Tensor **weight = get_weight_slot(adapted.layers, i);
        LoraMatrices lora = adapter->matrices[i];
        *weight = op_add(tape, *weight, op_matmul(tape, lora.lora_b, lora.lora_a));
    }
    return adapted;
}

Status lora_adapter_merge(TextEncoder *encoder, const LoraAdapter *adapter) {
    Device *device = encoder->parameters->device;
    for (int i = 0; i < count_matrices(encoder); i++) {
        Tensor *weight = *get_weight_slot(encoder->layers, i);
        LoraMatrices lora = adapter->matrices[i];
        parameters_unmap(encoder->parameters, weight);
        MatmulOp op = {.c = weight->values,
                       .a = lora.lora_b->values,
                       .b = lora.lora_a->values,
                       .m = weight->row_count,
                       .n = weight->column_count,
                       .k = lora.lora_a->row_count,
                       .accumulate = true};
        DEVICE_RUN(device, matmul, &op);
    }
    return device_synchronize(device);
}
