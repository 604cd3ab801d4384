// A sweep that mines its dataset from a repository, its optional variants, and the dataset
// statistics.
#include "tests/sweep/fixture.h"

#include "rtl/design/name_links.h"

#define PAPER_SWEEP (SOURCE_DIR "/configs/paper/all.yaml")

static json_t *read_json(const char *directory, const char *name) {
    json_t *value = json_loads(read_file_or_empty(directory, name), 0, NULL);
    assert_non_null(value);
    return value;
}

static const char *write_mining_sweep(const char *name, const char *repository) {
    write_temp_file("rules.yaml", "min_words: 3\n");
    g_autofree char *file = g_strconcat(name, "-sweep.yaml", NULL);
    g_autofree char *text = g_strdup_printf(
        "base: \"%s\"\nmining: rules.yaml\nrepository: \"%s\"\nsettings: {data: \"%s-data\"}\n"
        "grid: {anonymise: [false], text.hidden: [32]}\n"
        "variants:\n  ours: {trained: lite}\n  theirs: {text.model: /absent, optional: true}\n",
        write_quick_config(name, ""), repository, get_temp_path(name));
    return write_temp_file(file, text);
}

static void assert_rejected(ProcessResult *result, const char *cause) {
    assert_contains(result->err, cause);
    assert_int_equal(result->exit_status, 2);
    process_result_free(result);
}

TEST(test_sweep_mines_missing_dataset_once) {
    const char *file = write_mining_sweep("whole", get_example_repository());
    assert_rejected(run_process(RTLENS, "sweep", file, "--dry-run"), "is not mined yet");
    assert_false(file_exists(get_temp_path("whole-data")));
    static const char mining_message[] = "mining ";
    g_autoptr(ProcessResult) first = run_process_ok(RTLENS, "sweep", "--format=json", file);
    assert_contains(first->err, mining_message);
    g_autoptr(json_t) runs = parse_json_lines(first->out);
    assert_string_equal(join_column(json_incref(runs), "state"), "done|not run");
    assert_contains(get_string_field(runs, 1, "cause"), "/absent");
    assert_contains(read_file_or_empty(get_temp_path("whole-data"), "manifest.json"),
                    "\"min_words\": 3");
    g_autoptr(json_t) results = read_json(get_string_field(runs, 0, "directory"), "results.json");
    g_autoptr(json_t) statistics = read_json(get_temp_path("whole"), "statistics.json");
    assert_string_equal(json_string_value(json_object_get(results, "name")), "ours text.hidden=32");
    assert_true(json_equal(json_object_get(results, "data_hash"),
                           json_object_get(statistics, "data_hash")));
    assert_int_equal(json_array_size(json_object_get(statistics, "graph_seconds")), 25);

    g_autoptr(ProcessResult) second = run_process_ok(RTLENS, "sweep", file);
    g_autoptr(json_t) second_statistics = read_json(get_temp_path("whole"), "statistics.json");
    assert_null(strstr(second->err, mining_message));
    assert_true(json_equal(statistics, second_statistics));
}

TEST(test_sweep_tolerates_unrelated_repository) {
    const char *other = get_temp_path("other-chip");
    process_result_free(
        run_process_ok("git", "clone", (SOURCE_DIR "/tests/inputs/renames/repo.bundle"), other));
    const char *file = write_mining_sweep("given", other);
    const char *data = make_override("data", get_example_dataset());
    assert_string_equal(join_column(run_sweep_ok(file, data), "state"), "done|not run");
    g_autoptr(json_t) statistics = read_json(get_temp_path("given"), "statistics.json");
    assert_null(json_object_get(statistics, "graph_seconds"));
    assert_rejected(run_process(RTLENS, "sweep", file, data, "--repo", other),
                    "no run was started");
}

TEST(test_sweep_reports_missing_repository) {
    const char *file = write_mining_sweep("cloneless", "/nowhere");
    assert_rejected(run_process(RTLENS, "sweep", file), "no clone at /nowhere");
    assert_rejected(run_process(RTLENS, "sweep", file, "--repo", "/elsewhere"), "/elsewhere");
    assert_rejected(run_process(RTLENS, "sweep", write_quick_config("plain", ""), "--repo", "."),
                    "'mining'");
}

TEST(test_paper_sweep_shares_text_stage_across_seeds) {
    g_autoptr(ProcessResult) result =
        run_process_ok(RTLENS, "sweep", PAPER_SWEEP, make_override("data", get_example_dataset()),
                       make_override("out", get_temp_path("paper")), "--dry-run");
    // Five pretrained encoders, and four fine-tuned ones.
    assert_contains(result->out, "distinct stages: 9 text, 3 local, 3 glide, 18 router");
}

