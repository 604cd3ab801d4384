// The text form of a query's result. It reads only the JSON form, which thus has all that it shows.
#include "inference/locate_formats.h"

#include <math.h>

enum { MAX_LINE_CHARACTERS = 100, MAX_CONTEXT_CHARACTERS = 60 };
static constexpr double LOW_CONFIDENCE_THRESHOLD = 0.4;

typedef struct {
    GString *text;
    const char *location, *dim, *warning, *reset; // escape sequences, or ""
} Printer;

static const char *get_string(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static long get_integer(const json_t *object, const char *key) {
    return (long)json_integer_value(json_object_get(object, key));
}

static double get_number(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

// Appends `prefix`, then at most `max_characters` of the valid UTF-8 `text` on one line, with
// non-printable characters as spaces.
static void append_sanitized(GString *out, const char *prefix, const char *text,
                             size_t max_characters) {
    g_string_append(out, prefix);
    for (size_t count = 0; *text && count < max_characters; count++) {
        gunichar character = g_utf8_get_char(text);
        g_string_append_unichar(out, g_unichar_isgraph(character) ? character : ' ');
        text = g_utf8_next_char(text);
    }
    g_string_append(out, *text ? "..." : "");
}

static void append_location(Printer printer, const json_t *hit) {
    append_sanitized(printer.text, printer.location, get_string(hit, "file"), SIZE_MAX);
    g_string_append_printf(printer.text, ":%ld:%s ", get_integer(hit, "first_line"), printer.reset);
}

static void end_heading(Printer printer, const json_t *hit) {
    if (get_string(hit, "template")) {
        append_sanitized(printer.text, "\n        generated from ", get_string(hit, "template"),
                         SIZE_MAX);
    }
    g_string_append_c(printer.text, '\n');
}

static void append_source_line(Printer printer, long line, const char *text) {
    g_string_append_printf(printer.text, "%s%7ld |%s", printer.dim, line, printer.reset);
    append_sanitized(printer.text, *text ? " " : "", text, MAX_LINE_CHARACTERS);
    g_string_append_c(printer.text, '\n');
}

// Appends "NAME:LINE" for the object `target`, without the name if it is in the file of `hit`.
static void append_reference(GString *out, const char *prefix, const json_t *target,
                             const json_t *hit) {
    const char *file = get_string(target, "file");
    append_sanitized(out, prefix, g_str_equal(file, get_string(hit, "file")) ? "" : basename(file),
                     SIZE_MAX);
    g_string_append_printf(out, ":%ld", get_integer(target, "line"));
}

static void append_neighbors(GString *out, const char *label, const json_t *hit, const char *key) {
    const json_t *neighbors = json_object_get(hit, key);
    const json_t *first = json_object_get(neighbors, "first");
    for (size_t i = 0; i < json_array_size(first); i++) {
        append_reference(out, i ? ", " : label, json_array_get(first, i), hit);
    }
    long other_count = get_integer(neighbors, "count") - (long)json_array_size(first);
    if (other_count > 0) {
        g_string_append_printf(out, " and %ld more", other_count);
    }
}

static void append_explanation(Printer printer, const json_t *hit) {
    const json_t *words = json_object_get(hit, "matches");
    const json_t *link = json_object_get(hit, "shares");
    if (!words) {
        return;
    }
    g_string_append_printf(printer.text, "%s        matches%s", printer.dim,
                           json_array_size(words) ? "" : " no word");
    for (size_t i = 0; i < json_array_size(words); i++) {
        append_sanitized(printer.text, i ? ", " : " ", json_string_value(json_array_get(words, i)),
                         SIZE_MAX);
    }
    if (link) {
        append_sanitized(printer.text, "; shares ", get_string(link, "name"), SIZE_MAX);
        append_reference(printer.text, " with ", link, hit);
    }
    append_neighbors(printer.text, "; driven by ", hit, "drivers");
    append_neighbors(printer.text, "; read by ", hit, "readers");
    g_string_append_printf(printer.text, "%s\n", printer.reset);
}

// Appends the lines without their common indentation, and marks the insertion point.
static void append_site_lines(Printer printer, const json_t *site) {
    const json_t *lines = json_object_get(site, "code");
    size_t indentation = SIZE_MAX;
    for (size_t i = 0; i < json_array_size(lines); i++) {
        const char *text = json_string_value(json_array_get(lines, i));
        indentation = *text ? MIN(indentation, strspn(text, " \t")) : indentation;
    }
    bool is_insertion = json_object_get(site, "insert_after");
    for (size_t i = 0; i <= json_array_size(lines); i++) {
        long line = get_integer(site, "first_line") + (long)i;
        const char *text = json_string_value(json_array_get(lines, i));
        if (is_insertion && get_integer(site, "insert_after") == line - 1) {
            g_string_append_printf(printer.text, "%s      + | (new code)%s\n", printer.warning,
                                   printer.reset);
        }
        if (text) {
            append_source_line(printer, line, *text ? text + indentation : "");
        }
    }
}

static void append_site(Printer printer, const json_t *site) {
    const json_t *within = json_object_get(site, "within");
    append_location(printer, site);
    if (json_object_get(site, "insert_after")) {
        g_string_append_printf(printer.text, "insert after line %ld",
                               get_integer(site, "insert_after"));
    } else {
        g_string_append(printer.text, "edit");
    }
    g_string_append_printf(printer.text, " (%s), score %.2f", get_string(site, "kind"),
                           get_number(site, "score"));
    if (within) {
        g_string_append_printf(printer.text, ", under :%ld", get_integer(within, "line"));
        append_sanitized(printer.text, " ", get_string(within, "text"), MAX_CONTEXT_CHARACTERS);
    }
    end_heading(printer, site);
    append_site_lines(printer, site);
    append_explanation(printer, site);
}

static void append_block(Printer printer, const json_t *block) {
    const char *module = get_string(block, "module");
    json_t *terms = json_object_get(block, "score_terms");
    const json_t *lines = json_object_get(block, "best_lines");
    append_location(printer, block);
    g_string_append(printer.text, get_string(block, "kind"));
    append_sanitized(printer.text, *module ? " in " : "", module, SIZE_MAX);
    g_string_append_printf(printer.text, ", to line %ld, score %.2f",
                           get_integer(block, "last_line"), get_number(block, "score"));
    const char *name = NULL;
    json_t *term = NULL;
    json_object_foreach(terms, name, term) {
        g_string_append_printf(printer.text,
                               g_str_equal(name, "signals") ? " (%s %.2f" : ", %s %+.2f", name,
                               json_number_value(term));
    }
    g_string_append(printer.text, terms ? ")" : "");
    end_heading(printer, block);
    for (size_t i = 0; i < json_array_size(lines); i++) {
        const json_t *line = json_array_get(lines, i);
        append_source_line(printer, get_integer(line, "line"), get_string(line, "text"));
    }
    append_explanation(printer, block);
}

static void append_confidence(Printer printer, double confidence, const char *hit_name) {
    bool is_low = confidence < LOW_CONFIDENCE_THRESHOLD;
    if (!isnan(confidence)) {
        g_string_append_printf(
            printer.text,
            "\n%s%sThe chance that one of the first %d %s must change is about %.0f%%.%s\n",
            is_low ? printer.warning : "", is_low ? "Nothing matches well. " : "", CONFIDENCE_TOP_K,
            hit_name, CLAMP(round(confidence * 20) * 5, 5, 95), printer.reset);
    }
}

char *hits_json_to_text(const json_t *result, bool has_colors) {
    GString *text = g_string_new(NULL);
    Printer printer = has_colors ? (Printer){text, "\033[1;36m", "\033[2m", "\033[1;33m", "\033[0m"}
                                 : (Printer){text, "", "", "", ""};
    const json_t *sites = json_object_get(result, "sites");
    const json_t *blocks = json_object_get(result, "results");
    const json_t *weights = json_object_get(result, "view_weights");
    for (size_t i = 0; i < json_array_size(sites); i++) {
        append_site(printer, json_array_get(sites, i));
    }
    append_confidence(printer, get_number(result, "site_confidence"), "sites");
    g_string_append(text, json_array_size(blocks) ? "\nWhole blocks:\n" : "");
    for (size_t i = 0; i < json_array_size(blocks); i++) {
        append_block(printer, json_array_get(blocks, i));
    }
    if (weights) {
        g_string_append_printf(
            text, "\nThe views' weights for this request: text %.2f, local %.2f, GLIDE %.2f.\n",
            get_number(weights, "text"), get_number(weights, "local"),
            get_number(weights, "glide"));
    }
    append_confidence(printer, get_number(result, "confidence"), "blocks");
    return g_string_free(text, FALSE);
}

char *hits_to_text(Hits *hits, int top_k, bool has_colors) {
    g_autoptr(json_t) result = hits_to_json(hits, NULL, top_k);
    return hits_json_to_text(result, has_colors);
}
