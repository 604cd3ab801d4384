// `rtlens locate`, with a smoke-test model on the example repository.
#include "tests/support/runs.h"

#include <math.h>
#include <unistd.h>

#define LOCATE RTLENS, "locate", "--model", get_temp_path("model")
#define REQUEST "Let the watchdog bark earlier"

static int train_model(void **) {
    process_result_free(run_process_ok(TRAIN(RTLENS, "model")));
    return chdir(get_example_repository());
}

// Takes ownership of `result`. Returns the "results" array of its single output line.
static json_t *parse_results(ProcessResult *result) {
    g_autoptr(json_t) lines = parse_json_lines(result->out);
    process_result_free(result);
    assert_int_equal(json_array_size(lines), 1);
    return json_incref(json_object_get(json_array_get(lines, 0), "results"));
}

static const char *get_string_field(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    assert_non_null(text);
    return text;
}

// Returns a copy of a result without its explanation.
static json_t *copy_scored_block(const json_t *result) {
    static const char *const keys[] = {"score_terms", "best_lines", "matches", "drivers",
                                       "readers"};
    json_t *block = json_deep_copy(result);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        json_object_del(block, keys[i]);
    }
    return block;
}

// Returns the 1-based rank of the first result that is in `relevant`.
static size_t find_first_relevant_rank(const json_t *results, const json_t *relevant) {
    for (size_t rank = 0; rank < json_array_size(results); rank++) {
        g_autoptr(json_t) block = copy_scored_block(json_array_get(results, rank));
        json_object_del(block, "score");
        for (size_t i = 0; i < json_array_size(relevant); i++) {
            if (json_equal(block, json_array_get(relevant, i))) {
                return rank + 1;
            }
        }
    }
    support_fail(__FILE__, __LINE__, "the results contain no relevant block");
}

// Training reads shards and `locate` reads Git; both paths must produce the same ranking.
TEST(test_locate_batch_reproduces_test_mrr) {
    g_autoptr(ProcessResult) exported =
        run_process_ok(RTLENS, "export", get_example_dataset(), "--split", "test");
    g_autoptr(json_t) requests = parse_json_lines(exported->out);
    g_autoptr(GString) batch = g_string_new(NULL);
    size_t count = json_array_size(requests);
    for (size_t i = 0; i < count; i++) {
        const json_t *request = json_array_get(requests, i);
        g_autoptr(json_t) line = json_pack(
            "{s:s, s:s, s:s+, s:[s++]}", "id", get_string_field(request, "id"), "request",
            get_string_field(request, "request"), "rev", get_string_field(request, "commit"), "^",
            "paths", "hw/ip/", get_string_field(request, "ip"), "/rtl");
        json_append_line(batch, line);
    }
    g_autoptr(ProcessResult) result =
        run_process_ok(LOCATE, "--top", "0", "--batch", write_temp_file("batch.jsonl", batch->str));
    g_autoptr(json_t) replies = parse_json_lines(result->out);
    assert_int_equal(json_array_size(replies), count);
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        const json_t *request = json_array_get(requests, i);
        const json_t *reply = json_array_get(replies, i);
        assert_string_equal(get_string_field(reply, "id"), get_string_field(request, "id"));
        sum += 1.0 / (double)find_first_relevant_rank(json_object_get(reply, "results"),
                                                      json_object_get(request, "blocks"));
    }
    g_autoptr(json_t) results = read_run_json("model", "results.json");
    double expected = json_number_value(json_object_get(json_object_get(results, "test"), "mrr"));
    assert_true(fabs(sum / (double)count - expected) < 1e-8);
}

TEST(test_locate_bare_repository_matches_checkout) {
    const char *bare = get_temp_path("bare.git");
    process_result_free(run_process_ok("git", "clone", "--bare", ".", bare));
    g_autoptr(json_t) on_disk =
        parse_results(run_process_ok(LOCATE, "--format", "json", REQUEST, "hw"));
    g_autoptr(json_t) in_git =
        parse_results(run_process_ok(LOCATE, "--format", "json", "--repo", bare, REQUEST, "hw"));
    assert_int_equal(json_array_size(on_disk), 10);
    assert_true(json_equal(on_disk, in_git));
}

