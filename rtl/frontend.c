// Owns the caches shared between builds.
#include "rtl/frontend.h"

#include "rtl/assemble.h"
#include "rtl/file_gaps.h"
#include "rtl/macros/macro_imports.h"
#include "rtl/module_gaps.h"
#include "rtl/unit_builder.h"

#include <string.h>

enum { LEXED_CACHE_BYTES = 96 << 20, UNIT_CACHE_BYTES = 192 << 20 };

struct Frontend {
    Loader loader;
    BlockKindMask kinds;
    GMutex lock;               // guards `partial_files`
    GHashTable *partial_files; // of GBytes: content keys
};

static GHashTable *create_bytes_set(void) {
    return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
}

Frontend *frontend_new(const FrontendOptions *options) {
    Frontend *frontend = g_new0(Frontend, 1);
    frontend->loader.lexed_cache = lru_cache_new(LEXED_CACHE_BYTES, lexed_file_clear);
    frontend->loader.unit_cache = lru_cache_new(UNIT_CACHE_BYTES, unit_clear);
    if (options->defines && options->defines[0]) {
        frontend->loader.defines = g_strdupv((char **)options->defines);
    }
    frontend->loader.predefined = macro_imports_lex_defines(frontend->loader.defines);
    frontend->loader.disk_cache = options->disk_cache;
    frontend->loader.thread_count = options->thread_count;
    frontend->loader.salt = cache_key_from_string(syntax_get_parser_version());
    for (char **define = frontend->loader.defines; define && *define; define++) {
        frontend->loader.salt =
            cache_key_combine(frontend->loader.salt, cache_key_from_string(*define));
    }
    frontend->kinds = options->kinds;
    g_mutex_init(&frontend->lock);
    frontend->partial_files = create_bytes_set();
    return frontend;
}

void frontend_free(Frontend *frontend) {
    lru_cache_free(frontend->loader.lexed_cache);
    lru_cache_free(frontend->loader.unit_cache);
    g_strfreev(frontend->loader.defines);
    g_atomic_rc_box_release_full(frontend->loader.predefined, lexed_file_clear);
    g_mutex_clear(&frontend->lock);
    g_hash_table_unref(frontend->partial_files);
    g_free(frontend);
}

void frontend_trim_caches(Frontend *frontend) {
    lru_cache_trim(frontend->loader.lexed_cache);
    lru_cache_trim(frontend->loader.unit_cache);
    disk_cache_trim(frontend->loader.disk_cache);
    g_mutex_lock(&frontend->lock);
    g_hash_table_remove_all(frontend->partial_files);
    g_mutex_unlock(&frontend->lock);
}

size_t frontend_get_partial_file_count(Frontend *frontend) {
    g_mutex_lock(&frontend->lock);
    size_t count = g_hash_table_size(frontend->partial_files);
    g_mutex_unlock(&frontend->lock);
    return count;
}

static void count_partial_file(Frontend *frontend, const LoadedFile *file) {
    if ((file->is_included ? file->dependencies.diagnostic : file->unit->diagnostic).message) {
        g_mutex_lock(&frontend->lock);
        g_hash_table_add(frontend->partial_files,
                         g_bytes_new(&file->source.key, sizeof(ContentKey)));
        g_mutex_unlock(&frontend->lock);
    }
}

static CacheKey compute_design_key(const Frontend *frontend, const GPtrArray *files,
                                   size_t file_count, BlockKindMask kinds, DesignParts parts) {
    g_autoptr(GString) key_input = g_string_new(NULL);
    g_string_printf(key_input, "%u %u %zu ", kinds, parts, file_count);
    for (size_t i = 0; i < file_count; i++) {
        const LoadedFile *file = files->pdata[i];
        g_string_append_len(key_input, (const char *)&file->unit_key, sizeof file->unit_key);
        for (guint j = 0; j < file->inputs->len; j++) {
            const SourceFile *input = &((const LoadedFile *)file->inputs->pdata[j])->source;
            g_string_append_c(g_string_append(key_input, input->path), '\0');
            g_string_append(key_input, input->template_path ? input->template_path : "");
            g_string_append_c(key_input, '\0');
        }
    }
    return cache_key_combine(frontend->loader.salt,
                             cache_key_from_bytes(key_input->str, key_input->len));
}

Status frontend_load_files(GPtrArray **files, Frontend *frontend, SourceTree *tree) {
    TRY(loader_load_files(files, &frontend->loader, tree));
    for (guint i = 0; i < (*files)->len; i++) {
        count_partial_file(frontend, (*files)->pdata[i]);
    }
    return STATUS_OK;
}

Status frontend_build_design(Design **out, Frontend *frontend, SourceTree *tree,
                             DesignParts parts) {
    return frontend_build_design_with_kinds(out, frontend, tree, frontend->kinds, parts);
}

Status frontend_build_design_with_kinds(Design **out, Frontend *frontend, SourceTree *tree,
                                        BlockKindMask kinds, DesignParts parts) {
    g_autoptr(GPtrArray) files = NULL;
    TRY(frontend_load_files(&files, frontend, tree));
    DiskCache *disk_cache = parts & DESIGN_DTG ? frontend->loader.disk_cache : NULL;
    CacheKey key = compute_design_key(frontend, files, tree->file_count, kinds, parts);
    g_autoptr(GBytes) cached_edges = disk_cache_get(disk_cache, key);
    Design *design =
        assemble_design(files, tree->file_count, kinds, cached_edges ? parts & ~DESIGN_DTG : parts);
    design->key = key;
    if (cached_edges) {
        size_t size = 0;
        design->edges = g_bytes_unref_to_data(g_steal_pointer(&cached_edges), &size);
        design->edge_count = size / sizeof(Edge);
    } else if (disk_cache && design->unread.count == 0) { // the cache holds no gaps of the linker
        cached_edges = g_bytes_new(design->edges, design->edge_count * sizeof(Edge));
        disk_cache_put(disk_cache, key, cached_edges);
    }
    file_gaps_collect(&design->unread, files, tree);
    if (parts & DESIGN_MODULE_GAPS) {
        module_gaps_collect(&design->unread, files, tree->file_count);
    }
    unread_sort(&design->unread);
    *out = design;
    return STATUS_OK;
}
