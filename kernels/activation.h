// Activation functions and their derivatives.
#pragma once

#include "kernels/fast_exp.h"
#include "kernels/kernels.h"

constexpr float NORMAL_PDF_SCALE = 0.398942280f; // 1 / sqrt(2 pi)

HOST_DEVICE_INLINE float normal_cdf_denominator(float x) {
    return 1.0f + 0.231641888f * fabsf(x);
}

// The standard normal CDF at `x`, given `gaussian` = exp(-x^2 / 2) and `t` = 1 /
// normal_cdf_denominator(x). Uses Abramowitz and Stegun's formula 7.1.26 for erf (error
// below 1.5e-7), which unlike erff vectorizes and shares its exp with the GELU derivative.
HOST_DEVICE_INLINE float normal_cdf_from_ratio(float x, float gaussian, float t) {
    float series = 1.061405429f * t - 1.453152027f;
    series = series * t + 1.421413741f;
    series = series * t - 0.284496736f;
    series = series * t + 0.254829592f;
    float tail = 0.5f * series * t * gaussian;
    return x < 0.0f ? tail : 1.0f - tail;
}

HOST_DEVICE_INLINE float normal_cdf(float x, float gaussian) {
    return normal_cdf_from_ratio(x, gaussian, 1.0f / normal_cdf_denominator(x));
}

HOST_DEVICE_INLINE float sigmoid(float x) {
    float exp_negative_abs = fast_exp(-fabsf(x));
    return (x > 0.0f ? 1.0f : exp_negative_abs) / (1.0f + exp_negative_abs);
}

// Unlike tanhf, this vectorizes.
HOST_DEVICE_INLINE float fast_tanh(float x) {
    return 2.0f * sigmoid(2.0f * x) - 1.0f;
}

HOST_DEVICE_INLINE float activation_apply(Activation activation, float x) {
    switch (activation) {
    case ACTIVATION_GELU:
        return x * normal_cdf(x, fast_exp(-0.5f * x * x));
    case ACTIVATION_RELU:
        return x < 0.0f ? 0.0f : x;
    case ACTIVATION_ELU:
        return x < 0.0f ? fast_exp(x) - 1.0f : x;
    case ACTIVATION_LEAKY_RELU:
        return x < 0.0f ? 0.2f * x : x;
    case ACTIVATION_SIGMOID:
        return sigmoid(x);
    case ACTIVATION_TANH:
        return fast_tanh(x);
    default:
        return x;
    }
}

HOST_DEVICE_INLINE float activation_derivative(Activation activation, float x) {
    switch (activation) {
    case ACTIVATION_GELU: {
        float gaussian = fast_exp(-0.5f * x * x);
        return normal_cdf(x, gaussian) + NORMAL_PDF_SCALE * x * gaussian;
    }
    case ACTIVATION_RELU:
        return x > 0.0f ? 1.0f : 0.0f;
    case ACTIVATION_ELU:
        return x < 0.0f ? fast_exp(x) : 1.0f;
    case ACTIVATION_LEAKY_RELU:
        return x > 0.0f ? 1.0f : 0.2f;
    case ACTIVATION_SIGMOID:
        return sigmoid(x) * sigmoid(-x);
    case ACTIVATION_TANH:
        return 4.0f * sigmoid(2.0f * x) * sigmoid(-2.0f * x);
    default:
        return 1.0f;
    }
}
