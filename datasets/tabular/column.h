// A numeric or categorical column of a DataFrame.
#pragma once

#include "base/error.h"
#include "datasets/tabular/cell.h"

typedef enum {
    COLUMN_SKIPPED,
    COLUMN_INFERRED,    // becomes numeric or categorical, by the majority of its cells
    COLUMN_NUMERIC,     // a string is an error
    COLUMN_CATEGORICAL, // a number is a category too
    COLUMN_LABEL,       // categorical; rows without a value are dropped
    COLUMN_STRING,      // each cell verbatim, as its own entry in `categories`
} ColumnType;

typedef enum { ORIGIN_CELLS, ORIGIN_FILE, ORIGIN_DIRECTORY } ColumnOrigin;

constexpr int32_t NO_CATEGORY = -1;

typedef struct {
    char *name;
    char *key;
    uint64_t schema_id;  // from flow_schema_identify_column
    ColumnOrigin origin; // the last two hold each row's file or directory name
    ColumnType type;
    GArray *numbers;       // float [row_count]; NaN if missing
    GArray *codes;         // int32_t [row_count]: an index into `categories`, or NO_CATEGORY
    GPtrArray *categories; // the first spelling seen of each
    GHashTable *code_by_spelling, *code_by_normalized_text; // values are code + 1
    int number_count, string_count;
    char *first_string_location; // "FILE:LINE"
} Column;

Column *column_new(const char *name, ColumnOrigin origin);
void column_free(Column *column);

// Returns the letters and digits of `name` in lower case, so that " Flow Bytes/s" and
// "flow_bytes_s" have the same key. The caller frees it.
char *column_make_key(const char *name);

// For a categorical or string column, returns CELL_STRING or CELL_MISSING.
CellKind column_append_cell(Column *column, Cell cell);
// Resolves COLUMN_INFERRED. A string in a numeric column is an error.
Status column_infer_type(Column *column);

// Returns the code of `category` in any spelling, or NO_CATEGORY.
int32_t column_find_category(const Column *column, const char *category);
