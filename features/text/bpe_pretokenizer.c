// A hand-written matcher for this pattern:
//   's|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+
#include "features/text/bpe_pretokenizer.h"

#include <glib.h>
#include <string.h>
#include <utf8proc.h>

typedef enum { END, LETTER, NUMBER, SPACE, OTHER } CharacterKind;

typedef struct {
    CharacterKind kind;
    size_t size;
} Character;

static Character read_unicode(const char *text) {
    int32_t code = 0;
    ssize_t size = utf8proc_iterate((const uint8_t *)text, (ssize_t)strnlen(text, 4), &code);
    if (size < 0) {
        return (Character){OTHER, 1};
    }
    const char *category = utf8proc_category_string(code);
    CharacterKind kind = *category == 'L'                   ? LETTER
                         : *category == 'N'                 ? NUMBER
                         : *category == 'Z' || code == 0x85 ? SPACE
                                                            : OTHER;
    return (Character){kind, (size_t)size};
}

static inline Character read_character(const char *text) {
    uint8_t byte = *text;
    if (byte >= 0x80) {
        return read_unicode(text);
    }
    CharacterKind kind = g_ascii_isalpha(byte)                           ? LETTER
                         : g_ascii_isdigit(byte)                         ? NUMBER
                         : byte == ' ' || (byte >= '\t' && byte <= '\r') ? SPACE
                         : byte                                          ? OTHER
                                                                         : END;
    return (Character){kind, 1};
}

static size_t match_contraction(const char *text) {
    static const char *const contractions[] = {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"};
    for (size_t i = 0; *text == '\'' && i < G_N_ELEMENTS(contractions); i++) {
        if (strncmp(text, contractions[i], strlen(contractions[i])) == 0) {
            return strlen(contractions[i]);
        }
    }
    return 0;
}

size_t bpe_get_word_size(const char *text) {
    size_t size = match_contraction(text);
    if (size > 0) {
        return size;
    }
    size = *text == ' ' && text[1];
    Character next = read_character(text + size);
    CharacterKind kind = next.kind;
    size_t last_offset = 0;
    for (; next.kind == kind; next = read_character(text + size)) {
        last_offset = size;
        size += next.size;
    }
    // The last character of a whitespace run belongs to the next word.
    return kind == SPACE && next.kind != END && last_offset > 0 ? last_offset : size;
}
