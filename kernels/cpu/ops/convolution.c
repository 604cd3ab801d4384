// 1-D convolution as im2col followed by a GEMM.
#include "kernels/cpu/ops/ops.h"

#include <string.h>

enum { MAX_TASKS = 16 }; // each task accumulates a private weight gradient

typedef struct {
    const ConvolutionOp *op;
    size_t window_size; // floats per im2col row
    size_t grain;       // examples per task
    float *windows;     // the im2col matrices: [threads, grain * length, window_size]
    float *d_weights;   // [tasks, out_channels, window_size]
} ConvolutionJob;

// The part of a position's receptive field that is inside its example.
typedef struct {
    size_t window_offset, x_offset, count;
} Overlap;

INLINE Overlap compute_overlap(const ConvolutionOp *op, size_t example, size_t position) {
    size_t padding = op->kernel_size / 2;
    size_t first = size_max(position, padding) - padding,
           end = size_min(position + padding + 1, op->length);
    return (Overlap){(first + padding - position) * op->in_channels,
                     (example * op->length + first) * op->in_channels,
                     (end - first) * op->in_channels};
}

static float *im2col(const ConvolutionJob *job, Chunk chunk) {
    const ConvolutionOp *op = job->op;
    float *windows = job->windows + chunk.thread_index * job->grain * op->length * job->window_size;
    memset(windows, 0, (chunk.end - chunk.first) * op->length * job->window_size * sizeof(float));
    float *window = windows;
    for (size_t example = chunk.first; example < chunk.end; example++) {
        for (int position = 0; position < op->length; position++, window += job->window_size) {
            Overlap overlap = compute_overlap(op, example, position);
            set_scaled(window + overlap.window_offset, op->x + overlap.x_offset, 1.0f,
                       overlap.count);
        }
    }
    return windows;
}

static void col2im(const ConvolutionJob *job, Chunk chunk, const float *d_window) {
    const ConvolutionOp *op = job->op;
    size_t size = (size_t)op->length * op->in_channels;
    memset(op->d_x + chunk.first * size, 0, (chunk.end - chunk.first) * size * sizeof(float));
    for (size_t example = chunk.first; example < chunk.end; example++) {
        for (int position = 0; position < op->length; position++, d_window += job->window_size) {
            Overlap overlap = compute_overlap(op, example, position);
            add_scaled(op->d_x + overlap.x_offset, d_window + overlap.window_offset, 1.0f,
                       overlap.count);
        }
    }
}

static void forward_task(const void *argument, Chunk chunk) {
    const ConvolutionJob *job = argument;
    const ConvolutionOp *op = job->op;
    MatmulOp gemm = {.c = op->y + chunk.first * op->length * op->out_channels,
                     .a = im2col(job, chunk),
                     .b = op->weight,
                     .bias = op->bias,
                     .m = (int)(chunk.end - chunk.first) * op->length,
                     .n = op->out_channels,
                     .k = (int)job->window_size,
                     .transpose_b = true};
    CPU(matmul_serial)(&gemm);
}

static void backward_task(const void *argument, Chunk chunk) {
    const ConvolutionJob *job = argument;
    const ConvolutionOp *op = job->op;
    int row_count = (int)(chunk.end - chunk.first) * op->length,
        window_size = (int)job->window_size;
    const float *d_y = op->d_y + chunk.first * op->length * op->out_channels;
    float *windows = im2col(job, chunk);
    float *d_weight = job->d_weights + chunk.index * op->out_channels * window_size;
    MatmulOp weight_gemm = {
        d_weight,           d_y, windows, .m = op->out_channels, .n = window_size, .k = row_count,
        .transpose_a = true};
    CPU(matmul_serial)(&weight_gemm);
    if (op->d_x) {
        MatmulOp input_gemm = {
            windows, d_y, op->weight, .m = row_count, .n = window_size, .k = op->out_channels};
        CPU(matmul_serial)(&input_gemm);
        col2im(job, chunk, windows);
    }
}

static ConvolutionJob plan_convolution(const KernelContext *context, const ConvolutionOp *op) {
    ConvolutionJob job = {.op = op, .window_size = (size_t)op->kernel_size * op->in_channels};
    size_t min_grain = parallel_get_grain_size(op->length * (job.window_size + op->out_channels));
    job.grain =
        size_max(size_min(min_grain, op->batch_size), divide_up(op->batch_size + 1, MAX_TASKS));
    size_t window_float_count =
        parallel_get_thread_count() * job.grain * op->length * job.window_size;
    job.windows = get_workspace_floats(context, window_float_count +
                                                    MAX_TASKS * job.window_size * op->out_channels);
    job.d_weights = job.windows ? job.windows + window_float_count : NULL;
    return job;
}

void CPU(convolution_forward)(const KernelContext *context, const ConvolutionOp *op) {
    ConvolutionJob job = plan_convolution(context, op);
    if (job.windows) {
        parallel_for(op->batch_size, job.grain, forward_task, &job);
    }
}

void CPU(convolution_backward)(const KernelContext *context, const ConvolutionOp *op) {
    ConvolutionJob job = plan_convolution(context, op);
    if (job.windows) {
        parallel_for(op->batch_size, job.grain, backward_task, &job);
        size_t size = op->out_channels * job.window_size;
        add_rows(op->d_weight, job.d_weights, divide_up(op->batch_size, job.grain), size, size);
    }
}
