#include "datasets/mining/import_line.h"

#include "base/bom.h"
#include "base/choice.h"
#include "base/file.h"
#include "datasets/shards/export.h"

static void import_line_clear(gpointer line) {
    json_decref(((ImportLine *)line)->object);
}

Status import_range_parse(ImportRange *range, json_t *object) {
    json_int_t first_line = 0;
    json_int_t last_line = -1;
    json_int_t added_line_count = 0;
    const char *kind_name = NULL;
    const char *action_name = NULL;
    json_error_t error;
    *range = (ImportRange){.kind = -1};
    if (json_unpack_ex(object, &error, 0, "{s:s, s:I, s?I, s?s, s?s, s?I}", "file", &range->file,
                       "first_line", &first_line, "last_line", &last_line, "kind", &kind_name,
                       "action", &action_name, "added_line_count", &added_line_count) != 0) {
        return error_input("%s; expected {\"file\", \"first_line\", \"last_line\"}", error.text);
    }
    int action = HUNK_EDIT;
    TRY(kind_name ? choice_parse(&range->kind, "kind", kind_name, block_kind_names) : STATUS_OK);
    TRY(choice_parse(&action, "action", action_name, hunk_action_names));
    bool is_insertion = action == HUNK_INSERT;
    first_line = CLAMP(first_line, -1, INT32_MAX);
    last_line = json_object_get(object, "last_line") ? last_line : first_line + is_insertion;
    if (first_line < !is_insertion || last_line < first_line || last_line >= INT32_MAX ||
        (is_insertion && last_line != first_line + 1)) {
        return error_input("%s: lines %" JSON_INTEGER_FORMAT " to %" JSON_INTEGER_FORMAT
                           " are invalid; expected %s",
                           range->file, first_line, last_line,
                           is_insertion ? "the line before the insertion and the line after it"
                                        : "1 <= first_line <= last_line");
    }
    *range = (ImportRange){range->file, first_line, last_line,
                           range->kind, action,     CLAMP(added_line_count, 0, INT32_MAX)};
    return STATUS_OK;
}

// A null member counts as absent.
static Status get_member(json_t **value, json_t *object, const char *key, json_type type) {
    *value = json_is_null(json_object_get(object, key)) ? NULL : json_object_get(object, key);
    return !*value || json_typeof(*value) == type ? STATUS_OK
                                                  : error_input("\"%s\" must be %s", key,
                                                                type == JSON_STRING  ? "a string"
                                                                : type == JSON_ARRAY ? "an array"
                                                                                     : "an object");
}

static Status get_string(const char **text, json_t *object, const char *key, bool is_required) {
    json_t *value = NULL;
    TRY(get_member(&value, object, key, JSON_STRING));
    *text = json_string_value(value);
    if (*text ? !(*text)[strspn(*text, " \t\r\n")] : is_required) {
        return error_input("\"%s\" is %s", key, *text ? "empty" : "missing");
    }
    return STATUS_OK;
}

static Status get_ranges(json_t **ranges, json_t *object, const char *key) {
    TRY(get_member(ranges, object, key, JSON_ARRAY));
    for (size_t i = 0; i < json_array_size(*ranges); i++) {
        ImportRange range;
        if (import_range_parse(&range, json_array_get(*ranges, i)) != STATUS_OK) {
            return error_input("%s[%zu]: %s", key, i, error_get_message());
        }
    }
    return STATUS_OK;
}

static Status validate_line(const ImportLine *line) {
    if (g_regex_match_simple("[\\s\\p{Cc}]", line->id, 0, 0)) {
        return error_input("\"id\" contains white space, which TREC files cannot hold");
    }
    if (!line->commit == !line->revision) {
        return error_input("expected either \"commit\", or \"rev\" with \"blocks\"");
    }
    if (line->commit && line->paths) {
        return error_input("\"paths\" requires \"rev\"; for a commit, use the setting paths");
    }
    if (line->revision && json_array_size(line->blocks) + json_array_size(line->hunks) == 0) {
        return error_input(
            "\"rev\" requires \"blocks\" or \"hunks\": the lines that answer the request");
    }
    for (size_t i = 0; i < json_array_size(line->paths); i++) {
        if (!json_is_string(json_array_get(line->paths, i))) {
            return error_input("paths[%zu] must be a string", i);
        }
    }
    return STATUS_OK;
}

