#include "datasets/tabular/cell.h"

#include <float.h>
#include <math.h>
#include <string.h>

constexpr uint32_t MAX_NUMBER_LENGTH = 400;
constexpr int MAX_FAST_PATH_DIGITS = 19;

// `decimal_mark` points to the number's decimal point or comma, or is NULL.
static CellKind classify_number(const char *text, const char *decimal_mark, const char *end,
                                bool is_comma) {
    const char *first_digit = text + (*text == '-' || *text == '+');
    if (!decimal_mark) {
        return CELL_INTEGER;
    }
    if (end - decimal_mark == 4 && *first_digit != '0' && decimal_mark > first_digit &&
        decimal_mark - first_digit <= 3) {
        return is_comma ? CELL_AMBIGUOUS_COMMA : CELL_AMBIGUOUS_POINT;
    }
    return is_comma ? CELL_DECIMAL_COMMA : CELL_DECIMAL_POINT;
}

// Fast path for digits with at most one decimal point, several times faster than strtod. The result
// may be off by one double ULP, and is stored as a float.
static bool parse_simple_decimal(double *number, CellKind *kind, Cell cell) {
    static const double powers_of_ten[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,
                                           1e7,  1e8,  1e9,  1e10, 1e11, 1e12, 1e13,
                                           1e14, 1e15, 1e16, 1e17, 1e18, 1e19};
    const char *end = cell.text + cell.length;
    const char *c = cell.text + (*cell.text == '-');
    const char *point = NULL;
    uint64_t mantissa = 0;
    int digit_count = 0;
    for (; c < end; c++) {
        if (*c >= '0' && *c <= '9') {
            mantissa = mantissa * 10 + (uint64_t)(*c - '0');
            digit_count++;
        } else if (*c == '.' && !point) {
            point = c;
        } else {
            return false;
        }
    }
    if (digit_count == 0 || digit_count > MAX_FAST_PATH_DIGITS) {
        return false;
    }
    *number = point ? (double)mantissa / powers_of_ten[end - point - 1] : (double)mantissa;
    *number = *cell.text == '-' ? 0 - *number : *number;
    *kind = classify_number(cell.text, point, end, false);
    return true;
}

static bool is_missing_marker(const char *text) {
    static const char *const markers[] = {"na", "n/a",  "null",    "none",  "-",       "?",     "∞",
                                          "-∞", "#n/a", "#div/0!", "#num!", "#value!", "#name?"};
    for (size_t i = 0; i < G_N_ELEMENTS(markers); i++) {
        if (g_ascii_strcasecmp(text, markers[i]) == 0) {
            return true;
        }
    }
    return false;
}

CellKind cell_parse_number(double *number, Cell cell) {
    CellKind kind = CELL_STRING;
    *number = NAN;
    if (cell.length == 0 || cell.length > MAX_NUMBER_LENGTH) {
        return cell.length == 0 ? CELL_MISSING : CELL_STRING;
    }
    if (parse_simple_decimal(number, &kind, cell)) {
        return kind;
    }
    char text[MAX_NUMBER_LENGTH + 1];
    *(char *)mempcpy(text, cell.text, cell.length) = '\0';
    char *comma = strchr(text, ',');
    if (comma) {
        *comma = '.';
    }
    char *end = NULL;
    double value = g_ascii_strtod(text, &end);
    if (*end) {
        return is_missing_marker(text) ? CELL_MISSING : CELL_STRING;
    }
    if (!(fabs(value) <= FLT_MAX)) {
        return CELL_MISSING;
    }
    *number = value;
    return classify_number(text, strchr(text, '.'), end, comma != NULL);
}

char *cell_normalize_text(const char *text) {
    double number = 0;
    if (cell_parse_number(&number, (Cell){text, (uint32_t)strlen(text)}) >= CELL_INTEGER) {
        return g_strdup_printf("%.17g", number);
    }
    g_autofree char *nfkc = g_utf8_normalize(text, -1, G_NORMALIZE_NFKC);
    char *folded = g_utf8_casefold(nfkc ? nfkc : "", -1);
    char *end = folded;
    for (const char *c = g_strstrip(folded); *c; c++) {
        if (!g_ascii_isspace(*c) || !g_ascii_isspace(c[1])) {
            *end++ = g_ascii_isspace(*c) ? ' ' : *c;
        }
    }
    *end = '\0';
    return folded;
}
