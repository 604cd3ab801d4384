// Shared by the sweep tests: a fast config, status queries and background processes.
#pragma once

#include "base/file.h"
#include "tests/support/example.h"
#include "tests/support/support.h"

#include <glib/gstdio.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

// Writes a training config for the example dataset, with `out` set to `name` in the scratch
// directory.
static inline const char *write_quick_config(const char *name, const char *extra_yaml) {
    g_autofree char *file = g_strconcat(name, ".yaml", NULL);
    g_autofree char *text = g_strdup_printf(
        "include: \"%s\"\ndata: \"%s\"\nout: \"%s\"\ndevice: cpu\n"
        "text: {epochs: 1, max_tokens: 16}\nlocal: {epochs: 1}\nglide: {epochs: 1}\n%s",
        SMOKE_CONFIG, get_example_dataset(), get_temp_path(name), extra_yaml);
    return write_temp_file(file, text);
}

// Takes ownership of `result`.
static inline json_t *parse_output_lines(ProcessResult *result) {
    json_t *lines = parse_json_lines(result->out);
    process_result_free(result);
    return lines;
}

#define run_sweep_ok(...)                                                                          \
    parse_output_lines(run_process_ok(RTLENS, "sweep", "--format=json", __VA_ARGS__))
#define get_sweep_status(...) run_sweep_ok("--status", __VA_ARGS__)

static inline const char *get_string_field(const json_t *runs, size_t task_index, const char *key) {
    const char *text = json_string_value(json_object_get(json_array_get(runs, task_index), key));
    return g_intern_string(text ? text : "");
}

// Returns every run's value of `key`, joined with '|'. Takes ownership of `runs`.
static inline const char *join_column(json_t *runs, const char *key) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(runs); i++) {
        g_string_append_printf(text, "%s%s", i ? "|" : "", get_string_field(runs, i, key));
    }
    json_decref(runs);
    return g_intern_string(text->str);
}

// Returns an empty string if the file does not exist.
static inline const char *read_file_or_empty(const char *directory, const char *name) {
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_autofree char *text = NULL;
    return file_read(&text, NULL, path) == STATUS_OK ? g_intern_string(text) : "";
}

// Returns the total number of occurrences of `substring` in the runs' logs.
static inline int count_in_logs(const json_t *runs, const char *substring) {
    int count = 0;
    for (size_t i = 0; i < json_array_size(runs); i++) {
        for (const char *cursor =
                 read_file_or_empty(get_string_field(runs, i, "directory"), "train.log");
             (cursor = strstr(cursor, substring)); cursor++) {
            count++;
        }
    }
    return count;
}

static inline void create_process_group(gpointer) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

// Starts `rtlens sweep` in its own process group, as a shell does.
#define start_sweep(...) spawn_sweep_process((const char *[]){RTLENS, "sweep", __VA_ARGS__, NULL})
static inline GPid spawn_sweep_process(const char **arguments) {
    GPid child = 0;
    assert_true(g_spawn_async(NULL, (char **)arguments, NULL,
                              G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL |
                                  G_SPAWN_STDERR_TO_DEV_NULL,
                              create_process_group, NULL, &child, NULL));
    return child;
}

// Returns the exit status, or 128 + the signal number.
static inline int wait_for_exit_status(GPid child) {
    int wait_status = 0;
    assert_int_equal(waitpid(child, &wait_status, 0), child);
    return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

static inline void wait_for_log_count(const json_t *runs, const char *substring, int count) {
    for (int poll_count = 0; count_in_logs(runs, substring) < count; poll_count++) {
        assert_true(poll_count < 30000);
        g_usleep(10000);
    }
}
