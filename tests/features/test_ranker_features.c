// Term extraction, block fields, ranking features and the confidence model.
#include "tests/support/support.h"

#include "base/random.h"
#include "features/ranker/block_fields.h"
#include "features/ranker/query_scores.h"
#include "features/ranker/ranking_features.h"
#include "features/text/bm25.h"
#include "models/locator/confidence.h"

#include <math.h>

static bool have_common_term(const char *first, const char *second, TermKind kind) {
    g_auto(Terms) a = terms_new();
    g_auto(Terms) b = terms_new();
    terms_extract(&a, first);
    terms_extract(&b, second);
    for (guint i = 0; i < a.by_kind[kind]->len; i++) {
        for (guint j = 0; j < b.by_kind[kind]->len; j++) {
            if (g_array_index(a.by_kind[kind], uint64_t, i) ==
                g_array_index(b.by_kind[kind], uint64_t, j)) {
                return true;
            }
        }
    }
    return false;
}

TEST(test_terms_match_prose_to_identifiers) {
    const struct {
        const char *prose, *code;
        TermKind kind;
        bool expected_match;
    } cases[] = {
        {"counting", "bit_counter_q", TERMS_STEMS, true},
        {"Enabled", "TxEnable", TERMS_STEMS, true},
        {"retries", "retry_d", TERMS_STEMS, true},
        {"stopped", "STOP_BITS", TERMS_STEMS, true},
        {"status", "stat", TERMS_STEMS, false},
        {"if the end", "if (the) end", TERMS_STEMS, false},
        {"depth of the FIFOs", "fifo_depth", TERMS_BIGRAMS, true},
        {"fifo", "fifo_depth", TERMS_BIGRAMS, false},
        {"修改波特率分频的范围", "// 波特率分频计数器", TERMS_STEMS, true},
        {"修改波特率分频的范围", "// 波特率分频计数器", TERMS_BIGRAMS, true},
        {"修改波特率分频的范围", "// 接收超时中断", TERMS_STEMS, false},
        {"タイマーが止まらない", "// 受信タイマー", TERMS_STEMS, true},
        {"修改fifo_depth的值", "fifo_depth_q", TERMS_IDENTIFIERS, true},
        {"counter", "cnt", TERMS_ABBREVIATIONS, true},
        {"requests", "req_i", TERMS_ABBREVIATIONS, true},
        {"valid", "out_vld", TERMS_ABBREVIATIONS, true},
        {"valid", "ready", TERMS_ABBREVIATIONS, false},
        {"`tx_busy`", "tx_busy_q", TERMS_IDENTIFIERS, true},
        {"tx busy", "tx_busy_q", TERMS_IDENTIFIERS, false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        if (have_common_term(cases[i].prose, cases[i].code, cases[i].kind) !=
            cases[i].expected_match) {
            fail_msg("'%s' and '%s'", cases[i].prose, cases[i].code);
        }
    }
}

TEST(test_block_fields_finds_defined_names) {
    const struct {
        BlockKind kind;
        const char *text, *defined;
        int branches;
    } cases[] = {
        {BLOCK_ALWAYS_FF,
         "always_ff @(posedge c) if (a <= b) q[i] <= x == y; else r.m <= /* z = 1; */ s ? t : u;",
         "q\nr\nm\n", 2},
        {BLOCK_ALWAYS_COMB,
         "always_comb begin : named\n case (s) Idle: {n, o} = a; // p = 2;\n endcase end", "n\no\n",
         1},
        {BLOCK_INSTANCE, "fifo #(.W(8)) u_queue (.clk, .d(x));", "fifo\nu_queue\n", 0},
        {BLOCK_TYPEDEF, "typedef enum {A = 1, B} mode_e;", "typedef\nenum\nmode_e\n", 0},
    };
    g_auto(BlockFields) fields = block_fields_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        block_fields_parse(
            &fields, &(Block){.kind = cases[i].kind, .text = cases[i].text, .comment = "// above"});
        assert_string_equal(fields.defined_names->str, cases[i].defined);
        assert_int_equal(fields.branch_count, cases[i].branches);
        assert_int_equal(fields.code->len, strlen(cases[i].text));
        assert_contains(fields.comments->str, "above");
        assert_null(strstr(fields.code->str, "/"));
    }
}

