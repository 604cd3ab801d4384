#include "trainer/netflow/netflow_data.h"

#include "base/log.h"
#include "datasets/tabular/column_leaks.h"
#include "datasets/tabular/csv_directory.h"
#include "datasets/tabular/split.h"
#include "trainer/netflow/duplicate_rows.h"
#include "trainer/netflow/labels.h"

enum { MAX_CATEGORIES = 64 };
enum { STREAM_TEST = 1000, STREAM_VALIDATION }; // RNG stream IDs, distinct from the models'

typedef struct {
    const NetflowSettings *settings;
    json_t *dropped;
    Column *label, *group;
    GHashTable *kept_columns; // of Column
} ColumnSelection;

static void record_dropped(json_t *dropped, const char *reason, const char *name) {
    if (!json_object_get(dropped, reason)) {
        json_object_set_new(dropped, reason, json_array());
    }
    json_array_append_new(json_object_get(dropped, reason),
                          json_make_string(*name ? name : "(unnamed)"));
}

static Status require_columns(GHashTable *columns, const DataFrame *frame, char *const *names) {
    for (; *names; names++) {
        Column *column = NULL;
        TRY(data_frame_require_column(&column, frame, *names));
        g_hash_table_add(columns, column);
    }
    return STATUS_OK;
}

static Status select_columns(DataFrame *frame, void *context) {
    ColumnSelection *selection = context;
    const NetflowSettings *settings = selection->settings;
    g_autoptr(GHashTable) excluded_columns = g_hash_table_new(NULL, NULL);
    TRY(labels_find_column(&selection->label, frame, settings->label_column));
    TRY(*settings->group_column
            ? data_frame_require_column(&selection->group, frame, settings->group_column)
            : STATUS_OK);
    TRY(require_columns(selection->kept_columns, frame, settings->kept_columns));
    TRY(require_columns(excluded_columns, frame, settings->dropped_columns));
    for (guint i = 0; i < frame->columns->len; i++) {
        Column *column = frame->columns->pdata[i];
        if (column == selection->label || column == selection->group) {
            column->type = column == selection->label ? COLUMN_LABEL : COLUMN_CATEGORICAL;
        } else if (g_hash_table_contains(excluded_columns, column)) {
            record_dropped(selection->dropped, "as asked", column->name);
        } else if (column->origin != ORIGIN_CELLS) {
            continue;
        } else if (column_key_leaks_label(column->key) &&
                   !g_hash_table_contains(selection->kept_columns, column)) {
            record_dropped(selection->dropped, "as identifiers, addresses, ports, times or labels",
                           column->name);
        } else {
            column->type = COLUMN_INFERRED;
        }
    }
    return STATUS_OK;
}

static Status list_features(GPtrArray *features, const DataFrame *frame,
                            const ColumnSelection *selection) {
    for (guint i = 0; i < frame->columns->len; i++) {
        const Column *column = frame->columns->pdata[i];
        bool is_kept = g_hash_table_contains(selection->kept_columns, column);
        if (column == selection->label || column == selection->group ||
            column->type == COLUMN_SKIPPED) {
            continue;
        }
        if (column->categories->len > MAX_CATEGORIES && is_kept) {
            return error_input("features.keep: '%s' has %u distinct values; the maximum for a "
                               "categorical feature is %d",
                               column->name, column->categories->len, MAX_CATEGORIES);
        }
        if (column_values_leak_label(column) && !is_kept) {
            record_dropped(selection->dropped,
                           column->type == COLUMN_NUMERIC ? DROPPED_AS_COUNTERS
                                                          : "for holding addresses or dates",
                           column->name);
        } else if (column->categories->len > MAX_CATEGORIES) {
            record_dropped(selection->dropped, "for holding text that is no category",
                           column->name);
        } else {
            features_add_column(features, column);
        }
    }
    features_sort(features);
    return STATUS_OK;
}

