// Each flush writes a new pack. Small packs are compacted, which bounds the file count.
#include "base/cache/disk_cache.h"

#include "base/loaded_object.h"

#include <sys/stat.h>
#include <unistd.h>

enum {
    FLUSH_THRESHOLD_BYTES = 16 << 20,
    FLUSH_INTERVAL_US = 3 * G_USEC_PER_SEC,
    MAX_PENDING_BYTES = 512 << 20,
    SMALL_PACK_BYTES = 8 << 20,
    MAX_SMALL_PACKS = 16,
    MAX_OPEN_PACKS = 256, // each keeps a file descriptor open
};

struct DiskCache {
    CacheDirectory *directory;
    CacheKey namespace_key;
    GMutex lock;
    GQueue packs;              // most recently hit first
    GHashTable *touched_packs; // packs whose mtime was updated since the last flush
    GHashTable *pending;
    GHashTable *stale; // `pending` as of the last disk_cache_trim
    size_t pending_bytes;
    gint64 flushed_at;
    bool flush_failed;
};

// The read-only segments of the binary that holds this function contain all its code and constants.
CacheKey disk_cache_get_build_id(void) {
    struct dl_phdr_info binary = loaded_object_find(disk_cache_get_build_id);
    CacheKey key = {0};
    for (int i = 0; i < binary.dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &binary.dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & (PF_R | PF_W)) == PF_R) {
            const void *start = (const void *)(binary.dlpi_addr + segment->p_vaddr);
            key = cache_key_combine(key, cache_key_from_bytes(start, segment->p_filesz));
        }
    }
    return key;
}

static Pack *open_pack(const char *path) {
    Pack *pack = NULL;
    if (pack_open(&pack, path) == STATUS_BAD_INPUT) {
        unlink(path);
    }
    return pack;
}

static void close_pack(DiskCache *cache, GList *link) {
    g_hash_table_remove(cache->touched_packs, link->data);
    pack_close(link->data);
    g_queue_delete_link(&cache->packs, link);
}

static void remove_pack(DiskCache *cache, GList *link) {
    unlink(((Pack *)link->data)->path);
    close_pack(cache, link);
}

DiskCache *disk_cache_open(CacheDirectory *directory, CacheKey namespace_key) {
    DiskCache *cache = g_new(DiskCache, 1);
    *cache = (DiskCache){.directory = directory,
                         .namespace_key = namespace_key,
                         .touched_packs = g_hash_table_new(NULL, NULL),
                         .pending = pack_value_table_new(),
                         .stale = pack_value_table_new(),
                         .flushed_at = g_get_monotonic_time()};
    g_mutex_init(&cache->lock);
    g_auto(GStrv) paths = cache_directory_list_packs(directory, namespace_key, MAX_OPEN_PACKS);
    for (char **path = paths; *path; path++) {
        Pack *pack = open_pack(*path);
        if (pack) {
            g_queue_push_tail(&cache->packs, pack);
        }
    }
    return cache;
}

void disk_cache_close(DiskCache *cache) {
    disk_cache_flush(cache);
    g_queue_clear_full(&cache->packs, (GDestroyNotify)pack_close);
    g_hash_table_unref(cache->touched_packs);
    g_hash_table_unref(cache->pending);
    g_hash_table_unref(cache->stale);
    g_mutex_clear(&cache->lock);
    g_free(cache);
}

static void add_pending(DiskCache *cache, CacheKey key, GBytes *value) {
    if (g_hash_table_insert(cache->pending, g_memdup2(&key, sizeof key), g_bytes_ref(value))) {
        cache->pending_bytes += g_bytes_get_size(value);
    }
}

// Copies the valid entries of `pack` into the pending table, to be rewritten by the next flush.
static void reload_pack(DiskCache *cache, const Pack *pack) {
    for (size_t i = 0; i < pack->entry_count; i++) {
        g_autoptr(GBytes) value = pack_read_value(pack, &pack->entries[i]);
        if (value) {
            add_pending(cache, pack->entries[i].key, value);
        }
    }
}

