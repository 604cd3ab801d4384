// Labeled feature vectors: the training input of every classifier.
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    float *values;    // [row_count, column_count]; NaN is a missing value
    int32_t *classes; // [row_count], each below class_count; NULL without labels
    int row_count, column_count;
    int class_count; // if 2, class 1 is the positive class
} Samples;

// `values` and `classes` are zeroed.
Samples samples_new(int row_count, int column_count, int class_count);
// Returns a copy of `rows`, in that order.
Samples samples_select_rows(const Samples *samples, const int32_t *rows, int row_count);
void samples_clear(Samples *samples);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Samples, samples_clear)

// Keeps the columns whose entry in `keep_mask` is true.
void samples_keep_columns(Samples *samples, const bool *keep_mask);

// Returns [class_count]: the row count of each class. The caller frees it.
int *samples_count_classes(const Samples *samples);

static inline float *samples_get_row(const Samples *samples, int row) {
    return samples->values + (size_t)row * (size_t)samples->column_count;
}
