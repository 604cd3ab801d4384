// Machine-readable table formats: CSV and JSON Lines.
#include "base/csv.h"
#include "reporting/markup.h"
#include "reporting/table.h"

enum {
    COMPONENT_VALUE,
    COMPONENT_STDDEV,
    COMPONENT_LOW,
    COMPONENT_HIGH,
    COMPONENT_COUNT,
    EXTRA_DECIMALS = 3
};
static const char *const component_suffixes[COMPONENT_COUNT] = {"", " sd", " low", " high"};

static double get_component(const TableCell *cell, int component) {
    Estimate estimate = cell ? cell->estimate : ESTIMATE(NAN);
    return (double[]){estimate.value, estimate.stddev, estimate.low, estimate.high}[component];
}

static bool column_has_component(const Table *table, guint column, int component) {
    bool found = component == COMPONENT_VALUE;
    for (guint i = 0; !found && i < table->rows->len; i++) {
        found = isfinite(get_component(table_get_cell(table->rows->pdata[i], column), component));
    }
    return found;
}

static void flatten_row(Table *flat, const TableRow *row, const bool *keep_mask,
                        guint column_count) {
    for (guint field = 0; field < column_count * COMPONENT_COUNT; field++) {
        guint column = field / COMPONENT_COUNT;
        int component = (int)(field % COMPONENT_COUNT);
        const TableCell *cell = table_get_cell(row, column);
        if (component == COMPONENT_VALUE && row->not_run && column == row->cells->len) {
            table_add_text(flat, "not run");
        } else if (component == COMPONENT_VALUE && cell && cell->text) {
            table_add_text(flat, "%s", cell->text);
        } else if (keep_mask[field]) {
            double value = get_component(cell, component);
            int decimals = cell ? cell->style.decimals : 0;
            table_add_number(flat, value,
                             decimals == 0 && value == floor(value) ? 0
                                                                    : decimals + EXTRA_DECIMALS);
        }
    }
}

// Returns a copy of `table` with one number per cell, and the group headings in a new first column.
static Table *flatten_table(const Table *table) {
    Table *flat = table_new(table->name, table->title);
    bool has_groups = false;
    for (guint i = 0; i < table->rows->len; i++) {
        has_groups |= ((const TableRow *)table->rows->pdata[i])->style == ROW_GROUP;
    }
    if (has_groups) {
        TABLE_ADD_COLUMNS(flat, "Group");
    }
    g_autofree bool *keep_mask = g_new0(bool, table->columns->len *COMPONENT_COUNT);
    for (guint field = 0; field < table->columns->len * COMPONENT_COUNT; field++) {
        keep_mask[field] =
            column_has_component(table, field / COMPONENT_COUNT, (int)(field % COMPONENT_COUNT));
        if (keep_mask[field]) {
            g_ptr_array_add(flat->columns,
                            g_strconcat(table->columns->pdata[field / COMPONENT_COUNT],
                                        component_suffixes[field % COMPONENT_COUNT], NULL));
        }
    }
    const char *group = "";
    for (guint i = 0; i < table->rows->len; i++) {
        const TableRow *row = table->rows->pdata[i];
        if (row->style == ROW_GROUP) {
            group = table_get_cell(row, 0)->text;
            continue;
        }
        table_add_row(flat, ROW_PLAIN);
        if (has_groups) {
            table_add_text(flat, "%s", group);
        }
        flatten_row(flat, row, keep_mask, table->columns->len);
    }
    return flat;
}

void table_render_csv(GString *out, const Table *table) {
    g_autoptr(Table) flat = flatten_table(table);
    for (guint line = 0; line <= flat->rows->len; line++) {
        for (guint column = 0; column < flat->columns->len; column++) {
            const TableCell *cell =
                line ? table_get_cell(flat->rows->pdata[line - 1], column) : NULL;
            g_string_append(out, column ? "," : "");
            if (!cell || cell->text) {
                csv_append_text(out, cell ? cell->text : flat->columns->pdata[column]);
            } else if (isfinite(cell->estimate.value)) {
                markup_append_number(out, cell->estimate.value, cell->style.decimals, false);
            }
        }
        g_string_append_c(out, '\n');
    }
}

void table_render_json_lines(GString *out, const Table *table) {
    g_autoptr(Table) flat = flatten_table(table);
    for (guint i = 0; i < flat->rows->len; i++) {
        json_t *fields = json_object();
        for (guint column = 0; column < flat->columns->len; column++) {
            const TableCell *cell = table_get_cell(flat->rows->pdata[i], column);
            g_autofree char *key = g_utf8_make_valid(flat->columns->pdata[column], -1);
            json_object_set_new(fields, key,
                                cell->text ? json_make_string(cell->text)
                                           : json_make_number(cell->estimate.value));
        }
        g_autoptr(json_t) line = json_pack("{s:s, s:o}", "table", table->name, "row", fields);
        json_append_line(out, line);
    }
}
