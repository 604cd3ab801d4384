// rtlens export, in each format.
#include "base/file.h"
#include "datasets/shards/writer.h"
#include "tests/support/support.h"

static const char *directory;

static int set_up([[maybe_unused]] void **state) {
    Block blocks[] = {
        {.file = "a\t\xff.sv", .module = "a", 2, 2, BLOCK_ASSIGN, "assign x = \"1\";", ""},
        {.file = "b.sv", .module = "b", 3, 5, BLOCK_ALWAYS_FF, "always_ff\n...", ""},
    };
    Request requests[] = {
        {"r1", "c1", "uart", "Say \"hi\"\n\nTwice", 1, SPLIT_TRAIN, 0, (uint32_t[]){0}, 1,
         .structured = NULL},
        {"r2", "c2", "spi", "Do both", 2, SPLIT_TEST, 0, (uint32_t[]){0, 1}, 2, .structured = NULL},
    };
    directory = get_temp_path("data");
    g_autoptr(DatasetWriter) writer = NULL;
    TRY(dataset_writer_open(&writer, directory, BLOCK_KINDS_PAPER, 1));
    for (uint32_t i = 0; i < 2; i++) {
        TRY(dataset_writer_add_request(writer, &requests[i],
                                       &(Design){blocks, .block_count = i + 1}));
    }
    return dataset_writer_commit(writer, NULL);
}

static void assert_file_content(const char *name, const char *expected) {
    g_autofree char *content = NULL;
    assert_ok(file_read(&content, NULL, get_temp_path(name)));
    assert_string_equal(content, expected);
}

TEST(test_export_writes_json_lines) {
    g_autoptr(ProcessResult) train =
        run_process_ok((RTLENS), "export", directory, "--split", "train");
    assert_string_equal(train->out,
                        "{\"id\":\"r1\",\"commit\":\"c1\",\"ip\":\"uart\",\"split\":\"train\","
                        "\"request\":\"Say \\\"hi\\\"\\n\\nTwice\",\"blocks\":[{\"file\":"
                        "\"a\\t\uFFFD.sv\",\"first_line\":2,\"last_line\":2,\"kind\":\"assign\","
                        "\"module\":\"a\"}]}\n");
    g_autoptr(ProcessResult) all = run_process_ok((RTLENS), "export", directory);
    g_autoptr(json_t) lines = parse_json_lines(all->out);
    assert_int_equal(json_array_size(lines), 2);
}

TEST(test_export_writes_qrels) {
    g_autoptr(ProcessResult) test =
        run_process_ok((RTLENS), "export", directory, "--format=qrels", "--split=test");
    assert_string_equal(test->out, "r2 0 s1-b9999999999 1\nr2 0 s1-b9999999998 1\n");
}

TEST(test_block_names_sort_descending) {
    for (uint64_t block = 1; block <= UINT32_MAX; block = block * 10) {
        g_autofree char *earlier = dataset_format_block_name(3, block - 1);
        g_autofree char *later = dataset_format_block_name(3, block);
        assert_true(strcmp(later, earlier) < 0);
    }
}

TEST(test_export_writes_beir) {
    process_result_free(run_process_ok((RTLENS), "export", directory, "--format=beir", "--out",
                                       get_temp_path("beir")));
    assert_file_content("beir/qrels/train.tsv",
                        "query-id\tcorpus-id\tscore\nr1\ts0-b9999999999\t1\n");
    assert_file_content("beir/qrels/dev.tsv", "query-id\tcorpus-id\tscore\n");
    g_autoptr(ProcessResult) files = run_process_ok("cat", get_temp_path("beir/corpus.jsonl"),
                                                    get_temp_path("beir/queries.jsonl"));
    g_autoptr(json_t) lines = parse_json_lines(files->out);
    const char *expected[][2] = {{"s0-b9999999999", "assign x = \"1\";"},
                                 {"s1-b9999999999", "assign x = \"1\";"},
                                 {"s1-b9999999998", "always_ff\n..."},
                                 {"r1", "Say \"hi\"\n\nTwice"},
                                 {"r2", "Do both"}};
    assert_int_equal(json_array_size(lines), G_N_ELEMENTS(expected));
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        const json_t *line = json_array_get(lines, i);
        assert_string_equal(json_string_value(json_object_get(line, "_id")), expected[i][0]);
        assert_string_equal(json_string_value(json_object_get(line, "text")), expected[i][1]);
    }
}

TEST(test_export_rejects_bad_usage) {
    const char *cases[][2] = {{"--format=beir", "--out DIR"},
                              {"--out=somewhere", "are written to stdout"},
                              {"--split=dev", "train, validation, test"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(ProcessResult) result = run_process((RTLENS), "export", directory, cases[i][0]);
        assert_int_equal(result->exit_status, 2);
        assert_contains(result->err, cases[i][1]);
    }
}

TEST(test_export_replaces_only_own_files) {
    const char *output = get_temp_path("again");
    process_result_free(
        run_process_ok((RTLENS), "export", directory, "--format=beir", "--out", output));
    process_result_free(run_process_ok((RTLENS), "export", directory, "--format=beir", "--out",
                                       output, "--split=test"));
    assert_false(g_file_test(get_temp_path("again/qrels/train.tsv"), G_FILE_TEST_EXISTS));

    write_temp_file("again/qrels/dev.tsv", "user data");
    g_autoptr(ProcessResult) result =
        run_process((RTLENS), "export", directory, "--format=beir", "--out", output);
    assert_int_equal(result->exit_status, 2);
    assert_contains(result->err, "dev.tsv is not from an earlier export");
    assert_file_content("again/qrels/dev.tsv", "user data");
}

TEST(test_statistics_replaces_only_own_file) {
    for (int i = 0; i < 2; i++) {
        process_result_free(
            run_process_ok((RTLENS), "statistics", directory, "--out", get_temp_path("counts")));
    }
    write_temp_file("counts/statistics.json", "{\"version\": 1}");
    g_autoptr(ProcessResult) result =
        run_process((RTLENS), "statistics", directory, "--out", get_temp_path("counts"));
    assert_int_equal(result->exit_status, 2);
    assert_file_content("counts/statistics.json", "{\"version\": 1}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_export_writes_json_lines),
        cmocka_unit_test(test_export_writes_qrels),
        cmocka_unit_test(test_block_names_sort_descending),
        cmocka_unit_test(test_export_writes_beir),
        cmocka_unit_test(test_export_rejects_bad_usage),
        cmocka_unit_test(test_export_replaces_only_own_files),
        cmocka_unit_test(test_statistics_replaces_only_own_file),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