static char *make_random_text(Random *random) {
    static const char *const fragments[] = {"fifo_depth", " ",     "\n", "/*", "*/",   "//",
                                            "<=",         "(",     ")",  ";",  "\xff", "é",
                                            "if",         "State", "{",  "}",  "?"};
    GString *text = g_string_new(NULL);
    for (uint32_t remaining = random_below(random, 30); remaining > 0; remaining--) {
        g_string_append(text, fragments[random_below(random, G_N_ELEMENTS(fragments))]);
    }
    return g_string_free(text, FALSE);
}

// Within a file, features depend on block content and not on block order.
TEST(test_ranking_features_are_permutation_equivariant) {
    enum { BLOCK_COUNT = 6 };
    Random random = {5};
    for (int iteration = 0; iteration < 300; iteration++) {
        g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
        for (int i = 0; i <= 2 * BLOCK_COUNT; i++) {
            g_ptr_array_add(texts, make_random_text(&random));
        }
        Block blocks[BLOCK_COUNT];
        for (int i = 0; i < BLOCK_COUNT; i++) {
            blocks[i] = (Block){.file = i < 4 ? "a/fifo.sv" : "b.sv",
                                .module = "m",
                                .kind = random_below(&random, BLOCK_KIND_COUNT),
                                .text = texts->pdata[i + 1],
                                .comment = texts->pdata[BLOCK_COUNT + i + 1]};
        }
        Design design = {.blocks = blocks, .block_count = BLOCK_COUNT};
        g_autoptr(InvertedIndex) before = inverted_index_new(&design);
        g_auto(RankerInput) first = ranking_features_extract(before, texts->pdata[0]);
        Block moved = blocks[0];
        blocks[0] = blocks[3];
        blocks[3] = moved;
        g_autoptr(InvertedIndex) after = inverted_index_new(&design);
        g_auto(RankerInput) second = ranking_features_extract(after, texts->pdata[0]);
        assert_int_equal(second.sizes.node_count, BLOCK_COUNT + 2);
        for (size_t node = 0; node < BLOCK_COUNT + 2; node++) {
            size_t swapped_node = node == 0 || node == 3 ? 3 - node : node;
            assert_memory_equal(first.features + node * RANKING_FEATURE_COUNT,
                                second.features + swapped_node * RANKING_FEATURE_COUNT,
                                RANKING_FEATURE_COUNT);
        }
    }
}

TEST(test_query_scores_match_plain_bm25) {
    const char *const texts[] = {"fifo_depth = fifo_full;", "rx_valid = fifo_empty | rx_error;",
                                 "baud_count = 0;"};
    const char *const requests[] = {"the FIFO depth on an error", "baud and fifo"};
    enum { BLOCK_COUNT = G_N_ELEMENTS(texts), QUERY_COUNT = G_N_ELEMENTS(requests) };
    Block blocks[BLOCK_COUNT];
    for (int i = 0; i < BLOCK_COUNT; i++) {
        blocks[i] = (Block){
            .file = i ? "b.sv" : "a.sv", .module = "m", .text = texts[i], .comment = "fifo"};
    }
    Design design = {.blocks = blocks, .block_count = BLOCK_COUNT};
    g_autoptr(InvertedIndex) index = inverted_index_new(&design);
    g_autoptr(Bm25) bm25 =
        bm25_new_with_term_hash(texts, BLOCK_COUNT, WORDS_SPLIT, terms_hash_stem);
    Terms queries[QUERY_COUNT];
    ScoreSpec specs[QUERY_COUNT];
    for (uint32_t query = 0; query < QUERY_COUNT; query++) {
        queries[query] = terms_new();
        terms_extract(&queries[query], requests[query]);
        specs[query] = (ScoreSpec){FIELD_CODE, TERMS_STEMS, query, false};
    }
    float *scores[QUERY_COUNT];
    query_scores_compute(scores, index, specs, QUERY_COUNT, queries, QUERY_COUNT);
    for (int query = 0; query < QUERY_COUNT; query++) {
        float expected[BLOCK_COUNT];
        bm25_score_query(expected, bm25, requests[query]);
        for (int i = 0; i < BLOCK_COUNT; i++) {
            assert_true(fabsf(scores[query][i] - expected[i]) < 1e-6f);
        }
        g_free(scores[query]);
        terms_clear(&queries[query]);
    }
}

