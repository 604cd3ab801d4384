// Resolves includes in a commit. Results are cached by tree id, so that the next commit is searched
// only where it differs.
#include "datasets/mining/git.h"
#include "rtl/design/paths.h"

typedef struct {
    Repository *repository;
    const char *name;
    bool includes_non_design; // also in testbenches, vendored code and generated files
} IncludeSearch;

static bool find_file(git_oid *blob, const git_tree *tree, const char *path) {
    g_autoptr(git_tree_entry) entry = NULL;
    if (git_tree_entry_bypath(&entry, tree, path) != 0 || !tree_entry_is_file(entry)) {
        return false;
    }
    *blob = *git_tree_entry_id(entry);
    return true;
}

static Status search_subtree(char **found, const IncludeSearch *search, const git_oid *id,
                             int depth);

static Status search_children(char **found, const IncludeSearch *search, const git_tree *tree,
                              int depth) {
    for (size_t i = 0; !*found && i < git_tree_entrycount(tree); i++) {
        const git_tree_entry *entry = git_tree_entry_byindex(tree, i);
        const char *name = git_tree_entry_name(entry);
        if (git_tree_entry_type(entry) == GIT_OBJECT_TREE &&
            (search->includes_non_design || path_classify_directory(name) == PATH_DESIGN)) {
            g_autofree char *subpath = NULL;
            TRY(search_subtree(&subpath, search, git_tree_entry_id(entry), depth + 1));
            *found = subpath ? g_build_filename(name, subpath, NULL) : NULL;
        }
    }
    return STATUS_OK;
}

// Sets *found, which must be NULL, to the first match's path relative to the tree `id`.
static Status search_subtree(char **found, const IncludeSearch *search, const git_oid *id,
                             int depth) {
    Repository *repository = search->repository;
    g_autofree char *key = g_strconcat(git_oid_tostr_s(id), search->includes_non_design ? "+" : "-",
                                       search->name, NULL);
    gpointer cached = NULL;
    if (g_hash_table_lookup_extended(repository->include_cache, key, NULL, &cached)) {
        *found = g_strdup(cached);
        return STATUS_OK;
    }
    g_autoptr(git_tree) tree = NULL;
    TRY(repository_check_result(repository, git_tree_lookup(&tree, repository->git, id),
                                "a directory"));
    git_oid blob;
    if (find_file(&blob, tree, search->name)) {
        *found = g_strdup(search->name);
    } else if (depth < TREE_MAX_DEPTH) {
        TRY(search_children(found, search, tree, depth));
    }
    if (g_hash_table_size(repository->include_cache) >= TREE_MAX_CACHE_ENTRIES) {
        g_hash_table_remove_all(repository->include_cache);
    }
    g_hash_table_insert(repository->include_cache, g_steal_pointer(&key), g_strdup(*found));
    return STATUS_OK;
}

static Status search_ancestors(char **path, const IncludeSearch *search, const git_tree *root,
                               const char *includer_path) {
    g_autofree char *directory = g_strdup(includer_path);
    while (!*path && *directory) {
        char *slash = strrchr(directory, '/');
        *(slash ? slash : directory) = '\0';
        g_autoptr(git_tree_entry) entry = NULL;
        if (*directory) {
            TRY(repository_check_result(search->repository,
                                        git_tree_entry_bypath(&entry, root, directory), directory));
        }
        g_autofree char *subpath = NULL;
        TRY(search_subtree(&subpath, search, entry ? git_tree_entry_id(entry) : git_tree_id(root),
                           0));
        *path = subpath ? g_build_filename(directory, subpath, NULL) : NULL;
    }
    return STATUS_OK;
}

Status tree_find_include(char **path, git_oid *blob, Repository *repository, const git_oid *root,
                         const char *includer_path, const char *name) {
    *path = NULL;
    g_autoptr(git_tree) tree = NULL;
    TRY(repository_check_result(repository, git_tree_lookup(&tree, repository->git, root),
                                "the root directory"));
    g_autofree char *joined = g_build_filename(includer_path, "..", name, NULL);
    g_autofree char *sibling_path = tree_normalize_path(joined);
    if (sibling_path && find_file(blob, tree, sibling_path)) {
        *path = g_steal_pointer(&sibling_path);
        return STATUS_OK;
    }
    // Leading ".."s are relative to an unknown include directory.
    g_autofree char *absolute_name = g_canonicalize_filename(name, "/");
    IncludeSearch search = {repository, absolute_name + strspn(absolute_name, "/"), false};
    TRY(search_ancestors(path, &search, tree, includer_path));
    search.includes_non_design = true;
    TRY(search_ancestors(path, &search, tree, includer_path));
    if (*path && !find_file(blob, tree, *path)) {
        g_clear_pointer(path, g_free);
    }
    return STATUS_OK;
}
