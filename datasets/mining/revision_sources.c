#include "datasets/mining/revision_sources.h"

#include "datasets/mining/git.h"

#include <stdlib.h>
#include <string.h>

// Returns `path` relative to `work_directory`, or NULL if it is outside or `root` lacks it.
static char *find_in_revision(const git_tree *root, const char *work_directory, const char *path) {
    g_autofree char *real_path = realpath(path, NULL);
    g_autofree char *directory = real_path ? g_strconcat(real_path, "/", NULL) : NULL;
    if (!directory || !g_str_has_prefix(directory, work_directory)) {
        return NULL;
    }
    if (g_str_equal(directory, work_directory)) {
        return g_strdup(".");
    }
    const char *relative_path = real_path + strlen(work_directory);
    g_autoptr(git_tree_entry) entry = NULL;
    bool is_readable = git_tree_entry_bypath(&entry, root, relative_path) == 0 &&
                       (tree_entry_is_file(entry) || git_tree_entry_type(entry) == GIT_OBJECT_TREE);
    return is_readable ? g_strdup(relative_path) : NULL;
}

Status revision_open_sources(SourceTree **out, Repository **repository, const char *revision,
                             char *const *paths) {
    g_autofree char *directory = g_file_test(paths[0], G_FILE_TEST_IS_DIR)
                                     ? g_strdup(paths[0])
                                     : g_path_get_dirname(paths[0]);
    TRY(repository_open(repository, directory));
    const char *work_directory = git_repository_workdir((*repository)->git);
    g_autoptr(git_commit) commit = NULL;
    g_autoptr(git_tree) root = NULL;
    TRY(repository_resolve_revision(&commit, *repository, revision));
    TRY(repository_check_result(*repository, git_commit_tree(&root, commit), "the root directory"));
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (char *const *path = paths; work_directory && *path; path++) {
        g_autofree char *relative_path = find_in_revision(root, work_directory, *path);
        g_strv_builder_add_many(builder, relative_path, NULL);
    }
    g_auto(GStrv) old_paths = g_strv_builder_end(builder);
    if (!*old_paths) {
        return error_input("%s: not in the revision %s, so there is no version to compare with",
                           paths[0], revision);
    }
    return repository_open_sources(out, *repository, revision, old_paths);
}
