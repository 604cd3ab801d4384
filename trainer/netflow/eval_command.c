#include "trainer/netflow/eval_command.h"

#include "base/file.h"
#include "base/log.h"
#include "datasets/tabular/csv_directory.h"
#include "models/netflow/netflow_file.h"
#include "trainer/netflow/labels.h"
#include "trainer/netflow/results.h"
#include "trainer/run_directory.h"

typedef struct {
    char *data, *out, *label_column;
    int device;
} EvalSettings;

static const ConfigField fields[] = {
    {"data", CONFIG_STRING, offsetof(EvalSettings, data), "", 0, 0, NULL},
    {"out", CONFIG_STRING, offsetof(EvalSettings, out), "", 0, 0, NULL},
    {"label.column", CONFIG_STRING, offsetof(EvalSettings, label_column), "", 0, 0, NULL},
    {"device", CONFIG_CHOICE, offsetof(EvalSettings, device), "auto", 0, 0, device_choice_names},
    {0}};

static void settings_clear(EvalSettings *settings) {
    config_clear(settings, fields);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EvalSettings, settings_clear)

typedef struct {
    const NetflowModel *model;
    const char *label_name;
    Column *label;
} ColumnSelection;

static Status select_columns(DataFrame *frame, void *context) {
    ColumnSelection *selection = context;
    TRY(features_select_columns(frame, selection->model->features));
    TRY(labels_find_column(&selection->label, frame, selection->label_name));
    selection->label->type = COLUMN_LABEL;
    return STATUS_OK;
}

static Status evaluate_model(json_t **out, Tape *tape, const NetflowModel *model,
                             const char *run_path, const EvalSettings *settings) {
    ColumnSelection selection = {
        model, *settings->label_column ? settings->label_column : model->label_column, NULL};
    g_autoptr(DataFrame) frame = NULL;
    g_autofree char *data_hash = NULL;
    TRY(csv_directory_compute_hash(&data_hash, settings->data));
    g_autoptr(json_t) matching_run = run_directory_read_fingerprint(run_path, data_hash);
    if (matching_run) {
        return error_input("%s was trained on %s; its results.json has the scores on the held-out "
                           "rows, and eval needs other flows",
                           run_path, settings->data);
    }
    TRY(data_frame_read_csv(&frame, settings->data, select_columns, &selection));
    features_warn_about_unseen_categories(frame, model->known_categories);
    g_auto(Samples) samples =
        features_extract_samples(frame, model->features, (int)g_strv_length(model->class_names));
    g_autofree char *unknown_labels =
        labels_assign_classes(samples.classes, model, selection.label);
    if (samples.row_count == 0) {
        return error_input("%s has no labeled rows", settings->data);
    }
    if (unknown_labels && !model->has_benign) {
        return error_input("%s has labels that are not among the model's classes: %s",
                           settings->data, unknown_labels);
    }
    if (unknown_labels) {
        log_warning("labels that are not among the model's classes count as not benign: %s",
                    unknown_labels);
    }
    g_autoptr(json_t) results = netflow_results_new(model, data_hash);
    TRY(netflow_results_add_test_metrics(results, tape, model, &samples,
                                         unknown_labels && samples.class_count > 2));
    *out = g_steal_pointer(&results);
    return STATUS_OK;
}

Status netflow_evaluate_run(json_t **results, const char *run_path, char *const *overrides) {
    g_auto(EvalSettings) settings = {0};
    TRY(config_load(&settings, fields, NULL, overrides));
    if (!*settings.data) {
        return error_input("add data=PATH, with flows that the run did not train on");
    }
    TRY(*settings.out ? run_directory_check_unused(settings.out) : STATUS_OK);
    g_autoptr(Device) device = NULL;
    TRY(device_open(&device, settings.device, 0));
    log_info("device: %s", device_get_name(device));
    g_autoptr(Tape) tape = tape_new(device);
    g_autoptr(NetflowModel) model = NULL;
    TRY(netflow_file_read(&model, device, run_path, NETFLOW_KIND_COUNT));
    TRY(evaluate_model(results, tape, model, run_path, &settings));
    g_autofree char *path = g_build_filename(settings.out, RESULTS_FILE_NAME, NULL);
    TRY(*settings.out ? file_make_directory(settings.out) : STATUS_OK);
    return *settings.out ? json_write_file(path, *results) : STATUS_OK;
}
