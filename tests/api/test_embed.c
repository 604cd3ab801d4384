// rtlens_embed.
#include "tests/support/support.h"

#include "api/cleanup.h"

#define MODEL (SOURCE_DIR "/tests/golden/modernbert")

enum { HIDDEN_SIZE = 32 };

TEST(test_embed_matches_command) {
    g_autoptr(rtlens_context) context = NULL;
    rtlens_context_options context_options = RTLENS_CONTEXT_OPTIONS_INIT;
    context_options.model = MODEL;
    assert_int_equal(rtlens_context_open(&context, &context_options), RTLENS_OK);
    const char *const texts[] = {"a", "Widen the stroke counter", NULL};
    for (int max_tokens = 0; max_tokens <= 9; max_tokens += 9) {
        g_autoptr(rtlens_result) result = NULL;
        rtlens_embed_options options = {sizeof options, texts, "query", NULL, max_tokens};
        assert_int_equal(rtlens_embed(&result, context, &options), RTLENS_OK);
        size_t row_count = 0;
        size_t column_count = 0;
        const float *vectors = rtlens_result_get_vectors(result, &row_count, &column_count);
        assert_int_equal(row_count, 2);
        assert_int_equal(column_count, HIDDEN_SIZE);
        g_autoptr(ProcessResult) command =
            run_process_ok(RTLENS, "embed", MODEL, "--role=query",
                           max_tokens ? "--max-tokens=9" : "--max-tokens=0", texts[0], texts[1]);
        g_autoptr(json_t) lines = parse_json_lines(command->out);
        for (size_t i = 0; i < row_count * column_count; i++) {
            const json_t *expected =
                json_object_get(json_array_get(lines, i / HIDDEN_SIZE), "embedding");
            assert_float_equal(vectors[i],
                               json_number_value(json_array_get(expected, i % HIDDEN_SIZE)), 1e-6);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_embed_matches_command)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
