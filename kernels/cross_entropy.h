// The cross-entropy loss of one row, and its gradient.
#pragma once

#include "kernels/kernels.h"
#include "kernels/portable.h"

#include <math.h>

HOST_DEVICE_INLINE void cross_entropy_row(CrossEntropyOp op, size_t row) {
    const float *logits = op.logits + row * op.column_count;
    int implicit_class_count =
        op.column_count == 1; // binary classification: class 0 has an implicit logit of 0
    int target_column = op.classes[row] - implicit_class_count;
    float max_logit = implicit_class_count ? 0.0f : -INFINITY;
    for (int c = 0; c < op.column_count; c++) {
        max_logit = fmaxf(max_logit, logits[c]);
    }
    float sum = implicit_class_count ? expf(-max_logit) : 0.0f;
    for (int c = 0; c < op.column_count; c++) {
        sum += expf(logits[c] - max_logit);
    }
    float weight = op.weights ? op.weights[row] : 1.0f;
    op.losses[row] =
        weight * (max_logit - (target_column < 0 ? 0.0f : logits[target_column]) + logf(sum));
    for (int c = 0; c < op.column_count; c++) {
        float d_logit = expf(logits[c] - max_logit) / sum - (c == target_column ? 1.0f : 0.0f);
        op.d_logits[row * op.column_count + c] = op.scale * weight * d_logit;
    }
}
