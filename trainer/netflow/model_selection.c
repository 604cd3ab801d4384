#include "trainer/netflow/model_selection.h"

#include "datasets/tabular/moments.h"
#include "trainer/classifier/metrics.h"

static double compute_row_brier(const float *predictions, const Samples *samples, size_t row) {
    return metrics_compute_brier((Predictions){predictions + row * samples->class_count,
                                               samples->classes + row, 1, samples->class_count});
}

static bool is_significantly_better(const float *candidate, const float *baseline,
                                    const Samples *samples) {
    Moments improvement = {0};
    for (int row = 0; row < samples->row_count; row++) {
        moments_add(&improvement, compute_row_brier(baseline, samples, row) -
                                      compute_row_brier(candidate, samples, row));
    }
    return moments_get_mean(improvement) >
           2 * sqrt(moments_get_variance(improvement) / (samples->row_count - 1));
}

NetflowKind netflow_select_best_model(float *const *predictions, const Samples *samples) {
    NetflowKind best = NETFLOW_FOREST;
    double min_brier = INFINITY;
    for (NetflowKind kind = 0; kind < NETFLOW_ANOMALY; kind++) {
        double brier =
            predictions[kind]
                ? metrics_compute_brier(predictions_from_samples(predictions[kind], samples))
                : NAN;
        if (brier < min_brier) {
            best = kind;
            min_brier = brier;
        }
    }
    const float *forest = predictions[NETFLOW_FOREST];
    return forest && !is_significantly_better(predictions[best], forest, samples) ? NETFLOW_FOREST
                                                                                  : best;
}
