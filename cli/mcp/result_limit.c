#include "cli/mcp/result_limit.h"

#include <string.h>

enum { MAX_STRING_CHARACTERS = 400, MAX_UNREAD_ENTRIES = 10, MAX_ARRAY_ENTRIES = 100 };

char *mcp_format_result(const json_t *document) {
    GString *text = g_string_new(NULL);
    json_append_line(text, document);
    return g_string_free(g_string_truncate(text, text->len - 1), FALSE);
}

static size_t measure_text(const json_t *container) {
    g_autofree char *text = mcp_format_result(container);
    return strlen(text);
}

static void shorten_strings(json_t *value) {
    const char *text = json_string_value(value);
    if (text && g_utf8_strlen(text, -1) > MAX_STRING_CHARACTERS) {
        g_autofree char *prefix = g_utf8_substring(text, 0, MAX_STRING_CHARACTERS);
        g_autofree char *shortened = g_strconcat(prefix, "…", NULL);
        json_string_set(value, shortened);
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        shorten_strings(json_array_get(value, i));
    }
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach(value, key, member) {
        if (!g_str_equal(key, "file")) {
            shorten_strings(member);
        }
    }
}

static void truncate_array(json_t *document, json_t *omitted, const char *key, size_t count) {
    json_t *array = json_object_get(document, key);
    if (json_array_size(array) > count) {
        json_int_t total = json_integer_value(json_object_get(omitted, key)) +
                           (json_int_t)(json_array_size(array) - count);
        json_object_set_new(omitted, key, json_integer(total));
    }
    while (json_array_size(array) > count) {
        json_array_remove(array, json_array_size(array) - 1);
    }
}

// Returns the key of the array with the longest text, or NULL if all are empty.
static const char *find_largest_array(json_t *document) {
    const char *largest_key = NULL;
    size_t largest_size = 0;
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach(document, key, member) {
        size_t size = json_array_size(member) ? measure_text(member) : 0;
        if (size > largest_size) {
            largest_key = key;
            largest_size = size;
        }
    }
    return largest_key;
}

Status mcp_limit_result(json_t *document) {
    json_t *omitted = json_object();
    json_object_set_new(document, "omitted", omitted);
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach(document, key, member) {
        truncate_array(document, omitted, key,
                       g_str_equal(key, "unread") ? MAX_UNREAD_ENTRIES : MAX_ARRAY_ENTRIES);
    }
    shorten_strings(document);
    while (measure_text(document) > MCP_MAX_RESULT_BYTES) {
        key = find_largest_array(document);
        if (!key) {
            return error_failed("the result exceeds the limit of %d bytes", MCP_MAX_RESULT_BYTES);
        }
        truncate_array(document, omitted, key, json_array_size(json_object_get(document, key)) - 1);
    }
    return STATUS_OK;
}
