#include "datasets/tabular/samples.h"

#include <string.h>

Samples samples_new(int row_count, int column_count, int class_count) {
    return (Samples){g_new0(float, (size_t)row_count *(size_t)column_count + 1),
                     g_new0(int32_t, row_count + 1), row_count, column_count, class_count};
}

Samples samples_select_rows(const Samples *samples, const int32_t *rows, int row_count) {
    Samples selected = samples_new(row_count, samples->column_count, samples->class_count);
    for (int i = 0; i < row_count; i++) {
        memcpy(samples_get_row(&selected, i), samples_get_row(samples, rows[i]),
               sizeof(float) * samples->column_count);
        selected.classes[i] = samples->classes ? samples->classes[rows[i]] : 0;
    }
    return selected;
}

void samples_clear(Samples *samples) {
    g_clear_pointer(&samples->values, g_free);
    g_clear_pointer(&samples->classes, g_free);
}

void samples_keep_columns(Samples *samples, const bool *keep_mask) {
    float *next = samples->values;
    for (int row = 0; row < samples->row_count; row++) {
        for (int column = 0; column < samples->column_count; column++) {
            *next = samples_get_row(samples, row)[column];
            next += keep_mask[column];
        }
    }
    int kept_count = 0;
    for (int column = 0; column < samples->column_count; column++) {
        kept_count += keep_mask[column];
    }
    samples->column_count = kept_count;
}

int *samples_count_classes(const Samples *samples) {
    int *counts = g_new0(int, samples->class_count);
    for (int i = 0; i < samples->row_count; i++) {
        counts[samples->classes[i]]++;
    }
    return counts;
}
