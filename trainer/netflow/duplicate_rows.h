// Rows with equal features. A model can memorize a held-out row that it has also trained on.
#pragma once

#include "datasets/tabular/samples.h"

// Returns [row_count]: the index of the first row with the same features. The caller frees it.
int32_t *duplicate_rows_find_first(const Samples *samples);

// Removes each of `holdout_rows` that equals one of `training_rows`, and returns their count. Both
// arrays hold int32_t indices into `first_rows` [row_count], from duplicate_rows_find_first.
guint duplicate_rows_remove(GArray *holdout_rows, const GArray *training_rows,
                            const int32_t *first_rows, int row_count);

// Returns the fraction of the rows of `test` whose features equal those of a row of `training`.
double duplicate_rows_compute_fraction(const Samples *test, const Samples *training);
