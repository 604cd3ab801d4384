// A commit's files as a SourceTree.
#include "base/root_directories.h"
#include "datasets/mining/git.h"
#include "rtl/source/skipped_sources.h"
#include "rtl/source/source_format.h"

typedef struct {
    SourceTree tree;
    Repository *repository;
    git_oid root;
    GArray *files;        // of SourceFile
    GStringChunk *paths;  // owns every path
    GHashTable *includes; // "DIRECTORY//NAME" to a SourceFile, whose path is NULL if not found
} CommitSources;

static_assert(sizeof(ContentKey) == GIT_OID_SHA1_SIZE);

static SourceFile make_source_file(CommitSources *sources, const char *path, const git_oid *blob) {
    SourceFile file = {.path = g_string_chunk_insert(sources->paths, path)};
    memcpy(file.key.bytes, repository_get_replacement(sources->repository, blob)->id,
           sizeof file.key.bytes);
    return file;
}

static bool find_include(SourceFile *found, SourceTree *tree, const char *includer_path,
                         const char *name) {
    CommitSources *sources = (CommitSources *)tree;
    g_autofree char *directory = g_path_get_dirname(includer_path);
    g_autofree char *key = g_strconcat(directory, "//", name, NULL);
    SourceFile *file = g_hash_table_lookup(sources->includes, key);
    if (!file) {
        file = g_new0(SourceFile, 1);
        g_autofree char *path = NULL;
        git_oid blob;
        if (tree_find_include(&path, &blob, sources->repository, &sources->root, includer_path,
                              name) == STATUS_OK &&
            path) {
            *file = make_source_file(sources, path, &blob);
        }
        g_hash_table_insert(sources->includes, g_steal_pointer(&key), file);
    }
    *found = *file;
    return file->path != NULL;
}

Status repository_read_file(GBytes **bytes, Repository *repository, const SourceFile *file) {
    git_oid id;
    git_oid_fromraw(&id, file->key.bytes);
    g_autoptr(git_blob) blob = NULL;
    TRY(repository_check_result(repository, git_blob_lookup(&blob, repository->git, &id),
                                file->path));
    *bytes = g_bytes_new(git_blob_rawcontent(blob), git_blob_rawsize(blob));
    return STATUS_OK;
}

static Status read_file(GBytes **bytes, SourceTree *tree, const SourceFile *file) {
    return repository_read_file(bytes, ((CommitSources *)tree)->repository, file);
}

// Returns NULL if the commit has no such path.
static git_tree_entry *find_entry(const CommitSources *sources, const char *path) {
    g_autoptr(git_tree) root = NULL;
    git_tree_entry *entry = NULL;
    bool found = git_tree_lookup(&root, sources->repository->git, &sources->root) == 0 &&
                 git_tree_entry_bypath(&entry, root, path) == 0;
    return found ? entry : NULL;
}

static bool find_path(SourceFile *found, SourceTree *tree, const char *path) {
    g_autoptr(git_tree_entry) entry = find_entry((CommitSources *)tree, path);
    if (!entry || !tree_entry_is_file(entry)) {
        return false;
    }
    *found = make_source_file((CommitSources *)tree, path, git_tree_entry_id(entry));
    return true;
}

static GStrv list_names(SourceTree *tree, const char *path) {
    const CommitSources *sources = (CommitSources *)tree;
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_autoptr(git_tree_entry) entry = find_entry(sources, path);
    const git_oid *id = entry ? git_tree_entry_id(entry) : &sources->root;
    g_autoptr(git_tree) directory = NULL;
    if ((entry || g_str_equal(path, ".")) &&
        git_tree_lookup(&directory, sources->repository->git, id) == 0) {
        for (size_t i = 0; i < git_tree_entrycount(directory); i++) {
            g_strv_builder_add(names, git_tree_entry_name(git_tree_entry_byindex(directory, i)));
        }
    }
    return g_strv_builder_end(names);
}

static void free_sources(SourceTree *tree) {
    g_ptr_array_unref(tree->template_paths);
    CommitSources *sources = (CommitSources *)tree;
    g_array_unref(sources->files);
    g_string_chunk_free(sources->paths);
    g_hash_table_unref(sources->includes);
    g_free(sources);
}

