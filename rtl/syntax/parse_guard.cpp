// Redirects slang's calls of `operator new` by rewriting its global offset table. The process's
// `operator new` still serves them, and no other library is affected.
#include "rtl/syntax/parse_guard.h"

#include "rtl/syntax/import_table.h"

#include <algorithm>
#include <cstdint>
#include <pthread.h>
#include <slang/util/VersionInfo.h>

namespace {

constexpr size_t max_stack_bytes = 2 << 20;

thread_local size_t remaining_bytes;
thread_local uintptr_t min_frame_address; // lowest allowed frame address; 0 without an active guard

uintptr_t get_frame_address() {
    return reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
}

uintptr_t find_stack_end() {
    pthread_attr_t attributes;
    void *end = nullptr;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &end, &size);
        pthread_attr_destroy(&attributes);
    }
    return reinterpret_cast<uintptr_t>(end);
}

template <void *(*allocate)(size_t)> void *allocate_guarded(size_t size) {
    // Bypasses this object's global offset table, which a statically linked slang shares.
    static void *(*const volatile original)(size_t) = allocate;
    if (min_frame_address && (size > remaining_bytes || get_frame_address() < min_frame_address)) {
        min_frame_address = 0;
        throw ParseLimitExceeded(size > remaining_bytes
                                     ? "macros or numbers expand past the limit of 512 MiB"
                                     : "nesting is too deep");
    }
    remaining_bytes -= size;
    return original(size);
}

template <void *(*allocate)(size_t)> bool redirect_allocation(const char *mangled_name) {
    return import_table_redirect(reinterpret_cast<const void *>(&slang::VersionInfo::getMajor),
                                 mangled_name,
                                 reinterpret_cast<void *>(allocate_guarded<allocate>));
}

} // namespace

// The parser keeps a vector of open brackets and keywords, so it allocates at least each time its
// depth doubles. A limit of one third of the stack is therefore safe.
ParseGuard::ParseGuard(size_t max_bytes) {
    static const bool has_hook = redirect_allocation < ::operator new>("_Znwm") &&
                                 redirect_allocation < ::operator new[]>("_Znam");
    if (!has_hook) {
        g_error("cannot limit slang's memory: it must import operator new from a shared libstdc++");
    }
    static thread_local const uintptr_t stack_end = find_stack_end();
    remaining_bytes = max_bytes;
    min_frame_address =
        get_frame_address() - std::min(max_stack_bytes, (get_frame_address() - stack_end) / 3);
}

ParseGuard::~ParseGuard() {
    min_frame_address = 0;
}