static Status parse_line(ImportLine *line, const char *text, size_t size) {
    json_error_t error;
    json_t *object = line->object = json_loadb(text, size, JSON_REJECT_DUPLICATES, &error);
    if (!json_is_object(object)) {
        return error_input("%s; expected one JSON object on each line",
                           object ? "found an array" : error.text);
    }
    json_t *id = json_object_get(object, "id");
    if (json_is_integer(id)) { // issue trackers number their issues
        json_object_set_new(object, "id",
                            json_sprintf("%" JSON_INTEGER_FORMAT, json_integer_value(id)));
    }
    const char *split_name = NULL;
    int split = 0;
    TRY(get_string(&line->id, object, "id", true));
    TRY(get_string(&line->text, object, "request", true));
    TRY(get_string(&split_name, object, "split", true));
    TRY(choice_parse(&split, "\"split\"", split_name, split_names));
    line->split = split;
    TRY(get_string(&line->ip, object, "ip", false));
    TRY(get_string(&line->commit, object, "commit", false));
    TRY(get_string(&line->revision, object, "rev", false));
    TRY(get_member(&line->paths, object, "paths", JSON_ARRAY));
    TRY(get_member(&line->settings, object, "settings", JSON_OBJECT));
    TRY(get_member(&line->structured, object, "structured", JSON_OBJECT));
    TRY(get_ranges(&line->blocks, object, "blocks"));
    TRY(get_ranges(&line->hunks, object, "hunks"));
    return validate_line(line);
}

static Status add_line(GArray *lines, GHashTable *id_lines, int line_number, const char *text,
                       size_t size) {
    g_array_append_val(lines, ((ImportLine){.line_number = line_number}));
    ImportLine *line = &g_array_index(lines, ImportLine, lines->len - 1);
    const ImportLine *first = &g_array_index(lines, ImportLine, 0);
    TRY(parse_line(line, text, size));
    int previous_line = GPOINTER_TO_INT(g_hash_table_lookup(id_lines, line->id));
    if (previous_line) {
        return error_input("the id '%s' is already on line %d", line->id, previous_line);
    }
    g_hash_table_insert(id_lines, (gpointer)line->id, GINT_TO_POINTER(line_number));
    return !line->structured == !first->structured
               ? STATUS_OK
               : error_input("\"structured\" must be on every line or on none; compare line %d",
                             first->line_number);
}

Status import_lines_read(GArray **lines, const char *path) {
    g_autofree char *text = NULL;
    size_t size = 0;
    TRY(file_read(&text, &size, path));
    g_autoptr(GArray) result = g_array_new(FALSE, FALSE, sizeof(ImportLine));
    g_array_set_clear_func(result, import_line_clear);
    g_autoptr(GHashTable) id_lines = g_hash_table_new(g_str_hash, g_str_equal);
    const char *end = text + size;
    const char *start = text + bom_get_length(text);
    for (int line_number = 1; start < end; line_number++) {
        const char *newline = memchr(start, '\n', end - start);
        size_t length = (newline ? newline : end) - start;
        if (strspn(start, " \t\r") < length &&
            add_line(result, id_lines, line_number, start, length) != STATUS_OK) {
            return error_input("%s:%d: %s", path, line_number, error_get_message());
        }
        start += length + (newline != NULL);
    }
    if (result->len == 0) {
        return error_input("%s has no requests", path);
    }
    *lines = g_steal_pointer(&result);
    return STATUS_OK;
}

Status import_line_apply_settings(MiningSettings *settings, const ImportLine *line) {
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(line->settings, key, value) {
        if (!g_strv_contains(export_label_settings, key)) {
            g_autofree char *keys = g_strjoinv(", ", (char **)export_label_settings);
            return error_input("\"settings\" has the key '%s'; expected one of %s", key, keys);
        }
        g_autofree char *text =
            json_is_string(value) ? g_strdup(json_string_value(value)) : json_to_string(value);
        TRY(config_set_value(settings, mining_fields, key, text));
    }
    return STATUS_OK;
}