// Returns each row's group ID, or NULL if `column` is NULL. Rows with a missing value form one
// group.
static int32_t *assign_group_ids(const Column *column) {
    int32_t *groups = column ? g_new(int32_t, column->codes->len) : NULL;
    for (guint row = 0; column && row < column->codes->len; row++) {
        int32_t category = g_array_index(column->codes, int32_t, row);
        groups[row] = category == NO_CATEGORY ? (int32_t)column->categories->len : category;
    }
    return groups;
}

static Samples select_rows(const Samples *samples, const GArray *rows) {
    return samples_select_rows(samples, (const int32_t *)rows->data, (int)rows->len);
}

typedef struct {
    const Samples *samples;
    const int32_t *group_ids;  // from split.group, or NULL
    const int32_t *first_rows; // NULL if duplicates are allowed
} SplitInputs;

// Equal rows form one group. With split.group they cannot, since one common row would merge all
// groups, so the held-out copies are dropped instead.
static void hold_out_rows(GArray *holdout_rows, GArray *rows, SplitInputs inputs, double fraction,
                          Random random) {
    split_hold_out(holdout_rows, rows, inputs.samples,
                   inputs.group_ids ? inputs.group_ids : inputs.first_rows, fraction, random);
    guint removed_count = inputs.first_rows
                              ? duplicate_rows_remove(holdout_rows, rows, inputs.first_rows,
                                                      inputs.samples->row_count)
                              : 0;
    if (removed_count > 0) {
        log_info("%u held-out rows have the features of a training row, and are not scored",
                 removed_count);
    }
}

static Status split_rows(NetflowData *data, const Samples *samples, const DataFrame *frame,
                         const ColumnSelection *selection) {
    const NetflowSettings *settings = selection->settings;
    g_autofree int32_t *groups = assign_group_ids(selection->group);
    g_autofree int32_t *first_rows =
        settings->allows_duplicates ? NULL : duplicate_rows_find_first(samples);
    SplitInputs inputs = {samples, groups, first_rows};
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(int32_t));
    g_autoptr(GArray) test = g_array_new(FALSE, FALSE, sizeof(int32_t));
    g_autoptr(GArray) validation = g_array_new(FALSE, FALSE, sizeof(int32_t));
    for (int32_t row = 0; row < samples->row_count; row++) {
        g_array_append_val(rows, row);
    }
    Random random = {settings->run.seed};
    hold_out_rows(test, rows, inputs, settings->test_fraction, random_fork(random, STREAM_TEST));
    data->test = select_rows(samples, test);
    data->training = select_rows(samples, rows);
    hold_out_rows(validation, rows, inputs, settings->validation_fraction,
                  random_fork(random, STREAM_VALIDATION));
    data->validation = select_rows(samples, validation);
    data->train_subset = select_rows(samples, rows);
    for (guint i = 0; i < test->len; i++) {
        RowLocation location =
            g_array_index(frame->row_locations, RowLocation, g_array_index(test, int32_t, i));
        const char *name = csv_directory_get_relative_path(
            settings->run.data, frame->file_paths->pdata[location.file_index]);
        g_ptr_array_add(data->test_files, g_string_chunk_insert_const(data->string_pool, name));
        g_array_append_val(data->test_lines, location.line);
    }
    if (test->len == 0 || (validation->len == 0 && settings->validation_fraction > 0)) {
        return error_input(
            "%s: no class has enough %s to hold some out for %s%s", settings->run.data,
            groups ? "groups" : "rows", test->len ? "validation" : "testing",
            first_rows ? "; rows with equal features count once unless split.allow_duplicates=true"
                       : "");
    }
    return STATUS_OK;
}

static void warn_about_missing_classes(const NetflowData *data, const NetflowModel *model) {
    g_autofree int *training_counts = samples_count_classes(&data->training);
    g_autofree int *test_counts = samples_count_classes(&data->test);
    for (int label = 0; label < data->test.class_count; label++) {
        if (training_counts[label] == 0 || test_counts[label] == 0) {
            log_warning("the class '%s' has no %s rows", model->class_names[label],
                        training_counts[label] ? "test" : "training");
        }
    }
}

