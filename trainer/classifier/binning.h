// Order-preserving binning of feature values into 16-bit integers, so that trees can use radix
// sort.
#pragma once

#include "datasets/tabular/samples.h"

enum { MAX_BINS = 1 << 16 };

// Each distinct value has its own bin, unless there are more than MAX_BINS. NaN is in the lowest
// bin.
typedef struct {
    uint16_t *bins;           // [row_count]
    float *bin_min, *bin_max; // minimum and maximum value of each bin
} BinnedColumn;

// Returns [column_count] entries, followed by a sentinel with NULL `bins`.
BinnedColumn *binned_columns_new(const Samples *samples);
void binned_columns_free(BinnedColumn *columns);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BinnedColumn, binned_columns_free)

// Returns the bins as [row_count, column_count]; the caller frees them.
uint16_t *binned_columns_to_row_major(const BinnedColumn *columns, const Samples *samples);

// Returns a threshold that is >= all values in bin `below` and < all values in bin `above`.
float binned_column_get_threshold(const BinnedColumn *column, int below, int above);
