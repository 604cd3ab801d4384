#include "inference/site_sources.h"

#include "base/parallel.h"

typedef struct {
    CacheKey key;
    GBytes *text; // NULL if the cache has the content
    GBytes **content;
    DiskCache *cache;
} CutJob;

static CacheKey make_file_key(const char *prefix, const SourceFile *file) {
    return cache_key_combine(cache_key_from_string(prefix),
                             cache_key_from_bytes(&file->key, sizeof file->key));
}

CacheKey site_sources_compute_key(const SourceTree *tree) {
    CacheKey key = {0};
    for (size_t i = 0; i < tree->file_count; i++) {
        key = cache_key_combine(key, make_file_key(tree->files[i].path, &tree->files[i]));
    }
    return key;
}

static void cut_file(const void *jobs, Chunk chunk) {
    const CutJob *job = (const CutJob *)jobs + chunk.index;
    size_t size = 0;
    const char *text = g_bytes_get_data(job->text, &size);
    *job->content = site_file_build(size ? text : "", size);
    disk_cache_put(job->cache, job->key, *job->content);
}

static void clear_job(void *job) {
    g_bytes_unref(((CutJob *)job)->text);
}

static GHashTable *collect_unreadable_paths(const Unread *unread) {
    GHashTable *paths = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < unread->count; i++) {
        if (unread->entries[i].line == 0 && unread->entries[i].cause <= UNREAD_LIMIT) {
            g_hash_table_add(paths, (char *)unread->entries[i].file);
        }
    }
    return paths;
}

Status site_sources_load(SiteIndex **out, SourceTree *tree, const Unread *unread,
                         DiskCache *cache) {
    g_autoptr(GHashTable) unreadable_paths = collect_unreadable_paths(unread);
    g_autofree const char **paths = g_new(const char *, tree->file_count);
    // The jobs point into `contents`, so it must not be reallocated.
    g_autoptr(GPtrArray) contents =
        g_ptr_array_new_full(tree->file_count, (GDestroyNotify)g_bytes_unref);
    g_autoptr(GArray) jobs = g_array_new(FALSE, FALSE, sizeof(CutJob));
    g_array_set_clear_func(jobs, clear_job);
    for (const SourceFile *file = tree->files; file < tree->files + tree->file_count; file++) {
        if (g_hash_table_contains(unreadable_paths, file->path)) {
            continue;
        }
        CutJob job = {make_file_key("site file", file), NULL,
                      (GBytes **)&contents->pdata[contents->len], cache};
        paths[contents->len] = file->path;
        g_ptr_array_add(contents, disk_cache_get(cache, job.key));
        if (!*job.content) {
            TRY(tree->read_file(&job.text, tree, file));
            g_array_append_val(jobs, job);
        }
    }
    parallel_for(jobs->len, 1, cut_file, jobs->data);
    *out = site_index_new(paths, (GBytes *const *)contents->pdata, contents->len);
    return STATUS_OK;
}
