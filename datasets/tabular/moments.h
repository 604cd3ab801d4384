// Streaming mean and variance that ignore non-finite values.
#pragma once

#include <glib.h>
#include <math.h>

// Values are shifted by the first one, so that the sums for a constant are exactly 0.
typedef struct {
    double count, shift, sum, sum_of_squares;
} Moments;

static inline void moments_add(Moments *moments, double value) {
    if (isfinite(value)) {
        moments->shift = moments->count++ == 0 ? value : moments->shift;
        moments->sum += value - moments->shift;
        moments->sum_of_squares += (value - moments->shift) * (value - moments->shift);
    }
}

// The mean and variance of an empty stream are 0.
static inline double moments_get_mean(Moments moments) {
    return moments.shift + moments.sum / MAX(moments.count, 1);
}

static inline double moments_get_variance(Moments moments) {
    double shifted_mean = moments.sum / MAX(moments.count, 1);
    return fmax(moments.sum_of_squares / MAX(moments.count, 1) - shifted_mean * shifted_mean, 0);
}
