// The kernel interface: every op, on raw pointers and sizes. Each backend provides one Kernels
// table.
//
// Pointers in an op's struct are device memory. Matrices are row-major fp32, and contiguous unless
// a stride is given. Any row count may be 0. Outputs are overwritten unless marked "+=", as
// parameter gradients are. Ops run in submission order, possibly asynchronously. They never
// allocate and use no floating-point atomics, so results are bitwise deterministic. On a GPU, the
// matrices of attention, RoPE, GeGLU, GATv2 and convolution must be 16-byte aligned.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    void *state; // backend state: its stream and library handles
    // Returns 256-byte aligned device memory for one op. Each call invalidates the previous call's
    // memory. On NULL the op returns immediately, and `owner` reports the failure.
    void *(*get_workspace)(void *owner, size_t bytes);
    void *owner;
} KernelContext;

// The mask depends only on (row key, salt, column), never on the row's index in the batch. The host
// derives a row's key from the seed, step, example and position.
typedef struct {
    float rate;               // 0 disables dropout, and `row_keys` may then be NULL
    uint32_t salt;            // distinguishes the layers of a model
    const uint32_t *row_keys; // [rows]
} Dropout;

// In bf16 mode a GPU GEMM reads bf16 copies of its operands. A caller may cache a copy so that it
// is converted only once: by the first GEMM that needs it, or by the op that produces the matrix.
typedef struct {
    uint16_t *values; // NULL to convert into the workspace
    bool is_ready;
} Bf16Copy;

// c = op(a) op(b) + bias, or c += op(a) op(b).
typedef struct {
    float *c;          // [m, n]
    const float *a;    // [m, k], or [k, m] if transposed
    const float *b;    // [k, n], or [n, k] if transposed
    const float *bias; // [n] or NULL; NULL when accumulating
    int m, n, k;
    bool transpose_a, transpose_b, accumulate;
    Bf16Copy a_bf16, b_bf16;
} MatmulOp;

// sums += the sum of x's rows.
typedef struct {
    float *sums;    // [columns]
    const float *x; // [rows, columns]
    int row_count, column_count;
} ColumnSumOp;

// y = scale x, or y += scale x, between two strided submatrices.
typedef struct {
    float *y;
    const float *x;
    int row_count, column_count, y_stride, x_stride;
    float scale;
    bool accumulate;
} CopyOp;

// Copies `byte_count` bytes, adding `addend` to each 32-bit word. A NULL `source` reads as zeros.
// `addend` must be 0 unless the pointers and `byte_count` are multiples of 4.
typedef struct {
    void *destination;
    const void *source;
    uint32_t byte_count;
    int32_t addend;
} CopySegment;

// Many copies in one launch. No destination overlaps another segment's memory.
typedef struct {
    const CopySegment *segments; // [segment_count]
    int segment_count;
} CopySegmentsOp;

// Segmented weighted sum of rows: y[targets[g]] (+)= the sum over j in [offsets[g], offsets[g + 1])
// of weights[j] x[sources[j]]. With one source per group it is an embedding lookup, with weights
// 1/n mean pooling, and with transposed indices the backward pass of both.
typedef struct {
    float *y;               // [any, columns]; rows not in `targets` are unchanged
    const float *x;         // [any, columns]
    const int32_t *targets; // [groups], distinct; NULL means targets[g] = g
    const int32_t *offsets; // [groups + 1]; an empty group sums to 0
    const int32_t *sources; // [offsets[groups]]
    const float *weights;   // [offsets[groups]]; NULL means 1
    int group_count, column_count;
    bool accumulate;
} GatherOp;

typedef enum {
    ACTIVATION_IDENTITY,
    ACTIVATION_GELU, // the erf form
    ACTIVATION_RELU,
    ACTIVATION_ELU,
    ACTIVATION_LEAKY_RELU, // negative slope 0.2
    ACTIVATION_SIGMOID,
    ACTIVATION_TANH,
} Activation;

// y = dropout(activation(x)). Backward reads x and d_y; d_x may alias d_y.
typedef struct {
    float *y, *d_x; // all [rows, columns]
    const float *x, *d_y;
    int row_count, column_count;
    Activation activation;
    Dropout dropout;
    uint16_t *y_bf16; // GPU only: a bf16 copy of y, or NULL
} ActivationOp;

