// Token IDs against Hugging Face's. With a file of cases from tests/peers/compare_tokenizer.py as
// argv[1], checks those instead of running the tests; argv[2] optionally names a RoBERTa model.
#include "tests/features/clock.h"
#include "tests/support/support.h"

#include "base/file.h"
#include "base/random.h"
#include "features/text/bert_pretokenizer.h"
#include "features/text/bpe.h"
#include "features/text/tokenizer.h"
#include "net/hf_hub.h"

static Tokenizer *open_minilm(bool lower_case) {
    g_autofree char *directory = NULL;
    assert_ok(hf_hub_fetch_model(&directory, "sentence-transformers/all-MiniLM-L6-v2",
                                 (const char *[]){"vocab.txt", NULL}));
    g_autofree char *path = g_build_filename(directory, "vocab.txt", NULL);
    g_autofree char *vocabulary = NULL;
    assert_ok(file_read(&vocabulary, NULL, path));
    Tokenizer *tokenizer = NULL;
    assert_ok(tokenizer_new(&tokenizer, vocabulary, lower_case, path));
    return tokenizer;
}

#define TINY_ROBERTA SOURCE_DIR "/tests/golden/roberta"

static Status open_bpe(Tokenizer **out, const char *ids, const char *merges) {
    g_autofree char *vocabulary = NULL;
    TRY(bpe_read_vocabulary(&vocabulary, ids, merges));
    return tokenizer_new(out, vocabulary, false, ids);
}

static Tokenizer *open_roberta(const char *model) {
    g_autofree char *directory = NULL;
    assert_ok(
        hf_hub_fetch_model(&directory, model, (const char *[]){"vocab.json", "merges.txt", NULL}));
    g_autofree char *ids = g_build_filename(directory, "vocab.json", NULL);
    g_autofree char *merges = g_build_filename(directory, "merges.txt", NULL);
    Tokenizer *tokenizer = NULL;
    assert_ok(open_bpe(&tokenizer, ids, merges));
    return tokenizer;
}

typedef struct {
    size_t text_count, id_count, mismatch_count;
    double seconds;
} ComparisonStats;

static void check_case(ComparisonStats *stats, const Tokenizer *tokenizer, const json_t *entry) {
    const char *text = json_string_value(json_object_get(entry, "text"));
    int max_ids = (int)json_integer_value(json_object_get(entry, "limit"));
    const json_t *expected = json_object_get(entry, "ids");
    g_autofree int32_t *ids = g_new(int32_t, MIN((size_t)max_ids, strlen(text) + 2));
    double start_seconds = get_cpu_seconds();
    size_t count = tokenizer_encode(ids, max_ids, tokenizer, text);
    stats->seconds += get_cpu_seconds() - start_seconds;
    bool equal = count == json_array_size(expected);
    for (size_t i = 0; equal && i < count; i++) {
        equal = ids[i] == json_integer_value(json_array_get(expected, i));
    }
    if (!equal && stats->mismatch_count++ < 10) {
        g_autofree char *escaped = g_strescape(text, NULL);
        fprintf(stderr, "ids differ at limit %d: %.200s\n", max_ids, escaped);
    }
    stats->text_count++;
    stats->id_count += count;
}

// Uses MiniLM's vocabulary if `roberta` is NULL.
static ComparisonStats check_cases(const char *path, const char *roberta) {
    g_autoptr(Tokenizer) cased = roberta ? open_roberta(roberta) : open_minilm(false);
    g_autoptr(Tokenizer) uncased = roberta ? open_roberta(roberta) : open_minilm(true);
    FILE *stream = fopen(path, "r");
    assert_non_null(stream);
    ComparisonStats stats = {0};
    g_autofree char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, stream) > 0;) {
        g_autoptr(json_t) entry = json_loads(line, 0, NULL);
        assert_non_null(entry);
        check_case(&stats, json_is_true(json_object_get(entry, "lower")) ? uncased : cased, entry);
    }
    fclose(stream);
    return stats;
}

TEST(test_wordpiece_matches_hugging_face) {
    ComparisonStats stats = check_cases(SOURCE_DIR "/tests/golden/tokenizer.jsonl", NULL);
    assert_true(stats.text_count > 0);
    assert_int_equal(stats.mismatch_count, 0);
}

TEST(test_bpe_matches_hugging_face) {
    ComparisonStats stats = check_cases(SOURCE_DIR "/tests/golden/bpe.jsonl", TINY_ROBERTA);
    assert_true(stats.text_count > 0);
    assert_int_equal(stats.mismatch_count, 0);
}

