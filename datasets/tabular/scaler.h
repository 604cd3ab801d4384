// Standardizes features to mean 0 and standard deviation 1, as measured on the training rows.
#pragma once

#include "datasets/tabular/samples.h"

typedef struct {
    int column_count;
    bool use_signed_log; // applied first, for counts that span orders of magnitude
    float *parameters;   // [2, column_count]: means, then reciprocal standard deviations (0 for a
                         // constant column)
} Scaler;

// Until it is fitted, the scaler has mean 0 and standard deviation 1.
Scaler scaler_new(int column_count, bool use_signed_log);
void scaler_clear(Scaler *scaler);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scaler, scaler_clear)

float scaler_compute_signed_log(float value); // sign(x) log(1 + |x|)

void scaler_fit(Scaler *scaler, const Samples *samples);

constexpr int SCALER_MAX_MAGNITUDE = 10;

// `scaled` and `values` are [row_count, column_count]. A missing value becomes 0, and results are
// clamped to ±SCALER_MAX_MAGNITUDE.
void scaler_transform(float *scaled, const Scaler *scaler, const float *values, int row_count);
