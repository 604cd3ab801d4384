#include "trainer/sites/site_corpus.h"

#include "base/file.h"
#include "datasets/shards/duplicate_index.h"

#include <xxhash.h>

enum { MAX_CACHED_BYTES = 256 << 20 };

static bool is_dataset(const char *directory) {
    g_autofree char *manifest = g_build_filename(directory, "manifest.json", NULL);
    return file_exists(manifest);
}

static GPtrArray *list_datasets(const char *path) {
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    for (const char *name; directory && !is_dataset(path) && (name = g_dir_read_name(directory));) {
        g_autofree char *child = g_build_filename(path, name, NULL);
        if (is_dataset(child)) {
            g_ptr_array_add(paths, g_steal_pointer(&child));
        }
    }
    g_ptr_array_sort_values(paths, (GCompareFunc)strcmp);
    if (paths->len == 0) { // opening it reports any error
        g_ptr_array_add(paths, g_strdup(path));
    }
    return paths;
}

Status site_corpus_open(SiteCorpus **out, const char *path) {
    g_autoptr(GPtrArray) paths = list_datasets(path);
    g_autoptr(SiteCorpus) corpus = g_new0(SiteCorpus, 1);
    corpus->projects = g_new0(Project, paths->len);
    g_autofree Dataset **datasets = g_new(Dataset *, paths->len);
    uint64_t hash = 0;
    for (guint i = 0; i < paths->len; i++) {
        Project *project = &corpus->projects[corpus->count++];
        project->name = g_path_get_basename(paths->pdata[i]);
        TRY(dataset_open_sites(&project->dataset, paths->pdata[i]));
        datasets[i] = project->dataset;
        const char *dataset_hash = dataset_get_summary(project->dataset)->hash;
        hash = XXH3_64bits_withSeed(dataset_hash, strlen(dataset_hash), hash);
    }
    duplicate_index_omit_leaks(datasets, paths->len);
    corpus->hash = g_strdup_printf("%016" G_GINT64_MODIFIER "x", (guint64)hash);
    *out = g_steal_pointer(&corpus);
    return STATUS_OK;
}

void site_corpus_close(SiteCorpus *corpus) {
    for (uint32_t i = 0; i < corpus->count; i++) {
        g_free(corpus->projects[i].name);
        g_clear_pointer(&corpus->projects[i].dataset, dataset_close);
    }
    g_free(corpus->projects);
    g_free(corpus->hash);
    g_free(corpus);
}

// Consecutive snapshots share nearly all their file versions.
typedef struct {
    GHashTable *contents; // from a content ID to the GBytes of site_file_build
    size_t byte_count;
} FileCache;

static Status index_snapshot(SiteIndex **out, FileCache *cache, Dataset *dataset,
                             uint32_t snapshot) {
    g_autoptr(Design) owner = design_new();
    const SnapshotFile *files = NULL;
    uint32_t count = 0;
    TRY(dataset_read_files(&files, &count, owner, dataset, snapshot));
    if (cache->byte_count > MAX_CACHED_BYTES) {
        g_hash_table_remove_all(cache->contents);
        cache->byte_count = 0;
    }
    g_autofree const char **paths = g_new(const char *, count);
    g_autofree GBytes **contents = g_new(GBytes *, count);
    for (uint32_t i = 0; i < count; i++) {
        void *key = GUINT_TO_POINTER(files[i].content_id);
        paths[i] = files[i].path;
        contents[i] = g_hash_table_lookup(cache->contents, key);
        if (!contents[i]) {
            g_autofree char *text = NULL;
            TRY(dataset_read_file_text(&text, dataset, files[i].content_id));
            contents[i] = site_file_build(text, strlen(text));
            cache->byte_count += g_bytes_get_size(contents[i]);
            g_hash_table_insert(cache->contents, key, contents[i]);
        }
    }
    *out = site_index_new(paths, contents, count);
    return STATUS_OK;
}

Status project_visit_requests(const Project *project, Split split, uint32_t max_count,
                              SiteRequestVisitor visit, void *state) {
    const DatasetSummary *summary = dataset_get_summary(project->dataset);
    g_autoptr(GPtrArray) requests = g_ptr_array_new();
    for (uint32_t i = 0; i < summary->request_count; i++) {
        if (summary->requests[i].split == split) {
            g_ptr_array_add(requests, (void *)&summary->requests[i]);
        }
    }
    g_autoptr(GHashTable) contents =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_bytes_unref);
    FileCache cache = {contents, 0};
    size_t count = max_count ? MIN(max_count, requests->len) : requests->len;
    for (size_t i = 0; i < count; i++) {
        const Request *request = requests->pdata[(2 * i + 1) * requests->len / (2 * count)];
        g_autoptr(SiteIndex) index = NULL;
        TRY(index_snapshot(&index, &cache, project->dataset, request->snapshot));
        TRY(visit(state, &(SiteRequest){project, request, index}));
    }
    return STATUS_OK;
}
