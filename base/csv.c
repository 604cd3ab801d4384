#include "base/csv.h"

#include <string.h>

enum { MAX_CELL_BYTES = 32000 }; // Excel's limit is 32,767 characters

void csv_append_text(GString *out, const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)strnlen(text, MAX_CELL_BYTES));
    for (char *c = valid; *c; c++) {
        *c = g_ascii_iscntrl(*c) && *c != '\n' && *c != '\t' ? ' ' : *c;
    }
    char first = valid[strspn(valid, " \t\n")];
    g_string_append(out, first && strchr("=+-@", first) ? "\"'" : "\"");
    for (const char *c = valid; *c; c++) {
        if (*c == '"') {
            g_string_append_c(out, '"');
        }
        g_string_append_c(out, *c);
    }
    g_string_append_c(out, '"');
}
