#include "cli/mcp/source_lines.h"

#include "base/bom.h"
#include "base/bounded_read.h"
#include "rtl/source/sources.h"

#include <string.h>

enum { MAX_LINES_PER_ENTRY = 20 };

// `texts` maps each path to its text, in which lines are numbered as in the front end.
static Status load_text(const char **out, GHashTable *texts, const char *path) {
    if (!g_hash_table_contains(texts, path)) {
        char *text = NULL;
        size_t size = 0;
        TRY(bounded_read_file(&text, &size, path,
                              (ReadLimit){MAX_SOURCE_BYTES >> 20, "a source file"}));
        for (char *nul = text; (nul += strlen(nul)) < text + size;) {
            *nul = ' ';
        }
        g_hash_table_insert(texts, (char *)path,
                            strchr(text, '\n') ? text : g_strdelimit(text, "\r", '\n'));
    }
    *out = g_hash_table_lookup(texts, path);
    *out += bom_get_length(*out);
    return STATUS_OK;
}

static json_t *make_lines(const char *text, json_int_t first_line, json_int_t last_line) {
    json_t *lines = json_object();
    for (json_int_t number = 1; number <= last_line && *text; number++) {
        const char *end = strchrnul(text, '\n');
        if (number >= first_line) {
            g_autofree char *key = g_strdup_printf("%" JSON_INTEGER_FORMAT, number);
            g_autofree char *line = g_strndup(text, end - text - (end > text && end[-1] == '\r'));
            json_object_set_new(lines, key, json_make_string(line));
        }
        text = end + (*end == '\n');
    }
    return lines;
}

static Status add_entry_lines(json_t *entry, GHashTable *texts) {
    const char *text = NULL;
    // A path that is not UTF-8 does not survive JSON, so its file cannot be opened.
    const char *path = json_string_value(json_object_get(entry, "file"));
    if (strstr(path, "\uFFFD")) {
        return STATUS_OK;
    }
    TRY(load_text(&text, texts, path));
    json_int_t first_line = json_integer_value(json_object_get(entry, "first_line"));
    json_int_t last_line = json_integer_value(json_object_get(entry, "last_line"));
    const json_t *best_line = json_array_get(json_object_get(entry, "best_lines"), 0);
    json_int_t focus_line =
        json_integer_value(json_object_get(best_line ? best_line : entry, "line"));
    first_line = MAX(
        first_line, MIN(focus_line - MAX_LINES_PER_ENTRY / 2, last_line - MAX_LINES_PER_ENTRY + 1));
    last_line = MIN(last_line, first_line + MAX_LINES_PER_ENTRY - 1);
    json_object_set_new(entry, "lines", make_lines(text, first_line, last_line));
    return STATUS_OK;
}

Status mcp_add_source_lines(json_t *document, const char *const *list_names) {
    g_autoptr(GHashTable) texts = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    for (; *list_names; list_names++) {
        const json_t *entries = json_object_get(document, *list_names);
        for (size_t i = 0; i < json_array_size(entries); i++) {
            TRY(add_entry_lines(json_array_get(entries, i), texts));
        }
    }
    return STATUS_OK;
}
