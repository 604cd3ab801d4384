// Cross-validation folds over the training IPs.
#include "tests/sweep/fixture.h"
#include "trainer/locator/settings.h"

static Dataset *open_example(Folds folds) {
    Dataset *dataset = NULL;
    assert_ok(dataset_open(&dataset, get_example_dataset()));
    assert_ok(folds_apply(dataset, folds));
    return dataset;
}

// Increments validation_counts[i] for each validation request i of the fold, and returns the fold's
// size.
static int check_fold(int *validation_counts, const DatasetSummary *original, Folds folds) {
    g_autoptr(Dataset) dataset = open_example(folds);
    const Request *requests = dataset_get_summary(dataset)->requests;
    int fold_size = 0;
    for (uint32_t i = 0; i < original->request_count; i++) {
        Split original_split = original->requests[i].split;
        assert_int_equal(requests[i].split == SPLIT_TEST, original_split == SPLIT_TEST);
        assert_int_equal(requests[i].split == SPLIT_COUNT, original_split == SPLIT_VALIDATION);
        validation_counts[i] += requests[i].split == SPLIT_VALIDATION;
        fold_size += requests[i].split == SPLIT_VALIDATION;
        for (uint32_t j = 0; j < i; j++) {
            assert_true(requests[i].split == requests[j].split ||
                        !g_str_equal(requests[i].ip, requests[j].ip));
        }
    }
    return fold_size;
}

TEST(test_folds_partition_training_ips) {
    g_autoptr(Dataset) dataset = open_example((Folds){0});
    const DatasetSummary *original = dataset_get_summary(dataset);
    for (int count = 2; count <= 4; count++) {
        g_autofree int *validation_counts = g_new0(int, original->request_count);
        int sizes[4] = {0};
        for (int index = 0; index < count; index++) {
            sizes[index] = check_fold(validation_counts, original, (Folds){count, index});
            assert_true(sizes[index] > 0);
        }
        for (uint32_t i = 0; i < original->request_count; i++) {
            assert_int_equal(validation_counts[i], original->requests[i].split == SPLIT_TRAIN);
        }
        assert_true(count != 2 || abs(sizes[0] - sizes[1]) <= 2);
    }
}

TEST(test_folds_enter_stage_key_only_if_enabled) {
    g_auto(TrainSettings) settings = {0};
    assert_ok(config_load(&settings, train_fields, write_quick_config("keys", ""), NULL));
    g_autoptr(json_t) without_folds = train_settings_select_stage(&settings, COMPONENT_TEXT);
    settings.folds = (Folds){2, 1};
    g_autoptr(json_t) with_folds = train_settings_select_stage(&settings, COMPONENT_TEXT);
    assert_null(json_object_get(without_folds, "folds.count"));
    assert_int_equal(json_object_size(with_folds), json_object_size(without_folds) + 2);
}

TEST(test_folds_are_independent_of_seed) {
    g_autoptr(json_t) runs = run_sweep_ok(write_quick_config("seeds", ""), "seed=1,2", "folds=2");
    assert_int_equal(count_in_logs(runs, "already trained"), 0);
    const char *qrels[4];
    for (size_t i = 0; i < 4; i++) {
        qrels[i] = read_file_or_empty(get_string_field(runs, i, "directory"), "validation.qrels");
    }
    assert_string_not_equal(qrels[0], qrels[1]);
    assert_string_equal(qrels[0], qrels[2]);
    assert_string_equal(qrels[1], qrels[3]);
}

TEST(test_folds_are_restored_from_run) {
    const char *config = write_quick_config("fold", "folds: {count: 4, index: 2}\n");
    const char *directory = get_temp_path("fold");
    const char *splits = "splits=[train,validation,test]";
    g_autoptr(ProcessResult) trained = run_process_ok(RTLENS, "train", config, splits);
    g_autoptr(ProcessResult) evaluated =
        run_process_ok(RTLENS, "eval", directory, splits, "device=cpu");
    assert_string_equal(evaluated->out, trained->out);

    g_autoptr(ProcessResult) other = run_process(RTLENS, "train", config, splits, "folds.index=1");
    assert_int_equal(other->exit_status, 2);
    assert_contains(other->err, "folds.index was 2, not 1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_folds_partition_training_ips),
        cmocka_unit_test(test_folds_enter_stage_key_only_if_enabled),
        cmocka_unit_test(test_folds_are_independent_of_seed),
        cmocka_unit_test(test_folds_are_restored_from_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
