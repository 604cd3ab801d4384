// Checks that prefetching and caching change no result.
#include "tests/support/runs.h"

#include "base/parallel.h"
#include "base/random.h"
#include "models/common/model_file.h"
#include "trainer/locator/evaluate.h"
#include "trainer/locator/validate.h"
#include "trainer/prefetch.h"

enum { BATCH_COUNT = 40, FAILING_INDEX = 17 };

static Status prepare_number(void **batch, const void *epoch, int index) {
    int value = *(const int *)epoch * BATCH_COUNT + index;
    *batch = g_memdup2(&value, sizeof value);
    return index == FAILING_INDEX ? error_input("batch %d is corrupt", value) : STATUS_OK;
}

TEST(test_prefetcher_returns_batches_and_errors_in_order) {
    parallel_set_thread_count(3);
    int epoch = 0;
    g_autoptr(Prefetcher) prefetcher = prefetcher_new(prepare_number, g_free, &epoch, BATCH_COUNT);
    Random random = {1};
    for (; epoch < 20; epoch++) {
        for (int index = epoch % 3; index < BATCH_COUNT; index++) {
            index = MIN(index + (random_below(&random, 16) == 0), BATCH_COUNT - 1); // may skip one
            void *batch = NULL;
            Status status = prefetcher_take(&batch, prefetcher, index);
            assert_int_equal(*(int *)batch, epoch * BATCH_COUNT + index);
            assert_int_equal(status, index == FAILING_INDEX ? STATUS_BAD_INPUT : STATUS_OK);
            g_autofree char *message = g_strdup_printf("batch %d is", *(int *)batch);
            assert_true(status == STATUS_OK || strstr(error_get_message(), message));
        }
    }
}

TEST(test_dataset_cache_returns_same_rows_under_any_budget) {
    g_autoptr(Dataset) plain = NULL;
    assert_ok(dataset_open(&plain, get_example_dataset()));
    uint32_t snapshot_count = dataset_get_summary(plain)->snapshot_count;
    for (size_t budget_bytes = 1; budget_bytes < 1 << 25; budget_bytes <<= 12) {
        g_autoptr(Dataset) cached = NULL;
        assert_ok(dataset_open(&cached, get_example_dataset()));
        dataset_enable_cache(cached, budget_bytes);
        for (uint32_t i = 0; i < 2 * snapshot_count; i++) {
            g_autoptr(Design) expected = NULL;
            g_autoptr(Design) actual = NULL;
            assert_ok(dataset_read_snapshot(&expected, plain, i / 2, DESIGN_ALL_PARTS));
            assert_ok(dataset_read_snapshot(&actual, cached, i / 2, DESIGN_ALL_PARTS));
            SnapshotSize size = dataset_get_snapshot_size(cached, i / 2);
            assert_int_equal(size.block_count, expected->block_count);
            assert_int_equal(size.edge_count, expected->edge_count);
            assert_memory_equal(actual->edges, expected->edges, size.edge_count * sizeof(Edge));
            for (uint32_t block = 0; block < size.block_count; block++) {
                assert_string_equal(actual->blocks[block].text, expected->blocks[block].text);
            }
        }
    }
}

// Streaming must match residency, and ranking on the device must match the final evaluation.
static void assert_validation_matches_evaluation(size_t budget_bytes) {
    g_autoptr(Device) device = NULL;
    assert_ok(device_open(&device, DEVICE_CPU, 0));
    Communicator *group = NULL;
    assert_ok(comm_open(&group, 60));
    Experiment *experiment = NULL;
    assert_ok(experiment_open(&experiment, group, device, get_example_dataset()));
    experiment->resident_budget_bytes = budget_bytes;
    assert_ok(model_file_read(&experiment->locator, experiment->tape, get_temp_path("run"), NULL));
    g_auto(RequestSet) requests = request_set_from_splits(experiment->summary, 1U << SPLIT_TRAIN);
    assert_ok(experiment_embed_sources(experiment, &requests));
    g_autofree RequestMetrics *metrics = NULL;
    assert_ok(evaluate_requests(
        &metrics, experiment,
        (EvaluateOptions){.requests = &requests, .rankers = (2U << RANKER_MODEL) - 1}));
    g_autoptr(EvidenceCache) evidence = evidence_cache_new(experiment, budget_bytes);
    assert_ok(evidence_cache_fill(evidence, &requests));
    for (ModelComponent component = 0; component <= COMPONENT_ROUTER; component++) {
        double mrr = 0;
        assert_ok(validation_compute_mrr(&mrr, experiment, &requests, component, evidence));
        Metrics expected = evaluate_compute_mean(metrics, requests.count, (Ranker)component);
        assert_true(mrr == expected.values[METRIC_MRR]);
    }
    experiment_close(experiment);
    comm_close(group);
}

TEST(test_validation_matches_evaluation_under_any_budget) {
    process_result_free(run_process_ok(TRAIN(RTLENS, "run"), SHORT_SCHEDULE, "device=cpu"));
    for (size_t budget_bytes = 1; budget_bytes < 1 << 25; budget_bytes <<= 12) {
        assert_validation_matches_evaluation(budget_bytes);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_prefetcher_returns_batches_and_errors_in_order),
        cmocka_unit_test(test_dataset_cache_returns_same_rows_under_any_budget),
        cmocka_unit_test(test_validation_matches_evaluation_under_any_budget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
