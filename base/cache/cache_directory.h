// The user's cache directory: its location, permissions and size limit.
#pragma once

#include "base/pack.h"

// Located at $RTLENS_CACHE, by default rtlens/ in the XDG cache directory; limited to
// $RTLENS_CACHE_MIB.
typedef struct {
    char *path; // NULL when caching is disabled
    uint64_t max_bytes;
    bool has_warned;
} CacheDirectory;

// Fails only on an invalid environment variable. A directory that cannot be created, or that other
// users can write to, logs a warning and disables caching.
Status cache_directory_open(CacheDirectory *directory, bool enabled);
void cache_directory_clear(CacheDirectory *directory);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CacheDirectory, cache_directory_clear)

// Returns the paths of the `max_count` most recently used packs in `namespace_key`, which
// identifies the pack files of one build or model.
GStrv cache_directory_list_packs(const CacheDirectory *directory, CacheKey namespace_key,
                                 guint max_count);

// Writes `values` as a new pack, then evicts the least recently used packs of any namespace down to
// the size limit. The first failure logs a warning. Returns the path, which the caller frees, or
// NULL.
char *cache_directory_add_pack(CacheDirectory *directory, CacheKey namespace_key,
                               GHashTable *values);
