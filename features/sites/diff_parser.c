#include "features/sites/diff_parser.h"

#include "base/bom.h"

#include <string.h>

// A timestamp follows a tab. Git quotes a path that has unusual bytes.
static const char *parse_path(char *text) {
    text[strcspn(text, "\t")] = '\0';
    size_t length = strlen(g_strchomp(text));
    if (length > 2 && text[0] == '"' && text[length - 1] == '"' && text[length - 2] != '\\') {
        text[length - 1] = '\0';
        g_autofree char *unquoted = g_strcompress(text + 1);
        g_strlcpy(text, unquoted, length);
    }
    return text;
}

// Parses "START[,COUNT]" at *cursor, after `prefix`.
static bool parse_range(uint32_t *start, uint32_t *count, char **cursor, const char *prefix) {
    if (!g_str_has_prefix(*cursor, prefix) || !g_ascii_isdigit((*cursor)[strlen(prefix)])) {
        return false;
    }
    uint64_t first = g_ascii_strtoull(*cursor + strlen(prefix), cursor, 10);
    uint64_t length = **cursor == ',' ? g_ascii_strtoull(*cursor + 1, cursor, 10) : 1;
    *start = first - (length > 0 && first > 0);
    *count = length;
    return first < INT32_MAX && length < INT32_MAX;
}

// *index is that of the hunk's header, and then that of its last line.
static Status parse_hunk(Diff *diff, DiffHunk hunk, guint *index) {
    char *cursor = diff->lines->pdata[*index];
    uint32_t counts[DIFF_SIDE_COUNT];
    if (!hunk.paths[DIFF_OLD] ||
        !parse_range(&hunk.starts[DIFF_OLD], &counts[DIFF_OLD], &cursor, "@@ -") ||
        !parse_range(&hunk.starts[DIFF_NEW], &counts[DIFF_NEW], &cursor, " +")) {
        return error_input("line %u of the diff: expected '@@ -LINE,COUNT +LINE,COUNT @@' after "
                           "'--- FILE' and '+++ FILE'",
                           *index + 1);
    }
    hunk.first_line = *index + 1;
    while (counts[DIFF_OLD] + counts[DIFF_NEW] > 0) {
        const char *line = ++*index < diff->lines->len ? diff->lines->pdata[*index] : "@";
        bool is_valid = !*line || strchr(" -+\\", *line);
        for (DiffSide side = 0; side < DIFF_SIDE_COUNT; side++) {
            is_valid = is_valid && (!diff_line_has_side(line, side) || counts[side]-- > 0);
        }
        if (!is_valid) {
            return error_input("line %u of the diff: the hunk does not have the line counts of its "
                               "header, on line %u",
                               *index + 1, hunk.first_line);
        }
    }
    hunk.line_count = *index + 1 - hunk.first_line;
    g_array_append_val(diff->hunks, hunk);
    return STATUS_OK;
}

Status diff_parse(Diff *diff, const char *text) {
    *diff = (Diff){g_strdup(text + bom_get_length(text)), g_ptr_array_new(),
                   g_array_new(FALSE, FALSE, sizeof(DiffHunk))};
    for (char *line = diff->text; *line;) {
        char *end = strchrnul(line, '\n');
        char *next = end + (*end == '\n');
        end[end > line && end[-1] == '\r' ? -1 : 0] = '\0';
        g_ptr_array_add(diff->lines, line);
        line = next;
    }
    DiffHunk hunk = {0};
    char **lines = (char **)diff->lines->pdata;
    for (guint i = 0; i < diff->lines->len; i++) {
        if (g_str_has_prefix(lines[i], "--- ") && i + 1 < diff->lines->len &&
            g_str_has_prefix(lines[i + 1], "+++ ")) {
            hunk.paths[DIFF_OLD] = parse_path(lines[i] + strlen("--- "));
            hunk.paths[DIFF_NEW] = parse_path(lines[++i] + strlen("+++ "));
        } else if (g_str_has_prefix(lines[i], "@@")) {
            TRY(parse_hunk(diff, hunk, &i));
        }
    }
    return diff->hunks->len > 0 ? STATUS_OK
                                : error_input("the diff has no hunk; expected the output of 'git "
                                              "diff' or 'diff -u', without colors");
}

void diff_clear(Diff *diff) {
    g_clear_pointer(&diff->text, g_free);
    g_clear_pointer(&diff->lines, g_ptr_array_unref);
    g_clear_pointer(&diff->hunks, g_array_unref);
}
