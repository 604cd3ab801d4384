// Rotary position embedding.
#include "kernels/cpu/ops/ops.h"

enum { PAIR_GROUP = 8 }; // half of the smallest head

static void rotate_tokens(const void *argument, Chunk chunk) {
    const RopeOp *op = argument;
    size_t head_size = op->head_size, half = head_size / 2;
    size_t hidden_size = op->head_count * head_size;
    float sign = op->is_inverse ? -1.0f : 1.0f;
    for (size_t token = chunk.first; token < chunk.end; token++) {
        float *row = (float *)op->qkv + token * 3 * hidden_size;
        const float *cosines = op->rotations + op->positions[token] * head_size;
        for (size_t group = 0; group < half; group += PAIR_GROUP) {
            for (float *x = row + group; x < row + 2 * hidden_size; x += head_size) {
#pragma omp simd simdlen(8)
                for (size_t i = 0; i < PAIR_GROUP; i++) {
                    float cosine = cosines[group + i], sine = sign * cosines[half + group + i];
                    float first = x[i], second = x[half + i];
                    x[i] = first * cosine - second * sine;
                    x[half + i] = second * cosine + first * sine;
                }
            }
        }
    }
}

void CPU(rope)(const KernelContext *, const RopeOp *op) {
    size_t grain = parallel_get_grain_size((size_t)op->head_count * op->head_size);
    parallel_for(op->token_count, grain, rotate_tokens, op);
}