// y = weight normalize(dropout(x) + residual) + bias, using the biased variance.
// Backward reads only d_y, d_sum, weight, normalized and rstd.
typedef struct {
    float *y;                 // [rows, columns]
    const float *x;           // [rows, columns]
    const float *residual;    // [rows, columns] or NULL
    const float *weight;      // [columns]
    const float *bias;        // [columns]
    float *normalized;        // [rows, columns], saved for backward; NULL in inference
    float *rstd;              // [rows]: 1 / standard deviation, saved likewise
    const float *d_y;         // [rows, columns]
    float *d_x;               // [rows, columns]
    float *d_residual;        // [rows, columns] or NULL
    float *d_weight, *d_bias; // [columns] +=
    float *sum;               // dropout(x) + residual, a pre-norm residual stream; or NULL
    const float *d_sum;       // NULL if `sum` is; it may alias d_residual
    int row_count, column_count;
    float epsilon;
    Dropout dropout;
    uint16_t *y_bf16; // GPU only: a bf16 copy of y, or NULL
} LayerNormOp;

// Row-wise L2 normalization: y = x / max(|x|, 1e-12). Backward reads x and d_y.
typedef struct {
    float *y, *d_x; // all [rows, columns]
    const float *x, *d_y;
    int row_count, column_count;
} L2NormalizeOp;

// Non-causal softmax(q k^T / sqrt(head_size)) v within each sequence of a packed batch. Dropout
// applies to the probabilities: the mask's row is the query token, and its column is head * 65536 +
// the key's position in its sequence. Backward reads qkv, y, softmax_lse and d_y.
typedef struct {
    float *y;               // [tokens, heads, head_size]
    float *softmax_lse;     // [tokens, heads]: softmax log-sum-exp
    const float *qkv;       // [tokens, 3, heads, head_size]
    const int32_t *offsets; // [sequences + 1]: each sequence's first token; none is empty
    const float *d_y;
    float *d_qkv;
    int sequence_count, token_count;
    int max_sequence_length; // an upper bound is enough
    int head_count;
    int head_size; // 16, 32 or 64
    int window;    // if not 0, a query attends only to keys at most this many positions away
    Dropout dropout;
} AttentionOp;

// Rotary position embedding, in place, of each head's query and key: with h = head_size / 2, the
// pair (x[i], x[i + h]) is rotated by angle i of the token's position. The inverse rotation is the
// backward pass.
typedef struct {
    void *qkv;                // [tokens, 3, heads, head_size]
    const float *rotations;   // [any, 2, h]: the cosines and sines of each position's angles
    const int32_t *positions; // [tokens]
    int token_count, head_count;
    int head_size; // 16, 32 or 64
    bool is_inverse;
    bool is_bf16; // GPU only: the type of qkv
} RopeOp;

// y = GELU(x[:, 0]) x[:, 1]. Backward reads x and d_y.
typedef struct {
    void *y;       // [rows, columns]
    const void *x; // [rows, 2, columns]
    const void *d_y;
    void *d_x;
    int row_count;
    int column_count; // a multiple of 8
    bool is_bf16;     // GPU only: the type of the matrices
} GegluOp;

// A graph's edges in CSR form, grouped by one endpoint. Duplicate (source, target, type) edges are
// merged into one that stores the log of their count. There are no self loops.
typedef struct {
    const int32_t *offsets;   // [nodes + 1]
    const int32_t *neighbors; // [edges]: the other endpoint, ascending within each group
    const uint8_t *types;     // [edges]
    const float *log_counts;  // [edges]
} Adjacency;

enum { GATV2_MAX_TYPES = 32 };

// The message passing of a GATv2 layer. For an edge j -> i of type t, in each head:
//   score = attention . LeakyReLU_0.2(source[j] + target[i] + table[t]) + log_count
// Each node also has one self loop, which uses loop[i] instead of table[t], and
//   y[i] = the sum over its edges and self loop of softmax(score) source[j].
// Backward reads every input, y, softmax_lse and d_y.
typedef struct {
    float *y;               // [nodes, heads, head_size]
    float *softmax_lse;     // [nodes, heads]: softmax log-sum-exp
    const float *source;    // [nodes, heads, head_size]: PyG's lin_l(x)
    const float *target;    // [nodes, heads, head_size]: PyG's lin_r(x)
    const float *loop;      // [nodes, heads, head_size]
    const float *table;     // [types, heads, head_size]
    const float *attention; // [heads, head_size]
    Adjacency by_target;
    Adjacency by_source; // read only by the GPU backward pass
    const float *d_y;
    float *d_source, *d_target, *d_loop, *d_table;
    float *d_attention; // +=
    int node_count, type_count, head_count;
    int edge_count; // an upper bound is enough
    int head_size;  // a multiple of 16; head_count * head_size <= 512
} Gatv2Op;

