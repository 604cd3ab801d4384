// A map from 64-bit hashes to indices, on a GHashTable.
#pragma once

#include <glib.h>
#include <stdint.h>

constexpr uint32_t NO_INDEX = UINT32_MAX; // sentinel for a missing index

static_assert(sizeof(void *) == sizeof(uint64_t));

static inline GHashTable *index_map_new(void) {
    return g_hash_table_new(NULL, NULL);
}

static inline uint32_t index_map_get(GHashTable *map, uint64_t key) {
    return GPOINTER_TO_UINT(g_hash_table_lookup(map, GSIZE_TO_POINTER(key))) - 1;
}

static inline void index_map_set(GHashTable *map, uint64_t key, uint32_t index) {
    g_hash_table_insert(map, GSIZE_TO_POINTER(key), GUINT_TO_POINTER(index + 1));
}

// Appends to a GArray, and returns the new element's index.
static inline uint32_t array_push(GArray *array, const void *element) {
    return g_array_append_vals(array, element, 1)->len - 1;
}

#define ARRAY_NEW(Type) g_array_new(FALSE, FALSE, sizeof(Type))
