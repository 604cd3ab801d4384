// Helpers for tests that run commands on a scratch directory of sources.
#pragma once

#include "base/file.h"
#include "tests/support/support.h"

#include <unistd.h>

#define WRITE(text, ...) write_files(text, (const char *const[]){__VA_ARGS__, NULL})
#define GIT(...)                                                                                   \
    process_result_free(                                                                           \
        run_process_ok("git", "-c", "user.name=A", "-c", "user.email=a@example.com", __VA_ARGS__))
#define RTL "module m(output y); assign y = 0; endmodule\n"

static inline void enter_scratch_directory(const char *name) {
    assert_ok(file_make_directory(get_temp_path(name)));
    assert_int_equal(chdir(get_temp_path(name)), 0);
}

static inline void write_files(const char *text, const char *const *paths) {
    for (; *paths; paths++) {
        g_autofree char *directory = g_path_get_dirname(*paths);
        assert_ok(file_make_directory(directory));
        assert_true(
            g_file_set_contents_full(*paths, text, -1, G_FILE_SET_CONTENTS_NONE, 0666, NULL));
    }
}

// Takes ownership of `words`. Returns an interned string.
static inline const char *join_sorted(GPtrArray *words) {
    g_ptr_array_sort_values(words, (GCompareFunc)strcmp);
    g_ptr_array_add(words, NULL);
    g_auto(GStrv) list = (GStrv)g_ptr_array_free(words, FALSE);
    g_autofree char *text = g_strjoinv(" ", list);
    return g_intern_string(text);
}

// Takes ownership of `result`. Returns each block's "FILE" or "FILE<TEMPLATE", sorted and
// space-separated.
static inline const char *parse_block_files(ProcessResult *result) {
    g_autoptr(json_t) lines = parse_json_lines(result->out);
    process_result_free(result);
    const json_t *results = json_object_get(json_array_get(lines, 0), "results");
    const json_t *blocks = results ? results : lines;
    GPtrArray *words = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(blocks); i++) {
        const json_t *block = json_array_get(blocks, i);
        const char *origin = json_string_value(json_object_get(block, "template"));
        g_ptr_array_add(words, g_strconcat(json_string_value(json_object_get(block, "file")),
                                           origin ? "<" : NULL, origin, NULL));
    }
    return join_sorted(words);
}

static inline void assert_status_and_message(ProcessResult *result, int status,
                                             const char *message) {
    assert_contains(result->err, message);
    assert_int_equal(result->exit_status, status);
    process_result_free(result);
}
