// Segmented weighted sums of rows: embedding lookup, pooling and their gradients.
#include "kernels/cpu/ops/ops.h"

#include <string.h>

static void gather_groups(const void *argument, Chunk chunk) {
    const GatherOp *op = argument;
    size_t column_count = op->column_count;
    for (size_t group = chunk.first; group < chunk.end; group++) {
        float *y = op->y + (op->targets ? (size_t)op->targets[group] : group) * column_count;
        if (!op->accumulate) {
            memset(y, 0, column_count * sizeof *y);
        }
        for (int j = op->offsets[group]; j < op->offsets[group + 1]; j++) {
            float weight = op->weights ? op->weights[j] : 1.0f;
            add_scaled(y, op->x + op->sources[j] * column_count, weight, column_count);
        }
    }
}

void CPU(gather)(const KernelContext *, const GatherOp *op) {
    if (op->group_count == 0) {
        return;
    }
    size_t mean_sources = divide_up(op->offsets[op->group_count], op->group_count);
    parallel_for(op->group_count, parallel_get_grain_size(mean_sources * op->column_count),
                 gather_groups, op);
}
