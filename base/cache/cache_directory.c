// LRU eviction of pack files. A pack's mtime is its last use, and affects only eviction.
#include "base/cache/cache_directory.h"

#include "base/log.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEFAULT_MIB = 2048, MAX_MIB = 1 << 30 };
static constexpr GTimeSpan MAX_UNUSED_AGE = 90 * G_TIME_SPAN_DAY;

#define PACK_SUFFIX ".rtlens-pack"

typedef struct {
    char *path;
    uint64_t size;
    gint64 used_at;
} CacheFile;

// Checksums detect only accidental corruption, so no other user may have write access to `path`.
static Status make_private_directory(const char *path) {
    struct stat file_stat;
    if (g_mkdir_with_parents(path, 0700) != 0 || stat(path, &file_stat) != 0) {
        return error_failed("%s", g_strerror(errno));
    }
    return file_stat.st_uid == geteuid() && !(file_stat.st_mode & (S_IWGRP | S_IWOTH))
               ? STATUS_OK
               : error_failed("the directory is writable by other users");
}

Status cache_directory_open(CacheDirectory *directory, bool enabled) {
    const char *path_setting = g_getenv("RTLENS_CACHE");
    const char *limit_setting = g_getenv("RTLENS_CACHE_MIB");
    guint64 mib = DEFAULT_MIB;
    if (limit_setting && *limit_setting &&
        !g_ascii_string_to_unsigned(limit_setting, 10, 1, MAX_MIB, &mib, NULL)) {
        return error_input("RTLENS_CACHE_MIB must be a positive integer, not '%s'", limit_setting);
    }
    *directory = (CacheDirectory){.max_bytes = mib << 20};
    if (!enabled || (path_setting && g_ascii_strcasecmp(path_setting, "off") == 0)) {
        return STATUS_OK;
    }
    directory->path = path_setting && *path_setting
                          ? g_strdup(path_setting)
                          : g_build_filename(g_get_user_cache_dir(), "rtlens", NULL);
    if (make_private_directory(directory->path) != STATUS_OK) {
        log_warning(
            "cannot use the cache %s: %s; continuing without it (RTLENS_CACHE sets its path)",
            directory->path, error_get_message());
        g_clear_pointer(&directory->path, g_free);
    }
    return STATUS_OK;
}

void cache_directory_clear(CacheDirectory *directory) {
    g_clear_pointer(&directory->path, g_free);
}

static int compare_newest_first(const void *first, const void *second) {
    gint64 a = ((const CacheFile *)first)->used_at;
    gint64 b = ((const CacheFile *)second)->used_at;
    return (a < b) - (a > b);
}

static void clear_cache_file(void *file) {
    g_free(((CacheFile *)file)->path);
}

static GArray *list_files(const CacheDirectory *directory, const char *pattern) {
    GArray *files = g_array_new(FALSE, FALSE, sizeof(CacheFile));
    g_array_set_clear_func(files, clear_cache_file);
    g_autoptr(GDir) entries = directory->path ? g_dir_open(directory->path, 0, NULL) : NULL;
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(directory->path, name, NULL);
        struct stat file_stat;
        if (g_pattern_match_simple(pattern, name) && lstat(path, &file_stat) == 0) {
            CacheFile file = {g_steal_pointer(&path), file_stat.st_size,
                              file_stat.st_mtim.tv_sec * G_USEC_PER_SEC +
                                  file_stat.st_mtim.tv_nsec / 1000};
            g_array_append_val(files, file);
        }
    }
    g_array_sort(files, compare_newest_first);
    return files;
}

static char *make_pack_name(CacheKey namespace_key, const char *unique_id) {
    return g_strdup_printf("%016" PRIx64 "-%s" PACK_SUFFIX, namespace_key.low, unique_id);
}

GStrv cache_directory_list_packs(const CacheDirectory *directory, CacheKey namespace_key,
                                 guint max_count) {
    g_autofree char *pattern = make_pack_name(namespace_key, "*");
    g_autoptr(GArray) files = list_files(directory, pattern);
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    for (guint i = 0; i < MIN(files->len, max_count); i++) {
        g_strv_builder_add(paths, g_array_index(files, CacheFile, i).path);
    }
    return g_strv_builder_end(paths);
}

// Temporary files may belong to a concurrent writer, so they are evicted by age only.
static void evict_packs(const CacheDirectory *directory) {
    g_autoptr(GArray) files = list_files(directory, "*" PACK_SUFFIX "*");
    uint64_t retained_bytes = 0;
    for (guint i = 0; i < files->len; i++) {
        const CacheFile *file = &g_array_index(files, CacheFile, i);
        bool is_committed = g_str_has_suffix(file->path, PACK_SUFFIX);
        if ((is_committed && retained_bytes + file->size > directory->max_bytes) ||
            g_get_real_time() - file->used_at >
                (is_committed ? MAX_UNUSED_AGE : G_TIME_SPAN_HOUR)) {
            unlink(file->path);
        } else {
            retained_bytes += file->size;
        }
    }
}

char *cache_directory_add_pack(CacheDirectory *directory, CacheKey namespace_key,
                               GHashTable *values) {
    if (!directory->path) {
        return NULL;
    }
    g_autofree char *unique_id = g_uuid_string_random();
    g_autofree char *name = make_pack_name(namespace_key, unique_id);
    g_autofree char *path = g_build_filename(directory->path, name, NULL);
    // The user may have removed the directory since it was opened.
    if (make_private_directory(directory->path) != STATUS_OK ||
        pack_write(path, values) != STATUS_OK) {
        if (!directory->has_warned) {
            log_warning("cannot write to the cache %s: %s; continuing without saving",
                        directory->path, error_get_message());
        }
        directory->has_warned = true;
        return NULL;
    }
    evict_packs(directory);
    return g_steal_pointer(&path);
}