TEST(test_locate_kinds_filter_preserves_scores) {
    g_autoptr(json_t) all =
        parse_results(run_process_ok(LOCATE, "--format=json", "--top=0", REQUEST));
    g_autoptr(json_t) filtered = parse_results(
        run_process_ok(LOCATE, "--format=json", "--top=0", "--kinds=always_ff", REQUEST));
    g_autoptr(json_t) expected = json_array();
    for (size_t i = 0; i < json_array_size(all); i++) {
        if (g_str_equal(get_string_field(json_array_get(all, i), "kind"), "always_ff")) {
            json_array_append_new(expected, copy_scored_block(json_array_get(all, i)));
        }
    }
    assert_true(json_array_size(expected) > 0 && json_array_size(expected) < json_array_size(all));
    for (size_t i = 0; i < json_array_size(filtered); i++) {
        json_array_set_new(filtered, i, copy_scored_block(json_array_get(filtered, i)));
    }
    assert_true(json_equal(filtered, expected));
}

TEST(test_locate_excludes_non_design_files_by_default) {
    const char *const files[] = {"tests/chip/rtl/a.sv", "tests/chip/rtl/a_reg_top.sv",
                                 "tests/chip/dv/b.sv"};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        write_temp_file(files[i], "module m(output y); assign y = 0; endmodule\n");
    }
    const char *chip = get_temp_path("tests/chip/");
    g_autoptr(ProcessResult) default_result = run_process_ok(LOCATE, REQUEST, chip);
    assert_contains(default_result->err, "1 testbench and 1 generated");
    assert_contains(default_result->out, files[0]);
    assert_true(!strstr(default_result->out, files[1]) && !strstr(default_result->out, files[2]));
    g_autoptr(json_t) explicit_results =
        parse_results(run_process_ok(LOCATE, "--format=json", REQUEST, chip,
                                     get_temp_path(files[1]), get_temp_path("tests/chip/dv")));
    assert_int_equal(json_array_size(explicit_results), 3);
}

TEST(test_locate_include_directory_matches_revision) {
    g_autoptr(json_t) in_git = parse_results(
        run_process_ok(LOCATE, "--format=json", "--top=0", "--rev=HEAD", REQUEST, "hw/ip/dma"));
    g_autoptr(json_t) without_include =
        parse_results(run_process_ok(LOCATE, "--format=json", "--top=0", REQUEST, "hw/ip/dma"));
    g_autoptr(json_t) with_include = parse_results(run_process_ok(
        LOCATE, "--format=json", "--top=0", "-I", "hw/include", REQUEST, "hw/ip/dma"));
    assert_false(json_equal(without_include, in_git));
    assert_true(json_equal(with_include, in_git));
}

TEST(test_locate_text_output_strips_control_characters) {
    const char *path = write_temp_file(
        "escape.sv",
        "module m(output y);\n  assign y = /* \033[2J \xc2\x9b */\n 1'b0;\nendmodule\n");
    g_autoptr(ProcessResult) result = run_process_ok(LOCATE, REQUEST, path);
    g_autofree char *location = g_strconcat(path, ":2: assign in m, to line 3", NULL);
    assert_contains(result->out, location);
    assert_null(strchr(result->out, '\033'));
    assert_contains(result->out, "2 | assign y = /*  [2J   */\n");
}

