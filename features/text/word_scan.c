#include "features/text/word_scan.h"

#include <glib.h>

typedef enum { SEPARATOR, UNSPACED, LOWER, UPPER, DIGIT } CharacterKind;

typedef struct {
    CharacterKind kind; // caseless letters other than Han and kana count as LOWER
    gunichar folded;
    int size;
} Character;

// The prolonged sound marks and halfwidth voicing marks of kana belong to Unicode's Common script.
static bool is_han_or_kana(gunichar code) {
    GUnicodeScript script = g_unichar_get_script(code);
    return script == G_UNICODE_SCRIPT_HAN || script == G_UNICODE_SCRIPT_HIRAGANA ||
           script == G_UNICODE_SCRIPT_KATAKANA || code == 0x30fc || code == 0xff70 ||
           code == 0xff9e || code == 0xff9f;
}

static Character read_unicode(const char *text) {
    gunichar code = g_utf8_get_char_validated(text, -1);
    if (!g_unichar_validate(code)) {
        return (Character){SEPARATOR, 0, 1};
    }
    CharacterKind kind = !g_unichar_isalnum(code)  ? SEPARATOR
                         : is_han_or_kana(code)    ? UNSPACED
                         : g_unichar_isupper(code) ? UPPER
                         : g_unichar_isalpha(code) ? LOWER
                                                   : DIGIT;
    return (Character){kind, g_unichar_tolower(code), g_unichar_to_utf8(code, NULL)};
}

static inline Character read_character(const char *text, WordRule rule) {
    uint8_t byte = *text;
    if ((byte >= 'a' && byte <= 'z') || (byte == '_' && rule == WORDS_WHOLE)) {
        return (Character){LOWER, byte, 1};
    }
    if (byte >= 'A' && byte <= 'Z') {
        return (Character){UPPER, byte | 0x20U, 1};
    }
    if (byte >= 0x80) {
        return read_unicode(text);
    }
    return (Character){byte >= '0' && byte <= '9' ? DIGIT : SEPARATOR, byte, 1};
}

// True for the S of AESState, but false for the O of FIFOs.
static bool starts_word_after_acronym(const char *rest) {
    Character next = read_character(rest, WORDS_SPLIT);
    return next.kind == LOWER &&
           (*rest != 's' || read_character(rest + 1, WORDS_SPLIT).kind == LOWER);
}

static inline bool starts_subword(CharacterKind previous, CharacterKind kind, const char *rest) {
    if (previous == UPPER && kind != DIGIT) {
        return kind == UPPER && starts_word_after_acronym(rest);
    }
    return kind != previous;
}

static constexpr uint64_t FNV_OFFSET_BASIS = 0xcbf29ce484222325U;

static inline uint64_t hash_character(uint64_t hash, Character character) {
    return (hash ^ character.folded) * 0x100000001b3U;
}

// `first` is the UNSPACED character at `text`.
static Word read_bigram(const char *text, Character first) {
    Word word = {text, first.size, hash_character(FNV_OFFSET_BASIS, first), 0};
    Character second = read_character(text + first.size, WORDS_SPLIT);
    if (second.kind == UNSPACED) {
        word.length += second.size;
        word.hash = hash_character(word.hash, second);
        bool has_third = read_character(text + word.length, WORDS_SPLIT).kind == UNSPACED;
        word.overlap = has_third ? second.size : 0;
    }
    return word;
}

bool word_scan_next(Word *word, const char **cursor, WordRule rule) {
    const char *text = *cursor;
    Character character = read_character(text, rule);
    for (; character.kind == SEPARATOR; character = read_character(text, rule)) {
        if (!*text) {
            return false;
        }
        text += character.size;
    }
    if (character.kind == UNSPACED) {
        *word = read_bigram(text, character);
        *cursor = text + word->length - word->overlap;
        return true;
    }
    const char *start = text;
    uint64_t hash = FNV_OFFSET_BASIS;
    CharacterKind previous = SEPARATOR;
    do {
        hash = hash_character(hash, character);
        previous = character.kind;
        text += character.size;
        character = read_character(text, rule);
    } while (
        character.kind >= LOWER &&
        (rule == WORDS_WHOLE || !starts_subword(previous, character.kind, text + character.size)));
    *word = (Word){start, (size_t)(text - start), hash, 0};
    *cursor = text;
    return true;
}
