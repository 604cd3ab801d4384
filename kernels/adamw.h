// The AdamW update of one element.
#pragma once

#include "kernels/kernels.h"
#include "kernels/portable.h"

#include <math.h>

HOST_DEVICE_INLINE float adamw_compute_clip_scale(float squared_norm, float max_norm) {
    float scale = max_norm / (sqrtf(squared_norm) + 1e-6f);
    return max_norm <= 0.0f || scale >= 1.0f ? 1.0f : scale; // a NaN norm propagates, as in PyTorch
}

typedef struct {
    float value, gradient, moment_1, moment_2;
} AdamwElement;

HOST_DEVICE_INLINE AdamwElement adamw_load_element(AdamwOp op, size_t i) {
    AdamwElement element = {op.values[i], op.gradients[i], op.moments_1[i], op.moments_2[i]};
    return element;
}

// The returned gradient is 0.
HOST_DEVICE_INLINE AdamwElement adamw_update(AdamwOp op, AdamwStep step, float clip_scale,
                                             AdamwElement old) {
    float gradient = old.gradient * clip_scale;
    float moment_1 = op.beta_1 * old.moment_1 + (1.0f - op.beta_1) * gradient;
    float moment_2 = op.beta_2 * old.moment_2 + (1.0f - op.beta_2) * gradient * gradient;
    float denominator = sqrtf(moment_2 / step.bias_correction_2) + op.epsilon;
    float decayed = old.value * (1.0f - step.learning_rate * op.weight_decay);
    float value = decayed - step.learning_rate / step.bias_correction_1 * moment_1 / denominator;
    AdamwElement updated = {value, 0.0f, moment_1, moment_2};
    return updated;
}
