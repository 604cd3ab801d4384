// The reranker's input features, and the invariants of the cascade's scores.
#include "tests/support/support.h"

#include "features/ranker/query_variant.h"
#include "features/ranker/shortlist.h"
#include "features/ranking.h"
#include "models/locator/locator.h"

#include <math.h>

static Block timer_blocks[] = {
    {.file = "rtl/sleep_timer.sv",
     .module = "sleep_timer",
     .text = "assign wkup_irq_o = tick &&\n    count_q >= limit;",
     .comment = "// Raise the alarm"},
    {.file = "rtl/sleep_timer.sv",
     .module = "sleep_timer",
     .text = "assign tick = '0;",
     .comment = "// TODO: divide"},
    {.file = "rtl/bus.sv", .module = "bus", .text = "assign limit = wdata;", .comment = ""},
    {.file = "rtl/other.sv", .module = "other", .text = "assign a = limit;", .comment = ""},
};
static Edge timer_edges[] = {{1, 0, ROLE_DATA, 0}, {2, 0, ROLE_DATA, 0}, {2, 3, ROLE_DATA, 0}};
static const Design timer_design = {
    .blocks = timer_blocks, .block_count = 4, .edges = timer_edges, .edge_count = 3};

// Returns a shortlist of blocks 2, 0 and 1, in that order.
static RankerInput build_timer_shortlist(const char *request) {
    g_autoptr(InvertedIndex) index = inverted_index_new(&timer_design);
    g_auto(RankerInput) design_input = ranking_features_extract(index, request);
    return shortlist_new(index, request, &design_input, (float[]){2, 1, 3, 0}, 3);
}

static double get_match_feature(const RankerInput *input, size_t block, int feature, size_t word) {
    return (double)input
               ->match_features[(block * MATCH_FEATURE_COUNT + feature) * input->sizes.word_count +
                                word] /
           FEATURE_SCALE;
}

TEST(test_shortlist_is_top_k_subgraph) {
    g_auto(RankerInput) input = build_timer_shortlist("tick");
    assert_memory_equal(input.block_indices, ((uint32_t[]){2, 0, 1}), 3 * sizeof(uint32_t));
    assert_int_equal(input.sizes.node_count, 3 + 2);
    assert_int_equal(input.sizes.edge_count, 2 * (2 + 3 + 1)); // DTG, file and adjacency edges
    const char *texts[4];
    ranker_input_get_texts(texts, &input);
    assert_string_equal(texts[0], "tick");
    assert_string_equal(texts[2], "sleep timer: raise the alarm. wkup irq, tick, count, limit");
}

TEST(test_shortlist_computes_word_match_features) {
    enum { TIMER, WAKEUP, ALARM, COUNT, LIMIT, WORD_COUNT };
    g_auto(RankerInput) input = build_timer_shortlist("[timer] Wakeup alarms\n\nwhen countLimit");
    assert_int_equal(input.sizes.word_count, WORD_COUNT);
    assert_memory_equal(input.token_words, ((uint8_t[]){1, 2, 3, 0, 4, 5}), 6);
    const struct {
        int feature, word;
        double value;
    } cases[] = {{MATCH_FILE_NAME, TIMER, 1}, {MATCH_CODE, TIMER, 0},
                 {MATCH_DEFINED, WAKEUP, 0},  {MATCH_DEFINED + 1, WAKEUP, 0.6},
                 {MATCH_COMMENTS, ALARM, 1},  {MATCH_CODE, COUNT, 1},
                 {MATCH_DEFINED, COUNT, 0},   {MATCH_BEST_LINE, LIMIT, 1},
                 {MATCH_BEST_LINE, ALARM, 0}, {MATCH_FILE_FRACTION, LIMIT, sqrt(1.0 / 3)}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_double_equal(get_match_feature(&input, 1, cases[i].feature, cases[i].word),
                            cases[i].value, 0.01);
    }
    // Features 1 to 3: in_subject, in_tag and in_identifier.
    assert_memory_equal(input.word_features + (size_t)TIMER * WORD_FEATURE_COUNT + 1,
                        ((uint8_t[]){0, FEATURE_SCALE, 0}), 3);
    assert_memory_equal(input.word_features + (size_t)ALARM * WORD_FEATURE_COUNT + 1,
                        ((uint8_t[]){FEATURE_SCALE, 0, 0}), 3);
    assert_memory_equal(input.word_features + (size_t)COUNT * WORD_FEATURE_COUNT + 1,
                        ((uint8_t[]){0, 0, FEATURE_SCALE}), 3);
}

TEST(test_shortlist_keeps_late_matching_word) {
    g_autoptr(GString) request = g_string_new(NULL);
    for (int i = 0; i < 300; i++) {
        g_string_append_printf(request, "%d ", 1000 + i * 10 + 1);
    }
    g_auto(RankerInput) input = build_timer_shortlist(g_string_append(request, "wdata")->str);
    assert_true(get_match_feature(&input, 0, MATCH_CODE, input.sizes.word_count - 1) == 1);
}