TEST(test_confidence_predict_matches_hand_computed_values) {
    const ConfidenceSample sample = {.inputs = {logf(3), 1, 2, -1, 0.5f}};
    assert_double_equal(confidence_predict((float[CONFIDENCE_INPUT_COUNT]){0}, &sample), 0.75,
                        1e-6);
    const float weights[CONFIDENCE_INPUT_COUNT] = {1, 0.5f, -1, 0.25f, 1.5f};
    // logit = 2 ln 3 + 0.5 - 2 - 0.25 + 0.75 = ln 9 - 1
    assert_double_equal(confidence_predict(weights, &sample), 9 / (9 + M_E), 1e-6);
}

// The labels come from an independent logistic model, not from confidence_predict.
TEST(test_confidence_fit_recovers_known_weights) {
    enum { SAMPLE_COUNT = 4000 };
    const float true_weights[CONFIDENCE_INPUT_COUNT] = {-0.4f, 0.7f, 1.2f, -0.5f, 0};
    g_autofree ConfidenceSample *cases = g_new(ConfidenceSample, SAMPLE_COUNT);
    Random random = {6};
    for (int i = 0; i < SAMPLE_COUNT; i++) {
        double logit = 0;
        for (int j = 0; j < CONFIDENCE_INPUT_COUNT; j++) {
            cases[i].inputs[j] = random_normal(&random);
            logit += (double)true_weights[j] * cases[i].inputs[j];
        }
        logit += cases[i].inputs[0]; // the top-k log-odds is also a fixed offset
        cases[i].label = random_uniform(&random, 0, 1) < 1 / (1 + exp(-logit)) ? 1.0f : 0.0f;
    }
    float weights[CONFIDENCE_INPUT_COUNT] = {0};
    confidence_fit(weights, cases, SAMPLE_COUNT);
    for (int j = 0; j < CONFIDENCE_INPUT_COUNT; j++) {
        assert_true(fabsf(weights[j] - true_weights[j]) < 0.15f);
    }
}

TEST(test_word_scan_splits_han_and_kana_into_bigrams) {
    static const char *const cases[][3] = {
        // The text, its words, and the text encoder's input.
        {"接收超时", "接收|收超|超时|", "接 收 超时"},
        {"把tx_en置1，复位", "把|tx|en|置|1|复位|", "把 tx en 置 1 复位"},
        {"データを", "デー|ータ|タを|", "デ ー タを"},
        {"größe сброс 리셋신호", "größe|сброс|리셋신호|", "größe сброс 리셋신호"},
        {"中\xe6\x96", "中|", "中"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) words = g_string_new(NULL);
        g_autoptr(GString) encoder_input = g_string_new(NULL);
        const char *cursor = cases[i][0];
        for (Word word; word_scan_next(&word, &cursor, WORDS_SPLIT);) {
            g_string_append_printf(words, "%.*s|", (int)word.length, word.start);
            terms_append_word(encoder_input, word);
        }
        assert_string_equal(words->str, cases[i][1]);
        assert_string_equal(encoder_input->str, cases[i][2]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_terms_match_prose_to_identifiers),
        cmocka_unit_test(test_word_scan_splits_han_and_kana_into_bigrams),
        cmocka_unit_test(test_block_fields_finds_defined_names),
        cmocka_unit_test(test_ranking_features_are_permutation_equivariant),
        cmocka_unit_test(test_query_scores_match_plain_bm25),
        cmocka_unit_test(test_confidence_predict_matches_hand_computed_values),
        cmocka_unit_test(test_confidence_fit_recovers_known_weights),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
