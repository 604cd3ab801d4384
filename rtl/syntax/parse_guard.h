// Enforces memory and stack limits on a parse. slang does not limit macro expansion or the nesting
// of modules and generate blocks, and its allocations are the only available hook.
#pragma once

#include <cstddef>
#include <new>

struct ParseLimitExceeded : std::bad_alloc {
    explicit ParseLimitExceeded(const char *text) : message(text) {
    }
    const char *message; // static string
};

// During a guard's lifetime, an allocation by slang on its thread throws ParseLimitExceeded, once,
// when the thread's cumulative allocations exceed `max_bytes` or its stack depth exceeds the limit.
struct ParseGuard {
    explicit ParseGuard(size_t max_bytes);
    ~ParseGuard();
    ParseGuard(const ParseGuard &) = delete;
};
