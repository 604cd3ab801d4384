// The collectives between real MPI ranks, and job startup and abort after a failure.
#include "tests/runtime/distributed/fixture.h"

#include "base/cpu_quota.h"

#include <math.h>

#include "base/file.h"

static const char *const driver = BUILD_DIR "/collectives_driver";

TEST(test_comm_collectives_give_exact_results) {
    process_result_free(run_process_ok(RANKS(3), driver, "cpu", "200", "collectives"));
}

TEST(test_all_reduce_overlaps_backward_pass) {
    process_result_free(run_process_ok(RANKS(3), driver, "cpu", "200", "gradients"));
}

TEST(test_watchdog_reports_stopped_rank) {
    assert_job_fails(
        run_process(RANKS(3), driver, "cpu", "4", "stopped"), STATUS_FAILED,
        "4 s (deadline_seconds) for the other ranks; dead, stopped or unreachable: rank 2\n");
}

TEST(test_watchdog_reports_stuck_rank) {
    assert_job_fails(run_process(RANKS(2), driver, "cpu", "4", "stuck"), STATUS_FAILED,
                     "for the other ranks; alive, but slow or stuck: rank 1\n");
}

TEST(test_watchdog_resets_timeout_after_each_wait) {
    process_result_free(run_process_ok(RANKS(2), driver, "cpu", "4", "slow-root"));
}

TEST(test_watchdog_aborts_when_rank_never_joins) {
    g_autoptr(ProcessResult) result =
        run_process(RANKS(1), driver, "cpu", "1", "collectives", ":", "-n", "1", "sleep", "200");
    assert_contains(result->err, "for the other ranks to start or finish MPI");
    assert_int_not_equal(result->exit_status, 0);
}

TEST(test_comm_abort_propagates_exit_status) {
    assert_job_fails(run_process(RANKS(2), driver, "cpu", "200", "failing"), STATUS_BAD_INPUT,
                     "rank 1: only this rank fails");
}

TEST(test_comm_prints_common_error_once) {
    assert_job_fails(run_process(RANKS(2), TRAIN(RTLENS, "none"), "text.epoch=1"), STATUS_BAD_INPUT,
                     "text.epoch");
    assert_job_fails(run_process(RANKS(2), TRAIN(RTLENS, "none"),
                                 make_override("data", get_temp_path("no-data"))),
                     STATUS_BAD_INPUT, "no-data");
}

TEST(test_comm_rejects_different_settings) {
    assert_job_fails(run_process(RANKS(1), TRAIN(RTLENS, "none"), ":", "-n", "1",
                                 TRAIN(RTLENS, "none"), "seed=7"),
                     STATUS_BAD_INPUT, "the ranks differ: seed is 36 on rank 0, but 7 on rank 1");
    assert_false(file_exists(get_temp_path("none")));
}

TEST(test_comm_rejects_different_datasets) {
    const char *clone = get_temp_path("older");
    process_result_free(run_process_ok("git", "clone", "-q", get_example_repository(), clone));
    process_result_free(run_process_ok("git", "-C", clone, "reset", "-q", "--hard", "HEAD~10"));
    process_result_free(run_process_ok(RTLENS, "mine", clone, "--out", get_temp_path("other")));
    assert_job_fails(run_process(RANKS(1), TRAIN(RTLENS, "none"), ":", "-n", "1",
                                 TRAIN(RTLENS, "none"),
                                 make_override("data", get_temp_path("other"))),
                     STATUS_BAD_INPUT, "the ranks differ: data's hash");
}

TEST(test_comm_rejects_launcher_size_mismatch) {
    assert_job_fails(
        run_process("env", "SLURM_STEP_NUM_TASKS=2", TRAIN(RTLENS, "none")), STATUS_FAILED,
        "started 2 ranks (SLURM_STEP_NUM_TASKS), but MPI sees 1. Start them with 'srun "
        "--mpi=pmi2'");
    assert_job_fails(run_process("env", "OMPI_COMM_WORLD_SIZE=4", TRAIN(RTLENS, "none")),
                     STATUS_FAILED, "started 4 ranks");
}

TEST(test_comm_single_process_needs_no_mpi) {
    const char *program = get_temp_path("rtlens");
    process_result_free(
        run_process_ok("cp", RTLENS, (BUILD_DIR "/librtlens.so.0"), get_temp_path(".")));
    process_result_free(run_process_ok("env", "SLURM_NTASKS=4", TRAIN(program, "lone"), UNTRAINED));
    assert_job_fails(run_process("env", "PMI_SIZE=2", TRAIN(program, "none")), STATUS_FAILED,
                     "librtlens_mpi.so, which is built only where MPI is found");
}

TEST(test_comm_divides_cores_among_ranks) {
    g_autofree char *half = g_strdup_printf(
        ", %u thread", MAX((guint)fmin(g_get_num_processors(), ceil(cpu_quota_read("/"))) / 2, 1));
    g_autoptr(ProcessResult) automatic = run_process(
        "env", "OMP_NUM_THREADS=", RANKS(2), "--bind-to", "none", driver, "cpu", "200", "none");
    assert_contains(automatic->err, half);
    g_autoptr(ProcessResult) overridden =
        run_process("env", "OMP_NUM_THREADS=3", RANKS(2), driver, "cpu", "200", "none");
    assert_contains(overridden->err, ", 3 threads");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_comm_collectives_give_exact_results),
        cmocka_unit_test(test_all_reduce_overlaps_backward_pass),
        cmocka_unit_test(test_watchdog_reports_stopped_rank),
        cmocka_unit_test(test_watchdog_reports_stuck_rank),
        cmocka_unit_test(test_watchdog_resets_timeout_after_each_wait),
        cmocka_unit_test(test_watchdog_aborts_when_rank_never_joins),
        cmocka_unit_test(test_comm_abort_propagates_exit_status),
        cmocka_unit_test(test_comm_prints_common_error_once),
        cmocka_unit_test(test_comm_rejects_different_settings),
        cmocka_unit_test(test_comm_rejects_different_datasets),
        cmocka_unit_test(test_comm_rejects_launcher_size_mismatch),
        cmocka_unit_test(test_comm_single_process_needs_no_mpi),
        cmocka_unit_test(test_comm_divides_cores_among_ranks),
    };
    return has_mpi() ? cmocka_run_group_tests(tests, NULL, NULL) : SKIP_EXIT_STATUS;
}
