// Mondrian inductive conformal prediction for two classes, and p-value combination.
#pragma once

#include <glib.h>

enum { CLASS_CLEAN, CLASS_TROJAN, CLASS_COUNT };
extern const char *const class_names[]; // NULL-terminated

// Per class, the Trojan probabilities that a model predicted for held-out calibration designs.
typedef struct {
    GArray *scores[CLASS_COUNT]; // of float
} Calibration;

Calibration calibration_new(void);
void calibration_clear(Calibration *calibration);

// Returns the fraction of the calibration designs of class `label`, plus the new design, that are
// at least as nonconforming as `probability`. Designs for which `label` is the more likely class
// tie at p = 1, so the prediction set always contains that class.
double conformal_compute_p_value(const Calibration *calibration, int label, float probability);

// Returns the minimum number of calibration designs needed to reject a class at `confidence`.
int conformal_get_min_calibration_count(double confidence);
// Returns whether a class with `p_value` is in the prediction set at `confidence`.
bool conformal_is_in_prediction_set(double p_value, double confidence);

typedef enum {
    COMBINE_MAX,    // these three are valid under arbitrary dependence
    COMBINE_MIN,    // multiplied by the count (Bonferroni)
    COMBINE_MEAN,   // multiplied by 2 (Rüschendorf)
    COMBINE_FISHER, // these two are valid only for independent p-values
    COMBINE_STOUFFER
} Combiner;
extern const char *const combiner_names[]; // NULL-terminated

double conformal_combine_p_values(Combiner combiner, const double *p_values, int count);
