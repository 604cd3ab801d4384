// Column sums. Each chunk of rows is reduced separately, and the partial sums are then added in
// order.
#include "kernels/cpu/ops/ops.h"

#include <string.h>

typedef struct {
    const ColumnSumOp *op;
    float *partials; // [chunks, columns]
} ColumnSumJob;

static void sum_chunk(const void *argument, Chunk chunk) {
    const ColumnSumJob *job = argument;
    size_t column_count = job->op->column_count;
    float *sums = job->partials + chunk.index * column_count;
    memset(sums, 0, column_count * sizeof *sums);
    add_rows(sums, job->op->x + chunk.first * column_count, chunk.end - chunk.first, column_count,
             column_count);
}

void CPU(column_sum)(const KernelContext *context, const ColumnSumOp *op) {
    size_t grain = size_max(parallel_get_grain_size(op->column_count), 128);
    size_t chunk_count = divide_up(op->row_count, grain);
    ColumnSumJob job = {op, get_workspace_floats(context, chunk_count * op->column_count)};
    if (!job.partials) {
        return;
    }
    parallel_for(op->row_count, grain, sum_chunk, &job);
    add_rows(op->sums, job.partials, chunk_count, op->column_count, op->column_count);
}
