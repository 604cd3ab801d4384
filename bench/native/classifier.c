// The classifiers' kernels, on a batch of 256 feature vectors.
#include "bench/native/workload.h"

enum { BATCH_SIZE = 256, LENGTH = 20, IN_CHANNELS = 32, OUT_CHANNELS = 64, KERNEL_SIZE = 3 };

Status bench_convolution(Workload *workload) {
    size_t row_count = (size_t)BATCH_SIZE * LENGTH;
    size_t weight_count = (size_t)OUT_CHANNELS * KERNEL_SIZE * IN_CHANNELS;
    ConvolutionOp op = {.batch_size = BATCH_SIZE,
                        .length = LENGTH,
                        .in_channels = IN_CHANNELS,
                        .out_channels = OUT_CHANNELS,
                        .kernel_size = KERNEL_SIZE};
    op.x = workload_make_random_floats(workload, row_count * IN_CHANNELS);
    op.weight = workload_make_random_floats(workload, weight_count);
    op.bias = workload_make_random_floats(workload, OUT_CHANNELS);
    op.d_y = op.y = workload_make_random_floats(workload, row_count * OUT_CHANNELS);
    op.d_x = workload_make_random_floats(workload, row_count * IN_CHANNELS);
    op.d_weight = workload_make_random_floats(workload, weight_count);
    double gemm_flops = 2.0 * (double)(row_count * weight_count);
    TIME_KERNEL(workload, convolution_forward, &op, (OpCost){gemm_flops, 0});
    TIME_KERNEL(workload, convolution_backward, &op, (OpCost){2 * gemm_flops, 0});
    return STATUS_OK;
}

Status bench_max_pool(Workload *workload) {
    MaxPoolOp op = {.group_count = BATCH_SIZE * LENGTH / 2, .column_count = OUT_CHANNELS};
    size_t count = (size_t)op.group_count * OUT_CHANNELS;
    int32_t *offsets = TAPE_ALLOC_HOST(workload->inputs, int32_t, op.group_count + 1);
    for (int i = 0; i <= op.group_count; i++) {
        offsets[i] = 2 * i;
    }
    op.offsets = tape_upload(workload->inputs, offsets, (op.group_count + 1) * sizeof *offsets);
    op.x = workload_make_random_floats(workload, 2 * count);
    op.d_y = op.y = workload_make_random_floats(workload, count);
    op.d_x = workload_make_random_floats(workload, 2 * count);
    TIME_KERNEL(workload, max_pool_forward, &op, (OpCost){.float_count = 3.0 * (double)count});
    TIME_KERNEL(workload, max_pool_backward, &op, (OpCost){.float_count = 5.0 * (double)count});
    return STATUS_OK;
}

Status bench_gru(Workload *workload) {
    GruOp op = {.row_count = BATCH_SIZE, .column_count = OUT_CHANNELS};
    size_t count = (size_t)BATCH_SIZE * OUT_CHANNELS;
    op.input = workload_make_random_floats(workload, 3 * count);
    op.hidden = workload_make_random_floats(workload, 3 * count);
    op.state = workload_make_random_floats(workload, count);
    op.d_y = op.y = workload_make_random_floats(workload, count);
    op.d_input = workload_make_random_floats(workload, 3 * count);
    op.d_hidden = workload_make_random_floats(workload, 3 * count);
    op.d_state = workload_make_random_floats(workload, count);
    TIME_KERNEL(workload, gru_forward, &op, (OpCost){.float_count = 8.0 * (double)count});
    TIME_KERNEL(workload, gru_backward, &op, (OpCost){.float_count = 15.0 * (double)count});
    return STATUS_OK;
}

Status bench_cross_entropy(Workload *workload) {
    CrossEntropyOp op = {.row_count = BATCH_SIZE, .column_count = 2, .scale = 1.0f};
    const int32_t classes[BATCH_SIZE] = {0};
    op.classes = tape_upload(workload->inputs, classes, sizeof classes);
    op.logits = workload_make_random_floats(workload, (size_t)BATCH_SIZE * 2);
    op.d_logits = workload_make_random_floats(workload, (size_t)BATCH_SIZE * 2);
    op.losses = workload_make_random_floats(workload, BATCH_SIZE);
    TIME_KERNEL(workload, cross_entropy, &op, (OpCost){0});
    return STATUS_OK;
}