TEST(test_query_variant_symptom_omits_identifiers) {
    const char *message = "\n[uart] Fix rx_valid\n\nA byte is lost when `rx q` or rxFull rises, as "
                          "fifo_depth then reads one less than it should.";
    g_autofree char *subject = query_variant_extract(message, QUERY_VARIANT_SUBJECT);
    g_autofree char *symptom = query_variant_extract(message, QUERY_VARIANT_SYMPTOM);
    assert_string_equal(subject, "[uart] Fix rx_valid");
    assert_string_equal(symptom,
                        "A byte is lost when  or  rises, as  then reads one less than it should.");
    assert_null(query_variant_extract(
        "A subject that is long enough, but has no other line after it at all",
        QUERY_VARIANT_SYMPTOM));
}

static char *make_random_text(Random *random) {
    static const char *const fragments[] = {"fifo_depth", " ",     "\n",  "[",  "]", ":",
                                            "//",         "<=",    "cnt", "co", ";", "\xff",
                                            "é",          "count", "Up",  "42"};
    GString *text = g_string_new(NULL);
    for (uint32_t remaining = random_below(random, 20); remaining > 0; remaining--) {
        g_string_append(text, fragments[random_below(random, G_N_ELEMENTS(fragments))]);
    }
    return g_string_free(text, FALSE);
}

enum { MAX_BLOCKS = 9, SHORTLIST_SIZE = 4 };

static void check_scores(Tape *tape, const Cascade *cascade, const Design *design,
                         const char *request) {
    g_autoptr(InvertedIndex) index = inverted_index_new(design);
    uint32_t count = design->block_count;
    float first_stage_scores[MAX_BLOCKS], scores[MAX_BLOCKS];
    uint32_t first_stage_order[MAX_BLOCKS], order[MAX_BLOCKS];
    ScoreTerms terms[MAX_BLOCKS];
    double confidence = NAN;
    g_auto(RankerInput) shortlist = {0};
    assert_ok(
        cascade_build_shortlist(&shortlist, first_stage_scores, tape, cascade, index, request));
    assert_ok(cascade_score_blocks((CascadeOutput){scores, terms, &confidence}, tape, cascade,
                                   index, request));
    assert_true(confidence >= 0 && confidence <= 1);
    ranking_sort_indices(first_stage_order, first_stage_scores, count);
    ranking_sort_indices(order, scores, count);
    for (uint32_t i = 0; i < count; i++) {
        double sum =
            (double)terms[i].feature_score + terms[i].lexical_score + terms[i].semantic_score;
        assert_true(fabs(sum - scores[i]) < 1e-4);
        assert_true(i < SHORTLIST_SIZE || fabsf(first_stage_scores[order[i]] -
                                                first_stage_scores[first_stage_order[i]]) < 1e-5);
    }
}

TEST(test_cascade_score_invariants_hold_on_random_text) {
    LocatorConfig config;
    g_autoptr(Device) device = NULL;
    g_autoptr(Locator) locator = NULL;
    assert_ok(locator_config_parse(&config,
                                   "model=signals\nranker.members=1\nreranker.members=2\n"
                                   "reranker.shortlist=4\nupdate.rank=2\ntext.max_tokens=12"));
    assert_ok(device_open(&device, DEVICE_CPU, 0));
    g_autoptr(Tape) tape = tape_new(device);
    assert_ok(locator_new_cascade(&locator, device, &config, SOURCE_DIR "/tests/golden/roberta"));
    Random random = {7};
    for (ModelComponent component = COMPONENT_RANKER; component < COMPONENT_COUNT; component++) {
        parameters_initialize(locator_get_parameters(locator, component),
                              random_fork(random, component));
    }
    assert_ok(text_view_finalize(locator->cascade->text, tape, NULL));
    for (int iteration = 0; iteration < 200; iteration++) {
        Block blocks[MAX_BLOCKS];
        g_autoptr(Design) owner = design_new();
        Design design = {.blocks = blocks, .block_count = 1 + random_below(&random, MAX_BLOCKS)};
        for (uint32_t i = 0; i < design.block_count; i++) {
            blocks[i] = (Block){.file = i < 3 ? "a/fifo.sv" : "b.sv",
                                .module = i < 3 ? "" : "m",
                                .text = design_adopt_memory(owner, make_random_text(&random)),
                                .comment = design_adopt_memory(owner, make_random_text(&random))};
        }
        check_scores(tape, locator->cascade, &design,
                     design_adopt_memory(owner, make_random_text(&random)));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_shortlist_is_top_k_subgraph),
        cmocka_unit_test(test_shortlist_computes_word_match_features),
        cmocka_unit_test(test_shortlist_keeps_late_matching_word),
        cmocka_unit_test(test_query_variant_symptom_omits_identifiers),
        cmocka_unit_test(test_cascade_score_invariants_hold_on_random_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
