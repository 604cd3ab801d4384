// Implements Hugging Face's BertNormalizer and BertPreTokenizer one character at a time.
#include "features/text/bert_pretokenizer.h"

#include "features/text/unicode.h"

#include <glib.h>
#include <string.h>

const char *const bert_special_tokens[] = {"[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", NULL};

typedef struct {
    bool lower_case;
    WordVisitor visit;
    void *context;
    bool stopped;
    size_t character_count; // in the current word; those beyond WORD_MAX_CHARACTERS are counted but
                            // not stored
    size_t size;
    size_t marks_start; // lower bound on the offset of the word's trailing run of combining marks
    char word[WORD_MAX_CHARACTERS * 4];
} Pretokenizer;

static void emit_word(Pretokenizer *pretokenizer, const char *word, size_t size) {
    pretokenizer->stopped =
        pretokenizer->stopped || !pretokenizer->visit(pretokenizer->context, word, size);
}

static void end_word(Pretokenizer *pretokenizer) {
    if (pretokenizer->character_count > 0) {
        emit_word(pretokenizer,
                  pretokenizer->character_count <= WORD_MAX_CHARACTERS ? pretokenizer->word : NULL,
                  pretokenizer->size);
        pretokenizer->character_count = pretokenizer->size = pretokenizer->marks_start = 0;
    }
}

// Inserts `code` before any trailing marks with a higher `combining_class`, as NFD requires.
static void append_code_point(Pretokenizer *pretokenizer, int32_t code, int combining_class) {
    if (++pretokenizer->character_count > WORD_MAX_CHARACTERS) {
        return;
    }
    char *end = pretokenizer->word + pretokenizer->size;
    char *insertion_point = end;
    while (
        combining_class > 0 && insertion_point > pretokenizer->word + pretokenizer->marks_start &&
        unicode_get_combining_class((int32_t)g_utf8_get_char(g_utf8_prev_char(insertion_point))) >
            combining_class) {
        insertion_point = g_utf8_prev_char(insertion_point);
    }
    int size = g_unichar_to_utf8(code, NULL);
    memmove(insertion_point + size, insertion_point, end - insertion_point);
    g_unichar_to_utf8(code, insertion_point);
    pretokenizer->size += size;
}

static void add_normalized(Pretokenizer *pretokenizer, int32_t code, int combining_class) {
    int category = unicode_get_category(code);
    bool is_punctuation =
        code < 0x80 ? g_ascii_ispunct(code)
                    : category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_PO;
    if (is_punctuation || unicode_is_ideograph(code)) {
        end_word(pretokenizer);
        append_code_point(pretokenizer, code, 0);
        end_word(pretokenizer);
    } else {
        append_code_point(pretokenizer, code, combining_class);
    }
}

static void add_case_folded(Pretokenizer *pretokenizer, int32_t code) {
    int32_t decomposition[UNICODE_MAX_DECOMPOSITION];
    int count = unicode_decompose(decomposition, code);
    for (int i = 0; i < count; i++) {
        int combining_class = unicode_get_combining_class(decomposition[i]);
        if (combining_class == 0) {
            pretokenizer->marks_start = pretokenizer->size;
        }
        if (unicode_get_category(decomposition[i]) != UTF8PROC_CATEGORY_MN) {
            add_normalized(pretokenizer, utf8proc_tolower(decomposition[i]), combining_class);
        }
    }
}

// This and the next two functions return the number of bytes consumed.
static size_t add_unicode(Pretokenizer *pretokenizer, const char *text) {
    int32_t code = 0;
    ssize_t size = utf8proc_iterate((const uint8_t *)text, (ssize_t)strnlen(text, 4), &code);
    if (size < 0) {
        return 1;
    }
    int category = unicode_get_category(code);
    if (code == 0xfffd || category >= UTF8PROC_CATEGORY_CC) { // control, format or private use
        return size;
    }
    if (category >= UTF8PROC_CATEGORY_ZS) {
        end_word(pretokenizer);
    } else if (pretokenizer->lower_case) {
        add_case_folded(pretokenizer, code);
    } else {
        add_normalized(pretokenizer, code, 0);
    }
    return size;
}

static size_t add_punctuation(Pretokenizer *pretokenizer, const char *text) {
    size_t size = 1;
    if (text[0] == '[' && g_ascii_isupper(text[1])) {
        for (const char *const *token = bert_special_tokens; *token; token++) {
            size = strncmp(text, *token, strlen(*token)) == 0 ? strlen(*token) : size;
        }
    }
    end_word(pretokenizer);
    emit_word(pretokenizer, text, size);
    return size;
}

static size_t add_alphanumerics(Pretokenizer *pretokenizer, const char *text) {
    size_t count = 0;
    while (g_ascii_isalnum(text[count])) {
        count++;
    }
    pretokenizer->character_count += count;
    if (pretokenizer->character_count <= WORD_MAX_CHARACTERS) {
        char *end = pretokenizer->word + pretokenizer->size;
        char lowercase_bit =
            pretokenizer->lower_case ? 0x20 : 0; // digits already have this bit set
        for (size_t i = 0; i < count; i++) {
            end[i] = (char)(text[i] | lowercase_bit);
        }
        pretokenizer->size += count;
    }
    return count;
}

void bert_pretokenize(const char *text, bool lower_case, WordVisitor visit, void *context) {
    Pretokenizer pretokenizer = {.lower_case = lower_case, .visit = visit, .context = context};
    while (*text && !pretokenizer.stopped) {
        if (*text == ' ' || *text == '\n' || *text == '\t' || *text == '\r') {
            end_word(&pretokenizer);
            text++;
        } else if (g_ascii_isalnum(*text)) {
            text += add_alphanumerics(&pretokenizer, text);
        } else if (g_ascii_ispunct(*text)) {
            text += add_punctuation(&pretokenizer, text);
        } else {
            text += add_unicode(&pretokenizer, text);
        }
    }
    end_word(&pretokenizer);
}
