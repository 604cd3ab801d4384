// Compares and lists trees, skipping equal subtrees and those known to hold no RTL.
#include "datasets/mining/git.h"
#include "rtl/source/skipped_sources.h"

typedef struct {
    Repository *repository;
    const TreeVisitor *visitor;
    GString *path;
    size_t candidate_count; // files that may be RTL, plus directories that were not entered
    int depth;
    int entry_count;
} TreeWalk;

bool tree_entry_is_file(const git_tree_entry *entry) {
    git_filemode_t mode = git_tree_entry_filemode(entry);
    return mode == GIT_FILEMODE_BLOB || mode == GIT_FILEMODE_BLOB_EXECUTABLE;
}

char *tree_normalize_path(const char *path) {
    static const char root[] = "/\n"; // no real path leads back into it
    g_autofree char *absolute_path = g_canonicalize_filename(path, root);
    if (!g_str_has_prefix(absolute_path, root)) {
        return NULL;
    }
    const char *relative_path = absolute_path + strlen(root);
    return g_strdup(relative_path + (*relative_path == '/'));
}

static Status compare_trees(TreeWalk *walk, const git_oid *before, const git_oid *after);

static const git_oid *get_file_id(const git_tree_entry *entry) {
    return entry && tree_entry_is_file(entry) ? git_tree_entry_id(entry) : NULL;
}

static Status count_entry(TreeWalk *walk) {
    return ++walk->entry_count <= TREE_MAX_WALK_ENTRIES
               ? STATUS_OK
               : error_input("%s: a commit has more than %d RTL files and directories",
                             walk->repository->path, TREE_MAX_WALK_ENTRIES);
}

static Status compare_directories(TreeWalk *walk, const git_oid *before, const git_oid *after) {
    GHashTable *trees_without_rtl = walk->repository->trees_without_rtl;
    if (!before && g_hash_table_contains(trees_without_rtl, after)) {
        return STATUS_OK;
    }
    if (walk->visitor->should_enter &&
        !walk->visitor->should_enter(walk->visitor->data, walk->path->str)) {
        walk->candidate_count++;
        return STATUS_OK;
    }
    size_t candidate_count = walk->candidate_count;
    TRY(compare_trees(walk, before, after));
    if (!before && walk->candidate_count == candidate_count) {
        if (g_hash_table_size(trees_without_rtl) >= TREE_MAX_CACHE_ENTRIES) {
            g_hash_table_remove_all(trees_without_rtl);
        }
        g_hash_table_add(trees_without_rtl, g_memdup2(after, sizeof *after));
    }
    return STATUS_OK;
}

// `before` and `after` have the same name, and either may be NULL. Git's sort order never pairs a
// directory with a file.
static Status compare_entries(TreeWalk *walk, const git_tree_entry *before,
                              const git_tree_entry *after) {
    if (before && after && git_oid_equal(git_tree_entry_id(before), git_tree_entry_id(after))) {
        return STATUS_OK;
    }
    const git_tree_entry *entry = after ? after : before;
    const char *name = git_tree_entry_name(entry);
    size_t length = walk->path->len;
    g_string_append(g_string_append(walk->path, length > 0 ? "/" : ""), name);
    if (git_tree_entry_type(entry) == GIT_OBJECT_TREE) {
        TRY(count_entry(walk));
        TRY(compare_directories(walk, before ? git_tree_entry_id(before) : NULL,
                                after ? git_tree_entry_id(after) : NULL));
    } else if (after && git_tree_entry_type(after) == GIT_OBJECT_COMMIT && !get_file_id(before)) {
        walk->candidate_count++;
        if (walk->visitor->visit_submodule) {
            TRY(count_entry(walk));
            walk->visitor->visit_submodule(walk->visitor->data, walk->path->str);
        }
    } else if ((get_file_id(before) || get_file_id(after)) &&
               (strcasestr(name, ".sv") || strcasestr(name, ".v") || source_is_skipped(name))) {
        TRY(count_entry(walk));
        walk->candidate_count++;
        walk->visitor->visit_file(walk->visitor->data, walk->path->str, get_file_id(before),
                                  get_file_id(after));
    }
    g_string_truncate(walk->path, length);
    return STATUS_OK;
}

static Status load_tree(git_tree **tree, TreeWalk *walk, const git_oid *id) {
    int result = id ? git_tree_lookup(tree, walk->repository->git, id) : 0;
    return repository_check_result(walk->repository, result,
                                   walk->path->len > 0 ? walk->path->str : "the root directory");
}

static Status compare_trees(TreeWalk *walk, const git_oid *before, const git_oid *after) {
    if (++walk->depth > TREE_MAX_DEPTH) {
        return error_input("%s: directories nest more than %d deep", walk->repository->path,
                           TREE_MAX_DEPTH);
    }
    g_autoptr(git_tree) old_tree = NULL;
    g_autoptr(git_tree) new_tree = NULL;
    TRY(load_tree(&old_tree, walk, before));
    TRY(load_tree(&new_tree, walk, after));
    for (size_t i = 0, j = 0;;) {
        const git_tree_entry *old_entry = old_tree ? git_tree_entry_byindex(old_tree, i) : NULL;
        const git_tree_entry *new_entry = new_tree ? git_tree_entry_byindex(new_tree, j) : NULL;
        if (!old_entry && !new_entry) {
            break;
        }
        int order = !new_entry ? -1 : !old_entry ? 1 : git_tree_entry_cmp(old_entry, new_entry);
        TRY(compare_entries(walk, order <= 0 ? old_entry : NULL, order >= 0 ? new_entry : NULL));
        i += order <= 0;
        j += order >= 0;
    }
    walk->depth--;
    return STATUS_OK;
}

Status tree_visit_diff(Repository *repository, const git_oid *before, const git_oid *after,
                       const char *directory, const TreeVisitor *visitor) {
    g_autoptr(GString) path = g_string_new(directory);
    return compare_trees(&(TreeWalk){repository, visitor, path, 0, 0, 0}, before, after);
}
