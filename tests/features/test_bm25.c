// BM25 against bm25s, and against its formula on random documents.
#include "tests/features/clock.h"
#include "tests/support/support.h"

#include "base/file.h"
#include "base/random.h"
#include "features/text/bm25.h"

#include <math.h>

typedef struct {
    double indexing, scoring;
} Timings;

static void check_case(Timings *timings, const json_t *entry) {
    const json_t *texts = json_object_get(entry, "documents");
    const json_t *queries = json_object_get(entry, "queries");
    size_t count = json_array_size(texts);
    g_autofree const char **documents = g_new(const char *, count);
    for (size_t i = 0; i < count; i++) {
        documents[i] = json_string_value(json_array_get(texts, i));
    }
    bool split = json_is_true(json_object_get(entry, "split"));
    timings->indexing -= get_cpu_seconds();
    g_autoptr(Bm25) index = bm25_new(documents, count, split ? WORDS_SPLIT : WORDS_WHOLE);
    timings->indexing += get_cpu_seconds();
    g_autofree float *scores = g_new(float, count);
    for (size_t query = 0; query < json_array_size(queries); query++) {
        timings->scoring -= get_cpu_seconds();
        bm25_score_query(scores, index, json_string_value(json_array_get(queries, query)));
        timings->scoring += get_cpu_seconds();
        const json_t *expected = json_array_get(json_object_get(entry, "scores"), query);
        for (size_t i = 0; i < count; i++) {
            double expected_score = json_number_value(json_array_get(expected, i));
            assert_true(fabs(scores[i] - expected_score) < 1e-5 * MAX(expected_score, 1));
        }
    }
}

static Timings check_cases(const char *path) {
    g_autofree char *text = NULL;
    assert_ok(file_read(&text, NULL, path));
    g_autoptr(json_t) cases = parse_json_lines(text);
    assert_true(json_array_size(cases) >= 2);
    Timings timings = {0};
    for (size_t i = 0; i < json_array_size(cases); i++) {
        check_case(&timings, json_array_get(cases, i));
    }
    return timings;
}

TEST(test_bm25_matches_bm25s) {
    check_cases(SOURCE_DIR "/tests/golden/bm25.jsonl");
}

static bool query_matches(const char *document, const char *query, WordRule rule) {
    g_autoptr(Bm25) index = bm25_new(&document, 1, rule);
    float score = NAN;
    bm25_score_query(&score, index, query);
    assert_true(score >= 0);
    return score > 0;
}

