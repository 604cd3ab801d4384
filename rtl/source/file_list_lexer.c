// A comment can start only at a word boundary, because paths contain // and globs contain /*.
#include "rtl/source/file_list_lexer.h"

#include "base/bom.h"

#include <string.h>

#define ESCAPED_PLUS "\x01" // placeholder for a + that is not a separator

typedef struct {
    const char *position;
    const char *path;
    uint32_t line;
} Cursor;

static void clear_word(void *memory) {
    ListWord *word = memory;
    g_free(word->text);
    g_strfreev(word->parts);
    g_free(word->unset_variable);
}

static void advance_cursor(Cursor *cursor, const char *target) {
    for (; cursor->position < target; cursor->position++) {
        cursor->line += *cursor->position == '\n' ||
                        (cursor->position[0] == '\r' && cursor->position[1] != '\n');
    }
}

static bool is_space(const char *position) {
    return g_ascii_isspace(*position) ||
           (position[0] == '\\' && (position[1] == '\n' || position[1] == '\r'));
}

static Status skip_to_word(Cursor *cursor) {
    while (true) {
        const char *position = cursor->position;
        if (is_space(position)) {
            advance_cursor(cursor, position + 1);
        } else if (*position == '#' || strncmp(position, "//", 2) == 0) {
            advance_cursor(cursor, position + strcspn(position, "\r\n"));
        } else if (strncmp(position, "/*", 2) != 0) {
            return STATUS_OK;
        } else {
            const char *comment_end = strstr(position + 2, "*/");
            if (!comment_end) {
                return error_input("%s:%u: unterminated /* comment", cursor->path, cursor->line);
            }
            advance_cursor(cursor, comment_end + 2);
        }
    }
}

static void append_escaped(GString *text, const char *value, size_t length) {
    for (size_t i = 0; i < length; i++) {
        g_string_append_c(text, value[i] == '+' ? ESCAPED_PLUS[0] : value[i]);
    }
}

// Expands $NAME, ${NAME} or $(NAME). Any other $, as in $clog2(8), is copied unchanged.
static void expand_variable(GString *text, char **unset_variable, Cursor *cursor) {
    const char *start = cursor->position + 1;
    const char *closing_bracket = *start == '{' ? "}" : *start == '(' ? ")" : "";
    start += strlen(closing_bracket);
    size_t length = strspn(start, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_");
    bool is_variable =
        length > 0 && strncmp(start + length, closing_bracket, strlen(closing_bracket)) == 0;
    g_autofree char *name = g_strndup(start, length);
    const char *value = is_variable ? g_getenv(name) : NULL;
    if (value) {
        append_escaped(text, value, strlen(value));
        cursor->position = start + length + strlen(closing_bracket);
        return;
    }
    if (is_variable && !*unset_variable) {
        *unset_variable = g_steal_pointer(&name);
    }
    g_string_append_c(text, *cursor->position++);
}

// A single quote opens a string only at the start of a word, because it also occurs in 8'hff.
static Status read_word(ListWord *word, Cursor *cursor) {
    g_autoptr(GString) text = g_string_new(NULL);
    const char *start = cursor->position;
    int quote = 0;
    while (!strchr("\r\n", *cursor->position) && (quote || !is_space(cursor->position))) {
        const char *position = cursor->position;
        if (position[0] == '\\' && position[1] && strchr("\"'$ ", position[1])) {
            g_string_append_c(text, position[1]);
            cursor->position += 2;
        } else if (quote ? *position == quote
                         : *position == '"' || (*position == '\'' && position == start)) {
            quote = quote ? 0 : (unsigned char)*position;
            cursor->position++;
        } else if (*position == '$' && quote != '\'') {
            expand_variable(text, &word->unset_variable, cursor);
        } else if (quote) {
            append_escaped(text, cursor->position++, 1);
        } else {
            g_string_append_c(text, *cursor->position++);
        }
    }
    if (quote) {
        return error_input("%s:%u: unterminated %c quote", cursor->path, cursor->line, quote);
    }
    if (text->str[0] == ESCAPED_PLUS[0]) { // the entire option is quoted
        g_strdelimit(text->str, ESCAPED_PLUS, '+');
    }
    word->parts = g_strsplit(text->str, "+", -1);
    for (char **part = word->parts; *part; part++) {
        g_strdelimit(*part, ESCAPED_PLUS, '+');
    }
    word->text = g_strjoinv("+", word->parts);
    return STATUS_OK;
}

Status file_list_split_words(GArray **words, const char *text, const char *path) {
    g_autoptr(GArray) result = g_array_new(FALSE, TRUE, sizeof(ListWord));
    g_array_set_clear_func(result, clear_word);
    Cursor cursor = {text + bom_get_length(text), path, 1};
    TRY(skip_to_word(&cursor));
    while (*cursor.position) {
        g_array_append_vals(result, &(ListWord){.line = cursor.line}, 1);
        TRY(read_word(&g_array_index(result, ListWord, result->len - 1), &cursor));
        TRY(skip_to_word(&cursor));
    }
    *words = g_steal_pointer(&result);
    return STATUS_OK;
}
