// The backward pass of one element of GeGLU.
#pragma once

#include "kernels/activation.h"

typedef struct {
    float d_input, d_gate;
} GegluGradients;

HOST_DEVICE_INLINE GegluGradients geglu_differentiate(float input, float gate, float d_y) {
    float gaussian = fast_exp(-0.5f * input * input);
    float cdf = normal_cdf(input, gaussian);
    GegluGradients gradients = {d_y * gate * (cdf + NORMAL_PDF_SCALE * input * gaussian),
                                d_y * input * cdf};
    return gradients;
}