// A 1-D convolution with "same" zero padding:
//   y[e, p] = bias + the sum over taps t of weight[:, t] x[e, p + t - kernel_size / 2].
// Backward reads x, weight and d_y; the bias gradient is a separate column sum.
typedef struct {
    float *y;            // [batch_size, length, out_channels]
    const float *x;      // [batch_size, length, in_channels]
    const float *weight; // [out_channels, kernel_size, in_channels]
    const float *bias;   // [out_channels]
    const float *d_y;
    float *d_x;      // or NULL
    float *d_weight; // +=
    int batch_size, length, in_channels, out_channels;
    int kernel_size; // odd
} ConvolutionOp;

// y[g] = the column-wise maximum of rows [offsets[g], offsets[g + 1]), or 0 for an empty group.
// Backward reads x and d_y; on a tie the first row receives the gradient.
typedef struct {
    float *y;               // [groups, columns]
    const float *x;         // [offsets[groups], columns]
    const int32_t *offsets; // [groups + 1]; offsets[0] is 0
    const float *d_y;
    float *d_x;
    int group_count, column_count;
} MaxPoolOp;

// The gates of PyTorch's GRUCell, given its two linear maps, each laid out as (r, z, n):
//   r = sigmoid(input_r + hidden_r), z likewise, n = tanh(input_n + r hidden_n),
//   y = (1 - z) n + z state.
// Backward reads every input and d_y.
typedef struct {
    float *y;                    // [rows, columns]
    const float *input, *hidden; // [rows, 3, columns]
    const float *state;          // [rows, columns]
    const float *d_y;
    float *d_input, *d_hidden, *d_state;
    int row_count, column_count;
} GruOp;

enum { MIXTURE_MAX_VIEWS = 8 };

// y[r, c] = the sum over views v of softmax(logits[r])[v] scores[r, v, c].
// Backward reads logits, scores and d_y; the scores are constants.
typedef struct {
    float *y;            // [rows, columns]
    const float *logits; // [rows, views]
    const float *scores; // [rows, views, columns]
    const float *d_y;
    float *d_logits;
    int row_count, column_count, view_count;
} MixtureOp;

enum { LABEL_IGNORED = 0, LABEL_NEGATIVE = 1, LABEL_POSITIVE = 2 };

// A ranking loss for each row of labeled scores, and the gradient of `weight` times their sum. A
// row without a positive or without a negative has loss 0 and no gradient.
//   contrastive: the mean over positives p of -log(e^zp / (e^zp + the sum of negatives' e^zn)),
//     z = score / parameter. With one positive per row this is MNRL or InfoNCE; with several,
//     listwise InfoNCE.
//   margin: the mean over pairs (p, n) of max(0, parameter - score[p] + score[n]).
typedef struct {
    float *losses;         // [rows], not weighted
    float *d_scores;       // [rows, columns]
    const float *scores;   // [rows, columns]
    const uint8_t *labels; // [rows, columns]
    int row_count, column_count;
    float parameter; // the temperature, or the margin
    float weight;
} LossOp;

// One row's candidate columns, and its nonempty range of RankOp.relevant.
typedef struct {
    int32_t first_column, end_column;
    int32_t first_relevant, end_relevant;
} RankQuery;

// ranks[r] = the number of row r's candidates that precede all of its relevant ones, in the order
// of descending score with NaN last, and then of ascending column.
typedef struct {
    float *ranks;             // [rows]
    const float *scores;      // [rows, columns]
    const RankQuery *queries; // [rows]
    const int32_t *relevant;  // columns
    int row_count, column_count;
} RankOp;

// losses[r] = -weights[r] log softmax(logits[r])[classes[r]], and the gradient of `scale` times
// their sum. A single column is a binary classifier's logit for class 1.
typedef struct {
    float *losses;          // [rows], not scaled
    float *d_logits;        // [rows, columns]
    const float *logits;    // [rows, columns]
    const int32_t *classes; // [rows]
    const float *weights;   // [rows]; NULL means 1
    int row_count, column_count;
    float scale;
} CrossEntropyOp;

