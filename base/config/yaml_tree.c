// Builds the tree from libyaml's event stream, so that excessive nesting is rejected during
// parsing.
#include "base/config/yaml_tree.h"

#include "base/bounded_read.h"

#include <yaml.h>

enum { MAX_DEPTH = 64, MAX_NODE_COUNT = 100000, MAX_FILE_MIB = 4 };

typedef struct {
    yaml_parser_t parser;
    yaml_event_t event; // current event
    const char *text;
    const char *origin;
    GHashTable *anchors;
} YamlReader;

static void clear_tree(void *pointer) {
    YamlTree *tree = pointer;
    g_free(tree->text);
    g_ptr_array_unref(tree->keys);
    g_ptr_array_unref(tree->values);
}

void yaml_tree_free(YamlTree *tree) {
    g_rc_box_release_full(tree, clear_tree);
}

static YamlTree *new_tree(YamlKind kind, int line, const char *text) {
    YamlTree *tree = g_rc_box_new(YamlTree);
    *tree = (YamlTree){.kind = kind,
                       .line = line,
                       .text = g_strdup(text),
                       .is_plain = true,
                       .node_count = 1,
                       .keys = g_ptr_array_new_with_free_func((GDestroyNotify)yaml_tree_free),
                       .values = g_ptr_array_new_with_free_func((GDestroyNotify)yaml_tree_free)};
    return tree;
}

static int get_current_line(const YamlReader *reader) {
    return (int)reader->event.start_mark.line + 1;
}

static const char *get_syntax_hint(const YamlReader *reader, const char *line) {
    const yaml_parser_t *parser = &reader->parser;
    if (line[strspn(line, " ")] == '\t') {
        return "; indent with spaces, not tabs";
    }
    if (strstr(reader->text, ":\u00a0")) { // libyaml reports the error on a later line
        return "; a colon in the file is followed by a no-break space (U+00A0)";
    }
    return parser->context && strstr(parser->context, "alias")
               ? "; put a string that starts with * in quotes"
               : "";
}

static Status report_syntax_error(const YamlReader *reader) {
    const yaml_parser_t *parser = &reader->parser;
    size_t line = parser->problem_mark.line + 1;
    if (parser->error == YAML_READER_ERROR) { // reader errors have a byte offset instead of a line
        for (size_t i = 0; i < parser->problem_offset; i++) {
            line += reader->text[i] == '\n';
        }
        return error_input("%s:%zu: %s; the file must be valid UTF-8", reader->origin, line,
                           parser->problem);
    }
    g_auto(GStrv) lines = g_strsplit(reader->text, "\n", (int)line + 1);
    const char *source_line = g_strv_length(lines) >= line ? g_strchomp(lines[line - 1]) : "";
    g_autoptr(GString) cause = g_string_new(parser->problem);
    if (parser->context && parser->context_mark.line + 1 != line) {
        g_string_append_printf(cause, " %s from line %zu", parser->context,
                               parser->context_mark.line + 1);
    }
    return error_input("%s:%zu: %s%s%s%.100s", reader->origin, line, cause->str,
                       get_syntax_hint(reader, source_line), *source_line ? "\n  " : "",
                       source_line);
}

static Status read_next_event(YamlReader *reader) {
    yaml_event_delete(&reader->event);
    return yaml_parser_parse(&reader->parser, &reader->event) ? STATUS_OK
                                                              : report_syntax_error(reader);
}

static Status read_tree(YamlTree **out, YamlReader *reader, int depth);

static Status report_excessive_depth(const YamlReader *reader) {
    return error_input("%s:%d: nesting depth exceeds the maximum of %d", reader->origin,
                       get_current_line(reader), MAX_DEPTH);
}

static Status read_child(YamlTree *parent, GPtrArray *children, YamlReader *reader, int depth) {
    g_autoptr(YamlTree) child = NULL;
    TRY(read_tree(&child, reader, depth + 1));
    parent->height = MAX(parent->height, child->height + 1);
    parent->node_count += child->node_count;
    if (parent->height > MAX_DEPTH) {
        return report_excessive_depth(reader);
    }
    if (parent->node_count > MAX_NODE_COUNT) {
        return error_input("%s:%d: node count exceeds the maximum of %d after alias expansion",
                           reader->origin, get_current_line(reader), MAX_NODE_COUNT);
    }
    g_ptr_array_add(children, g_steal_pointer(&child));
    return read_next_event(reader);
}

static Status read_list(YamlTree *list, YamlReader *reader, int depth) {
    TRY(read_next_event(reader));
    while (reader->event.type != YAML_SEQUENCE_END_EVENT) {
        TRY(read_child(list, list->values, reader, depth));
    }
    return STATUS_OK;
}

static Status read_map(YamlTree *map, YamlReader *reader, int depth) {
    g_autoptr(GHashTable) seen_keys = g_hash_table_new(g_str_hash, g_str_equal);
    TRY(read_next_event(reader));
    while (reader->event.type != YAML_MAPPING_END_EVENT) {
        TRY(read_child(map, map->keys, reader, depth));
        YamlTree *key = map->keys->pdata[map->keys->len - 1];
        if (key->kind != YAML_TREE_SCALAR) {
            return error_input("%s:%d: a key must be a scalar", reader->origin, key->line);
        }
        const YamlTree *duplicate = g_hash_table_lookup(seen_keys, key->text);
        if (duplicate) {
            return error_input("%s:%d: '%s' is already set on line %d", reader->origin, key->line,
                               key->text, duplicate->line);
        }
        g_hash_table_insert(seen_keys, key->text, key);
        TRY(read_child(map, map->values, reader, depth));
    }
    return STATUS_OK;
}

