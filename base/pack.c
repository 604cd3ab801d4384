// Packs use pread, not mmap: on NFS, accessing a mapped file that another host removed raises
// SIGBUS.
#include "base/pack.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

static const char magic[16] = "rtlens pack 1";

typedef struct {
    uint64_t entry_count, checksum; // of the entry table
    char magic[sizeof magic];
} PackFooter;

CacheKey cache_key_from_bytes(const void *bytes, size_t size) {
    XXH128_hash_t hash = XXH3_128bits(bytes, size);
    return (CacheKey){hash.low64, hash.high64};
}

CacheKey cache_key_combine(CacheKey first, CacheKey second) {
    CacheKey keys[] = {first, second};
    return cache_key_from_bytes(keys, sizeof keys);
}

// Compares keys, or structs whose first member is a key.
static int compare_keys(const void *first, const void *second) {
    const CacheKey *a = first;
    const CacheKey *b = second;
    return a->low != b->low ? (a->low > b->low) - (a->low < b->low)
                            : (a->high > b->high) - (a->high < b->high);
}

gboolean cache_key_equal(const void *first, const void *second) {
    return compare_keys(first, second) == 0;
}

GHashTable *pack_value_table_new(void) {
    return g_hash_table_new_full(g_int64_hash, cache_key_equal, g_free,
                                 (GDestroyNotify)g_bytes_unref);
}

static uint64_t compute_checksum(CacheKey key, const void *bytes, size_t size) {
    return XXH3_64bits_withSeed(bytes, size, key.low ^ key.high);
}

static void write_values(FILE *stream, GHashTable *values) {
    size_t count = g_hash_table_size(values);
    g_autofree PackEntry *entries = g_new(PackEntry, count + 1);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, values);
    uint32_t offset = 0;
    PackEntry *entry = entries;
    for (gpointer key, value; g_hash_table_iter_next(&iterator, &key, &value); entry++) {
        size_t size = 0;
        const void *bytes = g_bytes_get_data(value, &size);
        *entry = (PackEntry){*(CacheKey *)key, compute_checksum(*(CacheKey *)key, bytes, size),
                             offset, (uint32_t)size};
        offset += size ? fwrite(bytes, 1, size, stream) : 0;
    }
    qsort(entries, count, sizeof *entries, compare_keys);
    PackFooter footer = {.entry_count = count,
                         .checksum = XXH3_64bits(entries, count * sizeof *entries)};
    memcpy(footer.magic, magic, sizeof magic);
    fwrite(entries, sizeof *entries, count, stream);
    fwrite(&footer, sizeof footer, 1, stream);
}

// Unlike a FileWriter, this skips fsync: data corrupted by a power loss fails its checksum.
Status pack_write(const char *path, GHashTable *values) {
    g_autofree char *temporary_path = g_strconcat(path, "-XXXXXX", NULL);
    int descriptor = g_mkstemp_full(temporary_path, O_WRONLY | O_CLOEXEC, 0600);
    FILE *stream = descriptor >= 0 ? fdopen(descriptor, "wb") : NULL;
    if (!stream) {
        return error_failed("%s", g_strerror(errno));
    }
    write_values(stream, values);
    bool written = !ferror(stream);
    if (fclose(stream) == 0 && written && rename(temporary_path, path) == 0) {
        return STATUS_OK;
    }
    int saved_errno = errno;
    unlink(temporary_path);
    return error_failed("%s", g_strerror(saved_errno));
}

static bool read_at_offset(void *bytes, const Pack *pack, size_t offset, size_t size) {
    return pread(pack->descriptor, bytes, size, (off_t)offset) == (ssize_t)size;
}

static bool read_entry_table(Pack *pack) {
    PackFooter footer;
    size_t footer_offset = pack->size - sizeof footer;
    if (pack->size < sizeof footer ||
        !read_at_offset(&footer, pack, footer_offset, sizeof footer) ||
        memcmp(footer.magic, magic, sizeof magic) != 0 ||
        footer.entry_count > footer_offset / sizeof(PackEntry)) {
        return false;
    }
    size_t size = footer.entry_count * sizeof(PackEntry);
    pack->entry_count = footer.entry_count;
    pack->entries = g_new(PackEntry, pack->entry_count + 1);
    return read_at_offset(pack->entries, pack, footer_offset - size, size) &&
           XXH3_64bits(pack->entries, size) == footer.checksum;
}

Status pack_open(Pack **out, const char *path) {
    g_autoptr(Pack) pack = g_new(Pack, 1);
    *pack =
        (Pack){.path = g_strdup(path), .descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    struct stat file_stat;
    if (pack->descriptor < 0 || fstat(pack->descriptor, &file_stat) != 0) {
        return error_failed("%s: cannot read: %s", path, g_strerror(errno));
    }
    pack->size = (size_t)file_stat.st_size;
    if (!read_entry_table(pack)) {
        return error_input("%s is corrupt: invalid footer or entry table", path);
    }
    *out = g_steal_pointer(&pack);
    return STATUS_OK;
}

void pack_close(Pack *pack) {
    if (pack->descriptor >= 0) {
        close(pack->descriptor);
    }
    g_free(pack->entries);
    g_free(pack->path);
    g_free(pack);
}

const PackEntry *pack_find_entry(const Pack *pack, CacheKey key) {
    return bsearch(&key, pack->entries, pack->entry_count, sizeof *pack->entries, compare_keys);
}

GBytes *pack_read_value(const Pack *pack, const PackEntry *entry) {
    if ((size_t)entry->offset + entry->size > pack->size) {
        return NULL;
    }
    g_autofree void *bytes = g_malloc(entry->size);
    bool is_valid = read_at_offset(bytes, pack, entry->offset, entry->size) &&
                    compute_checksum(entry->key, bytes, entry->size) == entry->checksum;
    return is_valid ? g_bytes_new_take(g_steal_pointer(&bytes), entry->size) : NULL;
}
