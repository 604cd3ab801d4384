// Training on several datasets, and the leakage checks across them.
#include "datasets/shards/duplicate_index.h"
#include "datasets/shards/more_data.h"
#include "datasets/shards/writer.h"
#include "tests/datasets/mining/fixture.h"
#include "tests/support/runs.h"

typedef struct {
    const char *id, *commit, *ip;
    Split split;
    uint64_t change_hash;
    uint64_t token_hash; // of the snapshot's only block, whose text is `id`
} Row;

static const char *write_dataset(const char *name, const Row *rows, size_t row_count) {
    g_autoptr(DatasetWriter) writer = NULL;
    assert_ok(dataset_writer_open(&writer, get_temp_path(name), BLOCK_KINDS_PAPER, 1));
    for (const Row *row = rows; row < rows + row_count; row++) {
        DfgNode node = {.name_hash = g_str_hash(row->id)};
        Block block = {"a.sv",
                       "a",
                       .text = row->id,
                       .comment = row->id,
                       .token_hash = row->token_hash,
                       .dfg = {&node, .node_count = 1}};
        Request request = {row->id,
                           row->commit,
                           row->ip,
                           "Do this",
                           .split = row->split,
                           .relevant_blocks = (uint32_t[]){0},
                           .relevant_count = 1,
                           .change_hash = row->change_hash};
        assert_ok(
            dataset_writer_add_request(writer, &request, &(Design){&block, .block_count = 1}));
    }
    assert_ok(dataset_writer_commit(writer, NULL));
    return get_temp_path(name);
}

TEST(test_more_data_appends_training_requests_without_leaks) {
    const Row primary[] = {{"train", "c1", "uart", SPLIT_TRAIN, 1, 1},
                           {"test", "c2", "spi", SPLIT_TEST, 2, 2}};
    const Row other[] = {
        {"same-commit", "c2", "top", SPLIT_TRAIN, 3, 3},
        {"same-diff", "c3", "top", SPLIT_TRAIN, 2, 4},
        {"same-ip", "c4", "top", SPLIT_TRAIN, 5, 2},
        {"validation", "c5", "top", SPLIT_VALIDATION, 6, 6},
        {"other-ip", "c2", "uart", SPLIT_TRAIN, 7, 1},
        {"new", "c6", "spi", SPLIT_TRAIN, 8, 8},
    };
    g_autoptr(Dataset) dataset = NULL;
    assert_ok(dataset_open(&dataset, write_dataset("primary", primary, G_N_ELEMENTS(primary))));
    const DatasetSummary *summary = dataset_get_summary(dataset);
    g_autofree char *primary_hash = g_strdup(summary->hash);
    char *path = (char *)write_dataset("other", other, G_N_ELEMENTS(other));
    dataset_enable_cache(dataset, 1 << 20);
    assert_ok(more_data_append(dataset, (char *[]){path, path, NULL}));
    assert_string_not_equal(summary->hash, primary_hash);
    const char *expected_ids[] = {"train", "test", "other-ip", "new", "other-ip", "new"};
    assert_int_equal(summary->request_count, G_N_ELEMENTS(expected_ids));
    for (uint32_t i = 0; i < summary->request_count; i++) {
        g_autoptr(Design) design = NULL;
        assert_ok(dataset_read_snapshot(&design, dataset, summary->requests[i].snapshot,
                                        DESIGN_ALL_PARTS));
        assert_string_equal(summary->requests[i].id, expected_ids[i]);
        assert_string_equal(design->blocks[0].text, expected_ids[i]);
        assert_string_equal(design->blocks[0].comment, expected_ids[i]);
        assert_int_equal(design->blocks[0].dfg.nodes[0].name_hash, g_str_hash(expected_ids[i]));
    }
    const Row conflicting = {"test", "c2", "spi", SPLIT_TRAIN, 2, 2};
    assert_int_equal(
        more_data_append(dataset,
                         (char *[]){(char *)write_dataset("conflict", &conflicting, 1), NULL}),
        STATUS_BAD_INPUT);
    assert_contains(error_get_message(), "holds it out for test");
}

TEST(test_duplicate_index_omits_leaks_in_both_directions) {
    const Row rows[][3] = {{{"a", "c1", "top", SPLIT_TRAIN, 1, 0},
                            {"b", "c2", "top", SPLIT_TRAIN, 2, 0},
                            {"c", "c3", "top", SPLIT_TEST, 3, 0}},
                           {{"d", "c4", "top", SPLIT_TRAIN, 3, 0},
                            {"e", "c2", "top", SPLIT_TRAIN, 2, 0},
                            {"f", "c1", "top", SPLIT_VALIDATION, 4, 0}}};
    Dataset *datasets[2];
    for (size_t i = 0; i < 2; i++) {
        assert_ok(dataset_open(&datasets[i], write_dataset(rows[i][0].id, rows[i], 3)));
    }
    duplicate_index_omit_leaks(datasets, 2);
    for (size_t i = 0; i < 2; i++) {
        const Request *requests = dataset_get_summary(datasets[i])->requests;
        assert_int_equal(requests[0].split, SPLIT_COUNT);
        assert_int_equal(requests[1].split, SPLIT_TRAIN);
        assert_int_equal(requests[2].split, rows[i][2].split);
        dataset_close(datasets[i]);
    }
}

// `data` has only test requests, so all that these models learn comes from more_data.
TEST(test_more_data_trains_each_model) {
    const char *data = get_temp_path("held-out");
    const char *history = make_repository(
        "history",
        "m() { put a.sv \"assign x = $1;\" 'assign y = x;'; save \"Set x to $1\"; }; m 0; m 1");
    assert_mine_ok(history, "--out", data, "split.all=test");
    const char *more_data = make_override("more_data", get_example_dataset());
    process_result_free(run_process_ok(TRAIN((RTLENS), "paper"), make_override("data", data),
                                       more_data, SHORT_SCHEDULE, "splits=[test]"));
    process_result_free(run_process_ok(TRAIN((RTLENS), "signals"), make_override("data", data),
                                       more_data, "model=signals", "ranker.members=1",
                                       "reranker.members=0", "update.rank=0", "ranker.epochs=1",
                                       "ranker.wordings=whole", "splits=[test]"));
    g_autoptr(json_t) manifest = read_manifest(data);
    const char *stages[][2] = {{"paper", "router"}, {"signals", "ranker"}};
    for (size_t i = 0; i < G_N_ELEMENTS(stages); i++) {
        g_autoptr(json_t) results = read_run_json(stages[i][0], "results.json");
        g_autoptr(json_t) losses = read_run_curve(stages[i][0], stages[i][1], "loss");
        assert_string_equal(get_string_member(results, "data_hash"),
                            get_string_member(manifest, "hash"));
        assert_true(json_array_size(losses) > 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_more_data_appends_training_requests_without_leaks),
        cmocka_unit_test(test_duplicate_index_omits_leaks_in_both_directions),
        cmocka_unit_test(test_more_data_trains_each_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
