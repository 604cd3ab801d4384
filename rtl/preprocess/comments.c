// Extracts comments from the gaps between tokens and assigns them to blocks.
#include "rtl/preprocess/comments.h"

#include <string.h>

enum { MAX_COMMENT_BYTES = 1024 }; // applies separately to leading and trailing comments

typedef struct {
    const char *start, *end;
    const char *line;       // start of the line on which the comment begins
    uint32_t newline_count; // since the preceding token or comment
} Comment;

// Advances `comment` to the next comment before `limit`. Returns false if there is none.
static bool find_next_comment(Comment *comment, const char *limit) {
    const char *cursor = comment->end;
    comment->newline_count = 0;
    for (; cursor + 1 < limit && (cursor[0] != '/' || (cursor[1] != '/' && cursor[1] != '*'));
         cursor++) {
        if (*cursor == '\n') {
            comment->newline_count++;
            comment->line = cursor + 1;
        }
    }
    if (cursor + 1 >= limit) {
        return false;
    }
    const char *terminator = cursor[1] == '*' ? strstr(cursor + 2, "*/") : NULL;
    comment->start = cursor;
    comment->end = MIN(terminator ? terminator + 2 : strchrnul(cursor, '\n'), limit);
    return true;
}

static void append_comment(GString *text, const Comment *comment) {
    g_string_append(text, text->len ? "\n" : "");
    g_string_append_len(text, comment->start, comment->end - comment->start);
}

// Appends the trailing comments of the token that ends at `offset`: those on its line, and
// continuations in the same column on the following lines. Returns the last one.
static Comment read_trailing_comments(GString *text, const LexedFile *lexed, uint32_t offset,
                                      const char *limit) {
    uint32_t line =
        g_array_index(lexed->line_starts, uint32_t, lexed_file_get_line(lexed, offset) - 1);
    Comment last = {.end = lexed->text + offset, .line = lexed->text + line};
    for (Comment next = last; find_next_comment(&next, limit); last = next) {
        bool is_continuation = last.start && next.newline_count == 1 &&
                               next.start - next.line == last.start - last.line;
        if (next.newline_count > 0 && !is_continuation) {
            break;
        }
        append_comment(text, &next);
    }
    return last;
}

static bool mentions_license(const Comment *comment) {
    static GRegex *pattern;
    if (g_once_init_enter(&pattern)) {
        g_once_init_leave(&pattern, g_regex_new("copyright|SPDX-|licen[cs]e|all rights reserved",
                                                G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL));
    }
    return g_regex_match_full(pattern, comment->start, comment->end - comment->start, 0, 0, NULL,
                              NULL);
}

static void read_leading_comments(GString *text, const LexedFile *lexed, uint32_t start) {
    const char *limit = lexed->text + start;
    const RawToken *first = lexed_file_find_token(lexed, 0);
    const RawToken *token = lexed_file_find_token(lexed, start);
    Comment comment = {.end = lexed->text};
    if (token > first) {
        comment = read_trailing_comments(text, lexed, token[-1].end, limit);
        g_string_truncate(text, 0);
    }
    // A license header may follow an include guard's four tokens, and ends at a blank line.
    bool is_header = token == first || (lexed->has_include_guard && token == first + 4);
    bool in_license = false;
    while (find_next_comment(&comment, limit)) {
        in_license =
            is_header && (mentions_license(&comment) || (in_license && comment.newline_count < 2));
        append_comment(text, &comment);
        if (in_license) {
            g_string_truncate(text, 0);
        }
    }
    if (text->len > MAX_COMMENT_BYTES) {
        const char *truncated_start =
            g_utf8_find_next_char(text->str + text->len - MAX_COMMENT_BYTES - 1, NULL);
        const char *line = strchr(truncated_start, '\n');
        g_string_erase(text, 0, (line ? line + 1 : truncated_start) - text->str);
    }
}

char *comments_extract_adjacent(const LexedFile *lexed, uint32_t start, uint32_t end) {
    GString *text = g_string_new(NULL);
    read_leading_comments(text, lexed, start);

    const RawToken *next = lexed_file_find_token(lexed, end);
    if (next->kind == TOKEN_Comma &&
        lexed_file_get_line(lexed, next->start) == lexed_file_get_line(lexed, end)) {
        end = (next++)->end; // separator in a parameter port list
    }
    size_t limit = text->len + MAX_COMMENT_BYTES;
    read_trailing_comments(text, lexed, end, lexed->text + next->start);
    if (text->len > limit) {
        g_string_truncate(text,
                          g_utf8_find_prev_char(text->str, text->str + limit + 1) - text->str);
    }
    return g_string_free(text, FALSE);
}
