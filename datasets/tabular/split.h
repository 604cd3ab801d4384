// Stratified holdout split, by row or by group.
#pragma once

#include "base/random.h"
#include "datasets/tabular/samples.h"

// Moves about `fraction` of each class from `rows` to `holdout_rows`; both hold int32_t and keep
// their order. Rows with the same entry in `group_ids` (each below samples->row_count) stay
// together, under their majority class; if it is NULL, each row is a group. A class with two or
// more groups has at least one on each side.
void split_hold_out(GArray *holdout_rows, GArray *rows, const Samples *samples,
                    const int32_t *group_ids, double fraction, Random random);
