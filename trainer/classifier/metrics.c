#include "trainer/classifier/metrics.h"

#include "datasets/tabular/radix_sort.h"

#include <math.h>

static int get_class_count(Predictions predictions) {
    return MAX(predictions.column_count, 2);
}

static float get_probability(Predictions predictions, int row, int label) {
    if (predictions.column_count == 1) {
        return label == 1 ? predictions.probabilities[row] : 1 - predictions.probabilities[row];
    }
    return predictions.probabilities[(size_t)row * predictions.column_count + label];
}

int predictions_get_argmax(Predictions predictions, int row) {
    int best = 0;
    for (int label = 1; label < get_class_count(predictions); label++) {
        if (get_probability(predictions, row, label) > get_probability(predictions, row, best)) {
            best = label;
        }
    }
    return best;
}

// Returns the first class included in a metric: for binary classification, only class 1 counts.
static int get_first_class(Predictions predictions) {
    return get_class_count(predictions) == 2;
}

double metrics_compute_brier(Predictions predictions) {
    double sum = 0;
    for (int row = 0; row < predictions.row_count; row++) {
        for (int label = get_first_class(predictions); label < get_class_count(predictions);
             label++) {
            double error = (double)get_probability(predictions, row, label) -
                           (predictions.classes[row] == label);
            sum += error * error;
        }
    }
    return sum / predictions.row_count;
}

typedef struct {
    double false_positive_rate, true_positive_rate;
} RocPoint;

// Returns the ROC curve from (0, 0), with one point per distinct score; empty unless there are both
// positive and negative rows.
static GArray *compute_roc_curve(Predictions predictions, int positive_class) {
    GArray *curve = g_array_new(FALSE, TRUE, sizeof(RocPoint));
    int positive_count = 0;
    for (int row = 0; row < predictions.row_count; row++) {
        positive_count += predictions.classes[row] == positive_class;
    }
    if (positive_count == 0 || positive_count == predictions.row_count) {
        return curve;
    }
    // Sort key: the negated score, above one bit that is set for a positive row.
    g_autofree uint64_t *buffer = g_new(uint64_t, 2 * (size_t)predictions.row_count);
    for (int row = 0; row < predictions.row_count; row++) {
        buffer[row] =
            (uint64_t)radix_encode_float(-get_probability(predictions, row, positive_class)) << 1 |
            (predictions.classes[row] == positive_class);
    }
    const uint64_t *keys =
        radix_sort(buffer, buffer + predictions.row_count, predictions.row_count, 1, 32);
    g_array_set_size(curve, predictions.row_count + 1);
    guint length = 1;
    for (int i = 0, true_positive_count = 0; i < predictions.row_count; i++) {
        true_positive_count += (int)(keys[i] & 1);
        if (i + 1 == predictions.row_count || keys[i] >> 1 != keys[i + 1] >> 1) {
            g_array_index(curve, RocPoint, length++) = (RocPoint){
                (double)(i + 1 - true_positive_count) / (predictions.row_count - positive_count),
                (double)true_positive_count / positive_count};
        }
    }
    return g_array_set_size(curve, length);
}

double metrics_compute_auc(Predictions predictions) {
    double sum = 0;
    int defined_count = 0;
    for (int label = get_first_class(predictions); label < get_class_count(predictions); label++) {
        g_autoptr(GArray) curve = compute_roc_curve(predictions, label);
        defined_count += curve->len > 0;
        for (guint i = 1; i < curve->len; i++) {
            RocPoint from = g_array_index(curve, RocPoint, i - 1);
            RocPoint to = g_array_index(curve, RocPoint, i);
            sum += (to.false_positive_rate - from.false_positive_rate) *
                   (from.true_positive_rate + to.true_positive_rate) / 2;
        }
    }
    return defined_count > 0 ? sum / defined_count : NAN;
}

json_t *metrics_compute_roc(Predictions predictions, int positive_class, int max_points) {
    g_autoptr(GArray) curve = compute_roc_curve(predictions, positive_class);
    json_t *points = json_array();
    double spacing = curve->len > (guint)max_points ? 2.0 / max_points : 0;
    double next = 0;
    for (guint i = 0; i < curve->len; i++) {
        RocPoint point = g_array_index(curve, RocPoint, i);
        if (point.false_positive_rate + point.true_positive_rate >= next || i + 1 == curve->len) {
            json_array_append_new(
                points, json_pack("[f, f]", point.false_positive_rate, point.true_positive_rate));
            next = point.false_positive_rate + point.true_positive_rate + spacing;
        }
    }
    return points;
}

static json_t *matrix_to_json(const int *cells, int size) {
    json_t *rows = json_array();
    for (int row = 0; row < size; row++) {
        json_t *items = json_array();
        for (int column = 0; column < size; column++) {
            json_array_append_new(items, json_integer(*cells++));
        }
        json_array_append_new(rows, items);
    }
    return rows;
}

json_t *metrics_compute_all(Predictions predictions) {
    int class_count = get_class_count(predictions);
    g_autofree int *confusion = g_new0(int, (size_t)class_count *class_count);
    g_autofree int *actual_counts = g_new0(int, class_count);
    g_autofree int *predicted_counts = g_new0(int, class_count);
    double correct_count = 0;
    for (int row = 0; row < predictions.row_count; row++) {
        int predicted = predictions_get_argmax(predictions, row);
        confusion[predictions.classes[row] * class_count + predicted]++;
        actual_counts[predictions.classes[row]]++;
        predicted_counts[predicted]++;
        correct_count += predicted == predictions.classes[row];
    }
    double precision = 0;
    double recall = 0;
    double f1 = 0;
    double present_count = 0;
    for (int label = get_first_class(predictions); label < class_count; label++) {
        double true_positives = confusion[label * class_count + label];
        precision += true_positives / MAX(predicted_counts[label], 1);
        recall += true_positives / MAX(actual_counts[label], 1);
        f1 += 2 * true_positives / MAX(actual_counts[label] + predicted_counts[label], 1);
        present_count += actual_counts[label] + predicted_counts[label] > 0;
    }
    return json_pack("{s:i, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "count", predictions.row_count,
                     "accuracy", json_make_number(correct_count / predictions.row_count),
                     "precision", json_make_number(precision / present_count), "recall",
                     json_make_number(recall / present_count), "f1",
                     json_make_number(f1 / present_count), "auc",
                     json_make_number(metrics_compute_auc(predictions)), "brier",
                     json_make_number(metrics_compute_brier(predictions)), "confusion",
                     matrix_to_json(confusion, class_count));
}