TEST(test_bm25_splits_identifiers_only_with_words_split) {
    const char *cases[][2] = {{"wr_ptr_q", "PTR"},   {"keyLen", "len"}, {"AESState", "aes"},
                              {"AESState", "state"}, {"sha256", "256"}, {"rxFIFOs", "fifos"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_true(query_matches(cases[i][0], cases[i][1], WORDS_SPLIT));
        assert_false(query_matches(cases[i][0], cases[i][1], WORDS_WHOLE));
    }
}

TEST(test_bm25_accepts_empty_and_invalid_text) {
    assert_false(query_matches("", "clock", WORDS_WHOLE));
    assert_true(query_matches("\xff"
                              "clock\xe4\xb8",
                              "clock\xf0", WORDS_SPLIT));
    g_autoptr(Bm25) index = bm25_new(NULL, 0, WORDS_WHOLE);
    bm25_score_query(NULL, index, "clock");
}

// Uses enough terms and postings to make the index grow several times.
TEST(test_bm25_large_index_matches_formula) {
    enum { DOCUMENT_COUNT = 200, VOCABULARY_SIZE = 3000 };
    static int counts[DOCUMENT_COUNT][VOCABULARY_SIZE];
    double lengths[DOCUMENT_COUNT];
    double total = 0;
    g_auto(GStrv) documents = g_new0(char *, DOCUMENT_COUNT + 1);
    Random random = {2};
    for (int i = 0; i < DOCUMENT_COUNT; i++) {
        GString *text = g_string_new("");
        total += lengths[i] = random_below(&random, 200);
        for (int position = 0; position < lengths[i]; position++) {
            uint32_t word = random_below(&random, 1 + random_below(&random, VOCABULARY_SIZE));
            counts[i][word]++;
            g_string_append_printf(text, "w_%u ", word);
        }
        documents[i] = g_string_free(text, FALSE);
    }
    g_autoptr(Bm25) index = bm25_new((const char **)documents, DOCUMENT_COUNT, WORDS_WHOLE);
    for (int word = 0; word < VOCABULARY_SIZE; word++) {
        g_autofree char *query = g_strdup_printf("W_%d", word);
        float scores[DOCUMENT_COUNT];
        bm25_score_query(scores, index, query);
        double document_frequency = 0;
        for (int i = 0; i < DOCUMENT_COUNT; i++) {
            document_frequency += counts[i][word] > 0;
        }
        double idf =
            log(1 + (DOCUMENT_COUNT - document_frequency + 0.5) / (document_frequency + 0.5));
        for (int i = 0; i < DOCUMENT_COUNT; i++) {
            double saturation = 1.5 * (0.25 + 0.75 * lengths[i] / (total / DOCUMENT_COUNT));
            assert_true(fabs(scores[i] - idf * counts[i][word] / (counts[i][word] + saturation)) <
                        1e-5);
        }
    }
}

static uint64_t hash_first_letter(Word word) {
    return word.length > 1 ? (uint64_t)*word.start : 0;
}

TEST(test_bm25_scores_distinct_custom_terms) {
    g_autoptr(Bm25) custom_index = bm25_new_with_term_hash(
        (const char *[]){"lid x heat", "lamp lift", "x"}, 3, WORDS_WHOLE, hash_first_letter);
    g_autoptr(Bm25) reference_index = bm25_new((const char *[]){"l h", "l l", ""}, 3, WORDS_WHOLE);
    float scores[2][3];
    bm25_score_distinct_terms(scores[0], custom_index, "lock x level hot");
    bm25_score_query(scores[1], reference_index, "l h");
    assert_true(scores[0][0] > 0);
    assert_memory_equal(scores[0], scores[1], sizeof scores[0]);
}

// With a file of cases from bench/text.py as argv[1], checks and times those instead of running the
// tests.
TEST(test_bm25_index_for_queries_matches_full_index) {
    const char *const documents[] = {"assign fifo_full = count == Depth;", "",
                                     "count <= count + 1;",
                                     "assign irq = fifo_full | parity_error;"};
    const char *const queries[] = {"the FIFO count is full, count it", "parity", "absent", NULL};
    enum { COUNT = G_N_ELEMENTS(documents) };
    g_autoptr(GPtrArray) terms = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0, term_count = 0; i < COUNT; i++) {
        g_ptr_array_add(terms, bm25_tokenize(&term_count, documents[i], WORDS_SPLIT, NULL));
    }
    g_autoptr(Bm25) full = bm25_new(documents, COUNT, WORDS_SPLIT);
    g_autoptr(Bm25) partial = bm25_new_for_queries((const uint64_t *const *)terms->pdata, COUNT,
                                                   WORDS_SPLIT, NULL, queries);
    for (const char *const *query = queries; *query; query++) {
        float expected[COUNT];
        float actual[COUNT];
        bm25_score_query(expected, full, *query);
        bm25_score_query(actual, partial, *query);
        assert_memory_equal(actual, expected, sizeof expected);
    }
}

int main(int argc, char **argv) {
    if (argc == 2) {
        Timings timings = check_cases(argv[1]);
        printf("indexing took %.6f s, and scoring %.6f s\n", timings.indexing, timings.scoring);
        return 0;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_bm25_index_for_queries_matches_full_index),
        cmocka_unit_test(test_bm25_matches_bm25s),
        cmocka_unit_test(test_bm25_splits_identifiers_only_with_words_split),
        cmocka_unit_test(test_bm25_scores_distinct_custom_terms),
        cmocka_unit_test(test_bm25_accepts_empty_and_invalid_text),
        cmocka_unit_test(test_bm25_large_index_matches_formula),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
