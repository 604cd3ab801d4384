// Splits Verilog text into words without preprocessing or allocating. It is much cheaper than the
// front end's lexer, for files that may never be parsed.
#pragma once

#include <string.h>

typedef struct {
    const char *start, *end;
} TextToken;

// Returns the next word, directive, string or other ASCII character; an empty token at `end`.
TextToken text_read_token(const char *cursor, const char *end);

// These return the position after the next `delimiter`, or `end`.
const char *text_skip_past(const char *cursor, const char *end, const char *delimiter);
// Also stops after a newline. A backslash escapes a character, as in a string or a `define.
const char *text_skip_escaped(const char *cursor, const char *end, char delimiter);

static inline bool text_token_has_prefix(TextToken token, const char *prefix) {
    size_t length = strlen(prefix);
    return (size_t)(token.end - token.start) >= length && memcmp(token.start, prefix, length) == 0;
}

static inline bool text_token_equals(TextToken token, const char *text) {
    return (size_t)(token.end - token.start) == strlen(text) && text_token_has_prefix(token, text);
}
