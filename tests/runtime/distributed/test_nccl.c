// The NCCL path on several ranks, with simulated GPUs and a mock NCCL.
#include "tests/runtime/distributed/fixture.h"

#define GPUS(count) "env", "-u", "CUDA_VISIBLE_DEVICES", ("SIMULATED_GPUS=" #count)

static const char *const simulated_rtlens = BUILD_DIR "/ranks/rtlens";
static const char *const simulated_driver = BUILD_DIR "/ranks/collectives_driver";

TEST(test_nccl_training_matches_single_cpu) {
    process_result_free(
        run_process_ok(TRAIN(RTLENS, "untrained"), SHORT_SCHEDULE, UNTRAINED, "device=cpu"));
    process_result_free(run_process_ok(TRAIN(RTLENS, "cpu"), SHORT_SCHEDULE, "device=cpu"));
    g_autoptr(ProcessResult) result =
        run_process_ok(GPUS(2), RANKS(2), TRAIN(simulated_rtlens, "gpus"), SHORT_SCHEDULE,
                       "device=cuda", "precision=fp32");
    assert_contains(result->err, "simulator");
    assert_same_losses("gpus", "cpu");
    assert_same_weights("gpus", "cpu", "untrained");
}

TEST(test_nccl_all_reduce_is_ordered_with_kernels) {
    process_result_free(
        run_process_ok(GPUS(3), RANKS(3), simulated_driver, "cuda", "200", "gradients"));
}

TEST(test_ranks_command_uses_nccl) {
    g_autoptr(ProcessResult) one =
        run_process_ok(GPUS(1), RANKS(1), simulated_rtlens, "ranks", "--device", "cuda");
    g_autoptr(ProcessResult) two =
        run_process_ok(GPUS(2), RANKS(2), simulated_rtlens, "ranks", "--device", "cuda");
    assert_int_equal(count_occurrences(one->out, "{\"ranks\":1,"), 3);
    assert_int_equal(count_occurrences(two->out, "{\"ranks\":2,"), 3);
}

TEST(test_watchdog_aborts_blocked_synchronize) {
    assert_job_fails(run_process(GPUS(2), RANKS(2), simulated_driver, "cuda", "4", "stopped"),
                     STATUS_FAILED, "dead, stopped or unreachable: rank 1");
}

TEST(test_watchdog_aborts_on_async_nccl_error) {
    assert_job_fails(run_process(GPUS(2), "SIMULATED_NETWORK_ERROR=1", RANKS(2), simulated_driver,
                                 "cuda", "1e6", "stuck"),
                     STATUS_FAILED, "rank 0: NCCL: a simulated network error");
}

TEST(test_nccl_rejects_more_ranks_than_gpus) {
    assert_job_fails(run_process(GPUS(1), RANKS(2), simulated_driver, "cuda", "200", "collectives"),
                     STATUS_FAILED, "ranks 0 and 1 have the same GPU");
    assert_job_fails(run_process(GPUS(2), RANKS(3), simulated_driver, "cuda", "200", "collectives"),
                     STATUS_FAILED, "local rank 2 has no GPU");
}

TEST(test_comm_rejects_mixed_device_types) {
    assert_job_fails(run_process(GPUS(2), RANKS(1), simulated_driver, "cuda", "200", "collectives",
                                 ":", "-n", "1", simulated_driver, "cpu", "200", "collectives"),
                     STATUS_BAD_INPUT,
                     "the kind of device is \"cuda\" on rank 0, but \"cpu\" on rank 1");
}

TEST(test_nccl_waits_for_calls_in_progress) {
    process_result_free(run_process_ok(GPUS(2), "NCCL_COMM_BLOCKING=0", RANKS(2), simulated_driver,
                                       "cuda", "200", "gradients"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_nccl_training_matches_single_cpu),
        cmocka_unit_test(test_nccl_all_reduce_is_ordered_with_kernels),
        cmocka_unit_test(test_ranks_command_uses_nccl),
        cmocka_unit_test(test_watchdog_aborts_blocked_synchronize),
        cmocka_unit_test(test_watchdog_aborts_on_async_nccl_error),
        cmocka_unit_test(test_nccl_rejects_more_ranks_than_gpus),
        cmocka_unit_test(test_comm_rejects_mixed_device_types),
        cmocka_unit_test(test_nccl_waits_for_calls_in_progress),
    };
    return has_mpi() ? cmocka_run_group_tests(tests, NULL, NULL) : SKIP_EXIT_STATUS;
}
