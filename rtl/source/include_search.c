#include "rtl/source/include_search.h"

#include "rtl/source/sources.h"

#include <stdlib.h>
#include <string.h>

struct IncludeSearch {
    GStrv directories;
    GHashTable *roots;          // allowed real paths, without a trailing slash: "" is the root
    GHashTable *allowed_cache;  // memoizes include_search_is_allowed by path, since headers recur
    GHashTable *by_basename[2]; // basename -> GPtrArray of paths; indexed by is_fallback
};

IncludeSearch *include_search_new(char *const *directories) {
    IncludeSearch *search = g_new(IncludeSearch, 1);
    search->directories = g_strdupv((char **)directories);
    search->roots = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    search->allowed_cache = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(search->by_basename); i++) {
        search->by_basename[i] =
            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    }
    for (; directories && *directories; directories++) {
        include_search_allow_path(search, *directories);
    }
    return search;
}

void include_search_free(IncludeSearch *search) {
    g_strfreev(search->directories);
    g_hash_table_unref(search->roots);
    g_hash_table_unref(search->allowed_cache);
    g_hash_table_unref(search->by_basename[0]);
    g_hash_table_unref(search->by_basename[1]);
    g_free(search);
}

void include_search_allow_path(IncludeSearch *search, const char *path) {
    g_autofree char *directory =
        g_file_test(path, G_FILE_TEST_IS_DIR) ? g_strdup(path) : g_path_get_dirname(path);
    g_autofree char *real_path = realpath(directory, NULL);
    if (real_path) {
        g_hash_table_add(search->roots, g_strdup(real_path[1] ? real_path : ""));
    }
}

bool include_search_is_allowed(IncludeSearch *search, const char *path) {
    gpointer is_allowed = NULL;
    if (!g_hash_table_lookup_extended(search->allowed_cache, path, NULL, &is_allowed)) {
        g_autofree char *real_path = realpath(path, NULL);
        for (char *slash; real_path && !is_allowed && (slash = strrchr(real_path, '/'));) {
            *slash = '\0';
            is_allowed = g_hash_table_lookup(search->roots, real_path);
        }
        is_allowed = GINT_TO_POINTER(is_allowed != NULL);
        g_hash_table_insert(search->allowed_cache, g_strdup(path), is_allowed);
    }
    return is_allowed != NULL;
}

void include_search_add_path(IncludeSearch *search, const char *path, bool is_fallback) {
    GPtrArray *same_basename =
        g_hash_table_lookup(search->by_basename[is_fallback], basename(path));
    if (!same_basename) {
        same_basename = g_ptr_array_new();
        g_hash_table_insert(search->by_basename[is_fallback], basename(path), same_basename);
    }
    g_ptr_array_add(same_basename, (char *)path);
}

// Among the paths that end in `name`, returns the one with the longest common prefix with
// `including_path`, or NULL.
static const char *find_nearest_by_basename(GHashTable *by_basename, const char *including_path,
                                            const char *name) {
    g_autofree char *suffix = g_strconcat("/", name, NULL);
    const GPtrArray *same_basename = g_hash_table_lookup(by_basename, basename(name));
    const char *best = NULL;
    size_t best_length = 0;
    for (guint i = 0; same_basename && i < same_basename->len; i++) {
        const char *path = same_basename->pdata[i];
        size_t length = source_get_common_prefix_length(path, including_path);
        if ((!best || length > best_length) &&
            (g_str_equal(path, name) || g_str_has_suffix(path, suffix))) {
            best = path;
            best_length = length;
        }
    }
    return best;
}

bool include_search_try_paths(const IncludeSearch *search, const char *including_path,
                              const char *name, bool (*try_path)(void *context, const char *path),
                              void *context) {
    g_autofree char *including_directory = g_path_get_dirname(including_path);
    g_autofree char *sibling_path = source_join_path(including_directory, name);
    if (try_path(context, sibling_path)) {
        return true;
    }
    for (char **directory = search->directories; directory && *directory; directory++) {
        g_autofree char *path = source_join_path(*directory, name);
        if (try_path(context, path)) {
            return true;
        }
    }
    const char *nearest = find_nearest_by_basename(search->by_basename[0], including_path, name);
    nearest =
        nearest ? nearest : find_nearest_by_basename(search->by_basename[1], including_path, name);
    return nearest && try_path(context, nearest);
}
