// The text encoder's kernels, at MiniLM's shapes, on a packed batch with dropout.
#include "bench/native/workload.h"

enum {
    HIDDEN_SIZE = 384,
    HEAD_COUNT = 12,
    FFN_SIZE = 1536,
    MIN_LENGTH = 10,
    MAX_LENGTH = 384,
    VOCABULARY_SIZE = 30522,
    PARAMETER_COUNT = 22565376,
};

// Returns host offsets [sequence_count + 1] for lengths from MIN_LENGTH to MAX_LENGTH, with a mean
// near 135.
static int32_t *make_batch_offsets(Workload *workload) {
    int sequence_count = workload->settings.sequence_count;
    int32_t *offsets = TAPE_ALLOC_HOST(workload->inputs, int32_t, sequence_count + 1);
    for (int i = 0; i < sequence_count; i++) {
        double fraction = (i + 0.5) / sequence_count;
        offsets[i + 1] =
            offsets[i] + MIN_LENGTH + (int)((MAX_LENGTH - MIN_LENGTH) * fraction * fraction);
    }
    return offsets;
}

static int count_batch_tokens(Workload *workload) {
    return make_batch_offsets(workload)[workload->settings.sequence_count];
}

static void time_gemm(Workload *workload, const char *role, MatmulOp op) {
    json_t *result = TIME_KERNEL(workload, matmul, &op, (OpCost){2.0 * op.m * op.n * op.k, 0});
    json_object_set_new(result, "case", json_sprintf("%s %dx%dx%d", role, op.m, op.n, op.k));
}

// Times the three GEMMs of a linear layer, and its int8 form.
static void time_linear(Workload *workload, int token_count, int input_size, int output_size) {
    float *x = workload_make_random_floats(workload, (size_t)token_count * input_size);
    float *weight = workload_make_random_floats(workload, (size_t)output_size * input_size);
    float *bias = workload_make_random_floats(workload, output_size);
    float *y = tape_alloc_floats(workload->inputs, (size_t)token_count * output_size);
    time_gemm(
        workload, "forward",
        (MatmulOp){y, x, weight, bias, token_count, output_size, input_size, .transpose_b = true});
    time_gemm(workload, "d_input",
              (MatmulOp){x, y, weight, .m = token_count, .n = input_size, .k = output_size});
    time_gemm(workload, "d_weight",
              (MatmulOp){weight, y, x, .m = output_size, .n = input_size, .k = token_count,
                         .transpose_a = true, .accumulate = true});
    if (workload->device->kernels->quantize) {
        void *quantized =
            arena_alloc(&workload->inputs->arena, get_quantized_size(output_size, input_size));
        DEVICE_RUN(workload->device, quantize,
                   &(QuantizeOp){quantized, weight, output_size, input_size});
        QuantizedLinearOp op = {y,           x,           quantized,  bias,
                                token_count, output_size, input_size, ACTIVATION_IDENTITY};
        workload_time_function(workload, "quantised_linear", workload_run_quantized_linear, &op,
                               (OpCost){2.0 * token_count * output_size * input_size, 0});
    }
}

Status bench_matmul(Workload *workload) {
    int token_count = count_batch_tokens(workload);
    time_linear(workload, token_count, HIDDEN_SIZE, 3 * HIDDEN_SIZE);
    time_linear(workload, token_count, HIDDEN_SIZE, HIDDEN_SIZE);
    time_linear(workload, token_count, HIDDEN_SIZE, FFN_SIZE);
    time_linear(workload, token_count, FFN_SIZE, HIDDEN_SIZE);
    return STATUS_OK;
}

Status bench_attention(Workload *workload) {
    int sequence_count = workload->settings.sequence_count;
    const int32_t *offsets = make_batch_offsets(workload);
    size_t token_count = offsets[sequence_count];
    AttentionOp op = {.sequence_count = sequence_count,
                      .token_count = (int)token_count,
                      .max_sequence_length = offsets[sequence_count] - offsets[sequence_count - 1],
                      .head_count = HEAD_COUNT,
                      .head_size = HIDDEN_SIZE / HEAD_COUNT};
    op.offsets = tape_upload(workload->inputs, offsets, (sequence_count + 1) * sizeof *offsets);
    op.qkv = workload_make_random_floats(workload, token_count * 3 * HIDDEN_SIZE);
    op.d_y = workload_make_random_floats(workload, token_count * HIDDEN_SIZE);
    op.y = tape_alloc_floats(workload->inputs, token_count * HIDDEN_SIZE);
    op.softmax_lse = tape_alloc_floats(workload->inputs, token_count * HEAD_COUNT);
    op.d_qkv = tape_alloc_floats(workload->inputs, token_count * 3 * HIDDEN_SIZE);
    op.dropout = workload_make_dropout(workload, op.token_count);
    double gemm_flops = 0; // FLOPs of one GEMM: forward has two, backward five
    for (int i = 0; i < sequence_count; i++) {
        double length = offsets[i + 1] - offsets[i];
        gemm_flops += 2 * length * length * HIDDEN_SIZE;
    }
    TIME_KERNEL(workload, attention_forward, &op, (OpCost){2 * gemm_flops, 0});
    TIME_KERNEL(workload, attention_backward, &op, (OpCost){5 * gemm_flops, 0});
    return STATUS_OK;
}

