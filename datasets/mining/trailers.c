// As for git-interpret-trailers, a paragraph after the first is a trailer block if it is the last
// and has only trailers, or if at least a quarter of it is trailers and one has a well-known key.
// Git accepts only the last paragraph, but a squashed commit has a block for each original message.
#include "datasets/mining/trailers.h"

#include <glib.h>

typedef enum { LINE_PROSE, LINE_TRAILER, LINE_KNOWN_TRAILER } LineKind;

static LineKind classify_line(const char *line) {
    static GRegex *pattern;
    if (g_once_init_enter_pointer(&pattern)) {
        g_once_init_leave_pointer(
            &pattern,
            g_regex_new(
                "^(?:(\\h*+(?:(?:" TRAILER_KEY_PATTERN ")\\h*:|\\(cherry[ -]picked from ))"
                "|(?:[a-z][\\w-]*+|differential revision)\\h*:(?!//|:)|(?-i:BUG|TEST|BRANCH)=)",
                G_REGEX_CASELESS | G_REGEX_OPTIMIZE, 0, NULL));
    }
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, line, 0, &match)) {
        return LINE_PROSE;
    }
    return g_match_info_get_match_count(match) > 1 ? LINE_KNOWN_TRAILER : LINE_TRAILER;
}

static bool is_blank(const char *line) {
    return !line[strspn(line, " \t")];
}

static void append_paragraph(GString *text, char *const *lines, size_t line_count, bool is_last) {
    g_autofree bool *is_trailer = g_new(bool, line_count);
    size_t trailer_count = 0;
    bool has_known_key = false;
    for (size_t i = 0; i < line_count; i++) {
        LineKind kind = classify_line(lines[i]);
        is_trailer[i] =
            kind != LINE_PROSE || (i > 0 && is_trailer[i - 1] && g_ascii_isspace(*lines[i]));
        trailer_count += is_trailer[i];
        has_known_key |= kind == LINE_KNOWN_TRAILER;
    }
    bool is_block = (is_last && trailer_count == line_count) ||
                    (has_known_key && 4 * trailer_count >= line_count);
    g_string_append(text, "\n\n");
    for (size_t i = 0; i < line_count; i++) {
        if (!is_block || !is_trailer[i]) {
            g_string_append_c(g_string_append(text, lines[i]), '\n');
        }
    }
}

char *trailers_remove(const char *message) {
    g_autofree char *stripped = g_strstrip(g_strdup(message));
    g_auto(GStrv) lines = g_strsplit(stripped, "\n", -1);
    GString *text = g_string_new(NULL);
    char **line = lines;
    for (; *line && !is_blank(*line); line++) {
        g_string_append_c(g_string_append(text, *line), '\n');
    }
    while (*line) {
        size_t line_count = 0;
        while (line[line_count] && !is_blank(line[line_count])) {
            line_count++;
        }
        if (line_count > 0) {
            append_paragraph(text, line, line_count, !line[line_count]);
        }
        line += MAX(line_count, 1);
    }
    return g_string_free_and_steal(text);
}