static Status read_alias(YamlTree **out, const YamlReader *reader) {
    const char *name = (const char *)reader->event.data.alias.anchor;
    YamlTree *target = g_hash_table_lookup(reader->anchors, name);
    if (!target) {
        return error_input("%s:%d: unknown alias '*%s'; put a string that starts with * in quotes",
                           reader->origin, get_current_line(reader), name);
    }
    *out = g_rc_box_acquire(target);
    return STATUS_OK;
}

// Consumes the node's events, from its first to its last. The caller frees *out even on failure.
static Status read_tree(YamlTree **out, YamlReader *reader, int depth) {
    const yaml_event_t *event = &reader->event;
    int line = get_current_line(reader);
    g_autofree char *anchor = NULL;
    if (depth > MAX_DEPTH) {
        return report_excessive_depth(reader);
    }
    if (event->type == YAML_ALIAS_EVENT) {
        return read_alias(out, reader);
    }
    if (event->type == YAML_SCALAR_EVENT) {
        anchor = g_strdup((const char *)event->data.scalar.anchor);
        *out = new_tree(YAML_TREE_SCALAR, line, (const char *)event->data.scalar.value);
        (*out)->is_plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
        if (strlen((*out)->text) != event->data.scalar.length) {
            return error_input("%s:%d: a scalar must not contain a NUL character", reader->origin,
                               line);
        }
    } else if (event->type == YAML_SEQUENCE_START_EVENT) {
        anchor = g_strdup((const char *)event->data.sequence_start.anchor);
        *out = new_tree(YAML_TREE_LIST, line, NULL);
        TRY(read_list(*out, reader, depth));
    } else {
        anchor = g_strdup((const char *)event->data.mapping_start.anchor);
        *out = new_tree(YAML_TREE_MAP, line, NULL);
        TRY(read_map(*out, reader, depth));
    }
    if (anchor) {
        g_hash_table_replace(reader->anchors, g_steal_pointer(&anchor), g_rc_box_acquire(*out));
    }
    return STATUS_OK;
}

// Skips empty documents, such as the one that a trailing `---` starts.
static Status read_stream(YamlTree **out, YamlReader *reader) {
    g_autoptr(YamlTree) root = new_tree(YAML_TREE_SCALAR, 1, "");
    while (reader->event.type != YAML_STREAM_END_EVENT) {
        TRY(read_next_event(reader));
        if (reader->event.type != YAML_DOCUMENT_START_EVENT) {
            continue;
        }
        g_autoptr(YamlTree) document = NULL;
        TRY(read_next_event(reader));
        TRY(read_tree(&document, reader, 0));
        if (yaml_tree_is_null(root)) {
            yaml_tree_free(root);
            root = g_steal_pointer(&document);
        } else if (!yaml_tree_is_null(document)) {
            return error_input("%s:%d: a second YAML document starts here; remove the '---'",
                               reader->origin, document->line);
        }
    }
    *out = g_steal_pointer(&root);
    return STATUS_OK;
}

Status yaml_tree_parse(YamlTree **out, const char *text, size_t size, const char *origin) {
    g_autoptr(GHashTable) anchors =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)yaml_tree_free);
    YamlReader reader = {.text = text, .origin = origin, .anchors = anchors};
    if (!yaml_parser_initialize(&reader.parser)) {
        return error_failed("%s: out of memory", origin);
    }
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text, size);
    Status status = read_stream(out, &reader);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    return status;
}

Status yaml_tree_read_file(YamlTree **out, const char *path) {
    g_autofree char *text = NULL;
    size_t size = 0;
    TRY(bounded_read_file(&text, &size, path, (ReadLimit){MAX_FILE_MIB, "a YAML file"}));
    return yaml_tree_parse(out, text, size, path);
}

bool yaml_tree_is_null(const YamlTree *tree) {
    static const char *const null_literals[] = {"", "~", "null", "Null", "NULL", NULL};
    return tree->kind == YAML_TREE_SCALAR && tree->is_plain &&
           g_strv_contains(null_literals, tree->text);
}

void yaml_tree_append_quoted(GString *out, const char *text) {
    g_string_append_c(out, '"');
    for (const char *cursor = text; *cursor; cursor = g_utf8_next_char(cursor)) {
        gunichar code_point = g_utf8_get_char(cursor);
        if (code_point == '"' || code_point == '\\') {
            g_string_append_printf(out, "\\%c", *cursor);
        } else if (code_point == ' ' ||
                   (g_unichar_isgraph(code_point) && !g_unichar_isspace(code_point))) {
            g_string_append_unichar(out, code_point);
        } else {
            g_string_append_printf(out, code_point > 0xffff ? "\\U%08x" : "\\u%04x", code_point);
        }
    }
    g_string_append_c(out, '"');
}
