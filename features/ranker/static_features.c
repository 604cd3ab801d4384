#include "features/ranker/static_features.h"

#include "features/ranker/ranker_input.h"
#include "features/ranker/terms.h"

#include <math.h>
#include <string.h>

enum { MAX_MODULE_WORDS = 8, MAX_COMMENT_WORDS = 24, MAX_SUMMARY_WORDS = 48 };

static bool contains_substring(const GString *text, const char *substring) {
    return strstr(text->str, substring) != NULL;
}

// Whether the last assigned value in `code` consists only of `characters`.
static bool ends_with_value(const char *code, const char *characters) {
    const char *value = strrchr(code, '=');
    return value && value[1 + strspn(value + 1, characters)] == '\0';
}

static size_t get_max_line_length(const char *text) {
    size_t max_length = 0;
    while (*text) {
        size_t length = strcspn(text, "\n");
        max_length = MAX(max_length, length);
        text += length + (text[length] != '\0');
    }
    return max_length;
}

static float count_distinct_identifiers(const char *text) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (Word identifier; word_scan_next(&identifier, &text, WORDS_WHOLE);) {
        g_hash_table_add(seen, GSIZE_TO_POINTER(identifier.hash));
    }
    return (float)g_hash_table_size(seen);
}

void block_compute_static_features(uint8_t *features, const Block *block,
                                   const BlockFields *fields) {
    const GString *code = fields->code;
    float values[STATIC_FEATURE_COUNT] = {
        contains_substring(fields->comments, "TODO") ||
            contains_substring(fields->comments, "FIXME"),
        ends_with_value(code->str, "01'bdh; \t\n"),
        ends_with_value(code->str, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.[]; \t\n"),
        contains_substring(code, "unused"),
        contains_substring(code, "$display") || contains_substring(code, "assert"),
        contains_substring(code, "::"),
        contains_substring(code, "=="),
        contains_substring(code, "{"),
        contains_substring(code, "for (") || contains_substring(code, "for("),
        strpbrk(code->str, "&|") != NULL,
        strpbrk(code->str, "+-*") != NULL,
        code->str[strcspn(code->str, "[=")] == '[',
        contains_substring(fields->defined_names, "_o\n"),
        (float)MIN(get_max_line_length(block->text), 120) / 100,
        log1pf(count_distinct_identifiers(fields->defined_names->str)) / 2,
        log1pf(count_distinct_identifiers(code->str)) / 2,
    };
    for (int i = 0; i < STATIC_FEATURE_COUNT; i++) {
        features[i] = quantize_feature(values[i]);
    }
}

static int append_words(GString *summary, const char *text, int max_words) {
    int count = 0;
    for (Word word; count < max_words && word_scan_next(&word, &text, WORDS_SPLIT); count++) {
        terms_append_word(summary, word);
    }
    return count;
}

// Appends the identifiers of `text` that are not in `seen`, each followed by a comma. Returns the
// remaining `word_budget`.
static int append_identifiers(GString *summary, GHashTable *seen, const char *text,
                              int word_budget) {
    for (Word identifier; word_budget > 0 && word_scan_next(&identifier, &text, WORDS_WHOLE);) {
        if (g_ascii_isdigit(*identifier.start) ||
            !g_hash_table_add(seen, GSIZE_TO_POINTER(identifier.hash))) {
            continue;
        }
        int previous_budget = word_budget;
        Word word;
        for (const char *cursor = identifier.start;
             word_budget > 0 && word_scan_next(&word, &cursor, WORDS_SPLIT) &&
             word.start < identifier.start + identifier.length;) {
            if (terms_hash_stem(word)) {
                terms_append_word(summary, word);
                word_budget--;
            }
        }
        g_string_append(summary, word_budget < previous_budget ? "," : "");
    }
    return word_budget;
}

void block_append_summary(GString *summary, const Block *block, const BlockFields *fields) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    int word_budget = MAX_SUMMARY_WORDS - append_words(summary, block->module, MAX_MODULE_WORDS);
    g_string_append_c(summary, ':');
    word_budget -= append_words(summary, block->comment, MAX_COMMENT_WORDS);
    g_string_append_c(summary, '.');
    word_budget = append_identifiers(summary, seen, fields->defined_names->str, word_budget);
    append_identifiers(summary, seen, fields->code->str, word_budget);
    g_string_truncate(summary, summary->len - 1);
}
