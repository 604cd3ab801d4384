// A hash table and a recency list, protected by one mutex.
#include "rtl/lru_cache.h"

#include <string.h>
#include <xxhash.h>

typedef struct {
    ContentKey key;
    GList link; // node of `lru_list`; link.data points to this entry
    void *value;
    size_t byte_count;
    bool is_stale; // unused since the last lru_cache_trim
} CacheEntry;

struct LruCache {
    GMutex lock;
    GHashTable *entries; // by key
    GQueue lru_list;     // most recently used first
    size_t byte_count, max_bytes;
    GDestroyNotify clear_value;
};

static guint hash_key(const void *key) {
    return (guint)XXH3_64bits(key, sizeof(ContentKey));
}

static gboolean are_keys_equal(const void *a, const void *b) {
    return memcmp(a, b, sizeof(ContentKey)) == 0;
}

LruCache *lru_cache_new(size_t max_bytes, GDestroyNotify clear_value) {
    LruCache *cache = g_new0(LruCache, 1);
    g_mutex_init(&cache->lock);
    cache->entries = g_hash_table_new(hash_key, are_keys_equal);
    cache->max_bytes = max_bytes;
    cache->clear_value = clear_value;
    return cache;
}

static void evict_oldest(LruCache *cache) {
    CacheEntry *entry = g_queue_pop_tail_link(&cache->lru_list)->data;
    g_hash_table_remove(cache->entries, &entry->key);
    cache->byte_count -= entry->byte_count;
    g_atomic_rc_box_release_full(entry->value, cache->clear_value);
    g_free(entry);
}

void lru_cache_free(LruCache *cache) {
    while (cache->lru_list.length > 0) {
        evict_oldest(cache);
    }
    g_hash_table_unref(cache->entries);
    g_mutex_clear(&cache->lock);
    g_free(cache);
}

void *lru_cache_get(LruCache *cache, const ContentKey *key) {
    [[maybe_unused]] g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->lock);
    CacheEntry *entry = g_hash_table_lookup(cache->entries, key);
    if (!entry) {
        return NULL;
    }
    entry->is_stale = false;
    g_queue_unlink(&cache->lru_list, &entry->link);
    g_queue_push_head_link(&cache->lru_list, &entry->link);
    return g_atomic_rc_box_acquire(entry->value);
}

void lru_cache_put(LruCache *cache, const ContentKey *key, void *value, size_t byte_count) {
    [[maybe_unused]] g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->lock);
    if (g_hash_table_contains(cache->entries, key)) {
        return;
    }
    CacheEntry *entry = g_new(CacheEntry, 1);
    *entry = (CacheEntry){*key, {.data = entry}, g_atomic_rc_box_acquire(value), byte_count, false};
    g_hash_table_insert(cache->entries, &entry->key, entry);
    g_queue_push_head_link(&cache->lru_list, &entry->link);
    cache->byte_count += byte_count;
    while (cache->byte_count > cache->max_bytes) {
        evict_oldest(cache);
    }
}

void lru_cache_trim(LruCache *cache) {
    [[maybe_unused]] g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->lock);
    while (cache->lru_list.tail && ((CacheEntry *)cache->lru_list.tail->data)->is_stale) {
        evict_oldest(cache);
    }
    for (GList *link = cache->lru_list.head; link; link = link->next) {
        ((CacheEntry *)link->data)->is_stale = true;
    }
}
