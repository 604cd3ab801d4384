#include "trainer/netflow/labels.h"

#include "models/netflow/netflow_file.h"

#include <string.h>

Status labels_find_column(Column **out, const DataFrame *frame, const char *name) {
    const char *default_name =
        !data_frame_find_column(frame, "label") && data_frame_find_column(frame, "class") ? "class"
                                                                                          : "label";
    if (data_frame_require_column(out, frame, *name ? name : default_name) != STATUS_OK) {
        return error_input("%s. Set the label column with label.column=NAME; label.column=folder "
                           "or file uses directory or file names as labels",
                           error_get_message());
    }
    return STATUS_OK;
}

static int compare_case_insensitive(gconstpointer left, gconstpointer right) {
    g_autofree char *first = cell_normalize_text(left);
    g_autofree char *second = cell_normalize_text(right);
    return strcmp(first, second);
}

static Status check_label_count(const Column *column, const NetflowSettings *settings) {
    const GPtrArray *labels = column->categories;
    if (labels->len == 0) {
        return error_input("%s has no labeled rows", settings->run.data);
    }
    if (labels->len == 1) {
        return error_input("%s: every row's label is '%s'; training needs two classes or more",
                           settings->run.data, (char *)labels->pdata[0]);
    }
    if (labels->len > NETFLOW_MAX_CLASSES && !settings->merge_labels) {
        return error_input("%s: the column '%s' has %u distinct labels; the maximum is %d",
                           settings->run.data, column->name, labels->len, NETFLOW_MAX_CLASSES);
    }
    return STATUS_OK;
}

Status labels_define_classes(NetflowModel *model, const Column *column,
                             const NetflowSettings *settings) {
    TRY(check_label_count(column, settings));
    int32_t benign = NO_CATEGORY;
    for (char **name = settings->benign_names; *name && benign == NO_CATEGORY; name++) {
        benign = column_find_category(column, *name);
    }
    if (benign == NO_CATEGORY && settings->merge_labels) {
        return error_input("label.merge needs a benign class; name it with label.benign=NAME");
    }
    GPtrArray *names = g_ptr_array_new_null_terminated(0, NULL, TRUE);
    for (int32_t category = 0; !settings->merge_labels && category < (int)column->categories->len;
         category++) {
        if (category != benign) {
            g_ptr_array_add(names, g_strdup(column->categories->pdata[category]));
        }
    }
    if (settings->merge_labels) {
        g_ptr_array_add(names, g_strdup("malicious"));
    }
    g_ptr_array_sort_values(names, compare_case_insensitive);
    if (benign != NO_CATEGORY) {
        g_ptr_array_insert(names, 0, g_strdup(column->categories->pdata[benign]));
    }
    model->class_names = (GStrv)g_ptr_array_free(names, FALSE);
    model->has_benign = benign != NO_CATEGORY;
    model->label_column = g_strdup(column->name);
    return STATUS_OK;
}

char *labels_assign_classes(int32_t *classes, const NetflowModel *model, const Column *column) {
    enum { MAX_LIST_LENGTH = 200 };
    g_autofree int32_t *class_numbers =
        g_new0(int32_t, column->categories->len + 1); // class index + 1; 0 if unknown
    for (int label = 0; model->class_names[label]; label++) {
        int32_t category = column_find_category(column, model->class_names[label]);
        if (category != NO_CATEGORY) {
            class_numbers[category] = label + 1;
        }
    }
    GString *unknown = g_string_new(NULL);
    for (guint category = 0; category < column->categories->len && unknown->len < MAX_LIST_LENGTH;
         category++) {
        if (class_numbers[category] == 0) {
            g_string_append_printf(unknown, "%s'%s'", unknown->len ? ", " : "",
                                   (char *)column->categories->pdata[category]);
        }
    }
    for (guint row = 0; row < column->codes->len; row++) {
        int32_t class_number = class_numbers[g_array_index(column->codes, int32_t, row)];
        classes[row] = class_number > 0 ? class_number - 1 : 1;
    }
    return g_string_free(unknown, unknown->len == 0);
}
