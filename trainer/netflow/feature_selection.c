#include "trainer/netflow/feature_selection.h"

#include "base/log.h"
#include "trainer/classifier/metrics.h"

#include <math.h>

enum { TRIAL_TREE_COUNT = 24, STREAM_TRIAL = 2000 };

// Returns a mask of the `top_k` highest `f_scores`; ties go to the lower column index.
static bool *make_top_k_mask(const double *f_scores, int column_count, int top_k) {
    bool *keep_mask = g_new(bool, column_count);
    for (int column = 0; column < column_count; column++) {
        int rank = 0;
        for (int other = 0; other < column_count; other++) {
            rank += f_scores[other] > f_scores[column] ||
                    (f_scores[other] == f_scores[column] && other < column);
        }
        keep_mask[column] = rank < top_k;
    }
    return keep_mask;
}

static Samples copy_columns(const Samples *samples, const bool *keep_mask) {
    Samples copy = *samples;
    copy.values =
        g_memdup2(samples->values, sizeof(float) * samples->row_count * samples->column_count);
    copy.classes = g_memdup2(samples->classes, sizeof(int32_t) * samples->row_count);
    samples_keep_columns(&copy, keep_mask);
    return copy;
}

static json_t *evaluate_top_k(const NetflowData *data, const double *f_scores, int top_k,
                              int seed) {
    static const ForestSettings settings = {
        .tree_count = TRIAL_TREE_COUNT, .min_leaf_rows = 2, .use_bootstrap = true};
    g_autofree bool *keep_mask = make_top_k_mask(f_scores, data->train_subset.column_count, top_k);
    g_auto(Samples) fitting = copy_columns(&data->train_subset, keep_mask);
    g_auto(Samples) validation = copy_columns(&data->validation, keep_mask);
    g_autoptr(Forest) forest =
        forest_fit(NULL, &fitting, &settings, random_fork((Random){seed}, STREAM_TRIAL));
    g_autofree float *probabilities =
        g_new(float, (size_t)validation.row_count *validation.class_count);
    forest_predict(probabilities, forest, &validation);
    json_t *trial = metrics_compute_all(predictions_from_samples(probabilities, &validation));
    json_object_del(trial, "confusion");
    json_object_set_new(trial, "top", json_integer(top_k));
    return trial;
}

static int select_top_k(json_t *trials, const NetflowData *data, const double *f_scores,
                        const NetflowSettings *settings) {
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(int));
    g_autofree bool *is_listed = g_new0(bool, data->train_subset.column_count + 1);
    for (char **text = settings->top_k_values; *text; text++) {
        int top_k = MIN(netflow_settings_parse_top_k(*text), data->train_subset.column_count);
        g_array_append_vals(candidates, &top_k, !is_listed[top_k]);
        is_listed[top_k] = true;
    }
    int best = g_array_index(candidates, int, 0);
    double min_brier = INFINITY;
    for (guint i = 0; candidates->len > 1 && i < candidates->len; i++) {
        json_t *trial =
            evaluate_top_k(data, f_scores, g_array_index(candidates, int, i), settings->run.seed);
        double brier = json_number_value(json_object_get(trial, "brier"));
        json_array_append_new(trials, trial);
        best = brier < min_brier ? g_array_index(candidates, int, i) : best;
        min_brier = MIN(brier, min_brier);
    }
    return best;
}

void netflow_select_features(json_t *results, NetflowData *data, NetflowModel *model,
                             const NetflowSettings *settings) {
    int column_count = data->train_subset.column_count;
    json_t *trials = json_array();
    json_t *features = json_array();
    g_autofree double *f_scores = features_compute_anova_f(&data->train_subset);
    int top_k = select_top_k(trials, data, f_scores, settings);
    g_autofree bool *keep_mask = make_top_k_mask(f_scores, column_count, top_k);
    for (int column = 0; column < column_count; column++) {
        if (keep_mask[column]) {
            json_array_append_new(
                features,
                json_pack("{s:o, s:o}", "name",
                          json_make_string(((Feature *)model->features->pdata[column])->name),
                          "anova", json_make_number(f_scores[column])));
        }
    }
    log_info("training on %d of %d features%s", top_k, column_count,
             top_k < column_count ? ", those with the highest ANOVA F" : "");
    netflow_data_keep_features(data, model, keep_mask);
    json_object_set_new(results, "selection", trials);
    json_object_set_new(results, "features", features);
}
