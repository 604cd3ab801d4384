// The netflow classification task: reads the flows, compares the models and writes the results.
#include "base/csv.h"
#include "base/file.h"
#include "base/log.h"
#include "models/common/model_file.h"
#include "models/netflow/netflow_file.h"
#include "trainer/classifier/metrics.h"
#include "trainer/netflow/compare.h"
#include "trainer/netflow/duplicate_rows.h"
#include "trainer/netflow/eval_command.h"
#include "trainer/netflow/feature_selection.h"
#include "trainer/netflow/results.h"
#include "trainer/run_directory.h"

constexpr double DUPLICATE_WARNING_FRACTION = 0.05;

static json_t *describe_split(const NetflowData *data, bool allows_duplicates) {
    double duplicate_fraction = duplicate_rows_compute_fraction(&data->test, &data->training);
    if (allows_duplicates && duplicate_fraction >= DUPLICATE_WARNING_FRACTION) {
        log_warning("%.0f%% of the test rows duplicate the features of a training row, so the "
                    "scores may not generalize to new traffic",
                    100 * duplicate_fraction);
    }
    return json_pack("{s:i, s:i, s:i, s:f}", "training", data->training.row_count, "validation",
                     data->validation.row_count, "test", data->test.row_count, "repeated_share",
                     duplicate_fraction);
}

static Status write_predictions(const char *directory, Tape *tape, const NetflowModel *model,
                                const NetflowData *data) {
    g_autofree float *probabilities = NULL;
    TRY(netflow_model_predict(&probabilities, tape, model, model->best_kind, &data->test));
    g_autoptr(GString) text = g_string_new("file,line,label,predicted,probability\n");
    for (int row = 0; row < data->test.row_count; row++) {
        int predicted =
            predictions_get_argmax(predictions_from_samples(probabilities, &data->test), row);
        csv_append_text(text, data->test_files->pdata[row]);
        g_string_append_printf(text, ",%d,", g_array_index(data->test_lines, int32_t, row));
        csv_append_text(text, model->class_names[data->test.classes[row]]);
        csv_append_text(g_string_append_c(text, ','), model->class_names[predicted]);
        g_string_append_printf(
            text, ",%.6g\n",
            (double)probabilities[(size_t)row * data->test.class_count + predicted]);
    }
    g_autofree char *path = g_build_filename(directory, PREDICTIONS_FILE_NAME, NULL);
    return file_write(path, text->str, text->len);
}

static Status train_models(json_t **out, void *flow_settings, const Run *run) {
    NetflowSettings *settings = flow_settings;
    settings->allows_duplicates |= run->training_version == 1;
    g_autoptr(Tape) tape = tape_new(run->device);
    g_autoptr(NetflowModel) model = netflow_model_new();
    g_auto(NetflowData) data = {0};
    TRY(netflow_data_read(&data, model, settings));
    g_autoptr(json_t) results = netflow_results_new(model, run->data_hash);
    json_object_set(results, "dropped", data.dropped);
    netflow_select_features(results, &data, model, settings);
    json_object_set_new(results, "rows", describe_split(&data, settings->allows_duplicates));
    TRY(netflow_compare_models(results, model, tape, &data, settings, run));
    TRY(netflow_results_add_test_metrics(results, tape, model, &data.test, false));

    g_autofree char *model_path = g_build_filename(settings->run.out, MODEL_FILE_NAME, NULL);
    TRY(netflow_file_write(model_path, model));
    TRY(write_predictions(settings->run.out, tape, model, &data));
    *out = g_steal_pointer(&results);
    return STATUS_OK;
}

static Status check_override(const void *flow_settings, const char *key, const char *const *) {
    const NetflowSettings *settings = flow_settings;
    for (NetflowKind kind = 0; kind < NETFLOW_KIND_COUNT; kind++) {
        g_autofree char *prefix = g_strconcat(netflow_kind_names[kind], ".", NULL);
        if (!settings->is_enabled[kind] && g_str_has_prefix(key, prefix)) {
            return error_input("models does not include %s", netflow_kind_names[kind]);
        }
    }
    return STATUS_OK;
}

const Task task_flows = {.fields = netflow_config_fields,
                         .settings_size = sizeof(NetflowSettings),
                         .run_offset = offsetof(NetflowSettings, run),
                         .data_hint = "PATH, a CSV file of labeled flows or a directory of them",
                         .compute_fingerprint = netflow_settings_fingerprint,
                         .check_override = check_override,
                         .train = train_models,
                         .evaluate = netflow_evaluate_run,

                         .metric = "auc",
                         .metric_heading = "AUC"};
