// The CPU thread pool, over many short jobs of random sizes.
#include "tests/support/support.h"

#include "base/cpu_quota.h"
#include "base/jobs.h"
#include "base/parallel.h"
#include "base/random.h"

#include <math.h>
#include <stdatomic.h>

enum { MAX_ITEMS = 64, MAX_THREADS = 5 };
#define DESCRIPTION_FORMAT "%d threads on %u cores"

static int visit_counts[MAX_ITEMS];
static atomic_int active_counts[MAX_THREADS];
static atomic_int violation_count;

static void visit_chunk(const void *argument, Chunk chunk) {
    size_t grain_size = *(const size_t *)argument;
    violation_count += chunk.thread_index >= parallel_get_thread_count() ||
                       chunk.first != chunk.index * grain_size;
    violation_count += active_counts[chunk.thread_index]++ != 0;
    for (size_t item = chunk.first; item < chunk.end; item++) {
        visit_counts[item]++;
    }
    if (grain_size == 7) {
        g_usleep(300); // long enough for the caller to block
    }
    active_counts[chunk.thread_index]--;
}

TEST(test_parallel_for_visits_each_item_once) {
    Random random = {8};
    for (int job = 0; job < 5000; job++) {
        if (job % 250 == 0) {
            parallel_set_thread_count(1 + (int)random_below(&random, MAX_THREADS));
        }
        size_t item_count = random_below(&random, MAX_ITEMS + 1);
        size_t grain_size = 1 + random_below(&random, 20);
        memset(visit_counts, 0, sizeof visit_counts);
        parallel_for(item_count, grain_size, visit_chunk, &grain_size);
        for (size_t item = 0; item < MAX_ITEMS; item++) {
            assert_int_equal(visit_counts[item], item < item_count);
        }
    }
    assert_int_equal(violation_count, 0);
}

static void assert_thread_count(const char *assignment, guint expected_count) {
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autoptr(ProcessResult) result =
        run_process_ok("env", "-u", "OMP_NUM_THREADS", assignment, program, "describe");
    g_autofree char *expected =
        g_strdup_printf(DESCRIPTION_FORMAT, (int)expected_count, g_get_num_processors());
    assert_string_equal(result->out, expected);
}

TEST(test_parallel_honors_openmp_variables) {
    guint cpu_count = (guint)fmin(g_get_num_processors(), ceil(cpu_quota_read("/")));
    assert_thread_count("OMP_NUM_THREADS=3", 3);
    assert_thread_count("OMP_NUM_THREADS=5,2", 5);
    assert_thread_count("OMP_NUM_THREADS=", cpu_count);
    assert_thread_count("OMP_NUM_THREADS=-1", cpu_count);
    assert_thread_count("OMP_PROC_BIND=true", cpu_count);
}

TEST(test_cpu_quota_is_lowest_of_ancestors) {
    assert_true(isinf(cpu_quota_read(get_temp_path("absent"))));
    write_temp_file("v2/proc/self/cgroup", "0::/pod/task\n");
    write_temp_file("v2/sys/fs/cgroup/pod/task/cpu.max", "max 100000\n");
    assert_true(isinf(cpu_quota_read(get_temp_path("v2"))));
    write_temp_file("v2/sys/fs/cgroup/cpu.max", "400000 100000\n");
    write_temp_file("v2/sys/fs/cgroup/pod/cpu.max", "75000 50000\n");
    assert_true(cpu_quota_read(get_temp_path("v2")) == 1.5);

    write_temp_file("v1/proc/self/cgroup", "5:cpuset:/a\n4:cpu,cpuacct:/docker/1f\n0::/\n");
    write_temp_file("v1/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    write_temp_file("v1/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    assert_true(isinf(cpu_quota_read(get_temp_path("v1"))));
    write_temp_file("v1/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "300000\n");
    assert_true(cpu_quota_read(get_temp_path("v1")) == 3);
}

static void record_thread(gpointer thread, gpointer) {
    *(GThread **)thread = g_thread_self();
}

TEST(test_jobs_follow_thread_count) {
    GThread *threads[MAX_ITEMS] = {0};
    g_autoptr(GPtrArray) jobs = g_ptr_array_new();
    for (int i = 0; i < MAX_ITEMS; i++) {
        g_ptr_array_add(jobs, (gpointer)&threads[i]);
    }
    for (int thread_count = 1; thread_count <= 2; thread_count++) {
        parallel_set_thread_count(thread_count);
        jobs_run(jobs, record_thread, NULL, 0);
        assert_int_equal(threads[MAX_ITEMS - 1] == g_thread_self(), thread_count == 1);
    }
}

int main(int argc, char **) {
    if (argc > 1) {
        printf(DESCRIPTION_FORMAT, parallel_get_thread_count(), g_get_num_processors());
        return 0;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_parallel_for_visits_each_item_once),
        cmocka_unit_test(test_parallel_honors_openmp_variables),
        cmocka_unit_test(test_cpu_quota_is_lowest_of_ancestors),
        cmocka_unit_test(test_jobs_follow_thread_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
