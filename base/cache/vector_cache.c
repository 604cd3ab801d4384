#include "base/cache/vector_cache.h"

#include "base/log.h"

#include <string.h>

enum { BATCH_SIZE = 128 };

static Status compute_missing_vectors(float *vectors, DiskCache *cache, const CacheKey *keys,
                                      const GArray *missing_indices, VectorSource source) {
    size_t vector_bytes = source.width * sizeof(float);
    g_autofree float *batch = g_malloc_n(BATCH_SIZE, vector_bytes);
    Progress progress = progress_start(source.label, 0, missing_indices->len);
    for (size_t done_count = 0; done_count < missing_indices->len; done_count += BATCH_SIZE) {
        const size_t *indices = &g_array_index(missing_indices, size_t, done_count);
        size_t count = MIN(BATCH_SIZE, missing_indices->len - done_count);
        TRY(source.compute(batch, source.context, indices, count));
        for (size_t i = 0; i < count; i++) {
            g_autoptr(GBytes) value = g_bytes_new(batch + i * source.width, vector_bytes);
            memcpy(vectors + indices[i] * source.width, batch + i * source.width, vector_bytes);
            disk_cache_put(cache, keys[indices[i]], value);
        }
        progress_update(&progress, (int64_t)(done_count + count), NULL);
    }
    progress_finish(&progress);
    return STATUS_OK;
}

Status vector_cache_get_or_compute(float *vectors, DiskCache *cache, const CacheKey *keys,
                                   size_t count, VectorSource source) {
    size_t vector_bytes = source.width * sizeof(float);
    g_autoptr(GArray) missing_indices = g_array_new(FALSE, FALSE, sizeof(size_t));
    g_autoptr(GHashTable) missing_keys = g_hash_table_new(g_int64_hash, cache_key_equal);
    for (size_t i = 0; i < count; i++) {
        g_autoptr(GBytes) value = disk_cache_get(cache, keys[i]);
        if (value && g_bytes_get_size(value) == vector_bytes) {
            memcpy(vectors + i * source.width, g_bytes_get_data(value, NULL), vector_bytes);
        } else if (!g_hash_table_contains(missing_keys, &keys[i])) {
            g_hash_table_add(missing_keys, (gpointer)&keys[i]);
            g_array_append_val(missing_indices, i);
        }
    }
    TRY(compute_missing_vectors(vectors, cache, keys, missing_indices, source));
    for (size_t i = 0; i < count && missing_indices->len > 0; i++) {
        const CacheKey *first = g_hash_table_lookup(missing_keys, &keys[i]);
        if (first && first != &keys[i]) {
            memcpy(vectors + i * source.width, vectors + (first - keys) * source.width,
                   vector_bytes);
        }
    }
    disk_cache_flush(cache);
    return STATUS_OK;
}
