// Feature extraction from a DataFrame, and feature selection.
#pragma once

#include "datasets/tabular/data_frame.h"
#include "datasets/tabular/samples.h"

// A numeric column's value or, if `category` is not NULL, its one-hot indicator.
typedef struct {
    char *column;
    char *category;
    char *name; // "Length", or "Protocol=TCP"
} Feature;

// Returns an empty array of Feature that owns its elements.
GPtrArray *features_new(void);
void features_add(GPtrArray *features, const char *column, const char *category);
// Adds one feature for a numeric column, or one for each category of a categorical column.
void features_add_column(GPtrArray *features, const Column *column);

// Sorts by name, so that the model does not depend on the order of a file's columns.
void features_sort(GPtrArray *features);

// For a ColumnSelector: selects the columns that `features` read.
Status features_select_columns(DataFrame *frame, const GPtrArray *features);
// `frame` must contain those columns. The result's `classes` are all 0.
Samples features_extract_samples(const DataFrame *frame, const GPtrArray *features,
                                 int class_count);

// Logs a warning for each categorical column of `frame` that has values other than those of the
// features `known_categories`. Such a value sets none of its column's indicators.
void features_warn_about_unseen_categories(const DataFrame *frame,
                                           const GPtrArray *known_categories);

// Keeps the features whose entry in `keep_mask` is true, and their columns of `samples`.
void features_apply_mask(GPtrArray *features, Samples *samples, const bool *keep_mask);

typedef enum { FEATURE_USEFUL, FEATURE_CONSTANT, FEATURE_DUPLICATE } FeatureRedundancy;
// Returns [column_count], which the caller frees. A duplicate equals an earlier column in every
// row.
FeatureRedundancy *features_find_redundant(const Samples *samples);

// Returns [column_count], which the caller frees: each column's one-way ANOVA F statistic against
// the classes, ignoring missing values. It is 0 if undefined, and infinite if the within-class
// variance is 0.
double *features_compute_anova_f(const Samples *samples);
