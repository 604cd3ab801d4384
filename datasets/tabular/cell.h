// Parses a CSV cell as a number, a string or a missing value.
#pragma once

#include <glib.h>
#include <stdint.h>

// A string view, not NUL-terminated. `text` may be NULL if `length` is 0.
typedef struct {
    const char *text;
    uint32_t length;
} Cell;

typedef enum {
    CELL_STRING,
    CELL_MISSING, // empty, NaN, Infinity, N/A and the like
    CELL_INTEGER,
    CELL_DECIMAL_POINT,   // 1.5
    CELL_DECIMAL_COMMA,   // 1,5
    CELL_AMBIGUOUS_POINT, // 1.500, which is parsed as 1.5 but may mean 1500
    CELL_AMBIGUOUS_COMMA, // 1,500, likewise
    CELL_KIND_COUNT
} CellKind;

// Sets *number to NaN for CELL_STRING and CELL_MISSING.
CellKind cell_parse_number(double *number, Cell cell);

static inline CellKind cell_get_kind(Cell cell) {
    return cell_parse_number(&(double){0}, cell);
}

// Returns the canonical form of `text`: NFKC, case-folded and with white space collapsed, or
// "%.17g" for a number. The caller frees it.
char *cell_normalize_text(const char *text);