Status bench_layer_norm(Workload *workload) {
    LayerNormOp op = {
        .row_count = count_batch_tokens(workload), .column_count = HIDDEN_SIZE, .epsilon = 1e-12f};
    size_t count = (size_t)op.row_count * HIDDEN_SIZE;
    op.x = workload_make_random_floats(workload, count);
    op.residual = workload_make_random_floats(workload, count);
    op.d_y = workload_make_random_floats(workload, count);
    op.weight = workload_make_random_floats(workload, HIDDEN_SIZE);
    op.bias = workload_make_random_floats(workload, HIDDEN_SIZE);
    op.d_weight = workload_make_random_floats(workload, HIDDEN_SIZE);
    op.d_bias = workload_make_random_floats(workload, HIDDEN_SIZE);
    op.y = tape_alloc_floats(workload->inputs, count);
    op.normalized = tape_alloc_floats(workload->inputs, count);
    op.rstd = tape_alloc_floats(workload->inputs, op.row_count);
    op.d_x = tape_alloc_floats(workload->inputs, count);
    op.d_residual = tape_alloc_floats(workload->inputs, count);
    op.dropout = workload_make_dropout(workload, op.row_count);
    TIME_KERNEL(workload, layer_norm_forward, &op, (OpCost){.float_count = 4.0 * count});
    TIME_KERNEL(workload, layer_norm_backward, &op, (OpCost){.float_count = 4.0 * count});
    return STATUS_OK;
}

Status bench_gelu(Workload *workload) {
    ActivationOp op = {.row_count = count_batch_tokens(workload),
                       .column_count = FFN_SIZE,
                       .activation = ACTIVATION_GELU};
    size_t count = (size_t)op.row_count * FFN_SIZE;
    op.x = workload_make_random_floats(workload, count);
    op.d_y = workload_make_random_floats(workload, count);
    op.y = op.d_x = tape_alloc_floats(workload->inputs, count);
    TIME_KERNEL(workload, activation_forward, &op, (OpCost){.float_count = 2.0 * count});
    TIME_KERNEL(workload, activation_backward, &op, (OpCost){.float_count = 3.0 * count});
    return STATUS_OK;
}

Status bench_rope(Workload *workload) {
    RopeOp op = {.token_count = count_batch_tokens(workload),
                 .head_count = HEAD_COUNT,
                 .head_size = HIDDEN_SIZE / HEAD_COUNT};
    int32_t *positions = TAPE_ALLOC_HOST(workload->inputs, int32_t, op.token_count);
    for (int token = 0; token < op.token_count; token++) {
        positions[token] = token % MAX_LENGTH;
    }
    size_t table_size = (size_t)MAX_LENGTH * op.head_size;
    float *rotations = TAPE_ALLOC_HOST(workload->inputs, float, table_size);
    for (size_t i = 0; i < table_size; i++) { // a true rotation keeps repeated calls finite
        rotations[i] = (int)(i % op.head_size) < op.head_size / 2 ? 0.6f : 0.8f;
    }
    op.positions = tape_upload(workload->inputs, positions, op.token_count * sizeof *positions);
    op.rotations = tape_upload(workload->inputs, rotations, table_size * sizeof *rotations);
    op.qkv = workload_make_random_floats(workload, (size_t)op.token_count * 3 * HIDDEN_SIZE);
    TIME_KERNEL(workload, rope, &op, (OpCost){.float_count = 4.0 * op.token_count * HIDDEN_SIZE});
    return STATUS_OK;
}

Status bench_geglu(Workload *workload) {
    GegluOp op = {.row_count = count_batch_tokens(workload), .column_count = FFN_SIZE};
    size_t count = (size_t)op.row_count * FFN_SIZE;
    op.x = workload_make_random_floats(workload, 2 * count);
    op.d_y = workload_make_random_floats(workload, count);
    op.y = op.d_x = tape_alloc_floats(workload->inputs, 2 * count);
    TIME_KERNEL(workload, geglu_forward, &op, (OpCost){.float_count = 3.0 * count});
    TIME_KERNEL(workload, geglu_backward, &op, (OpCost){.float_count = 5.0 * count});
    return STATUS_OK;
}

