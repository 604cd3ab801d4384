// A table, filled by appending rows and cells, and its output formats. All strings are unescaped
// plain text.
#pragma once

#include "base/json.h"
#include "reporting/statistics.h"

typedef enum {
    ROW_PLAIN,
    ROW_STRONG,    // the highlighted row
    ROW_PUBLISHED, // results published by others
    ROW_GROUP      // a heading for the rows below; created by table_add_group
} RowStyle;

typedef struct {
    int decimals;
    bool show_sign;   // prefix non-negative numbers with "+"
    const char *unit; // static string appended to the number, or NULL
} NumberStyle;

typedef struct {
    char *text; // NULL for a number
    Estimate estimate;
    NumberStyle style;
    bool is_bold;
} TableCell;

typedef struct {
    RowStyle style;
    GArray *cells; // of TableCell; missing cells are blank
    bool not_run;  // displays "not run" across the missing cells
} TableRow;

typedef struct {
    char *name; // base name of its output files
    char *title;
    GPtrArray *columns; // headings
    GPtrArray *rows;    // of TableRow
    GString *note;      // displayed below the table
} Table;

Table *table_new(const char *name, const char *title);
void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

// Appends columns: TABLE_ADD_COLUMNS(table, "Model", "MRR").
#define TABLE_ADD_COLUMNS(table, ...)                                                              \
    table_add_columns(table, (const char *const[]){__VA_ARGS__, NULL})
void table_add_columns(Table *table, const char *const *headings);
void table_add_note(Table *table, const char *format, ...)
    G_GNUC_PRINTF(2, 3); // appends a sentence

void table_add_group(Table *table, const char *heading);
void table_add_row(Table *table, RowStyle style);

// Each appends a cell to the last row. NaN is displayed as a dash.
void table_add_text(Table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);
void table_add_number(Table *table, double value, int decimals);
void table_add_estimate(Table *table, Estimate estimate,
                        NumberStyle style); // 0.65 ± 0.01 (0.6 to 0.7)

void table_mark_not_run(Table *table);                           // ends the last row
void table_bold_column_maxima(Table *table, guint first_column); // each column from `first_column`

// Returns NULL if `row` has no cell in `column`.
const TableCell *table_get_cell(const TableRow *row, guint column);

// Human-readable formats. Markdown is padded, so that it is also aligned in a terminal.
void table_render_markdown(GString *out, const Table *table);
void table_render_latex(GString *out, const Table *table); // requires booktabs and graphicx
void table_render_html(GString *out, const Table *table);

// Machine-readable formats: more decimals, and separate columns for standard deviations and
// intervals.
void table_render_csv(GString *out, const Table *table);
void table_render_json_lines(GString *out, const Table *table);
