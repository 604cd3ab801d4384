// Included by every test program: cmocka, temporary files and subprocesses.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/json.h"

#include <string.h>

#define RTLENS (BUILD_DIR "/rtlens")

#define TEST(name) static void name([[maybe_unused]] void **state)

#define assert_ok(call)                                                                            \
    do {                                                                                           \
        if ((call) != STATUS_OK) {                                                                 \
            support_fail(__FILE__, __LINE__, error_get_message());                                 \
        }                                                                                          \
    } while (0)

#define assert_contains(text, substring)                                                           \
    support_assert_contains(__FILE__, __LINE__, text, substring)

[[noreturn]] void support_fail(const char *file, int line, const char *message);
void support_assert_contains(const char *file, int line, const char *text, const char *substring);

// Returns the path of `name` in this program's temporary directory, which is removed at exit. The
// string is valid until then.
const char *get_temp_path(const char *name);
// Like get_temp_path, but first writes `content` to the file, creating parent directories.
const char *write_temp_file(const char *name, const char *content);

typedef struct {
    int exit_status; // or 128 + the signal number
    char *out;
    char *err;
} ProcessResult;

// run_process(RTLENS, "blocks", path) runs a subprocess to completion and captures its output.
#define run_process(...) run_process_argv((const char *const[]){__VA_ARGS__, NULL})
ProcessResult *run_process_argv(const char *const *arguments);
// Like run_process, but fails the test unless the exit status is 0.
#define run_process_ok(...) process_result_require_ok(run_process(__VA_ARGS__), __FILE__, __LINE__)
ProcessResult *process_result_require_ok(ProcessResult *result, const char *file, int line);
void process_result_free(ProcessResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProcessResult, process_result_free)

// Returns an array with the JSON value of each line of `text`.
json_t *parse_json_lines(const char *text);
