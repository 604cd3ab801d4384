// Applies the ignore rules of the innermost checkout that contains each path.
#include "datasets/mining/checkout.h"

#include "base/file.h"
#include "base/file_snapshot.h"
#include "base/log.h"
#include "datasets/mining/git.h"

#include <stdlib.h>

typedef struct {
    Repository *repository;
    git_index *index;
} Checkout;

typedef struct {
    Checkout *checkout; // NULL where nothing is ignored
    char *prefix;       // relative to the checkout, with a trailing slash; "" for the root
} Directory;

typedef struct {
    SourceFilter filter;
    GPtrArray *checkouts;
    GHashTable *directories;    // real path to Directory
    GHashTable *aliases;        // path as written to Directory
    GHashTable *explicit_paths; // the real paths that the user specified
} IgnoreFilter;

static void free_checkout(void *memory) {
    Checkout *checkout = memory;
    git_index_free(checkout->index);
    g_clear_pointer(&checkout->repository, repository_close);
    g_free(checkout);
}

static void free_directory(void *directory) {
    g_free(((Directory *)directory)->prefix);
    g_free(directory);
}

static void add_to_snapshot(const char *directory, const char *name) {
    g_autofree char *path = g_build_filename(directory, name, NULL);
    file_snapshot_add(path);
}

// Records the files, apart from each .gitignore, that libgit2 reads to decide what is ignored.
static void add_ignore_settings_to_snapshot(git_repository *git) {
    add_to_snapshot(git_repository_path(git), "index");
    add_to_snapshot(git_repository_commondir(git), "config");
    add_to_snapshot(git_repository_commondir(git), "info/exclude");
    add_to_snapshot(g_get_home_dir(), ".gitconfig");
    add_to_snapshot(g_get_user_config_dir(), "git/config");
    add_to_snapshot(g_get_user_config_dir(), "git/ignore");
    g_autoptr(git_config) config = NULL;
    git_buf excludes_path = GIT_BUF_INIT;
    if (git_repository_config(&config, git) == 0 &&
        git_config_get_path(&excludes_path, config, "core.excludesFile") == 0) {
        file_snapshot_add(excludes_path.ptr);
    }
    git_buf_dispose(&excludes_path);
}

// The traversal records what it lists, but the directories above it also decide what is ignored.
static void add_ancestors_to_snapshot(const char *real_path) {
    g_autofree char *directory = g_strdup(real_path);
    for (char *slash; (slash = strrchr(directory, '/'));) {
        *slash = '\0';
        add_to_snapshot(*directory ? directory : "/", ".gitignore");
        add_to_snapshot(*directory ? directory : "/", ".git/HEAD");
    }
}

static Status read_checkout(Checkout *checkout, const char *root) {
    TRY(repository_open(&checkout->repository, root));
    Repository *repository = checkout->repository;
    add_ignore_settings_to_snapshot(repository->git);
    const char *workdir = git_repository_workdir(repository->git);
    g_autofree char *expected = g_build_filename(root, "/", NULL);
    if (g_strcmp0(workdir, expected) != 0) {
        return error_input("%s: the working directory of .git is '%s'; expected '%s'", root,
                           workdir ? workdir : "(none)", expected);
    }
    return repository_check_result(
        repository, git_repository_index(&checkout->index, repository->git), "the index");
}

// Without the index a tracked file could be omitted, so such a checkout ignores nothing.
static Checkout *open_checkout(IgnoreFilter *ignore_filter, const char *root) {
    Checkout *checkout = g_new0(Checkout, 1);
    g_ptr_array_add(ignore_filter->checkouts, checkout);
    if (read_checkout(checkout, root) != STATUS_OK) {
        log_warning("%s; continuing without its .gitignore", error_get_message());
        return NULL;
    }
    return checkout;
}

static bool matches_ignore_rules(const Checkout *checkout, const char *path) {
    int ignored = 0;
    return git_ignore_path_is_ignored(&ignored, checkout->repository->git, path) == 0 && ignored;
}

static bool tracks_rtl_below(const Checkout *checkout, const char *prefix) {
    size_t position = 0;
    if (git_index_find_prefix(&position, checkout->index, prefix) != 0) {
        return false;
    }
    const git_index_entry *entry = git_index_get_byindex(checkout->index, position);
    while (entry && g_str_has_prefix(entry->path, prefix) && !source_is_rtl(entry->path)) {
        entry = git_index_get_byindex(checkout->index, ++position);
    }
    return entry && g_str_has_prefix(entry->path, prefix);
}

// By a rule for the directory itself, or by one such as `build/*` that matches any new file in it.
static bool is_directory_ignored(const Directory *directory) {
    g_autofree char *probe_path = g_strconcat(directory->prefix, "any name.sv", NULL);
    return matches_ignore_rules(directory->checkout, directory->prefix) ||
           (matches_ignore_rules(directory->checkout, probe_path) &&
            !tracks_rtl_below(directory->checkout, directory->prefix));
}

