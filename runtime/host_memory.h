// Host buffers that use huge pages if they are large enough, for fewer page faults.
#pragma once

#include <stddef.h>

// Returns 256-byte aligned memory for free, or NULL.
void *host_memory_try_allocate_aligned(size_t bytes);
// Like g_malloc.
void *host_memory_allocate(size_t bytes);
