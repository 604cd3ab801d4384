// Sample statistics, with NumPy's definitions.
#pragma once

#include <math.h>
#include <stddef.h>

// NaN in any member means unknown.
typedef struct {
    double value;
    double stddev;    // over runs
    double low, high; // 95% confidence interval
} Estimate;

#define ESTIMATE(value) ((Estimate){(value), NAN, NAN, NAN})

// Returns the mean, and the sample standard deviation if `count` >= 2. NaN if `count` is 0.
Estimate statistics_compute_mean(const double *values, size_t count);

// Uses linear interpolation; `fraction` is in [0, 1]. NaN if `count` is 0.
double statistics_compute_quantile(const double *values, size_t count, double fraction);

// Sign-flip permutation test: returns the two-sided p-value for the hypothesis that the paired
// `differences` are centered on 0. Signs are flipped per group (IP): exhaustively for up to 20
// groups, otherwise in 100,000 seeded draws. NaN for a single group.
double statistics_run_sign_flip_test(const double *differences, const char *const *groups,
                                     size_t count);
