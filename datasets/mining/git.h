// Internal to this directory: the libgit2 state of a Repository, and tree walks.
#pragma once

#include "datasets/mining/repository.h"

#include <git2.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_blob, git_blob_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_commit, git_commit_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_config, git_config_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_object, git_object_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_patch, git_patch_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_revwalk, git_revwalk_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_tree, git_tree_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_tree_entry, git_tree_entry_free)

enum {
    TREE_MAX_DEPTH = 256,
    TREE_MAX_WALK_ENTRIES =
        500000, // RTL files and directories; a few small trees can expand to billions
    TREE_MAX_CACHE_ENTRIES = 100000, // a cache is cleared at this size
};

struct Repository {
    git_repository *git;
    char *path;
    bool is_partial_clone;         // cloned with --filter
    size_t missing_object_count;   // reads that failed with GIT_ENOTFOUND
    GHashTable *trees_without_rtl; // a set of tree ids
    GHashTable *include_cache;     // tree id and include name to the path found below that tree
    GHashTable *blob_classes;      // blob id to the PathClass of its content
    GHashTable *replacements;      // object id to object id, from refs/replace
};

// Reads the blob whose id is the key of `file`.
Status repository_read_file(GBytes **bytes, Repository *repository, const SourceFile *file);

// Returns a table whose keys are git_oid, which it frees.
GHashTable *oid_table_new(GDestroyNotify free_value);

// Converts a libgit2 `result` to a Status; `description` names the object in the message.
Status repository_check_result(Repository *repository, int result, const char *description);

// Returns the cause of missing objects and the remedy, for error messages.
const char *repository_get_missing_object_hint(const Repository *repository);

// Makes every read of an object that refs/replace names return its replacement.
Status repository_apply_replacements(Repository *repository, const git_config *config);
// Returns `id` itself if the object is not replaced.
const git_oid *repository_get_replacement(const Repository *repository, const git_oid *id);

Status repository_resolve_revision(git_commit **out, Repository *repository, const char *revision);

// Regular files only: not links or submodules.
bool tree_entry_is_file(const git_tree_entry *entry);

typedef struct {
    bool (*should_enter)(void *data, const char *directory); // NULL enters all
    // An id is NULL where the file is absent.
    void (*visit_file)(void *data, const char *path, const git_oid *before, const git_oid *after);
    void *data;
    void (*visit_submodule)(void *data, const char *path); // may be NULL
} TreeVisitor;

// Visits the files that differ between two trees and whose names suggest RTL or an RTL template. If
// `before` is NULL, visits all of `after`. Both trees are at `directory`, which is "" for the root.
Status tree_visit_diff(Repository *repository, const git_oid *before, const git_oid *after,
                       const char *directory, const TreeVisitor *visitor);

// Finds `name` below the directory of `includer_path`, then below each ancestor; design directories
// take precedence over testbenches and copies. The caller frees *path, which is NULL if not found.
Status tree_find_include(char **path, git_oid *blob, Repository *repository, const git_oid *root,
                         const char *includer_path, const char *name);

// Removes ".", ".." and redundant slashes. Returns "" for the root and NULL for a path outside the
// tree.
char *tree_normalize_path(const char *path);

// A SourceTree for the tree `root`. Add its files, then sort it.
SourceTree *commit_sources_new(Repository *repository, const git_oid *root);
void commit_sources_add_file(SourceTree *tree, const char *path, const git_oid *blob);
void commit_sources_sort(SourceTree *tree);
// Returns the element of the sorted tree->files that has `path`, or NULL.
const SourceFile *commit_sources_find_file(const SourceTree *tree, const char *path);
