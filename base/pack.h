// One cache file: the values, an entry table sorted by key, and a footer. A pack is immutable, and
// every read verifies the value's checksum, which is seeded with its key.
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <string.h>

// 128-bit hash of everything that a value depends on.
typedef struct {
    uint64_t low, high;
} CacheKey;

CacheKey cache_key_from_bytes(const void *bytes, size_t size);
CacheKey cache_key_combine(CacheKey first, CacheKey second);
gboolean cache_key_equal(const void *first, const void *second); // for use with g_int64_hash

static inline CacheKey cache_key_from_string(const char *text) {
    return cache_key_from_bytes(text, strlen(text));
}

// Returns a hash table from CacheKey to GBytes that owns both.
GHashTable *pack_value_table_new(void);

typedef struct {
    CacheKey key;
    uint64_t checksum; // of the value, seeded with the key
    uint32_t offset, size;
} PackEntry;

typedef struct {
    char *path;
    int descriptor; // remains valid if another process unlinks the file
    size_t size;
    PackEntry *entries; // sorted by key
    size_t entry_count;
} Pack;

enum {
    PACK_MAX_VALUE_BYTES = 1 << 30
}; // bytes; offsets fit 32 bits if the other values total less than this

// Writes `values`, a table from pack_value_table_new, to a file with mode 0600.
Status pack_write(const char *path, GHashTable *values);

// Returns STATUS_BAD_INPUT for a corrupt pack, and STATUS_FAILED if `path` cannot be opened.
Status pack_open(Pack **out, const char *path);
void pack_close(Pack *pack);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pack, pack_close)

const PackEntry *pack_find_entry(const Pack *pack, CacheKey key);  // NULL if absent
GBytes *pack_read_value(const Pack *pack, const PackEntry *entry); // NULL if the value is corrupt
