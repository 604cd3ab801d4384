// Recognizes the rows that a spreadsheet's author adds around the data: units and totals.
#pragma once

#include "datasets/tabular/cell.h"

// Whether `cells`, the row under the header, holds units or only placeholders such as "-".
// `next_cells` is the row after it.
bool row_holds_units(const Cell *cells, const Cell *next_cells, int column_count);

// Whether `cells` starts with a caption such as "Total" or "Average". `previous_cells` is the last
// data row before it, or NULL.
bool row_has_summary_caption(const Cell *cells, const Cell *previous_cells, int column_count);

// Whether a cell is empty in `cells` but not in `previous_cells`.
bool row_has_new_empty_cell(const Cell *cells, const Cell *previous_cells, int column_count);