static const Directory *find_directory(IgnoreFilter *ignore_filter, const char *real_path) {
    Directory *directory = g_hash_table_lookup(ignore_filter->directories, real_path);
    if (directory) {
        return directory;
    }
    directory = g_new0(Directory, 1);
    g_hash_table_insert(ignore_filter->directories, g_strdup(real_path), directory);
    g_autofree char *git_path = g_build_filename(real_path, ".git", NULL);
    if (file_exists(git_path)) {
        *directory = (Directory){open_checkout(ignore_filter, real_path), g_strdup("")};
    } else if (!g_str_equal(real_path, "/")) {
        g_autofree char *parent_path = g_path_get_dirname(real_path);
        const Directory *parent = find_directory(ignore_filter, parent_path);
        if (parent->checkout) {
            directory->checkout = parent->checkout;
            directory->prefix = g_strconcat(parent->prefix, strrchr(real_path, '/') + 1, "/", NULL);
            if (g_hash_table_contains(ignore_filter->explicit_paths, real_path) &&
                is_directory_ignored(directory)) {
                directory->checkout = NULL;
            }
        }
    }
    return directory;
}

static const Directory *resolve_directory(IgnoreFilter *ignore_filter, const char *path) {
    const Directory *directory = g_hash_table_lookup(ignore_filter->aliases, path);
    g_autofree char *real_path = directory ? NULL : realpath(path, NULL);
    if (real_path) {
        directory = find_directory(ignore_filter, real_path);
        g_hash_table_insert(ignore_filter->aliases, g_strdup(path), (gpointer)directory);
    }
    return directory;
}

static bool is_ignored(SourceFilter *filter, const char *path, bool is_directory) {
    g_autofree char *parent_path = g_path_get_dirname(path);
    const Directory *directory = resolve_directory((IgnoreFilter *)filter, parent_path);
    if (!directory || !directory->checkout) {
        return false;
    }
    git_index *index = directory->checkout->index;
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *entry = g_strconcat(directory->prefix, name, NULL);
    g_autofree char *entry_prefix = g_strconcat(entry, "/", NULL);
    bool is_tracked = git_index_find(NULL, index, entry) == 0 ||
                      (is_directory && git_index_find_prefix(NULL, index, entry_prefix) == 0);
    return !is_tracked &&
           matches_ignore_rules(directory->checkout, is_directory ? entry_prefix : entry);
}

static void visit_empty_directory(SourceFilter *filter, SourceTree *tree, const char *path) {
    const Directory *directory = resolve_directory((IgnoreFilter *)filter, path);
    if (!directory || !directory->checkout || !*directory->prefix) {
        return;
    }
    g_autofree char *entry_path = g_strndup(directory->prefix, strlen(directory->prefix) - 1);
    const git_index_entry *entry = git_index_get_bypath(directory->checkout->index, entry_path, 0);
    if (entry && entry->mode == GIT_FILEMODE_COMMIT) {
        unread_add(
            &tree->unread, (UnreadEntry){UNREAD_SUBMODULE, .file = path},
            "the submodule's commit %.12s is not checked out; run 'git submodule update --init'",
            git_oid_tostr_s(&entry->id));
    }
}

static Status open_sources(SourceTree **out, char *const *paths, char *const *include_directories,
                           SourceFilter filter) {
    g_autoptr(GPtrArray) checkouts = g_ptr_array_new_with_free_func(free_checkout);
    g_autoptr(GHashTable) directories =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_directory);
    g_autoptr(GHashTable) explicit_paths =
        g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
    for (char *const *path = paths; *path; path++) {
        char *real_path = realpath(*path, NULL);
        if (real_path) {
            add_ancestors_to_snapshot(real_path);
            g_hash_table_add(explicit_paths, real_path);
        }
    }
    g_autoptr(GHashTable) aliases = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    IgnoreFilter ignore_filter = {filter, checkouts, directories, aliases, explicit_paths};
    return source_tree_from_disk(out, paths, include_directories, &ignore_filter.filter);
}

Status checkout_open_sources(SourceTree **out, char *const *paths,
                             char *const *include_directories) {
    return open_sources(out, paths, include_directories,
                        (SourceFilter){is_ignored, visit_empty_directory});
}

Status checkout_open_all_sources(SourceTree **out, char *const *paths,
                                 char *const *include_directories) {
    return open_sources(out, paths, include_directories,
                        (SourceFilter){NULL, visit_empty_directory});
}

// Returns the real path of the innermost checkout that contains `directory`, with a trailing slash;
// NULL if there is none.
static char *find_root(const char *directory) {
    g_autofree char *path = realpath(directory, NULL);
    for (char *slash; path && (slash = strrchr(path, '/')); *slash = '\0') {
        g_autofree char *git_path = g_build_filename(path, ".git", NULL);
        if (file_exists(git_path)) {
            return g_build_filename(path, "/", NULL);
        }
    }
    return NULL;
}

char *checkout_find_relative_path(const char *path) {
    g_autofree char *real_path = realpath(path, NULL);
    g_autofree char *root = real_path ? find_root(".") : NULL;
    if (real_path && !(root && g_str_has_prefix(real_path, root))) {
        g_free(root);
        root = find_root(real_path);
    }
    return root && g_str_has_prefix(real_path, root) ? g_strdup(real_path + strlen(root)) : NULL;
}
