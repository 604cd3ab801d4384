// Memoizes a model's embedding vectors in a DiskCache, with one namespace per model.
#pragma once

#include "base/cache/disk_cache.h"

typedef struct {
    const char *label; // progress label on stderr
    size_t width;      // floats per vector
    // Fills `vectors` [count, width] for the caller's items at `indices`.
    Status (*compute)(float *vectors, void *context, const size_t *indices, size_t count);
    void *context;
} VectorSource;

// Fills `vectors` [count, width], where keys[i] is the hash of item i. Items with equal keys are
// computed once. New vectors are flushed periodically, so an interruption loses only a few seconds
// of work.
Status vector_cache_get_or_compute(float *vectors, DiskCache *cache, const CacheKey *keys,
                                   size_t count, VectorSource source);
