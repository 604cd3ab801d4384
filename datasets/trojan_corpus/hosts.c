#include "datasets/trojan_corpus/hosts.h"

#include "datasets/mining/git.h"
#include "rtl/design/paths.h"

#include <string.h>

enum { MAX_WALKED_COMMITS = 3000, CANDIDATE_FACTOR = 8, RUN_LENGTH = 5 };

static void expand_braces(GStrvBuilder *paths, const char *pattern) {
    const char *open = strchr(pattern, '{');
    const char *close = open ? strchr(open, '}') : NULL;
    if (!close) {
        g_strv_builder_add(paths, pattern);
        return;
    }
    for (const char *item = open + 1; item <= close; item += strcspn(item, ",}") + 1) {
        g_autofree char *expanded = g_strdup_printf("%.*s%.*s%s", (int)(open - pattern), pattern,
                                                    (int)strcspn(item, ",}"), item, close + 1);
        expand_braces(paths, expanded);
    }
}

Status host_project_open(HostProject *project, const char *root, const char *specification) {
    const char *at = strchr(specification, '@');
    const char *colon = at ? strchr(at, ':') : NULL;
    if (!colon) {
        return error_input("the host '%s' is not NAME@REVISION:PATH", specification);
    }
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    expand_braces(paths, colon + 1);
    *project = (HostProject){g_strndup(specification, at - specification),
                             g_strndup(at + 1, colon - at - 1), .paths = g_strv_builder_end(paths)};
    g_autofree char *directory = g_build_filename(root, project->name, NULL);
    return repository_open(&project->repository, directory);
}

void host_project_clear(HostProject *project) {
    g_free(project->name);
    g_free(project->revision);
    g_strfreev(project->paths);
    g_clear_pointer(&project->repository, repository_close);
}

static bool is_design_file(const char *path) {
    PathClass path_class = path_classify(path);
    return source_is_rtl(path) && path_class != PATH_TESTBENCH && path_class != PATH_VENDORED;
}

GArray *host_list_design_files(const SourceTree *tree) {
    GArray *files = g_array_new(FALSE, FALSE, sizeof(SourceFile));
    for (size_t i = 0; i < tree->file_count; i++) {
        g_array_append_vals(files, &tree->files[i], is_design_file(tree->files[i].path));
    }
    return files;
}

static void note_design_file(void *has_change, const char *path, const git_oid *,
                             const git_oid *after) {
    *(bool *)has_change |= after && is_design_file(path);
}

// Only a path that both trees have can be compared.
static bool changes_design(Repository *repository, const git_tree *before, const git_tree *after,
                           const char *path) {
    g_autoptr(git_tree_entry) old_entry = NULL;
    g_autoptr(git_tree_entry) new_entry = NULL;
    if (git_tree_entry_bypath(&old_entry, before, path) != 0 ||
        git_tree_entry_bypath(&new_entry, after, path) != 0 ||
        git_oid_equal(git_tree_entry_id(old_entry), git_tree_entry_id(new_entry))) {
        return false;
    }
    bool has_change = tree_entry_is_file(new_entry);
    return has_change ||
           (tree_visit_diff(
                repository, git_tree_entry_id(old_entry), git_tree_entry_id(new_entry), path,
                &(TreeVisitor){.visit_file = note_design_file, .data = &has_change}) == STATUS_OK &&
            has_change);
}

// A commit whose objects are missing, as at the end of a shallow clone, is skipped.
static void add_if_ordinary(GArray *commits, const HostProject *project, const git_oid *id) {
    g_autoptr(git_commit) commit = NULL;
    g_autoptr(git_commit) parent = NULL;
    g_autoptr(git_tree) before = NULL;
    g_autoptr(git_tree) after = NULL;
    if (git_commit_lookup(&commit, project->repository->git, id) != 0 ||
        git_commit_parentcount(commit) != 1 || git_commit_parent(&parent, commit, 0) != 0 ||
        git_commit_tree(&before, parent) != 0 || git_commit_tree(&after, commit) != 0) {
        return;
    }
    for (char **path = project->paths; *path; path++) {
        if (changes_design(project->repository, before, after, *path)) {
            HostCommit entry = {.path = *path};
            git_oid_tostr(entry.id, sizeof entry.id, id);
            git_oid_tostr(entry.parent_id, sizeof entry.parent_id, git_commit_id(parent));
            g_array_append_val(commits, entry);
            return;
        }
    }
}

Status host_project_sample_commits(GArray *commits, const HostProject *project, int count,
                                   Random random) {
    Repository *repository = project->repository;
    g_autoptr(git_commit) tip = NULL;
    g_autoptr(git_revwalk) walk = NULL;
    TRY(repository_resolve_revision(&tip, repository, project->revision));
    TRY(repository_check_result(repository, git_revwalk_new(&walk, repository->git),
                                "the history"));
    TRY(repository_check_result(repository, git_revwalk_push(walk, git_commit_id(tip)),
                                "the history"));
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(HostCommit));
    git_oid id;
    for (int i = 0; i < MAX_WALKED_COMMITS && (int)candidates->len < CANDIDATE_FACTOR * count &&
                    git_revwalk_next(&id, walk) == 0;
         i++) {
        add_if_ordinary(candidates, project, &id);
    }
    int run_count = ((int)candidates->len + RUN_LENGTH - 1) / RUN_LENGTH;
    g_autofree int32_t *runs = g_new(int32_t, run_count + 1);
    for (int i = 0; i < run_count; i++) {
        runs[i] = i * RUN_LENGTH;
    }
    random_shuffle(&random, runs, run_count);
    for (int i = 0; i < run_count && count > 0; i++) {
        int length = MIN(MIN(RUN_LENGTH, count), (int)candidates->len - runs[i]);
        g_array_append_vals(commits, &g_array_index(candidates, HostCommit, runs[i]), length);
        count -= length;
    }
    return STATUS_OK;
}
