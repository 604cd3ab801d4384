// Opens repositories, resolves revisions and converts libgit2 errors.
#include "datasets/mining/git.h"
#include "datasets/mining/reftable.h"

constexpr ssize_t MAX_CACHE_BYTES = 64 << 20;
constexpr size_t MAX_CACHED_TREE_BYTES = 1 << 20;

static gpointer initialize_libgit2(gpointer) {
    git_libgit2_init();
    git_libgit2_opts(GIT_OPT_SET_CACHE_MAX_SIZE, MAX_CACHE_BYTES);
    git_libgit2_opts(GIT_OPT_SET_CACHE_OBJECT_LIMIT, GIT_OBJECT_TREE, MAX_CACHED_TREE_BYTES);
    // All threads share one cache budget, which a history's commits would exhaust.
    git_libgit2_opts(GIT_OPT_SET_CACHE_OBJECT_LIMIT, GIT_OBJECT_COMMIT, (size_t)0);
    // Like git itself, rely on zlib's checksum: hashing every object again doubles a walk's time.
    // A replaced object would also fail the check.
    git_libgit2_opts(GIT_OPT_ENABLE_STRICT_HASH_VERIFICATION, 0);
    const char *extensions[] = {"partialclone", "refstorage"};
    git_libgit2_opts(GIT_OPT_SET_EXTENSIONS, extensions, G_N_ELEMENTS(extensions));
    return NULL;
}

static bool has_promisor_pack(git_repository *git) {
    g_autofree char *pack_directory =
        g_build_filename(git_repository_commondir(git), "objects/pack", NULL);
    g_autoptr(GDir) entries = g_dir_open(pack_directory, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (g_str_has_suffix(name, ".promisor")) {
            return true;
        }
    }
    return false;
}

static guint oid_hash(gconstpointer id) {
    guint hash = 0;
    memcpy(&hash, ((const git_oid *)id)->id, sizeof hash);
    return hash;
}

static gboolean oid_equal(gconstpointer a, gconstpointer b) {
    return git_oid_equal(a, b);
}

GHashTable *oid_table_new(GDestroyNotify free_value) {
    return g_hash_table_new_full(oid_hash, oid_equal, g_free, free_value);
}

static Status load_references(Repository *repository) {
    g_autoptr(git_config) config = NULL;
    TRY(repository_check_result(
        repository, git_repository_config_snapshot(&config, repository->git), "the configuration"));
    const char *format = NULL;
    git_config_get_string(&format, config, "extensions.refStorage");
    if (g_strcmp0(format, "reftable") == 0) {
        TRY(reftable_attach(repository->git));
    } else if (format && !g_str_equal(format, "files")) {
        return error_input(
            "%s: unsupported extensions.refStorage '%s'; expected 'files' or 'reftable'",
            repository->path, format);
    }
    return repository_apply_replacements(repository, config);
}

Status repository_open(Repository **out, const char *path) {
    static GOnce once = G_ONCE_INIT;
    g_once(&once, initialize_libgit2, NULL);
    git_repository *git = NULL;
    int result = git_repository_open_ext(&git, path, 0, NULL);
    if (result == GIT_ENOTFOUND) {
        return error_input(
            "%s: not a Git repository on this machine; clone it first if it is a URL "
            "or a bundle",
            path);
    }
    if (result == GIT_EOWNER) {
        return error_input("%s: another user owns this repository; if you trust it, name it in "
                           "'git config --global --add safe.directory PATH'",
                           path);
    }
    if (result != 0) {
        return error_input("%s: %s", path, git_error_last()->message);
    }
    g_autoptr(Repository) repository = g_new(Repository, 1);
    *repository = (Repository){
        .git = git,
        .path = g_strdup(path),
        .is_partial_clone = has_promisor_pack(git),
        .trees_without_rtl = oid_table_new(NULL),
        .include_cache = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .blob_classes = oid_table_new(NULL),
        .replacements = oid_table_new(g_free),
    };
    TRY(load_references(repository));
    *out = g_steal_pointer(&repository);
    return STATUS_OK;
}

void repository_close(Repository *repository) {
    git_repository_free(repository->git);
    g_hash_table_unref(repository->trees_without_rtl);
    g_hash_table_unref(repository->include_cache);
    g_hash_table_unref(repository->blob_classes);
    g_hash_table_unref(repository->replacements);
    g_free(repository->path);
    g_free(repository);
}

const char *repository_get_missing_object_hint(const Repository *repository) {
    return repository->is_partial_clone
               ? "this is a partial clone, and rtlens fetches nothing; clone it "
                 "again without --filter"
               : "the repository is corrupt; run 'git fsck' for details";
}

Status repository_check_result(Repository *repository, int result, const char *description) {
    if (result == GIT_ENOTFOUND) {
        repository->missing_object_count++;
        return error_input("%s: %s is missing: %s", repository->path, description,
                           repository_get_missing_object_hint(repository));
    }
    if (result < 0) {
        return error_input("%s: cannot read %s: %s", repository->path, description,
                           git_error_last()->message);
    }
    return STATUS_OK;
}

Status repository_resolve_revision(git_commit **out, Repository *repository, const char *revision) {
    g_autoptr(git_object) object = NULL;
    if (git_revparse_single(&object, repository->git, revision) == 0 &&
        git_object_peel((git_object **)out, object, GIT_OBJECT_COMMIT) == 0) {
        return STATUS_OK;
    }
    g_autofree char *cause = g_strdup(git_error_last()->message);
    if (g_str_equal(revision, "HEAD") && git_repository_head_unborn(repository->git) == 1) {
        return error_input("%s: its current branch has no commits; commit to it, or name another "
                           "branch as the revision",
                           repository->path);
    }
    return error_input("%s: '%s' is not a commit of this %s (%s)", repository->path, revision,
                       git_repository_is_shallow(repository->git) ? "shallow clone" : "repository",
                       cause);
}