// *total = the sum of x[i]^2.
typedef struct {
    float *total;
    const float *x;
    size_t count;
} SumSquaresOp;

// The per-step hyperparameters. They are in device memory so that a CUDA graph can be replayed.
typedef struct {
    float learning_rate;                        // after warmup and decay
    float bias_correction_1, bias_correction_2; // 1 - beta^step
} AdamwStep;

// PyTorch's AdamW, on the gradient times min(1, max_norm / (sqrt(*squared_norm) + 1e-6)).
// It also zeroes the gradients for the next step.
typedef struct {
    float *values, *gradients, *moments_1, *moments_2; // [count]
    const float *squared_norm;                         // of the whole model's gradient
    const AdamwStep *step;
    size_t count;
    float beta_1, beta_2, epsilon, weight_decay;
    float max_norm;        // 0 disables gradient clipping
    uint16_t *bf16_values; // on a GPU: also receives the new values, unless NULL
} AdamwOp;

// Symmetric per-row int8 quantization of a weight matrix, to [-127, 127].
typedef struct {
    void *quantized;     // get_quantized_size() bytes, in a backend-specific layout
    const float *weight; // [output_size, input_size]
    int output_size, input_size;
} QuantizeOp;

static inline size_t get_quantized_size(size_t output_size, size_t input_size) {
    return (output_size + 63) / 64 * 64 * ((input_size + 63) / 64 * 128 + 8);
}

// y = activation(x weight^T + bias), with each row of x dynamically quantized to 256 levels between
// its minimum and maximum. Integer accumulation is exact, so a row's result does not depend on the
// other rows.
typedef struct {
    float *y;              // [rows, output_size]
    const float *x;        // [rows, input_size]
    const void *quantized; // from QuantizeOp
    const float *bias;     // [output_size] or NULL
    int row_count, output_size;
    int input_size; // at most 65,536
    Activation activation;
} QuantizedLinearOp;

// The ops below are fused transformer kernels that only a GPU has. Their uint16_t matrices are bf16
// and 16-byte aligned, with a multiple of 8 columns; arithmetic is fp32. A parameter's gradient may
// be NULL. It is computed asynchronously: until wait_for_parameter_gradients or a transfer, no
// other op may use it or overwrite the operands of a Bf16LinearOp.

typedef struct {
    float *fp32;
    uint16_t *bf16;
    size_t count; // a multiple of 8
    bool to_bf16; // otherwise to fp32
} ConvertOp;

// y = x weight' + bias. Backward reads x, weight and d_y.
typedef struct {
    uint16_t *y;            // [rows, output_size]
    const uint16_t *x;      // [rows, input_size]
    const uint16_t *weight; // [output_size, input_size]
    const uint16_t *bias;   // [output_size] or NULL
    const uint16_t *d_y;
    uint16_t *d_x;            // or NULL
    float *d_weight, *d_bias; // +=
    int row_count, input_size, output_size;
    bool accumulate_d_x;
} Bf16LinearOp;

// y = GELU(x + bias). Backward reads x, bias and d_y.
typedef struct {
    uint16_t *y, *d_x; // all [rows, columns]
    const uint16_t *x, *d_y;
    const float *bias; // [columns]
    float *d_bias;     // +=
    int row_count, column_count;
} BiasGeluOp;

enum { RESIDUAL_NORM_MAX_COLUMNS = 1024 };

// LayerNormOp on x + x_bias, always with a residual. For pre-norm, `stream` replaces `residual`,
// and `d_stream` replaces d_residual: a residual stream grows with depth, so it stays in fp32.
typedef struct {
    uint16_t *y, *normalized, *d_x, *d_residual; // all [rows, columns]
    const uint16_t *x, *residual, *d_y;
    const float *x_bias, *weight, *bias; // [columns]
    float *d_x_bias, *d_weight, *d_bias; // +=
    float *rstd;                         // [rows]
    const float *stream, *d_sum;         // all [rows, columns], or all NULL
    float *sum, *d_stream;
    int row_count, column_count;
    float epsilon;
    Dropout dropout;
} ResidualNormOp;

// AttentionOp with these matrices in place of those of `base`.
typedef struct {
    uint16_t *y, *d_qkv;
    const uint16_t *qkv, *d_y;
    AttentionOp base;
} FlashAttentionOp;

