// Scaled copies between strided matrices, and batched copies of segments.
#include "kernels/cuda/threads.cuh"

static __global__ void copy_kernel(CopyOp op) {
    Span span(op.column_count);
    if (span.row >= static_cast<size_t>(op.row_count)) {
        return;
    }
    const float *x = op.x + span.row * op.x_stride;
    float *y = op.y + span.row * op.y_stride;
    float values[SPAN_ITEMS] = {};
#pragma unroll
    for (int i = 0; i < SPAN_ITEMS; i++) {
        if (span.column(i) < op.column_count) {
            values[i] = op.scale * x[span.column(i)] + (op.accumulate ? y[span.column(i)] : 0.0f);
        }
    }
#pragma unroll
    for (int i = 0; i < SPAN_ITEMS; i++) {
        if (span.column(i) < op.column_count) {
            y[span.column(i)] = values[i];
        }
    }
}

void cuda_copy(const KernelContext *context, const CopyOp *op) {
    launch(context, make_span_launch("copy", op->row_count, op->column_count), copy_kernel, *op);
}

// The blocks of one grid column stride over a segment.
template <typename Unit> static DEVICE void copy_units(const CopySegment &segment) {
    const Unit *source = static_cast<const Unit *>(segment.source);
    Unit *destination = static_cast<Unit *>(segment.destination);
    size_t count = segment.byte_count / sizeof(Unit);
    for (size_t i = blockIdx.y * blockDim.x + threadIdx.x; i < count; i += gridDim.y * blockDim.x) {
        destination[i] = static_cast<Unit>((source ? source[i] : 0) + segment.addend);
    }
}

static __global__ void copy_segments_kernel(const CopySegment *segments) {
    CopySegment segment = segments[blockIdx.x];
    uintptr_t low_bits = reinterpret_cast<uintptr_t>(segment.destination) |
                         reinterpret_cast<uintptr_t>(segment.source) | segment.byte_count;
    if (low_bits % sizeof(int32_t) == 0) {
        copy_units<int32_t>(segment);
    } else {
        copy_units<uint8_t>(segment);
    }
}

// The lengths are in device memory, so the grid just fills the GPU.
void cuda_copy_segments(const KernelContext *context, const CopySegmentsOp *op) {
    constexpr int BLOCKS_PER_SM = 8;
    int blocks_per_segment = divide_up(BLOCKS_PER_SM * get_cuda_state(context)->sm_count,
                                       std::max(op->segment_count, 1));
    launch(context, {"copy_segments", dim3(op->segment_count, blocks_per_segment), 8 * WARP},
           copy_segments_kernel, op->segments);
}
