#include "trainer/trojan/metrics.h"

#include "base/random.h"
#include "trainer/classifier/metrics.h"

#include <math.h>

enum { ROC_POINT_COUNT = 40, RESAMPLE_COUNT = 60, CALIBRATION_BIN_COUNT = 5 };

BrierDecomposition decompose_brier_score(const float *probabilities, const int32_t *classes,
                                         int count) {
    BrierDecomposition decomposition = {0};
    int bin_count = G_N_ELEMENTS(decomposition.bins);
    double base_rate = 0;
    for (int i = 0; i < count; i++) {
        int bin = MIN((int)(probabilities[i] * (float)bin_count), bin_count - 1);
        decomposition.bins[bin].forecast += probabilities[i];
        decomposition.bins[bin].outcome += classes[i];
        decomposition.bins[bin].count++;
        base_rate += (double)classes[i] / count;
    }
    for (int bin = 0; bin < bin_count; bin++) {
        int sample_count = decomposition.bins[bin].count;
        double forecast = decomposition.bins[bin].forecast /= MAX(sample_count, 1);
        double outcome = decomposition.bins[bin].outcome /= MAX(sample_count, 1);
        decomposition.reliability += sample_count * pow(forecast - outcome, 2) / count;
        decomposition.resolution += sample_count * pow(outcome - base_rate, 2) / count;
    }
    decomposition.uncertainty = base_rate * (1 - base_rate);
    return decomposition;
}

static json_t *make_rounded_number(double value) {
    return json_make_number(round(value * 1e4) / 1e4);
}

// Returns the Brier scores of bootstrap resamples of the designs. Every method uses the same
// resamples.
static json_t *resample_brier(Predictions predictions) {
    json_t *samples = json_array();
    Random random = {0};
    for (int i = 0; i < RESAMPLE_COUNT; i++) {
        double sum = 0;
        for (int j = 0; j < predictions.row_count; j++) {
            uint32_t row = random_below(&random, predictions.row_count);
            sum += pow((double)predictions.probabilities[row] - predictions.classes[row], 2);
        }
        json_array_append_new(samples, make_rounded_number(sum / predictions.row_count));
    }
    return samples;
}

static int compare_rows(const void *first, const void *second, void *probabilities) {
    float a = ((const float *)probabilities)[*(const int *)first];
    float b = ((const float *)probabilities)[*(const int *)second];
    return (a > b) - (a < b);
}

// Returns [[mean probability, infected fraction], ...] over equal-count bins, since equal-width
// bins would be sparse.
static json_t *compute_calibration_curve(Predictions predictions) {
    g_autoptr(GArray) order = ARRAY_NEW(int);
    for (int row = 0; row < predictions.row_count; row++) {
        array_push(order, &row);
    }
    g_array_sort_with_data(order, compare_rows, (float *)predictions.probabilities);
    json_t *curve = json_array();
    for (int bin = 0, first = 0; bin < CALIBRATION_BIN_COUNT; bin++) {
        int end = predictions.row_count * (bin + 1) / CALIBRATION_BIN_COUNT;
        double forecast = 0;
        double outcome = 0;
        for (int i = first; i < end; i++) {
            forecast += predictions.probabilities[g_array_index(order, int, i)];
            outcome += predictions.classes[g_array_index(order, int, i)];
        }
        if (end > first) {
            json_array_append_new(curve,
                                  json_pack("[o, o]", make_rounded_number(forecast / (end - first)),
                                            make_rounded_number(outcome / (end - first))));
        }
        first = end;
    }
    return curve;
}

static void add_curves(json_t *metrics, Predictions predictions,
                       const BrierDecomposition *decomposition) {
    json_t *bins = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(decomposition->bins); i++) {
        if (decomposition->bins[i].count > 0) {
            json_array_append_new(
                bins, json_pack("[o, i]", make_rounded_number(decomposition->bins[i].forecast),
                                decomposition->bins[i].count));
        }
    }
    json_object_set_new(metrics, "sharpness", bins);
    json_object_set_new(metrics, "calibration", compute_calibration_curve(predictions));
    json_object_set_new(metrics, "roc",
                        metrics_compute_roc(predictions, CLASS_TROJAN, ROC_POINT_COUNT));
    json_object_set_new(metrics, "brier_samples", resample_brier(predictions));
}

