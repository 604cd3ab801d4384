// rtlens import, and its round trip with export.
#include "base/file.h"
#include "tests/datasets/mining/fixture.h"
#include "tests/support/example.h"

static const char *history;

static int set_up([[maybe_unused]] void **state) {
    history = make_repository(
        "history",
        "m() { put $1/rtl/$1.sv \"assign x = $2; assign y = 0;\" 'wire w;' 'assign z = 0;'; }\n"
        "m a 0; m b 0; put a/tb/t.sv 'assign t = 0;'; save one; git tag v1\n"
        "git checkout -q -b topic; m a 1; save two; git checkout -q main\n"
        "git merge -q --no-ff -m merge topic; git tag merge\n"
        "m a 2; m b 2; save lint; git tag both; save empty");
    return 0;
}

// `lines` has single quotes for JSON's double quotes.
static ProcessResult *import_lines(const char *lines, const char *output_name) {
    g_autofree char *text = g_strdelimit(g_strdup(lines), "'", '"');
    return run_process((RTLENS), "import", write_temp_file("lines.jsonl", text), "--repo", history,
                       "--out", get_temp_path(output_name));
}

static void assert_round_trip(const char *dataset, const char *repository) {
    const char *copy = get_temp_path("copy");
    g_autoptr(ProcessResult) exported = run_process_ok((RTLENS), "export", dataset, "--part=both");
    process_result_free(run_process_ok((RTLENS), "import",
                                       write_temp_file("export.jsonl", exported->out), "--repo",
                                       repository, "--out", copy));
    g_autoptr(json_t) expected = read_manifest(dataset);
    g_autoptr(json_t) actual = read_manifest(copy);
    assert_non_null(json_object_get(expected, "sites"));
    json_object_del(expected, "origin");
    json_object_del(actual, "origin");
    assert_true(json_equal(expected, actual)); // includes every file's checksum
    g_autoptr(ProcessResult) reexported = run_process_ok((RTLENS), "export", copy, "--part=both");
    assert_string_equal(reexported->out, exported->out);
}

TEST(test_import_restores_exported_dataset) {
    assert_round_trip(get_example_dataset(), get_example_repository());
    const char *data = get_temp_path("configured");
    assert_mine_ok(get_example_repository(), "--out", data, "aliases=['*=all']",
                   "kinds=[assign, instance]", "max_hunks=1");
    assert_round_trip(data, get_example_repository());
}

TEST(test_import_labels_commits_and_given_lines) {
    g_autoptr(ProcessResult) result = import_lines(
        "\uFEFF{'id': 7, 'request': 'Merged', 'split': 'train', 'commit': 'merge', 'labels': "
        "[]}\r\n\r\n"
        "{'id': 'two', 'request': 'Both', 'split': 'train', 'commit': 'both'}\r\n"
        "{'id': 'none', 'request': 'Empty', 'split': 'train', 'commit': 'main'}\n"
        "{'id': 'given', 'request': 'Given', 'split': 'test', 'rev': 'v1', 'paths': ['b'], "
        "'blocks': [{'file': './b/rtl/b.sv', 'first_line': 3, 'last_line': 4}]}\n"
        "{'id': 'new', 'request': 'New', 'split': 'train', 'rev': 'v1', 'hunks': [{'file': "
        "'a/rtl/a.sv', 'first_line': 3, 'action': 'insert'}]}",
        "data");
    assert_contains(result->err, "lines.jsonl:4: skipped 'none': no mined RTL file changed");
    assert_contains(result->err, "imported 4 block requests and 5 site requests; skipped 1 lines");
    assert_labels(get_temp_path("data"),
                  "Merged\ta/rtl/a.sv\t2\t2\tassign\nBoth\ta/rtl/a.sv\t2\t2\tassign\n"
                  "Both\tb/rtl/b.sv\t2\t2\tassign\nGiven\tb/rtl/b.sv\t4\t4\tassign\n");
    g_autoptr(json_t) requests = export_requests(get_temp_path("data"));
    assert_string_equal(get_string_member(json_array_get(requests, 0), "id"), "7");
    assert_string_equal(get_string_member(json_array_get(requests, 2), "id"), "two-b");
    assert_round_trip(get_temp_path("data"), history);
}

#define LINE(members) "{'id': 'a', 'request': 'r', 'split': 'test', " members "}\n"
#define GIVEN(key, range) LINE("'rev': 'v1', '" key "': [{" range "}]")

TEST(test_import_rejects_bad_lines) {
    const char *cases[][2] = {
        {"\n", "has no requests"},
        {"\n{'id': ", "lines.jsonl:2: "},
        {"{'id': 'a', 'request': 'r', 'commit': 'both'}", ":1: \"split\" is missing"},
        {"{'id': 'a b', 'request': 'r', 'split': 'test', 'commit': 'both'}", "white space"},
        {LINE("'commit': 'both', 'rev': 'v1'"), "expected either"},
        {LINE("'commit': 'v9'"), "'v9' is not a commit"},
        {LINE("'commit': 'main'"), "no line has an answer"},
        {LINE("'commit': 'both', 'settings': {'llm.model': 'm'}"), "has the key 'llm.model'"},
        {LINE("'commit': 'both'") LINE("'commit': 'merge'"), ":2: the id 'a' is already on line 1"},
        {LINE("'commit': 'both'") "{'id': 'b', 'request': 's', 'split': 'train', 'commit': 'both'}",
         ":2: line 1 has the same commit and IP in the test split"},
        {LINE("'rev': 'v1'"), "requires \"blocks\""},
        {GIVEN("blocks", "'file': 'a/rtl/a.sv', 'first_line': 0"),
         "blocks[0]: a/rtl/a.sv: lines 0 to 0"},
        {GIVEN("blocks", "'file': 'a/rtl/a.sv', 'first_line': 3"),
         "no candidate block overlaps a/rtl/a.sv:3-3"},
        {GIVEN("blocks", "'file': 'a/tb/t.sv', 'first_line': 2"), "no candidate block"},
        {GIVEN("hunks", "'file': 'a/rtl/a.sv', 'first_line': 6"), "has 5 lines"},
        {GIVEN("hunks", "'file': '../a.sv', 'first_line': 1"), "is not a design file"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(ProcessResult) result = import_lines(cases[i][0], "rejected");
        assert_contains(result->err, cases[i][1]);
        assert_int_equal(result->exit_status, 2);
        assert_false(file_exists(get_temp_path("rejected")));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_import_restores_exported_dataset),
        cmocka_unit_test(test_import_labels_commits_and_given_lines),
        cmocka_unit_test(test_import_rejects_bad_lines),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
