// An LD_PRELOAD library that fails call number $FAILING_ALLOCATION to posix_memalign, which only
// the CPU device's allocator calls.
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

int posix_memalign(void **memory, size_t alignment, size_t size) {
    static atomic_long call_count;
    const char *failing_call = getenv("FAILING_ALLOCATION");
    if (failing_call && ++call_count == strtol(failing_call, NULL, 10)) {
        return ENOMEM;
    }
    *memory = aligned_alloc(alignment, (size + alignment - 1) / alignment * alignment);
    return *memory ? 0 : ENOMEM;
}
