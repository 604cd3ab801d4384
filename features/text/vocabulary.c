// Learns a lowercase vocabulary of whole words, with single characters as the fallback for other
// words.
#include "features/text/tokenizer.h"

#include "features/text/bert_pretokenizer.h"

#include <string.h>

static bool count_word(void *counts, const char *word, size_t size) {
    if (word && size > 1 &&
        word[0] != '[') { // single characters and special tokens are always included
        char *key = g_strndup(word, size);
        size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, key));
        g_hash_table_insert(counts, key, GSIZE_TO_POINTER(count + 1));
    }
    return true;
}

static int compare_by_frequency(const void *left, const void *right, void *counts) {
    size_t a = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, left));
    size_t b = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, right));
    return a != b ? (a < b) - (a > b) : strcmp(left, right);
}

char *tokenizer_learn_vocabulary(const char *const *texts, size_t count, int max_size) {
    GString *vocabulary = g_string_new("");
    for (const char *const *token = bert_special_tokens; *token; token++, max_size--) {
        g_string_append_printf(vocabulary, "%s\n", *token);
    }
    for (int character = '!'; character <= '~'; character++, max_size--) {
        g_string_append_printf(vocabulary, "%c\n", character);
        if (g_ascii_isalnum(character)) {
            g_string_append_printf(vocabulary, "##%c\n", character);
            max_size--;
        }
    }
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < count; i++) {
        bert_pretokenize(texts[i], true, count_word, counts);
    }
    g_autoptr(GPtrArray) words = g_hash_table_get_keys_as_ptr_array(counts);
    g_ptr_array_sort_values_with_data(words, compare_by_frequency, counts);
    for (int i = 0; i < MIN(max_size, (int)words->len); i++) {
        g_string_append_printf(vocabulary, "%s\n", (const char *)words->pdata[i]);
    }
    return g_string_free(vocabulary, FALSE);
}