SourceTree *commit_sources_new(Repository *repository, const git_oid *root) {
    CommitSources *sources = g_new(CommitSources, 1);
    *sources = (CommitSources){
        .tree = {.find_include = find_include,
                 .read_file = read_file,
                 .free = free_sources,
                 .base_directory = "/",
                 .template_paths = g_ptr_array_new(),
                 .find_file = find_path,
                 .list_directory = list_names},
        .repository = repository,
        .root = *root,
        .files = g_array_new(FALSE, FALSE, sizeof(SourceFile)),
        .paths = g_string_chunk_new(4096),
        .includes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    return &sources->tree;
}

void commit_sources_add_file(SourceTree *tree, const char *path, const git_oid *blob) {
    CommitSources *sources = (CommitSources *)tree;
    SourceFile file = make_source_file(sources, path, blob);
    g_array_append_val(sources->files, file);
}

static int compare_paths(gconstpointer a, gconstpointer b) {
    return strcmp(((const SourceFile *)a)->path, ((const SourceFile *)b)->path);
}

void commit_sources_sort(SourceTree *tree) {
    GArray *array = ((CommitSources *)tree)->files;
    g_array_sort(array, compare_paths);
    SourceFile *files = (SourceFile *)array->data;
    size_t unique_count = 0;
    for (guint i = 0; i < array->len; i++) {
        if (unique_count == 0 || compare_paths(&files[unique_count - 1], &files[i]) != 0) {
            files[unique_count++] = files[i];
        }
    }
    tree->files = files;
    tree->file_count = unique_count;
}

const SourceFile *commit_sources_find_file(const SourceTree *tree, const char *path) {
    return tree->file_count == 0 ? NULL
                                 : bsearch(&(SourceFile){.path = path}, tree->files,
                                           tree->file_count, sizeof(SourceFile), compare_paths);
}

static void add_if_template(SourceTree *tree, const char *path) {
    if (source_is_template(path)) {
        g_ptr_array_add(tree->template_paths,
                        g_string_chunk_insert(((CommitSources *)tree)->paths, path));
    }
}

static void add_if_rtl(void *tree, const char *path, [[maybe_unused]] const git_oid *before,
                       const git_oid *blob) {
    add_if_template(tree, path);
    source_report_skipped(&((SourceTree *)tree)->unread, path);
    if (source_is_rtl(path)) {
        commit_sources_add_file(tree, path, blob);
    }
}

static void report_submodule(void *tree, const char *path) {
    unread_add(&((SourceTree *)tree)->unread, (UnreadEntry){UNREAD_SUBMODULE, .file = path},
               "a commit does not hold its submodules' files; read a checkout instead");
}

static Status add_path(SourceTree *tree, const git_tree *root, const char *revision,
                       const char *input_path) {
    Repository *repository = ((CommitSources *)tree)->repository;
    const TreeVisitor visitor = {
        .visit_file = add_if_rtl, .data = tree, .visit_submodule = report_submodule};
    g_autofree char *path = tree_normalize_path(input_path);
    if (path && !*path) {
        return tree_visit_diff(repository, NULL, git_tree_id(root), "", &visitor);
    }
    g_autoptr(git_tree_entry) entry = NULL;
    if (!path || git_tree_entry_bypath(&entry, root, path) != 0) {
        return error_input("%s: not in %s of %s; paths start at the repository's root", input_path,
                           revision, repository->path);
    }
    if (git_tree_entry_type(entry) == GIT_OBJECT_TREE) {
        return tree_visit_diff(repository, NULL, git_tree_entry_id(entry), path, &visitor);
    }
    if (!tree_entry_is_file(entry)) {
        bool is_link = git_tree_entry_filemode(entry) == GIT_FILEMODE_LINK;
        return error_input("%s: a %s in %s; name %s instead", input_path,
                           is_link ? "symbolic link" : "submodule", revision,
                           is_link ? "its target" : "its own repository");
    }
    add_if_template(tree, path);
    commit_sources_add_file(tree, path, git_tree_entry_id(entry));
    SourceFile file = make_source_file((CommitSources *)tree, path, git_tree_entry_id(entry));
    source_tree_add_named_file(tree, file);
    g_autoptr(GBytes) content = NULL;
    TRY(read_file(&content, tree, &file));
    return source_validate_format(path, content);
}

Status repository_open_sources(SourceTree **out, Repository *repository, const char *revision,
                               char *const *paths) {
    static char *const root_paths[] = {".", NULL};
    g_autoptr(git_commit) commit = NULL;
    g_autoptr(git_tree) root = NULL;
    const char *workdir = git_repository_workdir(repository->git);
    TRY(root_directories_check(workdir ? workdir : git_repository_path(repository->git)));
    TRY(repository_resolve_revision(&commit, repository, revision));
    TRY(repository_check_result(repository, git_commit_tree(&root, commit), "the root directory"));
    g_autoptr(SourceTree) tree = commit_sources_new(repository, git_tree_id(root));
    for (char *const *path = paths && *paths ? paths : root_paths; *path; path++) {
        TRY(add_path(tree, root, revision, *path));
    }
    commit_sources_sort(tree);
    *out = g_steal_pointer(&tree);
    return STATUS_OK;
}
