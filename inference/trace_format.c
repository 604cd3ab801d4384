// Formats the JSON of a trace for the command line.
#include "inference/trace.h"

#include "base/log.h"

#include <string.h>

enum { MAX_INDENT_LEVEL = 32, MAX_LISTED_INSTANCES = 3 };

static const char *get_string(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static void append_location(GString *text, const json_t *object, const char *line_key) {
    g_string_append_printf(text, "%s:%" JSON_INTEGER_FORMAT, get_string(object, "file"),
                           json_integer_value(json_object_get(object, line_key)));
}

// Returns the text of `step` for the value of `key`, or NULL.
static const char *describe_value(const json_t *step, const char *key) {
    static const char *const descriptions[][3] = {
        {"timing", "sequential", "register"},
        {"timing", "latch", "latch"},
        {"role", "predicate", "condition"},
        {"role", "index", "index"},
        {"role", "clock", "clock"},
        {"role", "reset", "reset"},
        {"end", "input", "top-level input"},
        {"end", "output", "top-level output"},
        {"end", "undriven", "no driver found"},
        {"end", "unused", "no load found"},
        {"end", "inactive", "used only in generate branches that this instance does not select"},
        {"edit", "output", "add an output to"},
        {"edit", "input", "add an input to"},
        {"edit", "wire", "declare the signal in"},
        {"edit", "connection", "connect the port in"}};
    for (size_t i = 0; i < G_N_ELEMENTS(descriptions); i++) {
        if (g_str_equal(descriptions[i][0], key) &&
            g_str_equal(descriptions[i][1], get_string(step, key))) {
            return descriptions[i][2];
        }
    }
    return NULL;
}

// The signal is qualified by its instance wherever that differs from the one of `parent`.
static void append_step(GString *text, const json_t *step, const json_t *parent) {
    const char *instance = get_string(step, "instance");
    append_location(text, step, "line");
    g_string_append(text, ": ");
    if (*instance && !g_str_equal(instance, get_string(parent, "instance"))) {
        const char *dot = strrchr(instance, '.');
        g_string_append_printf(text, "%s.", dot ? dot + 1 : instance);
    }
    g_string_append(text, get_string(step, "signal"));
    const char *notes[] = {describe_value(step, "role"), describe_value(step, "timing"),
                           describe_value(step, "end"),
                           json_object_get(step, "inferred") ? "module not read" : NULL};
    int note_count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(notes); i++) {
        if (notes[i]) {
            g_string_append_printf(text, "%s%s", note_count++ ? ", " : " (", notes[i]);
        }
    }
    g_string_append_printf(text, "%s | %s", note_count ? ")" : "", get_string(step, "text"));
}

static void append_edit(GString *text, const json_t *step) {
    append_location(text, step, "line");
    g_string_append_printf(text, ": %s %s | %s", describe_value(step, "edit"),
                           get_string(json_object_get(step, "to"), "module"),
                           get_string(step, "text"));
}

// Moves `line` to `text`, without control characters.
static void end_line(GString *text, GString *line) {
    g_autofree char *sanitized = log_sanitize_text(line->str, "\t");
    g_string_append_printf(text, "%s\n", sanitized);
    g_string_truncate(line, 0);
}

static void append_port_chain(GString *text, GString *line, const json_t *steps) {
    for (size_t i = 0; i < json_array_size(steps); i++) {
        append_edit(line, json_array_get(steps, i));
        end_line(text, line);
        const json_t *others = json_object_get(json_array_get(steps, i), "other_instances");
        size_t count = json_array_size(others);
        for (size_t j = 0; j < MIN(count, MAX_LISTED_INSTANCES); j++) {
            append_location(g_string_append(line, j ? ", " : "  also instantiated at "),
                            json_array_get(others, j), "first_line");
        }
        if (count > MAX_LISTED_INSTANCES) {
            g_string_append_printf(line, " and %zu more", count - MAX_LISTED_INSTANCES);
        }
        if (count > 0) {
            end_line(text, line);
        }
    }
}

char *trace_to_text(const json_t *trace) {
    GString *text = g_string_new(NULL);
    g_autoptr(GString) line = g_string_new(NULL);
    const json_t *roots = json_object_get(trace, "roots");
    const json_t *steps = json_object_get(trace, "steps");
    if (json_array_size(roots) == 0) {
        append_port_chain(text, line, steps);
    }
    g_autofree int *levels = g_new(int, json_array_size(steps));
    for (size_t i = 0, j = 0; i < json_array_size(roots); i++) {
        const json_t *root = json_array_get(roots, i);
        append_location(line, root, "line");
        g_string_append_printf(
            line, ": %s of %s%s%s", get_string(trace, "direction"), get_string(root, "instance"),
            *get_string(root, "instance") ? "." : "", get_string(root, "signal"));
        end_line(g_string_append(text, i ? "\n" : ""), line);
        for (const json_t *step; (step = json_array_get(steps, j)) &&
                                 json_integer_value(json_object_get(step, "root")) == (json_int_t)i;
             j++) {
            const json_t *parent = json_object_get(step, "parent");
            levels[j] = json_is_integer(parent) ? levels[json_integer_value(parent)] + 1 : 1;
            g_string_append_printf(line, "%*s", 2 * MIN(levels[j], MAX_INDENT_LEVEL), "");
            append_step(line, step,
                        json_is_integer(parent) ? json_array_get(steps, json_integer_value(parent))
                                                : root);
            end_line(text, line);
        }
    }
    if (json_is_true(json_object_get(trace, "truncated"))) {
        g_string_append_printf(text, "The trace was cut off after %zu steps.\n",
                               json_array_size(steps));
    }
    return g_string_free(text, FALSE);
}

char *trace_to_json_lines(const json_t *trace) {
    GString *text = g_string_new(NULL);
    const json_t *steps = json_object_get(trace, "steps");
    g_autoptr(json_t) first =
        json_array_size(steps) ? json_copy(json_array_get(steps, 0)) : json_object();
    json_object_set(first, "truncated", json_object_get(trace, "truncated"));
    json_object_set(first, "unread", json_object_get(trace, "unread"));
    json_append_line(text, first);
    for (size_t i = 1; i < json_array_size(steps); i++) {
        json_append_line(text, json_array_get(steps, i));
    }
    return g_string_free(text, FALSE);
}
