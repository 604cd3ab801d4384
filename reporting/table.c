// Table construction.
#include "reporting/table.h"

static void cell_clear(void *cell) {
    g_free(((TableCell *)cell)->text);
}

static void row_free(void *row) {
    g_array_unref(((TableRow *)row)->cells);
    g_free(row);
}

Table *table_new(const char *name, const char *title) {
    Table table = {g_strdup(name), g_strdup(title), g_ptr_array_new_with_free_func(g_free),
                   g_ptr_array_new_with_free_func(row_free), g_string_new(NULL)};
    return g_memdup2(&table, sizeof table);
}

void table_free(Table *table) {
    g_free(table->name);
    g_free(table->title);
    g_ptr_array_unref(table->columns);
    g_ptr_array_unref(table->rows);
    g_string_free(table->note, TRUE);
    g_free(table);
}

void table_add_columns(Table *table, const char *const *headings) {
    for (; *headings; headings++) {
        g_ptr_array_add(table->columns, g_strdup(*headings));
    }
}

void table_add_note(Table *table, const char *format, ...) {
    g_string_append(table->note, table->note->len ? " " : "");
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(table->note, format, arguments);
    va_end(arguments);
}

void table_add_row(Table *table, RowStyle style) {
    TableRow row = {style, g_array_new(FALSE, FALSE, sizeof(TableCell)), false};
    g_array_set_clear_func(row.cells, cell_clear);
    g_ptr_array_add(table->rows, g_memdup2(&row, sizeof row));
}

void table_add_group(Table *table, const char *heading) {
    table_add_row(table, ROW_GROUP);
    table_add_text(table, "%s", heading);
}

static TableRow *get_last_row(const Table *table) {
    return table->rows->pdata[table->rows->len - 1];
}

void table_add_text(Table *table, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    TableCell cell = {.text = g_strdup_vprintf(format, arguments), .estimate = ESTIMATE(NAN)};
    va_end(arguments);
    g_array_append_val(get_last_row(table)->cells, cell);
}

void table_add_estimate(Table *table, Estimate estimate, NumberStyle style) {
    TableCell cell = {.estimate = estimate, .style = style};
    g_array_append_val(get_last_row(table)->cells, cell);
}

void table_add_number(Table *table, double value, int decimals) {
    table_add_estimate(table, ESTIMATE(value), (NumberStyle){.decimals = decimals});
}

void table_mark_not_run(Table *table) {
    get_last_row(table)->not_run = true;
}

const TableCell *table_get_cell(const TableRow *row, guint column) {
    return column < row->cells->len ? &g_array_index(row->cells, TableCell, column) : NULL;
}

void table_bold_column_maxima(Table *table, guint first_column) {
    for (guint column = first_column; column < table->columns->len; column++) {
        double max_value = -INFINITY;
        for (int pass = 0; pass < 2; pass++) { // pass 0 finds the maximum; pass 1 marks it
            for (guint i = 0; i < table->rows->len; i++) {
                TableCell *cell = (TableCell *)table_get_cell(table->rows->pdata[i], column);
                if (cell && !cell->text) {
                    max_value = fmax(max_value, cell->estimate.value);
                    cell->is_bold = cell->estimate.value >= max_value - 1e-9;
                }
            }
        }
    }
}
