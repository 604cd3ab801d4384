#include "runtime/arena.h"

enum { ALIGNMENT = 256, FIRST_CHUNK_BYTES = 1 << 20, MAX_DOUBLINGS = 9 };

typedef struct {
    char *memory;
    size_t bytes;
} ArenaChunk;

Arena arena_new(Device *device) {
    return (Arena){.device = device, .chunks = g_array_new(FALSE, FALSE, sizeof(ArenaChunk))};
}

void arena_clear(Arena *arena) {
    for (guint i = 0; i < arena->chunks->len; i++) {
        device_release(arena->device, g_array_index(arena->chunks, ArenaChunk, i).memory);
    }
    g_array_unref(arena->chunks);
}

void *arena_alloc(Arena *arena, size_t bytes) {
    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    ArenaMark *mark = &arena->position;
    for (; mark->chunk_index < arena->chunks->len; mark->chunk_index++, mark->used_bytes = 0) {
        ArenaChunk chunk = g_array_index(arena->chunks, ArenaChunk, mark->chunk_index);
        if (bytes <= chunk.bytes - mark->used_bytes) {
            mark->used_bytes += bytes;
            return chunk.memory + mark->used_bytes - bytes;
        }
    }
    // Chunk sizes double up to 512 MiB, so small jobs use little memory and large ones lose little
    // to fragmentation.
    ArenaChunk chunk = {
        .bytes = MAX(bytes, (size_t)FIRST_CHUNK_BYTES << MIN(mark->chunk_index, MAX_DOUBLINGS))};
    chunk.memory = device_allocate(arena->device, chunk.bytes);
    if (chunk.memory) {
        g_array_append_val(arena->chunks, chunk);
        mark->used_bytes = bytes;
    }
    return chunk.memory;
}

size_t arena_get_capacity(const Arena *arena) {
    size_t bytes = 0;
    for (guint i = 0; i < arena->chunks->len; i++) {
        bytes += g_array_index(arena->chunks, ArenaChunk, i).bytes;
    }
    return bytes;
}