TEST(test_statistics_match_export_and_git) {
    g_autoptr(json_t) lines =
        parse_output_lines(run_process_ok(RTLENS, "statistics", get_example_dataset(), "--repo",
                                          get_example_repository(), "--format=json"));
    g_autoptr(json_t) requests =
        parse_output_lines(run_process_ok(RTLENS, "export", get_example_dataset()));
    const json_t *ip = json_array_get(json_object_get(json_array_get(lines, 0), "ips"), 0);
    json_int_t request_count = 0;
    json_int_t pair_count = 0;
    size_t newest = 0;
    for (size_t i = 0; i < json_array_size(requests); i++) {
        const json_t *request = json_array_get(requests, i);
        if (json_equal(json_object_get(request, "ip"), json_object_get(ip, "name"))) {
            request_count++;
            pair_count += (json_int_t)json_array_size(json_object_get(request, "blocks"));
            newest = i;
        }
    }
    assert_int_equal(json_integer_value(json_object_get(ip, "requests")), request_count);
    assert_int_equal(json_integer_value(json_object_get(ip, "pairs")), pair_count);

    g_autofree char *directory = g_path_get_dirname(
        get_string_field(json_object_get(json_array_get(requests, newest), "blocks"), 0, "file"));
    g_autoptr(ProcessResult) line_count_result = run_process_ok(
        "/bin/sh", "-c", "git -C \"$0\" grep -h '' \"$1^\" -- \"$2/*v\" \"$2/*vh\" | wc -l",
        get_example_repository(), get_string_field(requests, newest, "commit"), directory);
    assert_int_equal(json_integer_value(json_object_get(ip, "lines")),
                     g_ascii_strtoll(line_count_result->out, NULL, 10));
}

// Three registers on one clock: b <= a, c <= b and c <= c. Each block also references a parameter.
TEST(test_name_links_count_edges) {
    enum { CLOCK = 1, A, B, C, WIDTH };
    const uint32_t names[][2] = {{A, B}, {B, C}, {C, C}};
    const Edge edges[] = {{.from = 0, .to = 2}, {.from = 1, .to = 2}, {.from = 3, .to = 2}};
    DfgNode nodes[3][4];
    Block blocks[3];
    for (int i = 0; i < 3; i++) {
        nodes[i][0] = (DfgNode){.name_hash = CLOCK, .category = NODE_INPUT};
        nodes[i][1] = (DfgNode){.name_hash = names[i][0], .category = NODE_VARIABLE};
        nodes[i][2] = (DfgNode){.name_hash = names[i][1], .category = NODE_VARIABLE};
        nodes[i][3] = (DfgNode){.name_hash = WIDTH, .category = NODE_PARAMETER};
        blocks[i] = (Block){.dfg = {nodes[i], edges, 4, 3}};
    }
    NameLinks links = name_links_count(&(Design){.blocks = blocks, .block_count = 3});
    assert_int_equal(links.edge_count_by_name, 2);
    assert_int_equal(links.edge_count_by_mention, 6 + 2 + 2);

    g_autoptr(GArray) dense = NULL;
    assert_ok(
        name_links_build_mention_edges(&dense, &(Design){.blocks = blocks, .block_count = 3}));
    int pair_counts[3][3] = {0};
    for (guint i = 0; i < dense->len; i++) {
        pair_counts[g_array_index(dense, Edge, i).from][g_array_index(dense, Edge, i).to]++;
    }
    const int expected[3][3] = {{0, 2, 1}, {2, 0, 2}, {1, 2, 0}};
    assert_memory_equal(pair_counts, expected, sizeof expected);
}

TEST(test_name_links_refuse_too_many_edges) {
    enum { BLOCK_COUNT = 6000 };
    const DfgNode clock = {.name_hash = 1, .category = NODE_INPUT};
    g_autofree Block *blocks = g_new(Block, BLOCK_COUNT);
    for (int i = 0; i < BLOCK_COUNT; i++) {
        blocks[i] = (Block){.dfg = {.nodes = &clock, .node_count = 1}};
    }
    g_autoptr(GArray) edges = NULL;
    assert_int_equal(name_links_build_mention_edges(
                         &edges, &(Design){.blocks = blocks, .block_count = BLOCK_COUNT}),
                     STATUS_BAD_INPUT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_sweep_mines_missing_dataset_once),
        cmocka_unit_test(test_sweep_tolerates_unrelated_repository),
        cmocka_unit_test(test_sweep_reports_missing_repository),
        cmocka_unit_test(test_paper_sweep_shares_text_stage_across_seeds),
        cmocka_unit_test(test_statistics_match_export_and_git),
        cmocka_unit_test(test_name_links_refuse_too_many_edges),
        cmocka_unit_test(test_name_links_count_edges)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
