// Content-addressed disk cache that persists between commands. A key hashes everything that its
// value depends on, so entries are never stale; any lookup may miss, and no function here fails.
// Processes share the cache without locks. A DiskCache is thread-safe.
#pragma once

#include "base/cache/cache_directory.h"

typedef struct DiskCache DiskCache;

// `namespace_key` hashes what all values depend on. `directory` is borrowed; if it is disabled or
// full, values are kept in a bounded in-memory table.
DiskCache *disk_cache_open(CacheDirectory *directory, CacheKey namespace_key);
void disk_cache_close(DiskCache *cache); // flushes first
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DiskCache, disk_cache_close)

// Returns a hash of the executable: the namespace for values whose layout or meaning may change
// with any rebuild.
CacheKey disk_cache_get_build_id(void);

// The following functions accept a NULL `cache`, which is always empty.
// Returns a new reference, or NULL on a miss.
GBytes *disk_cache_get(DiskCache *cache, CacheKey key);
// Adds a reference to `value`. Also flushes every few seconds.
void disk_cache_put(DiskCache *cache, CacheKey key, GBytes *value);
void disk_cache_flush(DiskCache *cache);
// Flushes, and drops the values that are only in memory and were not used since the previous call.
void disk_cache_trim(DiskCache *cache);
