// The fused transformer ops on tensors that are stored in bf16. The ops of ops.h dispatch here.
#pragma once

#include "runtime/ops/ops.h"

static inline void *tensor_get_storage(const Tensor *tensor) {
    return tensor->is_bf16 ? (void *)tensor->bf16_values : tensor->values;
}

Tensor *bf16_alloc_tensor(Tape *tape, int row_count, int column_count);

// `bias` may be NULL.
Tensor *bf16_linear(Tape *tape, Tensor *x, Tensor *weight, Tensor *bias);
Tensor *bf16_bias_gelu(Tape *tape, Tensor *x, Tensor *bias);
// For pre-norm, `residual` is in fp32 and `sum` is a second output; otherwise `sum` is NULL.
Tensor *bf16_residual_norm(Tape *tape, Tensor *x, Tensor *x_bias, Tensor *residual, Tensor *sum,
                           LayerNorm norm, Dropout dropout);
// `base` has everything but the matrices.
Tensor *bf16_attention(Tape *tape, Tensor *qkv, AttentionOp base);
