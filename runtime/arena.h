// A bump allocator for device memory. It retains its chunks when reset, so nothing is allocated
// after the largest step has run once.
#pragma once

#include "runtime/device.h"

typedef struct {
    guint chunk_index;
    size_t used_bytes;
} ArenaMark;

typedef struct {
    Device *device;
    GArray *chunks;
    ArenaMark position; // assigning an earlier mark frees everything allocated after it
} Arena;

Arena arena_new(Device *device);
void arena_clear(Arena *arena);

// Returns 256-byte aligned memory, or NULL when out of memory, which device_synchronize then
// reports.
void *arena_alloc(Arena *arena, size_t bytes);

// Returns the total size of the chunks in bytes, used or not.
size_t arena_get_capacity(const Arena *arena);
