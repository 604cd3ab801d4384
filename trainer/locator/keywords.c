#include "trainer/locator/keywords.h"

#include "features/ranker/terms.h"

#include <math.h>
#include <string.h>

enum { MAX_KEYWORDS = 12, MIN_DOCUMENT_FREQUENCY = 3, MIN_WORD_LENGTH = 3 };

struct Keywords {
    GHashTable *document_frequencies; // counter: word -> request count
    uint32_t request_count;
};

// A counter maps a word to a double.
static GHashTable *counter_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

static void counter_increment(GHashTable *counter, const char *word) {
    double *count = g_hash_table_lookup(counter, word);
    if (!count) {
        count = g_new0(double, 1);
        g_hash_table_insert(counter, g_strdup(word), count);
    }
    *count += 1;
}

static double counter_get(GHashTable *counter, const char *word) {
    const double *count = g_hash_table_lookup(counter, word);
    return count ? *count : 0;
}

static GHashTable *count_words(const char *text) {
    GHashTable *counter = counter_new();
    for (Word word; word_scan_next(&word, &text, WORDS_SPLIT);) {
        if (word.length >= MIN_WORD_LENGTH && !g_ascii_isdigit(*word.start) &&
            terms_hash_stem(word)) {
            g_autofree char *lower = g_utf8_strdown(word.start, (gssize)word.length);
            counter_increment(counter, lower);
        }
    }
    return counter;
}

Keywords *keywords_new(const DatasetSummary *summary) {
    Keywords *keywords = g_new(Keywords, 1);
    *keywords = (Keywords){counter_new(), summary->request_count};
    for (uint32_t i = 0; i < summary->request_count; i++) {
        g_autoptr(GHashTable) counter = count_words(summary->requests[i].text);
        g_autoptr(GPtrArray) words = g_hash_table_get_keys_as_ptr_array(counter);
        for (guint j = 0; j < words->len; j++) {
            counter_increment(keywords->document_frequencies, words->pdata[j]);
        }
    }
    return keywords;
}

void keywords_free(Keywords *keywords) {
    g_hash_table_unref(keywords->document_frequencies);
    g_free(keywords);
}

static gint compare_alphabetically(gconstpointer a, gconstpointer b) {
    return strcmp(a, b);
}

static gint compare_by_weight_descending(gconstpointer a, gconstpointer b, gpointer weights) {
    double difference = counter_get(weights, b) - counter_get(weights, a);
    return difference == 0 ? compare_alphabetically(a, b) : (difference > 0) - (difference < 0);
}

json_t *keywords_extract(const Keywords *keywords, const char *text) {
    g_autoptr(GHashTable) weights = count_words(text);
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, weights);
    for (gpointer word, weight; g_hash_table_iter_next(&iterator, &word, &weight);) {
        double document_frequency = counter_get(keywords->document_frequencies, word);
        if (document_frequency >= MIN_DOCUMENT_FREQUENCY) {
            *(double *)weight *= log(keywords->request_count / document_frequency);
            g_ptr_array_add(words, word);
        }
    }
    g_ptr_array_sort_values_with_data(words, compare_by_weight_descending, weights);
    g_ptr_array_set_size(words, (int)MIN(words->len, MAX_KEYWORDS));
    g_ptr_array_sort_values(words, compare_alphabetically);
    json_t *list = json_array();
    for (guint i = 0; i < words->len; i++) {
        json_array_append_new(list, json_make_string(words->pdata[i]));
    }
    return list;
}