typedef struct {
    char unused; // C has no empty structs
} WaitOp;

// One instruction of kernels/cuda/ptx.cuh on one warp, for the self-check.
typedef enum {
    PTX_MMA,            // y [16, 8] = a [16, 16] b [16, 8], where x is a and then b
    PTX_LDMATRIX,       // y = x [4, 8, 8]
    PTX_LDMATRIX_TRANS, // the same, with each [8, 8] matrix transposed
    PTX_MOVMATRIX,      // y = the transpose of x [8, 8]
    PTX_CP_ASYNC,       // y = x [32, 4], with zeros in the odd rows
    PTX_EX2,            // y = 2^x [32]
    PTX_INSTRUCTION_COUNT,
} PtxInstruction;

typedef struct {
    float *y;
    const float *x;
    PtxInstruction instruction;
} PtxProbeOp;

// X(name, argument struct) for every op.
#define KERNEL_LIST(X)                                                                             \
    X(matmul, MatmulOp)                                                                            \
    X(column_sum, ColumnSumOp)                                                                     \
    X(copy, CopyOp)                                                                                \
    X(copy_segments, CopySegmentsOp)                                                               \
    X(gather, GatherOp)                                                                            \
    X(activation_forward, ActivationOp)                                                            \
    X(activation_backward, ActivationOp)                                                           \
    X(layer_norm_forward, LayerNormOp)                                                             \
    X(layer_norm_backward, LayerNormOp)                                                            \
    X(l2_normalize_forward, L2NormalizeOp)                                                         \
    X(l2_normalize_backward, L2NormalizeOp)                                                        \
    X(attention_forward, AttentionOp)                                                              \
    X(attention_backward, AttentionOp)                                                             \
    X(rope, RopeOp)                                                                                \
    X(geglu_forward, GegluOp)                                                                      \
    X(geglu_backward, GegluOp)                                                                     \
    X(gatv2_forward, Gatv2Op)                                                                      \
    X(gatv2_backward, Gatv2Op)                                                                     \
    X(convolution_forward, ConvolutionOp)                                                          \
    X(convolution_backward, ConvolutionOp)                                                         \
    X(max_pool_forward, MaxPoolOp)                                                                 \
    X(max_pool_backward, MaxPoolOp)                                                                \
    X(gru_forward, GruOp)                                                                          \
    X(gru_backward, GruOp)                                                                         \
    X(mixture_forward, MixtureOp)                                                                  \
    X(mixture_backward, MixtureOp)                                                                 \
    X(contrastive_loss, LossOp)                                                                    \
    X(margin_loss, LossOp)                                                                         \
    X(rank_relevant, RankOp)                                                                       \
    X(cross_entropy, CrossEntropyOp)                                                               \
    X(sum_squares, SumSquaresOp)                                                                   \
    X(adamw, AdamwOp)

// The ops that only the CPU backend implements.
#define CPU_KERNEL_LIST(X)                                                                         \
    X(quantize, QuantizeOp)                                                                        \
    X(quantized_linear, QuantizedLinearOp)

// Ops that only a GPU has.
#define GPU_KERNEL_LIST(X)                                                                         \
    X(convert, ConvertOp)                                                                          \
    X(bf16_linear_forward, Bf16LinearOp)                                                           \
    X(bf16_linear_backward, Bf16LinearOp)                                                          \
    X(bias_gelu_forward, BiasGeluOp)                                                               \
    X(bias_gelu_backward, BiasGeluOp)                                                              \
    X(residual_norm_forward, ResidualNormOp)                                                       \
    X(residual_norm_backward, ResidualNormOp)                                                      \
    X(flash_attention_forward, FlashAttentionOp)                                                   \
    X(flash_attention_backward, FlashAttentionOp)                                                  \
    X(wait_for_parameter_gradients, WaitOp)                                                        \
    X(ptx_probe, PtxProbeOp)

typedef struct {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are a member's name and a type
#define KERNEL_MEMBER(name, Op) void (*name)(const KernelContext *context, const Op *op);
    KERNEL_LIST(KERNEL_MEMBER)
    CPU_KERNEL_LIST(KERNEL_MEMBER)
    GPU_KERNEL_LIST(KERNEL_MEMBER)
#undef KERNEL_MEMBER
} Kernels;