Status bench_column_sum(Workload *workload) {
    ColumnSumOp op = {.row_count = count_batch_tokens(workload), .column_count = FFN_SIZE};
    size_t count = (size_t)op.row_count * FFN_SIZE;
    op.x = workload_make_random_floats(workload, count);
    op.sums = workload_make_random_floats(workload, FFN_SIZE);
    TIME_KERNEL(workload, column_sum, &op, (OpCost){.float_count = count});
    return STATUS_OK;
}

// The accumulation of partial gradients.
Status bench_copy(Workload *workload) {
    CopyOp op = {.row_count = count_batch_tokens(workload), .scale = 1.0f, .accumulate = true};
    op.column_count = op.y_stride = op.x_stride = HIDDEN_SIZE;
    size_t count = (size_t)op.row_count * HIDDEN_SIZE;
    op.x = workload_make_random_floats(workload, count);
    op.y = workload_make_random_floats(workload, count);
    TIME_KERNEL(workload, copy, &op, (OpCost){.float_count = 3.0 * count});
    return STATUS_OK;
}

// The word embedding lookup.
Status bench_gather(Workload *workload) {
    int token_count = count_batch_tokens(workload);
    int32_t *offsets = TAPE_ALLOC_HOST(workload->inputs, int32_t, token_count + 1);
    int32_t *token_ids = TAPE_ALLOC_HOST(workload->inputs, int32_t, token_count);
    for (int i = 0; i < token_count; i++) {
        offsets[i + 1] = i + 1;
        token_ids[i] = (int32_t)random_below(&workload->random, VOCABULARY_SIZE);
    }
    GatherOp op = {.group_count = token_count, .column_count = HIDDEN_SIZE};
    op.offsets = tape_upload(workload->inputs, offsets, (token_count + 1) * sizeof *offsets);
    op.sources = tape_upload(workload->inputs, token_ids, token_count * sizeof *token_ids);
    op.x = workload_make_random_floats(workload, (size_t)VOCABULARY_SIZE * HIDDEN_SIZE);
    op.y = tape_alloc_floats(workload->inputs, (size_t)token_count * HIDDEN_SIZE);
    TIME_KERNEL(workload, gather, &op, (OpCost){.float_count = 2.0 * token_count * HIDDEN_SIZE});
    return STATUS_OK;
}

Status bench_l2_normalize(Workload *workload) {
    L2NormalizeOp op = {.row_count = count_batch_tokens(workload), .column_count = HIDDEN_SIZE};
    size_t count = (size_t)op.row_count * HIDDEN_SIZE;
    op.x = workload_make_random_floats(workload, count);
    op.d_y = workload_make_random_floats(workload, count);
    op.y = op.d_x = tape_alloc_floats(workload->inputs, count);
    workload_time_function(workload, "normalise_forward", workload_run_l2_normalize_forward, &op,
                           (OpCost){.float_count = 2.0 * count});
    workload_time_function(workload, "normalise_backward", workload_run_l2_normalize_backward, &op,
                           (OpCost){.float_count = 3.0 * count});
    return STATUS_OK;
}

Status bench_adamw(Workload *workload) {
    SumSquaresOp norm = {.count = PARAMETER_COUNT, .total = tape_alloc_floats(workload->inputs, 1)};
    AdamwOp op = {.count = PARAMETER_COUNT,
                  .squared_norm = norm.total,
                  .beta_1 = 0.9f,
                  .beta_2 = 0.999f,
                  .epsilon = 1e-8f,
                  .weight_decay = 0.01f,
                  .max_norm = 1.0f};
    op.step = tape_upload(workload->inputs, &(AdamwStep){2e-5f, 0.1f, 0.001f}, sizeof(AdamwStep));
    op.values = workload_make_random_floats(workload, PARAMETER_COUNT);
    norm.x = op.gradients = workload_make_random_floats(workload, PARAMETER_COUNT);
    op.moments_1 = tape_alloc_floats(workload->inputs, PARAMETER_COUNT);
    op.moments_2 = tape_alloc_floats(workload->inputs, PARAMETER_COUNT);
    TRY(device_synchronize(workload->device));
    device_zero(workload->device, op.moments_1, PARAMETER_COUNT * sizeof(float));
    device_zero(workload->device, op.moments_2, PARAMETER_COUNT * sizeof(float));
    TIME_KERNEL(workload, sum_squares, &norm, (OpCost){.float_count = PARAMETER_COUNT});
    TIME_KERNEL(workload, adamw, &op, (OpCost){.float_count = 8.0 * PARAMETER_COUNT});
    return STATUS_OK;
}