TEST(test_locate_batch_continues_after_invalid_lines) {
    const char *path =
        write_temp_file("mixed.jsonl", "\xEF\xBB\xBF{\"id\":1,\"request\":\"" REQUEST "\"}\r\n\r\n"
                                       "{\"id\":2,\"request\":\n"
                                       "{\"id\":3,\"request\":\"x\",\"rev\":\"nowhere\"}\n"
                                       "{\"id\":4,\"request\":\"x\",\"paths\":\"hw\"}\n"
                                       "{\"id\":5,\"request\":\"" REQUEST "\"}");
    g_autoptr(ProcessResult) result = run_process(LOCATE, "--batch", path);
    g_autoptr(json_t) replies = parse_json_lines(result->out);
    g_autoptr(json_t) single = parse_results(run_process_ok(LOCATE, "--format", "json", REQUEST));
    assert_int_equal(result->exit_status, 2);
    assert_int_equal(json_array_size(replies), 5);
    assert_true(json_equal(json_object_get(json_array_get(replies, 0), "results"), single));
    assert_true(json_equal(json_object_get(json_array_get(replies, 4), "results"), single));
    assert_contains(result->err, "mixed.jsonl:3: not JSON");
    assert_contains(get_string_field(json_array_get(replies, 2), "error"), "nowhere");
    assert_contains(result->err, "mixed.jsonl:5: \"paths\" must be an array");
}

TEST(test_locate_batch_streams_current_results) {
    const char *design =
        write_temp_file("live.sv", "module m(output y); assign y = 0; endmodule\n");
    const char *const arguments[] = {LOCATE, "--batch", "-", design, NULL};
    GPid process = 0;
    int input = -1;
    int output = -1;
    assert_true(g_spawn_async_with_pipes(NULL, (char **)arguments, NULL, G_SPAWN_DO_NOT_REAP_CHILD,
                                         NULL, NULL, &process, &input, &output, NULL, NULL));
    FILE *replies = fdopen(output, "r");
    g_assert(replies);
    const char *const kinds[] = {"assign", "always_comb"};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        char reply[1024];
        assert_true(dprintf(input, "{\"request\":\"x\"}\n") > 0);
        assert_non_null(fgets(reply, sizeof reply, replies));
        assert_contains(reply, kinds[i]);
        write_temp_file("live.sv", "module m(output logic y); always_comb y = 1; endmodule\n");
    }
    close(input);
    assert_int_equal(wait_for_exit(process), 0);
    fclose(replies);
}

TEST(test_locate_reports_usage_errors) {
    const char *empty = write_temp_file("empty.sv", "module m; endmodule\n");
    const struct {
        ProcessResult *result;
        const char *message;
    } cases[] = {
        {run_process(RTLENS, "locate", "--model", "absent", REQUEST), "absent: no such model"},
        {run_process(LOCATE, " "), "the request is empty"},
        {run_process(LOCATE, REQUEST, "absent"), "absent"},
        {run_process(LOCATE, REQUEST, empty), "no block to rank"},
        {run_process(LOCATE, "--kinds", "initial", REQUEST), "unknown block kind 'initial'"},
        {run_process(RTLENS, "locate", "--model", ".", REQUEST), "not a finished run"},
        {run_process(RTLENS, "locate", "--model", (SOURCE_DIR "/tests/golden/gatv2.safetensors"),
                     REQUEST),
         "not a model"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_int_equal(cases[i].result->exit_status, 2);
        assert_contains(cases[i].result->err, cases[i].message);
        process_result_free(cases[i].result);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_locate_batch_reproduces_test_mrr),
        cmocka_unit_test(test_locate_bare_repository_matches_checkout),
        cmocka_unit_test(test_locate_kinds_filter_preserves_scores),
        cmocka_unit_test(test_locate_excludes_non_design_files_by_default),
        cmocka_unit_test(test_locate_include_directory_matches_revision),
        cmocka_unit_test(test_locate_text_output_strips_control_characters),
        cmocka_unit_test(test_locate_batch_continues_after_invalid_lines),
        cmocka_unit_test(test_locate_batch_streams_current_results),
        cmocka_unit_test(test_locate_reports_usage_errors),
    };
    return cmocka_run_group_tests(tests, train_model, NULL);
}
