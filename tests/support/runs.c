#include "tests/support/runs.h"

#include "base/file.h"

#include <glob.h>
#include <math.h>
#include <sys/wait.h>

const char *get_run_path(const char *name, const char *file) {
    g_autofree char *relative = g_build_filename(name, file, NULL);
    return get_temp_path(relative);
}

json_t *read_run_json(const char *name, const char *file) {
    json_t *value = NULL;
    assert_ok(json_read_file(&value, get_run_path(name, file)));
    return value;
}

bool run_files_equal(const char *name, const char *other, const char *file) {
    g_autofree char *first = NULL;
    g_autofree char *second = NULL;
    size_t sizes[2];
    assert_ok(file_read(&first, &sizes[0], get_run_path(name, file)));
    assert_ok(file_read(&second, &sizes[1], get_run_path(other, file)));
    return sizes[0] == sizes[1] && memcmp(first, second, sizes[0]) == 0;
}

json_t *read_run_curve(const char *name, const char *stage, const char *key) {
    g_autofree char *text = NULL;
    assert_ok(file_read(&text, NULL, get_run_path(name, "metrics.jsonl")));
    g_autoptr(json_t) lines = parse_json_lines(text);
    json_t *curve = json_array();
    for (size_t i = 0; i < json_array_size(lines); i++) {
        const json_t *line = json_array_get(lines, i);
        if (g_str_equal(json_string_value(json_object_get(line, "stage")), stage) &&
            json_object_get(line, key)) {
            json_array_append(curve, json_object_get(line, key));
        }
    }
    return curve;
}

void assert_curve_near(const char *name, const char *reference, const char *stage, const char *key,
                       double tolerance) {
    g_autoptr(json_t) expected = read_run_curve(reference, stage, key);
    g_autoptr(json_t) actual = read_run_curve(name, stage, key);
    assert_true(json_array_size(expected) >= 2); // the second step reflects the first step's update
    assert_int_equal(json_array_size(actual), json_array_size(expected));
    for (size_t step = 0; step < json_array_size(expected); step++) {
        double expected_value = json_number_value(json_array_get(expected, step));
        double actual_value = json_number_value(json_array_get(actual, step));
        if (!(fabs(actual_value - expected_value) <= tolerance * expected_value)) {
            fail_msg("%s, step %zu: %s is %.9g, expected %.9g", stage, step + 1, key, actual_value,
                     expected_value);
        }
    }
}

GPid spawn_process_argv(const char *const *arguments) {
    GPid pid = 0;
    GSpawnFlags flags = G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_SEARCH_PATH |
                        G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL;
    assert_true(g_spawn_async(NULL, (char **)arguments, NULL, flags, NULL, NULL, &pid, NULL));
    return pid;
}

// Leaves the process unreaped, so that its pid cannot be reused.
static bool has_exited(GPid pid) {
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid;
}

int wait_for_exit(GPid pid) {
    int status = 0;
    assert_int_equal(waitpid(pid, &status, 0), pid);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

bool wait_for_file(GPid pid, const char *pattern) {
    while (!has_exited(pid)) {
        glob_t found;
        bool matches = glob(pattern, GLOB_NOSORT, NULL, &found) == 0;
        globfree(&found);
        if (matches) {
            return true;
        }
        g_usleep(100);
    }
    return false;
}