static void add_prediction_set_metrics(json_t *metrics, const GArray *design_predictions,
                                       ScreenerMethod method) {
    double covered[CLASS_COUNT] = {0};
    double counts[CLASS_COUNT] = {0};
    double set_size_sum = 0;
    for (guint i = 0; i < design_predictions->len; i++) {
        const DesignPrediction *prediction =
            &g_array_index(design_predictions, DesignPrediction, i);
        const bool *in_set = prediction->in_prediction_set[method];
        covered[prediction->design->is_infected] += in_set[prediction->design->is_infected];
        counts[prediction->design->is_infected]++;
        set_size_sum += in_set[CLASS_CLEAN] + in_set[CLASS_TROJAN];
    }
    json_object_update_new(
        metrics,
        json_pack("{s:o, s:o, s:o, s:o}", "coverage",
                  json_make_number((covered[0] + covered[1]) / design_predictions->len),
                  "coverage_clean", json_make_number(covered[CLASS_CLEAN] / counts[CLASS_CLEAN]),
                  "coverage_trojan", json_make_number(covered[CLASS_TROJAN] / counts[CLASS_TROJAN]),
                  "set_size", json_make_number(set_size_sum / design_predictions->len)));
}

static json_t *compute_column_metrics(const GArray *design_predictions, int column,
                                      bool with_curves) {
    int count = (int)design_predictions->len;
    g_autofree float *probabilities = g_new(float, count);
    g_autofree int32_t *classes = g_new(int32_t, count);
    for (int i = 0; i < count; i++) {
        probabilities[i] =
            g_array_index(design_predictions, DesignPrediction, i).probabilities[column];
        classes[i] = g_array_index(design_predictions, DesignPrediction, i).design->is_infected;
    }
    Predictions predictions = {probabilities, classes, count, 1};
    BrierDecomposition decomposition = decompose_brier_score(probabilities, classes, count);
    json_t *metrics = metrics_compute_all(predictions);
    json_object_del(metrics, "confusion");
    json_object_del(metrics, "count");
    json_object_update_new(metrics,
                           json_pack("{s:o, s:o, s:o, s:o}", "skill",
                                     json_make_number(1 - metrics_compute_brier(predictions) /
                                                              decomposition.uncertainty),
                                     "reliability", json_make_number(decomposition.reliability),
                                     "resolution", json_make_number(decomposition.resolution),
                                     "uncertainty", json_make_number(decomposition.uncertainty)));
    if (column < METHOD_COUNT) {
        add_prediction_set_metrics(metrics, design_predictions, column);
    }
    if (with_curves) {
        add_curves(metrics, predictions, &decomposition);
    }
    return metrics;
}

json_t *screener_compute_metrics(const GArray *design_predictions, bool with_curves) {
    int infected_count = 0;
    int labeled_count = 0;
    double located_count = 0;
    for (guint i = 0; i < design_predictions->len; i++) {
        const DesignPrediction *prediction =
            &g_array_index(design_predictions, DesignPrediction, i);
        infected_count += prediction->design->is_infected;
        labeled_count +=
            prediction->design->is_infected && prediction->design->analysis->clean_lines;
        located_count += prediction->trojan_rank > 0;
    }
    json_t *methods = json_object();
    for (int column = 0; column < PREDICTION_COLUMN_COUNT; column++) {
        if (design_predictions->len > 0 &&
            !isnan(g_array_index(design_predictions, DesignPrediction, 0).probabilities[column])) {
            json_object_set_new(methods, design_prediction_get_column_name(column),
                                compute_column_metrics(design_predictions, column, with_curves));
        }
    }
    return json_pack("{s:i, s:i, s:o, s:o}", "clean", (int)design_predictions->len - infected_count,
                     "infected", infected_count, "located",
                     json_make_number(located_count / labeled_count), "methods", methods);
}
