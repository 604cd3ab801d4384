// `rtlens embed`, and trained encoders as its input: exported, and as another run's start.
#include "tests/support/runs.h"

#include "runtime/safetensors.h"

#include <math.h>

#define MODERNBERT (SOURCE_DIR "/tests/golden/modernbert")
#define TEXT "Widen the stroke counter" // row 2 of the golden vectors
#define TIMER (SOURCE_DIR "/examples/soc/hw/ip/timer/rtl/timer_counter.sv")

enum { HIDDEN_SIZE = 32 };

static json_t *parse_output(ProcessResult *result) {
    json_t *lines = parse_json_lines(result->out);
    process_result_free(result);
    return lines;
}
#define EMBED(...) parse_output(run_process_ok(RTLENS, "embed", __VA_ARGS__))

static double get_value(const json_t *lines, size_t row, size_t column) {
    const json_t *value =
        json_array_get(json_object_get(json_array_get(lines, row), "embedding"), column);
    assert_true(json_is_real(value));
    return json_real_value(value);
}

// Takes ownership of both.
static double compute_distance(json_t *lines, json_t *other_lines) {
    double sum = 0;
    for (size_t i = 0; i < HIDDEN_SIZE; i++) {
        sum += pow(get_value(lines, 0, i) - get_value(other_lines, 0, i), 2);
    }
    json_decref(lines);
    json_decref(other_lines);
    return sqrt(sum);
}

static const char *export_encoder(const char *run) {
    g_autofree char *name = g_strconcat(run, "-exported", NULL);
    process_result_free(run_process_ok(RTLENS, "export", get_temp_path(run),
                                       "--format=sentence-transformers", "--out",
                                       get_temp_path(name)));
    return get_temp_path(name);
}

TEST(test_embed_matches_sentence_transformers) {
    g_autoptr(Safetensors) golden = NULL;
    float expected[8][HIDDEN_SIZE];
    assert_ok(safetensors_open(&golden, SOURCE_DIR "/tests/golden/modernbert.safetensors"));
    assert_ok(
        safetensors_read(&expected[0][0], golden, "vectors", (TensorShape){2, {8, HIDDEN_SIZE}}));
    g_autoptr(json_t) lines = EMBED(MODERNBERT, "--role=query", "another text", TEXT);
    for (size_t i = 0; i < HIDDEN_SIZE; i++) {
        assert_float_equal(get_value(lines, 1, i), expected[2][i], 1e-4);
    }
    assert_true(compute_distance(EMBED(MODERNBERT, "--prompt=request: ", TEXT),
                                 EMBED(MODERNBERT, ("request: " TEXT))) == 0);
    assert_true(compute_distance(EMBED(MODERNBERT, "--role=query", TEXT), EMBED(MODERNBERT, TEXT)) >
                0.01);
}

TEST(test_embed_reads_lines_as_people_save_them) {
    const char *path = write_temp_file("texts.txt", "\xEF\xBB\xBF"
                                                    "first text\r\n\r\n second\r\n");
    g_autoptr(json_t) actual = EMBED(MODERNBERT, "--texts", path);
    g_autoptr(json_t) expected = EMBED(MODERNBERT, "first text", " second");
    assert_true(json_equal(actual, expected));
    g_autoptr(ProcessResult) result = run_process(RTLENS, "embed", MODERNBERT, "--texts",
                                                  write_temp_file("latin1.txt", "a\n\xe9\n"));
    assert_int_equal(result->exit_status, STATUS_BAD_INPUT);
    assert_contains(result->err, "latin1.txt:2: ");
}

TEST(test_embed_reads_blocks_as_documents) {
    g_autoptr(json_t) blocks = parse_output(run_process_ok(RTLENS, "blocks", TIMER));
    json_t *lines = EMBED(MODERNBERT, "--blocks", TIMER);
    assert_int_equal(json_array_size(lines), json_array_size(blocks));
    assert_true(json_equal(json_object_get(json_array_get(lines, 1), "first_line"),
                           json_object_get(json_array_get(blocks, 1), "first_line")));
    const char *design =
        write_temp_file("one.sv", "module m(input a, output b);\nassign b = ~a;\nendmodule\n");
    assert_true(compute_distance(EMBED(MODERNBERT, "--blocks", design),
                                 EMBED(MODERNBERT, "--role=document", "assign b = ~a;")) < 1e-5);
    json_decref(lines);
}

TEST(test_run_keeps_encoder_settings_through_export_and_warm_start) {
    const char *config =
        write_temp_file("text.yaml", "model: text\nsplits: []\ntext: {epochs: 1, lr: 1e-3}\n");
    const char *data = make_override("data", get_example_dataset());
    const char *run = get_temp_path("tuned");
    g_autoptr(ProcessResult) result =
        run_process_ok(RTLENS, "train", config, data, make_override("out", run),
                       make_override("text.model", MODERNBERT), "text.query_prompt=fix: ");
    assert_contains(
        result->err,
        "cls pooling, at most 100 tokens, query prompt 'fix: ', document prompt 'code: '");
    assert_true(compute_distance(EMBED(run, "--role=query", TEXT), EMBED(run, ("fix: " TEXT))) ==
                0);
    assert_true(compute_distance(EMBED(run, "--role=query", TEXT),
                                 EMBED(export_encoder("tuned"), "--role=query", TEXT)) == 0);

    process_result_free(run_process_ok(RTLENS, "train", config, data,
                                       make_override("out", get_temp_path("warm")),
                                       make_override("text.model", run)));
    g_autoptr(json_t) before = read_run_curve("tuned", "text", "validation");
    g_autoptr(json_t) after = read_run_curve("warm", "text", "validation");
    assert_float_equal(json_number_value(json_array_get(after, 0)),
                       fmax(json_number_value(json_array_get(before, 0)),
                            json_number_value(json_array_get(before, 1))),
                       1e-9);
}

TEST(test_export_merges_lora_adapter) {
    process_result_free(run_process_ok(TRAIN(RTLENS, "lora"), FEATURE_RANKER_MODEL,
                                       make_override("text.model", MODERNBERT), "update.lr=0.01",
                                       "splits=[]"));
    process_result_free(run_process_ok(TRAIN(RTLENS, "base"), "model=text",
                                       make_override("text.model", MODERNBERT),
                                       "text.max_tokens=24", "text.epochs=0", "splits=[]"));
    const char *exported = export_encoder("lora");
    assert_true(compute_distance(EMBED(get_temp_path("lora"), TEXT), EMBED(exported, TEXT)) == 0);
    assert_true(compute_distance(EMBED(get_temp_path("base"), TEXT), EMBED(exported, TEXT)) > 0.01);
    export_encoder("lora"); // replaces its own files

    g_autoptr(ProcessResult) result =
        run_process(RTLENS, "export", exported, "--format=sentence-transformers", "--out",
                    get_temp_path("base"));
    assert_int_equal(result->exit_status, STATUS_BAD_INPUT);
    assert_contains(result->err, "model.safetensors");
    g_autoptr(ProcessResult) lite = run_process(RTLENS, "embed", "lite", TEXT);
    assert_contains(lite->err, "has no text encoder");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_embed_matches_sentence_transformers),
        cmocka_unit_test(test_embed_reads_lines_as_people_save_them),
        cmocka_unit_test(test_embed_reads_blocks_as_documents),
        cmocka_unit_test(test_run_keeps_encoder_settings_through_export_and_warm_start),
        cmocka_unit_test(test_export_merges_lora_adapter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
