#include "datasets/tabular/scaler.h"

#include "datasets/tabular/moments.h"

Scaler scaler_new(int column_count, bool use_signed_log) {
    Scaler scaler = {column_count, use_signed_log, g_new0(float, 2 * (size_t)column_count)};
    for (int column = 0; column < column_count; column++) {
        scaler.parameters[column_count + column] = 1;
    }
    return scaler;
}

void scaler_clear(Scaler *scaler) {
    g_clear_pointer(&scaler->parameters, g_free);
}

float scaler_compute_signed_log(float value) {
    return value != 0 ? copysignf(logf(1 + fabsf(value)), value) : value;
}

static float preprocess_value(const Scaler *scaler, float value) {
    return scaler->use_signed_log ? scaler_compute_signed_log(value) : value;
}

void scaler_fit(Scaler *scaler, const Samples *samples) {
    g_autofree Moments *moments = g_new0(Moments, scaler->column_count);
    for (int row = 0; row < samples->row_count; row++) {
        for (int column = 0; column < scaler->column_count; column++) {
            moments_add(&moments[column],
                        preprocess_value(scaler, samples_get_row(samples, row)[column]));
        }
    }
    for (int column = 0; column < scaler->column_count; column++) {
        double variance = moments_get_variance(moments[column]);
        scaler->parameters[column] = (float)moments_get_mean(moments[column]);
        scaler->parameters[scaler->column_count + column] =
            variance > 0 ? (float)(1 / sqrt(variance)) : 0;
    }
}

void scaler_transform(float *scaled, const Scaler *scaler, const float *values, int row_count) {
    const float *means = scaler->parameters;
    const float *rstds = scaler->parameters + scaler->column_count;
    for (int row = 0; row < row_count; row++) {
        for (int column = 0; column < scaler->column_count; column++) {
            float value = (preprocess_value(scaler, *values++) - means[column]) * rstds[column];
            *scaled++ = isnan(value) ? 0
                                     : CLAMP(value, -(float)SCALER_MAX_MAGNITUDE,
                                             (float)SCALER_MAX_MAGNITUDE);
        }
    }
}
