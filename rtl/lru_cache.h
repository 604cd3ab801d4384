// A thread-safe in-memory LRU cache with a capacity in bytes.
#pragma once

#include "rtl/source/sources.h"

typedef struct LruCache LruCache;

// Values are atomically reference-counted boxes; `clear_value` runs when the last reference is
// released.
LruCache *lru_cache_new(size_t max_bytes, GDestroyNotify clear_value);
void lru_cache_free(LruCache *cache);

// Returns a new reference, or NULL.
void *lru_cache_get(LruCache *cache, const ContentKey *key);
// Acquires a reference to `value`. Does nothing if `key` is already present.
void lru_cache_put(LruCache *cache, const ContentKey *key, void *value, size_t byte_count);
// Evicts the entries that were not used since the previous call.
void lru_cache_trim(LruCache *cache);