TEST(test_bpe_accepts_bom_and_crlf) {
    g_autofree char *plain = NULL;
    assert_ok(file_read(&plain, NULL, TINY_ROBERTA "/merges.txt"));
    g_autoptr(GString) windows_text = g_string_prepend(g_string_new(plain), "\ufeff");
    g_string_replace(windows_text, "\n", "\r\n", 0);
    g_autoptr(Tokenizer) expected = open_roberta(TINY_ROBERTA);
    g_autoptr(Tokenizer) tokenizer = NULL;
    assert_ok(open_bpe(&tokenizer, TINY_ROBERTA "/vocab.json",
                       write_temp_file("crlf", windows_text->str)));
    int32_t ids[2][16] = {0};
    assert_true(tokenizer_encode(ids[0], 16, expected, "assign floor_q") < 10);
    tokenizer_encode(ids[1], 16, tokenizer, "assign floor_q");
    assert_memory_equal(ids[0], ids[1], sizeof ids[0]);
}

TEST(test_bpe_rejects_invalid_vocabulary) {
    const char *ids = TINY_ROBERTA "/vocab.json";
    const char *cases[][3] = {{write_temp_file("gap", "{\"a\": 1}"), "", "have a unique id"},
                              {write_temp_file("few", "{\"<s>\": 0}"), "", "'</s>' is missing"},
                              {ids, "abc\n", "expected two space-separated tokens"},
                              {ids, "z z\n", "'zz' is missing"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Tokenizer *tokenizer = NULL;
        assert_int_equal(open_bpe(&tokenizer, cases[i][0], write_temp_file("merges", cases[i][1])),
                         STATUS_BAD_INPUT);
        assert_contains(error_get_message(), cases[i][2]);
    }
}

static const char small_vocabulary[] = "[UNK]\n[CLS]\n[SEP]\nre\n##set\nreset\n##s\n_\n";

static void assert_ids(const char *vocabulary, const char *text, int max_ids,
                       const char *expected) {
    g_autoptr(Tokenizer) tokenizer = NULL;
    assert_ok(tokenizer_new(&tokenizer, vocabulary, true, "vocab.txt"));
    g_autofree int32_t *ids = g_new(int32_t, max_ids);
    int count = tokenizer_encode(ids, max_ids, tokenizer, text);
    g_autoptr(GString) actual = g_string_new("");
    for (int i = 0; i < count; i++) {
        g_string_append_printf(actual, "%s%d", i ? " " : "", ids[i]);
    }
    assert_string_equal(actual->str, expected);
}

TEST(test_wordpiece_detects_unknown_word_past_truncation) {
    assert_ids(small_vocabulary, "resetss", 4, "1 5 6 2");
    assert_ids(small_vocabulary, "resetssx", 4, "1 0 2");
}

TEST(test_wordpiece_drops_invalid_utf8) {
    assert_ids(small_vocabulary, "re\xffset \xed\xa0\x80 \xc0\xaf re\xe4\xb8_\xf0\x9f", 16,
               "1 5 3 7 2");
}

TEST(test_wordpiece_accepts_bom_crlf_and_empty_lines) {
    const char *windows_text = "\ufeff[UNK]\r\n[CLS]\r\n[SEP]\r\n\r\nreset\r\n\r\n";
    assert_ids(windows_text, "Reset x", 8, "1 4 0 2");
    g_autoptr(Tokenizer) tokenizer = NULL;
    assert_ok(tokenizer_new(&tokenizer, windows_text, true, "vocab.txt"));
    assert_int_equal(tokenizer_get_vocabulary_size(tokenizer), 5);
}

TEST(test_wordpiece_rejects_invalid_vocabulary) {
    g_autofree char *huge = g_strnfill(5 << 20, 'a');
    const char *cases[][2] = {{"", "vocab.txt: the token [UNK] is missing"},
                              {"[UNK]\n[CLS]\n[SEP]x\n", "[SEP]"},
                              {"[UNK]\n\xe9\n", "UTF-8"},
                              {huge, "the limit is 4 MiB"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Tokenizer *tokenizer = NULL;
        assert_int_equal(tokenizer_new(&tokenizer, cases[i][0], true, "vocab.txt"),
                         STATUS_BAD_INPUT);
        assert_contains(error_get_message(), cases[i][1]);
    }
}

static bool join_word(void *joined, const char *word, size_t size) {
    g_string_append_c(g_string_append_len(joined, word, (gssize)size), '|');
    return true;
}

// Spacing marks of combining classes 226 and 216 survive accent stripping. U+034F is stripped, but
// has class 0, so it blocks reordering.
TEST(test_pretokenizer_orders_combining_marks) {
    g_autoptr(GString) joined = g_string_new("");
    bert_pretokenize("a\U0001d16d\u0301\U0001d165 a\U0001d16d\u034f\U0001d165", true, join_word,
                     joined);
    assert_string_equal(joined->str, "a\U0001d165\U0001d16d|a\U0001d16d\U0001d165|");
}

TEST(test_tokenizer_truncation_yields_prefix) {
    enum { LENGTH = 300 };
    g_autoptr(Tokenizer) wordpiece = open_minilm(true);
    g_autoptr(Tokenizer) bpe = open_roberta(TINY_ROBERTA);
    Random random = {1};
    for (int iteration = 0; iteration < 4000; iteration++) {
        const Tokenizer *tokenizer = random_below(&random, 2) ? wordpiece : bpe;
        char text[LENGTH + 1] = {0};
        for (size_t i = 0, size = random_below(&random, LENGTH); i < size; i++) {
            text[i] =
                (char)(random_below(&random, 2 + iteration % 200) ? 'a' + random_below(&random, 26)
                                                                  : random_below(&random, 256));
        }
        int32_t full_ids[LENGTH + 2];
        int count = tokenizer_encode(full_ids, LENGTH + 2, tokenizer, text);
        int max_ids = 2 + (int)random_below(&random, count - 1);
        g_autofree int32_t *truncated_ids = g_new(int32_t, max_ids);
        assert_int_equal(tokenizer_encode(truncated_ids, max_ids, tokenizer, text), max_ids);
        assert_memory_equal(truncated_ids, full_ids, (max_ids - 1) * sizeof *truncated_ids);
        assert_int_equal(truncated_ids[max_ids - 1], full_ids[count - 1]);
    }
}

TEST(test_tokenizer_learns_most_frequent_words) {
    g_autoptr(GString) rare_words = g_string_new("");
    for (int i = 0; i < 500; i++) {
        g_string_append_printf(rare_words, "w%d ", i);
    }
    const char *texts[] = {"Zone [SEP] zone", rare_words->str, "ZONE_clock clock"};
    g_autofree char *vocabulary = tokenizer_learn_vocabulary(texts, 3, 256);
    g_autofree char *reordered =
        tokenizer_learn_vocabulary((const char *[]){texts[2], texts[1], texts[0]}, 3, 256);
    assert_string_equal(vocabulary, reordered);
    assert_contains(vocabulary, "\n~\nzone\nclock\nw0\n");

    g_autoptr(Tokenizer) tokenizer = NULL;
    assert_ok(tokenizer_new(&tokenizer, vocabulary, true, "learned"));
    assert_int_equal(tokenizer_get_vocabulary_size(tokenizer), 256);
    int32_t ids[16];
    assert_int_equal(tokenizer_encode(ids, 16, tokenizer, "zone qz9{"), 7);
}

int main(int argc, char **argv) {
    if (argc >= 2) {
        ComparisonStats stats = check_cases(argv[1], argv[2]);
        printf("  rtlens took %.6f s: %zu texts, %zu ids, %zu texts differ\n", stats.seconds,
               stats.text_count, stats.id_count, stats.mismatch_count);
        return stats.mismatch_count > 0;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_wordpiece_matches_hugging_face),
        cmocka_unit_test(test_bpe_matches_hugging_face),
        cmocka_unit_test(test_bpe_accepts_bom_and_crlf),
        cmocka_unit_test(test_bpe_rejects_invalid_vocabulary),
        cmocka_unit_test(test_wordpiece_detects_unknown_word_past_truncation),
        cmocka_unit_test(test_wordpiece_drops_invalid_utf8),
        cmocka_unit_test(test_wordpiece_accepts_bom_crlf_and_empty_lines),
        cmocka_unit_test(test_wordpiece_rejects_invalid_vocabulary),
        cmocka_unit_test(test_pretokenizer_orders_combining_marks),
        cmocka_unit_test(test_tokenizer_truncation_yields_prefix),
        cmocka_unit_test(test_tokenizer_learns_most_frequent_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
