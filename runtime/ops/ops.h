// The differentiable ops. Each runs its kernel eagerly and records its backward pass on the tape.
// See kernels/kernels.h for the formulas.
#pragma once

#include "runtime/graph.h"
#include "runtime/tape.h"

// a b, with a [m, k] and b [k, n].
Tensor *op_matmul(Tape *tape, Tensor *a, Tensor *b);
// x weight^T + bias, with x [m, k], weight [n, k] and bias [1, n] or NULL.
Tensor *op_linear(Tape *tape, Tensor *x, Tensor *weight, Tensor *bias);
// op_linear followed by `activation`, fused into one kernel where the backend supports it.
Tensor *op_linear_activate(Tape *tape, Tensor *x, Tensor *weight, Tensor *bias,
                           Activation activation);

// factor x. `x` must not need a gradient.
Tensor *op_scale(Tape *tape, const Tensor *x, float factor);
Tensor *op_add(Tape *tape, Tensor *a, Tensor *b);
// Concatenates the NULL-terminated `inputs` along the column axis.
Tensor *op_concat(Tape *tape, Tensor *const *inputs);
// Copies columns [first, first + count) of `x`.
Tensor *op_slice_columns(Tape *tape, Tensor *x, int first, int count);
// A view of `x` with another shape.
Tensor *op_reshape(Tape *tape, Tensor *x, int row_count, int column_count);

// Describes a weighted sum of rows for each group. The arrays are in host memory, and are copied.
typedef struct {
    const int32_t *offsets; // [count + 1]; NULL means one source per group
    const int32_t *sources;
    const float *weights; // NULL means 1
    int count;
} RowGroups;
Tensor *op_gather(Tape *tape, Tensor *x, RowGroups groups);
// Embedding lookup: output row i is row rows[i] of `table`.
Tensor *op_embedding(Tape *tape, Tensor *table, const int32_t *rows, int count);
// Output row i is the mean of rows [offsets[i], offsets[i + 1]) of `x`.
Tensor *op_mean_pool(Tape *tape, Tensor *x, const int32_t *offsets, int count);
// Like op_mean_pool, with the column-wise maximum. The groups must cover `x`.
Tensor *op_max_pool(Tape *tape, Tensor *x, const int32_t *offsets, int count);
// Max pooling with window and stride 2, within examples of `length` rows. Each yields (length + 1)
// / 2 rows.
Tensor *op_max_pool_pairs(Tape *tape, Tensor *x, int length);

// `x` is [batch_size * length, in_channels], `weight` [out_channels, kernel_size * in_channels] and
// `bias` [1, out_channels].
Tensor *op_convolve(Tape *tape, Tensor *x, Tensor *weight, Tensor *bias, int length);
// Returns the next state. `input` and `hidden`, each [rows, 3 * columns], are the projections of
// the input and of `state`.
Tensor *op_gru(Tape *tape, Tensor *input, Tensor *hidden, Tensor *state);

Tensor *op_activate(Tape *tape, Tensor *x, Activation activation, Dropout dropout);
Tensor *op_l2_normalize(Tape *tape, Tensor *x);

typedef struct {
    Tensor *weight, *bias;
    float epsilon;
} LayerNorm;
// LayerNorm(dropout(x) + residual); `residual` may be NULL.
Tensor *op_layer_norm(Tape *tape, Tensor *x, Tensor *residual, LayerNorm norm, Dropout dropout);
// op_layer_norm of op_linear(x, weight, bias).
Tensor *op_linear_residual_norm(Tape *tape, Tensor *x, Tensor *weight, Tensor *bias,
                                Tensor *residual, LayerNorm norm, Dropout dropout);

// The same for pre-norm: also replaces the fp32 residual stream `*stream` with the sum that is
// normalized.
Tensor *op_linear_stream_norm(Tape *tape, Tensor *x, Tensor *weight, Tensor *bias, Tensor **stream,
                              LayerNorm norm, Dropout dropout);
// `x` is [rows, 2 * columns].
Tensor *op_geglu(Tape *tape, Tensor *x);

// On a GPU, op_linear, op_linear_activate with GELU, op_geglu, op_rope, op_attention and the two
// fused norms keep a tensor that is stored in bf16 in that type. No other op accepts one.
Tensor *op_to_bf16(Tape *tape, Tensor *x);
Tensor *op_to_fp32(Tape *tape, Tensor *x); // returns an fp32 `x` itself
// If `x` is in bf16, makes the backward pass wait here for the parameter gradients of later ops.
// op_to_bf16 calls it, so it is needed only if that was not recorded.
void op_begin_bf16_layers(Tape *tape, const Tensor *x);

// `qkv` is [tokens, 3 * hidden]. The host array `offsets` [sequence_count + 1] delimits the
// sequences. `window` is 0 for global attention.
Tensor *op_attention(Tape *tape, Tensor *qkv, const int32_t *offsets, int sequence_count,
                     int head_count, int window, Dropout dropout);
// Rotates `qkv` in place, so no op may have read it yet. `rotations` is [any, head_size], and
// `positions` [tokens] is on the device.
void op_rope(Tape *tape, Tensor *qkv, const Tensor *rotations, const int32_t *positions);

// A Graph on the device, shared by all layers of one step.
typedef struct {
    Adjacency by_target, by_source;
    Tensor *type_fractions;
    int edge_count;
} DeviceGraph;
DeviceGraph op_upload_graph(Tape *tape, Graph *graph);

typedef struct {
    Tensor *source, *target, *loop; // [nodes, hidden]
    Tensor *table;                  // [types, hidden]
    Tensor *attention;              // [heads, head size]
} Gatv2Inputs;
Tensor *op_gatv2(Tape *tape, Gatv2Inputs inputs, const DeviceGraph *graph);

// `logits` is [rows, views], and the constant `scores` is [rows, views * columns].
Tensor *op_mixture(Tape *tape, Tensor *logits, const Tensor *scores);

typedef enum { LOSS_CONTRASTIVE, LOSS_MARGIN } LossKind;
typedef struct {
    LossKind kind;
    double parameter;      // the temperature, or the margin
    const uint8_t *labels; // on the host, one per score
    int global_row_count;  // the loss is averaged over this many rows, summed over all ranks
} RankingLoss;
// Adds the loss to tape->loss and records it as a root of the backward pass.
void op_loss(Tape *tape, Tensor *scores, RankingLoss loss);

// Host arrays with one entry per row of the logits.
typedef struct {
    const int32_t *classes;
    const float *weights; // NULL means 1
    int global_row_count; // as in RankingLoss
} ClassTargets;
// Like op_loss. `logits` has one column per class, or a single column for binary classification.
void op_cross_entropy(Tape *tape, Tensor *logits, ClassTargets targets);
