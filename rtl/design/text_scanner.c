#include "rtl/design/text_scanner.h"

#include <glib.h>

static bool is_word_character(char character) {
    return g_ascii_isalnum(character) || character == '_' || character == '$';
}

const char *text_skip_past(const char *cursor, const char *end, const char *delimiter) {
    const char *found = memmem(cursor, end - cursor, delimiter, strlen(delimiter));
    return found ? found + strlen(delimiter) : end;
}

const char *text_skip_escaped(const char *cursor, const char *end, char delimiter) {
    for (; cursor < end && *cursor != delimiter && *cursor != '\n'; cursor++) {
        if (*cursor == '\\' && end - cursor > 2) {
            cursor += cursor[1] == '\r' ? 2 : 1;
        }
    }
    return cursor + (cursor < end);
}

TextToken text_read_token(const char *cursor, const char *end) {
    while (cursor < end) {
        if (end - cursor > 1 && cursor[0] == '/' && (cursor[1] == '/' || cursor[1] == '*')) {
            cursor = text_skip_past(cursor + 2, end, cursor[1] == '/' ? "\n" : "*/");
        } else if (!g_ascii_isgraph(*cursor)) {
            cursor++;
        } else if (*cursor == '"') {
            return (TextToken){cursor, text_skip_escaped(cursor + 1, end, '"')};
        } else {
            TextToken token = {cursor, cursor + 1};
            while ((*cursor == '`' || is_word_character(*cursor)) && token.end < end &&
                   is_word_character(*token.end)) {
                token.end++;
            }
            return token;
        }
    }
    return (TextToken){end, end};
}
