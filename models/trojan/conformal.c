#include "models/trojan/conformal.h"

#include <math.h>

constexpr double EPSILON = 1e-9; // 1 - 0.95 is not exactly 1 / 20 in binary

const char *const class_names[] = {"clean", "trojan", NULL};
const char *const combiner_names[] = {"max", "min", "mean", "fisher", "stouffer", NULL};

Calibration calibration_new(void) {
    return (Calibration){
        {g_array_new(FALSE, FALSE, sizeof(float)), g_array_new(FALSE, FALSE, sizeof(float))}};
}

void calibration_clear(Calibration *calibration) {
    g_clear_pointer(&calibration->scores[CLASS_CLEAN], g_array_unref);
    g_clear_pointer(&calibration->scores[CLASS_TROJAN], g_array_unref);
}

double conformal_compute_p_value(const Calibration *calibration, int label, float probability) {
    const GArray *scores = calibration->scores[label];
    if (label == CLASS_CLEAN ? probability < 0.5f : probability >= 0.5f) {
        return 1;
    }
    int nonconforming_count = 1;
    for (guint i = 0; i < scores->len; i++) {
        float score = g_array_index(scores, float, i);
        nonconforming_count += label == CLASS_CLEAN ? score >= probability : score <= probability;
    }
    return nonconforming_count / (scores->len + 1.0);
}

int conformal_get_min_calibration_count(double confidence) {
    return (int)ceil(1 / (1 - confidence + EPSILON) - 1);
}

bool conformal_is_in_prediction_set(double p_value, double confidence) {
    return p_value > 1 - confidence + EPSILON;
}

static double compute_normal_tail(double z) {
    return 0.5 * erfc(z / G_SQRT2);
}

// Inverts the normal survival function by bisection.
static double compute_z_score(double p) {
    double low = -8;
    double high = 8;
    for (int i = 0; i < 60; i++) {
        double middle = (low + high) / 2;
        *(compute_normal_tail(middle) > p ? &low : &high) = middle;
    }
    return low;
}

// The chi-squared survival function with 2 * count degrees of freedom, at -2 log(product).
static double compute_fisher_p_value(double product, int count) {
    double term = product;
    double sum = 0;
    for (int i = 1; i <= count; i++) {
        sum += term;
        term *= -log(product) / i;
    }
    return sum;
}

double conformal_combine_p_values(Combiner combiner, const double *p_values, int count) {
    double minimum = 1;
    double maximum = 0;
    double sum = 0;
    double product = 1;
    double z_sum = 0;
    for (int i = 0; i < count; i++) {
        minimum = MIN(minimum, p_values[i]);
        maximum = MAX(maximum, p_values[i]);
        sum += p_values[i];
        product *= p_values[i];
        z_sum += combiner == COMBINE_STOUFFER ? compute_z_score(p_values[i]) : 0;
    }
    const double combined[] = {[COMBINE_MAX] = maximum,
                               [COMBINE_MIN] = minimum * count,
                               [COMBINE_MEAN] = 2 * sum / count,
                               [COMBINE_FISHER] = compute_fisher_p_value(product, count),
                               [COMBINE_STOUFFER] = compute_normal_tail(z_sum / sqrt(count))};
    return MIN(combined[combiner], 1);
}
