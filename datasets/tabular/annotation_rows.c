#include "datasets/tabular/annotation_rows.h"

#include <string.h>

constexpr uint32_t MAX_CAPTION_LENGTH = 40;

// "12 ms" is a malformed value, but "1/s" is a unit.
static bool starts_with_quantity(Cell cell) {
    return g_ascii_isdigit(*cell.text) && (cell.length < 2 || cell.text[1] != '/');
}

bool row_holds_units(const Cell *cells, const Cell *next_cells, int column_count) {
    bool has_string = false;
    bool has_unit = false;
    for (int column = 0; column < column_count; column++) {
        CellKind kind = cell_get_kind(cells[column]);
        if (kind >= CELL_INTEGER || (kind == CELL_STRING && starts_with_quantity(cells[column]))) {
            return false;
        }
        has_string |= kind == CELL_STRING;
        has_unit |= kind == CELL_STRING && cell_get_kind(next_cells[column]) >= CELL_INTEGER;
    }
    return has_unit || !has_string;
}

bool row_has_new_empty_cell(const Cell *cells, const Cell *previous_cells, int column_count) {
    for (int column = 0; column < column_count; column++) {
        if (cells[column].length == 0 && previous_cells[column].length > 0) {
            return true;
        }
    }
    return false;
}

static bool is_word(Cell cell) {
    for (uint32_t i = 0; i < cell.length; i++) {
        if (g_ascii_isdigit(cell.text[i])) {
            return false;
        }
    }
    return cell.length > 0;
}

// Group 1 captures the names of statistics other than a total.
static const GRegex *get_caption_regex(void) {
    static GRegex *regex = NULL;
    if (g_once_init_enter(&regex)) {
        g_once_init_leave(
            &regex, g_regex_new("^(?:(?:grand |sub-?)?totals?|sum|summe|gesamt|合计|总计|合計|総計"
                                "|(average|avg|mean|median|std|min|max|minimum|maximum|count|平均))"
                                "\\b ?(?:[:(].*)?$",
                                G_REGEX_CASELESS | G_REGEX_OPTIMIZE, 0, NULL));
    }
    return regex;
}

// "Average" may also be a category, so it is a caption only in a row that differs in form from the
// data.
bool row_has_summary_caption(const Cell *cells, const Cell *previous_cells, int column_count) {
    int column = 0;
    while (column + 1 < column_count && cells[column].length == 0) {
        column++;
    }
    Cell cell = cells[column];
    g_autoptr(GMatchInfo) match = NULL;
    if (cell.length == 0 || cell.length > MAX_CAPTION_LENGTH || g_ascii_isdigit(*cell.text) ||
        !g_regex_match_full(get_caption_regex(), cell.text, cell.length, 0, 0, &match, NULL)) {
        return false;
    }
    bool is_total = g_match_info_get_match_count(match) == 1;
    return is_total ||
           (previous_cells && (!is_word(previous_cells[column]) ||
                               row_has_new_empty_cell(cells, previous_cells, column_count)));
}
