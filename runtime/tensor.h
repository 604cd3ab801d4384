// A matrix on a device, with its gradient.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    float *values;
    float *gradients;      // for an activation, NULL until the backward pass reaches it
    void *quantized;       // a weight's int8 copy, or NULL
    uint16_t *bf16_values; // on a GPU: `values` in bf16, or NULL
    int row_count, column_count;
    bool needs_gradient;
    bool is_bf16; // `values` is NULL, and `gradients` holds bf16 values too
} Tensor;

static inline size_t tensor_count_elements(const Tensor *tensor) {
    return (size_t)tensor->row_count * (size_t)tensor->column_count;
}

// The number of floats that the tensor's values or its gradient occupy.
static inline size_t tensor_count_words(const Tensor *tensor) {
    return tensor_count_elements(tensor) / (tensor->is_bf16 ? 2 : 1);
}
