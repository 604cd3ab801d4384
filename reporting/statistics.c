#include "reporting/statistics.h"

#include "base/random.h"

#include <glib.h>
#include <stdlib.h>

Estimate statistics_compute_mean(const double *values, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += values[i];
    }
    Estimate estimate = ESTIMATE(count ? sum / (double)count : NAN);
    double sum_of_squares = 0;
    for (size_t i = 0; i < count; i++) {
        sum_of_squares += (values[i] - estimate.value) * (values[i] - estimate.value);
    }
    estimate.stddev = count > 1 ? sqrt(sum_of_squares / (double)(count - 1)) : NAN;
    return estimate;
}

static int compare_values(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

double statistics_compute_quantile(const double *values, size_t count, double fraction) {
    if (count == 0) {
        return NAN;
    }
    g_autofree double *sorted = g_memdup2(values, count * sizeof *values);
    qsort(sorted, count, sizeof *sorted, compare_values);
    double position = fraction * (double)(count - 1);
    size_t below = (size_t)position;
    size_t above = MIN(below + 1, count - 1);
    return sorted[below] + (position - (double)below) * (sorted[above] - sorted[below]);
}

static GArray *sum_groups(const double *values, const char *const *groups, size_t count) {
    GArray *sums = g_array_new(FALSE, TRUE, sizeof(double));
    g_autoptr(GHashTable) group_numbers = g_hash_table_new(g_str_hash, g_str_equal); // 1-based
    for (size_t i = 0; i < count; i++) {
        guint group_number = GPOINTER_TO_UINT(g_hash_table_lookup(group_numbers, groups[i]));
        if (group_number == 0) {
            group_number = g_array_set_size(sums, sums->len + 1)->len;
            g_hash_table_insert(group_numbers, (char *)groups[i], GUINT_TO_POINTER(group_number));
        }
        g_array_index(sums, double, group_number - 1) += values[i];
    }
    return sums;
}

double statistics_run_sign_flip_test(const double *differences, const char *const *groups,
                                     size_t count) {
    enum { MAX_EXACT_GROUPS = 20, RANDOM_TRIAL_COUNT = 100000 };
    g_autoptr(GArray) sums = sum_groups(differences, groups, count);
    if (sums->len < 2) {
        return NAN;
    }
    bool is_exact = sums->len <= MAX_EXACT_GROUPS;
    uint32_t trial_count =
        is_exact ? 1U << (sums->len - 1) : RANDOM_TRIAL_COUNT; // the other half is symmetric
    uint32_t extreme_count = 0;
    double observed = 0;
    Random random = {1};
    for (uint32_t trial = 0; trial < trial_count; trial++) { // trial 0 flips no signs
        uint64_t flip_mask = trial;
        double total = 0;
        for (guint i = 0; i < sums->len; i++) {
            flip_mask = !is_exact && trial && i % 64 == 0 ? random_next(&random) : flip_mask;
            total += (flip_mask >> i % 64 & 1U ? -1 : 1) * g_array_index(sums, double, i);
        }
        observed = trial ? observed : fabs(total);
        extreme_count +=
            fabs(total) >= observed - 1e-9; // the tolerance counts ties despite rounding
    }
    return (double)extreme_count / trial_count;
}
