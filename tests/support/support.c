#include "tests/support/support.h"

#include "base/file.h"
#include "trainer/task.h"

#include <ftw.h>
#include <stdlib.h>
#include <sys/wait.h>

static char *temp_directory;

void support_fail(const char *file, int line, const char *message) {
    fail_msg("%s:%d: %s", file, line, message);
    abort();
}

void support_assert_contains(const char *file, int line, const char *text, const char *substring) {
    if (!strstr(text, substring)) {
        support_fail(file, line, g_strdup_printf("'%s' is not in:\n%s", substring, text));
    }
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *) {
    return remove(path);
}

static void remove_temp_directory(void) {
    nftw(temp_directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *get_temp_path(const char *name) {
    if (!temp_directory) {
        temp_directory = g_dir_make_tmp("rtlens-test-XXXXXX", NULL);
        assert_non_null(temp_directory);
        atexit(remove_temp_directory);
    }
    g_autofree char *path = g_build_filename(temp_directory, name, NULL);
    return g_intern_string(path);
}

// Neither a test nor its subprocesses may access the user's real cache.
[[gnu::constructor]] static void use_temp_cache(void) {
    g_setenv("RTLENS_CACHE", get_temp_path(".cache"), TRUE);
    g_unsetenv("RTLENS_CACHE_MIB");
}

// Tests that call the trainer in-process have the same tasks as cli/program_full.c.
[[gnu::constructor]] static void register_tasks(void) {
    static const TaskEntry tasks[] = {{"locating", &task_locating, NULL},
                                      {"flows", &task_flows, NULL},
                                      {"noodle", &task_noodle, NULL},
                                      {"sites", &task_sites, NULL},
                                      {0}};
    task_set_table(tasks);
}

const char *write_temp_file(const char *name, const char *content) {
    const char *path = get_temp_path(name);
    g_autofree char *directory = g_path_get_dirname(path);
    assert_ok(file_make_directory(directory));
    assert_true(g_file_set_contents_full(path, content, -1, G_FILE_SET_CONTENTS_NONE, 0666, NULL));
    return path;
}

ProcessResult *run_process_argv(const char *const *arguments) {
    ProcessResult *result = g_new0(ProcessResult, 1);
    g_autoptr(GError) error = NULL;
    int status = 0;
    if (!g_spawn_sync(NULL, (char **)arguments, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &result->out,
                      &result->err, &status, &error)) {
        support_fail(__FILE__, __LINE__, error->message);
    }
    result->exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    return result;
}

ProcessResult *process_result_require_ok(ProcessResult *result, const char *file, int line) {
    if (result->exit_status != 0) {
        support_fail(file, line, g_strdup_printf("exit %d:\n%s", result->exit_status, result->err));
    }
    return result;
}

void process_result_free(ProcessResult *result) {
    g_free(result->out);
    g_free(result->err);
    g_free(result);
}

json_t *parse_json_lines(const char *text) {
    json_t *values = json_array();
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        if (**line && json_array_append_new(values, json_loads(*line, 0, NULL)) != 0) {
            support_fail(__FILE__, __LINE__, g_strdup_printf("not JSON: %s", *line));
        }
    }
    return values;
}
