// A columnar table, read from a CSV file or from all those under a directory.
#pragma once

#include "datasets/tabular/column.h"

constexpr int DATA_FRAME_MAX_ROWS = 8'000'000;

typedef struct {
    int32_t file_index, line;
} RowLocation;

typedef struct {
    // Of Column: the first file's, then "file" and "folder". A duplicate name gets the suffix ".1",
    // as in pandas.
    GPtrArray *columns;
    GPtrArray *file_paths;
    GArray *row_locations; // RowLocation [row_count]
    int64_t missing_number_count;
    RowLocation first_missing;
} DataFrame;

// Sets the `type` of each column to read. Called before any row is read.
typedef Status (*ColumnSelector)(DataFrame *frame, void *context);

// Later files may have extra columns and a different column order. Rows of units or totals are
// skipped, as are rows without a label or, if no label is selected, without any selected value.
// Missing values and skipped rows are logged.
Status data_frame_read_csv(DataFrame **out, const char *path, ColumnSelector select_columns,
                           void *context);
void data_frame_free(DataFrame *frame);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DataFrame, data_frame_free)

// Returns the first column whose key equals that of `name`, or else the first that is another of
// CICFlowMeter's spellings of `name`, or NULL.
Column *data_frame_find_column(const DataFrame *frame, const char *name);
// Like data_frame_find_column, but fails with a message that lists the columns.
Status data_frame_require_column(Column **out, const DataFrame *frame, const char *name);