static void record_known_categories(NetflowModel *model, const Samples *training) {
    for (guint i = 0; i < model->features->len; i++) {
        const Feature *feature = model->features->pdata[i];
        for (int row = 0; feature->category && row < training->row_count; row++) {
            if (samples_get_row(training, row)[i] != 0) {
                features_add(model->known_categories, feature->column, feature->category);
                break;
            }
        }
    }
}

static Status drop_uninformative_features(NetflowData *data, NetflowModel *model,
                                          const char *path) {
    g_autofree FeatureRedundancy *statuses = features_find_redundant(&data->training);
    g_autofree bool *keep_mask = g_new(bool, model->features->len);
    for (guint i = 0; i < model->features->len; i++) {
        keep_mask[i] = statuses[i] == FEATURE_USEFUL;
        if (!keep_mask[i]) {
            record_dropped(data->dropped,
                           statuses[i] == FEATURE_DUPLICATE ? "as copies" : "as constant",
                           ((Feature *)model->features->pdata[i])->name);
        }
    }
    netflow_data_keep_features(data, model, keep_mask);
    const char *reason = NULL;
    json_t *names = NULL;
    json_object_foreach(data->dropped, reason, names) {
        g_autoptr(GString) list = g_string_new(NULL);
        for (size_t i = 0; i < json_array_size(names); i++) {
            g_string_append_printf(list, "%s%s", i ? ", " : "",
                                   json_string_value(json_array_get(names, i)));
        }
        log_info("dropped %s: %s", reason, list->str);
    }
    return model->features->len > 0
               ? STATUS_OK
               : error_input("%s: no feature columns remain; features.keep=[NAME,...] keeps one",
                             path);
}

Status netflow_data_read(NetflowData *data, NetflowModel *model, const NetflowSettings *settings) {
    *data = (NetflowData){.test_files = g_ptr_array_new(),
                          .test_lines = g_array_new(FALSE, FALSE, sizeof(int32_t)),
                          .string_pool = g_string_chunk_new(256),
                          .dropped = json_object()};
    g_autoptr(GHashTable) kept_columns = g_hash_table_new(NULL, NULL);
    g_autoptr(DataFrame) frame = NULL;
    ColumnSelection selection = {settings, data->dropped, NULL, NULL, kept_columns};
    TRY(data_frame_read_csv(&frame, settings->run.data, select_columns, &selection));
    TRY(labels_define_classes(model, selection.label, settings));
    TRY(list_features(model->features, frame, &selection));
    g_auto(Samples) samples =
        features_extract_samples(frame, model->features, (int)g_strv_length(model->class_names));
    g_free(labels_assign_classes(samples.classes, model, selection.label));
    log_info("read %d rows in %d classes, labeled by '%s'", samples.row_count, samples.class_count,
             selection.label->name);
    TRY(split_rows(data, &samples, frame, &selection));
    warn_about_missing_classes(data, model);
    record_known_categories(model, &data->training);
    return drop_uninformative_features(data, model, settings->run.data);
}

void netflow_data_clear(NetflowData *data) {
    samples_clear(&data->training);
    samples_clear(&data->train_subset);
    samples_clear(&data->validation);
    samples_clear(&data->test);
    g_clear_pointer(&data->test_files, g_ptr_array_unref);
    g_clear_pointer(&data->test_lines, g_array_unref);
    g_clear_pointer(&data->string_pool, g_string_chunk_free);
    json_decref(data->dropped);
}

void netflow_data_keep_features(NetflowData *data, NetflowModel *model, const bool *keep_mask) {
    features_apply_mask(model->features, &data->training, keep_mask);
    samples_keep_columns(&data->train_subset, keep_mask);
    samples_keep_columns(&data->validation, keep_mask);
    samples_keep_columns(&data->test, keep_mask);
}