static GBytes *find_in_packs(DiskCache *cache, CacheKey key) {
    for (GList *link = cache->packs.head; link; link = link->next) {
        const Pack *pack = link->data;
        const PackEntry *entry = pack_find_entry(pack, key);
        if (!entry) {
            continue;
        }
        GBytes *value = pack_read_value(pack, entry);
        if (!value) {
            reload_pack(cache, pack);
            remove_pack(cache, link);
            return NULL;
        }
        if (g_hash_table_add(cache->touched_packs, link->data)) {
            futimens(pack->descriptor, NULL);
        }
        g_queue_unlink(&cache->packs, link);
        g_queue_push_head_link(&cache->packs, link);
        return value;
    }
    return NULL;
}

GBytes *disk_cache_get(DiskCache *cache, CacheKey key) {
    if (!cache) {
        return NULL;
    }
    [[maybe_unused]] g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->lock);
    GBytes *value = g_hash_table_lookup(cache->pending, &key);
    if (!value && g_hash_table_contains(cache->stale, &key)) {
        value = g_hash_table_lookup(cache->stale, &key);
        add_pending(cache, key, value);
    }
    return value ? g_bytes_ref(value) : find_in_packs(cache, key);
}

// Once there are MAX_SMALL_PACKS small packs, reloads their entries for compaction. Returns the
// links of the reloaded packs.
static GPtrArray *reload_small_packs(DiskCache *cache) {
    GPtrArray *small_packs = g_ptr_array_new();
    for (GList *link = cache->packs.head; link; link = link->next) {
        if (((const Pack *)link->data)->size < SMALL_PACK_BYTES) {
            g_ptr_array_add(small_packs, link);
        }
    }
    guint reloaded_count = 0;
    while (small_packs->len >= MAX_SMALL_PACKS && reloaded_count < small_packs->len &&
           cache->pending_bytes < 2 * (size_t)FLUSH_THRESHOLD_BYTES) {
        reload_pack(cache, ((GList *)small_packs->pdata[reloaded_count++])->data);
    }
    g_ptr_array_set_size(small_packs, (gint)reloaded_count);
    return small_packs;
}

static void discard_pending(DiskCache *cache) {
    g_hash_table_remove_all(cache->pending);
    cache->pending_bytes = 0;
}

static void flush_pending(DiskCache *cache) {
    cache->flushed_at = g_get_monotonic_time();
    g_hash_table_remove_all(cache->touched_packs);
    if (cache->flush_failed || g_hash_table_size(cache->pending) == 0) {
        return;
    }
    g_autoptr(GPtrArray) compacted_packs = reload_small_packs(cache);
    g_autofree char *path =
        cache_directory_add_pack(cache->directory, cache->namespace_key, cache->pending);
    Pack *pack = path ? open_pack(path) : NULL; // a tiny size limit may have evicted it
    if (!pack) {
        cache->flush_failed = true;
        return;
    }
    for (guint i = 0; i < compacted_packs->len; i++) {
        remove_pack(cache, compacted_packs->pdata[i]);
    }
    discard_pending(cache);
    g_queue_push_head(&cache->packs, pack);
    if (cache->packs.length > MAX_OPEN_PACKS) {
        close_pack(cache, cache->packs.tail);
    }
}

void disk_cache_put(DiskCache *cache, CacheKey key, GBytes *value) {
    if (!cache || g_bytes_get_size(value) > PACK_MAX_VALUE_BYTES) {
        return;
    }
    [[maybe_unused]] g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->lock);
    if (cache->pending_bytes > MAX_PENDING_BYTES) {
        discard_pending(cache);
    }
    add_pending(cache, key, value);
    if (cache->pending_bytes >= FLUSH_THRESHOLD_BYTES ||
        g_get_monotonic_time() - cache->flushed_at >= FLUSH_INTERVAL_US) {
        flush_pending(cache);
    }
}

void disk_cache_flush(DiskCache *cache) {
    if (cache) {
        [[maybe_unused]] g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->lock);
        flush_pending(cache);
    }
}

void disk_cache_trim(DiskCache *cache) {
    if (cache) {
        [[maybe_unused]] g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->lock);
        flush_pending(cache);
        g_hash_table_unref(cache->stale);
        cache->stale = cache->pending;
        cache->pending = pack_value_table_new();
        cache->pending_bytes = 0;
    }
}
