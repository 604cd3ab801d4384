#include "base/json.h"

#include "base/file.h"

#include <math.h>
#include <stdint.h>

enum { FLOAT_PRECISION = JSON_REAL_PRECISION(9) }; // enough digits to round-trip any float

Status json_read_file(json_t **out, const char *path) {
    g_autofree char *bytes = NULL;
    size_t size = 0;
    TRY(file_read(&bytes, &size, path));
    json_error_t error;
    *out = json_loadb(bytes, size, 0, &error);
    return *out ? STATUS_OK : error_input("%s:%d: %s", path, error.line, error.text);
}

Status json_write_file(const char *path, const json_t *value) {
    g_autoptr(FileWriter) writer = NULL;
    TRY(file_writer_open(&writer, path));
    json_dumpf(value, writer->stream, JSON_INDENT(2) | FLOAT_PRECISION);
    fputc('\n', writer->stream);
    return file_writer_commit(writer);
}

// Escapes U+007F to U+009F, which Jansson leaves unescaped but terminals interpret as control
// codes.
static int append_escaped(const char *chunk, size_t size, void *text) {
    const char *end = chunk + size;
    for (const char *c = chunk; c < end; c = g_utf8_next_char(c)) {
        gunichar code_point = (uint8_t)*c < 0x7F ? 0 : g_utf8_get_char(c);
        if (code_point >= 0x7F && code_point <= 0x9F) {
            g_string_append_len(text, chunk, c - chunk);
            g_string_append_printf(text, "\\u%04X", code_point);
            chunk = g_utf8_next_char(c);
        }
    }
    g_string_append_len(text, chunk, end - chunk);
    return 0;
}

void json_print_line(FILE *stream, const json_t *value) {
    g_autoptr(GString) line = g_string_sized_new(256);
    json_append_line(line, value);
    fwrite(line->str, 1, line->len, stream);
}

void json_append_line(GString *text, const json_t *value) {
    json_dump_callback(value, append_escaped, text, JSON_COMPACT | FLOAT_PRECISION);
    g_string_append_c(text, '\n');
}

char *json_to_string(const json_t *value) {
    GString *text = g_string_new(NULL);
    json_dump_callback(value ? value : json_null(), append_escaped, text,
                       JSON_ENCODE_ANY | JSON_COMPACT | FLOAT_PRECISION);
    return g_string_free(text, FALSE);
}

json_t *json_make_string(const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

json_t *json_make_number(double number) {
    return isfinite(number) ? json_real(number) : json_null();
}
