#include "runtime/host_memory.h"

#include <glib.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { ALIGNMENT = 256, HUGE_PAGE_BYTES = 2 << 20 };

static void *request_huge_pages(char *memory, size_t bytes) {
    if (bytes >= HUGE_PAGE_BYTES) {
        size_t offset = -(uintptr_t)memory % HUGE_PAGE_BYTES;
        madvise(memory + offset, bytes - offset, MADV_HUGEPAGE); // advisory, so failure is ignored
    }
    return memory;
}

void *host_memory_try_allocate_aligned(size_t bytes) {
    void *memory;
    size_t alignment = bytes >= HUGE_PAGE_BYTES ? HUGE_PAGE_BYTES : ALIGNMENT;
    return posix_memalign(&memory, alignment, MAX(bytes, 1)) == 0
               ? request_huge_pages(memory, bytes)
               : NULL;
}

void *host_memory_allocate(size_t bytes) {
    return request_huge_pages(g_malloc(MAX(bytes, 1)), bytes);
}
