// A read-only libgit2 reference backend over the parsed tables.
#include "base/file.h"
#include "datasets/mining/git.h"
#include "datasets/mining/reftable.h"

#include <fnmatch.h>
#include <git2/sys/errors.h>
#include <git2/sys/refdb_backend.h>
#include <git2/sys/refs.h>
#include <git2/sys/repository.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_refdb, git_refdb_free)

typedef struct {
    git_refdb_backend base;
    GHashTable *references;
} ReftableBackend;

typedef struct {
    git_reference_iterator base;
    git_refdb_backend *backend;
    GHashTableIter position;
    char *glob;
} ReftableIterator;

static int check_exists(int *exists, git_refdb_backend *backend, const char *name) {
    *exists = g_hash_table_contains(((ReftableBackend *)backend)->references, name);
    return 0;
}

static int look_up_reference(git_reference **out, git_refdb_backend *backend, const char *name) {
    const ReferenceValue *value =
        g_hash_table_lookup(((ReftableBackend *)backend)->references, name);
    if (!value) {
        git_error_set(GIT_ERROR_REFERENCE, "reference '%s' not found", name);
        return GIT_ENOTFOUND;
    }
    *out = value->symbolic_target ? git_reference__alloc_symbolic(name, value->symbolic_target)
                                  : git_reference__alloc(name, &value->id, NULL);
    return *out ? 0 : GIT_ERROR;
}

static int get_next_name(const char **out, git_reference_iterator *base) {
    ReftableIterator *iterator = (ReftableIterator *)base;
    for (gpointer name; g_hash_table_iter_next(&iterator->position, &name, NULL);) {
        if (fnmatch(iterator->glob, name, 0) == 0) {
            *out = name;
            return 0;
        }
    }
    return GIT_ITEROVER;
}

static int get_next_reference(git_reference **out, git_reference_iterator *base) {
    const char *name = NULL;
    int result = get_next_name(&name, base);
    return result == 0 ? look_up_reference(out, ((ReftableIterator *)base)->backend, name) : result;
}

static void free_iterator(git_reference_iterator *iterator) {
    g_free(((ReftableIterator *)iterator)->glob);
    g_free(iterator);
}

static int create_iterator(git_reference_iterator **out, git_refdb_backend *backend,
                           const char *glob) {
    ReftableIterator *iterator = g_new(ReftableIterator, 1);
    *iterator = (ReftableIterator){
        .base = {.next = get_next_reference, .next_name = get_next_name, .free = free_iterator},
        .backend = backend,
        .glob = g_strdup(glob ? glob : "refs/*")};
    g_hash_table_iter_init(&iterator->position, ((ReftableBackend *)backend)->references);
    *out = &iterator->base;
    return 0;
}

static void free_backend(git_refdb_backend *backend) {
    g_hash_table_unref(((ReftableBackend *)backend)->references);
    g_free(backend);
}

// libgit2 requires every callback. This one takes no arguments, so it serves for all signatures.
static int reject_operation(void) {
    git_error_set_str(GIT_ERROR_REFERENCE,
                      "the reflogs of a reftable repository are not read; name the commit instead");
    return GIT_ERROR;
}

// tables.list names the tables, oldest first.
static Status read_tables(GHashTable *references, const char *git_directory) {
    g_autofree char *list_path = g_build_filename(git_directory, "reftable/tables.list", NULL);
    g_autofree char *list = NULL;
    TRY(file_read(&list, NULL, list_path));
    g_auto(GStrv) names = g_strsplit(g_strstrip(list), "\n", -1);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(git_directory, "reftable", *name, NULL);
        g_autofree char *bytes = NULL;
        size_t size = 0;
        TRY(file_read(&bytes, &size, path));
        if (reftable_parse(references, (const uint8_t *)bytes, size) != STATUS_OK) {
            return error_input("%s: %s", path, error_get_message());
        }
    }
    return STATUS_OK;
}

Status reftable_attach(git_repository *git) {
    g_autoptr(GHashTable) references = reftable_references_new();
    TRY(read_tables(references, git_repository_commondir(git)));
    if (git_repository_is_worktree(git)) { // it has its own HEAD
        TRY(read_tables(references, git_repository_path(git)));
    }
    g_autoptr(git_refdb) database = NULL;
    if (git_refdb_new(&database, git) != 0) {
        return error_failed("%s: %s", git_repository_path(git), git_error_last()->message);
    }
    void *reject = (void *)reject_operation;
    ReftableBackend backend = {{.version = GIT_REFDB_BACKEND_VERSION,
                                .exists = check_exists,
                                .lookup = look_up_reference,
                                .iterator = create_iterator,
                                .write = reject,
                                .rename = reject,
                                .del = reject,
                                .has_log = reject,
                                .ensure_log = reject,
                                .free = free_backend,
                                .reflog_read = reject,
                                .reflog_write = reject,
                                .reflog_rename = reject,
                                .reflog_delete = reject},
                               g_steal_pointer(&references)};
    git_refdb_set_backend(database, g_memdup2(&backend, sizeof backend));
    git_repository_set_refdb(git, database);
    return STATUS_OK;
}
