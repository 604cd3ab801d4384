// Helpers for the tests of librtlens, which call the shared library.
#pragma once

#include "api/cleanup.h"
#include "tests/inference/fixture.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

#define assert_call_ok(call)                                                                       \
    do {                                                                                           \
        if ((call) != RTLENS_OK) {                                                                 \
            support_fail(__FILE__, __LINE__, rtlens_get_error_message());                          \
        }                                                                                          \
    } while (0)

// Opens a context with the model `lite`, no disk cache, and the other fields of `options`.
static inline rtlens_context *open_lite_context(rtlens_context_options options) {
    options.size = sizeof options;
    options.model = "lite";
    options.no_cache = true;
    rtlens_context *context = NULL;
    assert_call_ok(rtlens_context_open(&context, &options));
    return context;
}

// Returns the JSON of all blocks' ranking, or the error message. The caller frees it.
static inline char *rank_blocks(rtlens_context *context, const char *request,
                                const char *const *paths) {
    rtlens_locate_options options = RTLENS_LOCATE_OPTIONS_INIT;
    options.request = request;
    options.paths = paths;
    options.top_k = 0;
    g_autoptr(rtlens_result) result = NULL;
    bool is_ok = rtlens_locate(&result, context, &options) == RTLENS_OK;
    return g_strdup(is_ok ? rtlens_result_get_output(result) : rtlens_get_error_message());
}
