// Honors refs/replace, which libgit2 ignores, with an object database that substitutes each
// replaced object's content. Revision parsing, history walks and tree lookups all read through it.
#include "datasets/mining/git.h"

#include <git2/sys/odb_backend.h>
#include <git2/sys/repository.h>

#define REPLACE_PREFIX "refs/replace/"

enum { MAX_REPLACEMENT_DEPTH = 5 }; // as in Git

G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_odb, git_odb_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_odb_object, git_odb_object_free)

typedef struct {
    git_odb_backend base;
    const Repository *repository;
    git_odb *objects; // the repository's original database
} ReplacingBackend;

const git_oid *repository_get_replacement(const Repository *repository, const git_oid *id) {
    for (int depth = 0; depth < MAX_REPLACEMENT_DEPTH; depth++) {
        const git_oid *replacement = g_hash_table_lookup(repository->replacements, id);
        if (!replacement) {
            break;
        }
        id = replacement;
    }
    return id;
}

static int read_object(void **data, size_t *size, git_object_t *type, git_odb_backend *base,
                       const git_oid *id) {
    const ReplacingBackend *backend = (ReplacingBackend *)base;
    g_autoptr(git_odb_object) object = NULL;
    int result = git_odb_read(&object, backend->objects,
                              repository_get_replacement(backend->repository, id));
    if (result != 0) {
        return result;
    }
    *size = git_odb_object_size(object);
    *type = git_odb_object_type(object);
    *data = git_odb_backend_data_alloc(base, *size + 1);
    if (!*data) {
        return GIT_ERROR;
    }
    memcpy(*data, git_odb_object_data(object), *size);
    ((char *)*data)[*size] = '\0';
    return 0;
}

static int read_by_prefix(git_oid *id, void **data, size_t *size, git_object_t *type,
                          git_odb_backend *base, const git_oid *prefix, size_t length) {
    int result = git_odb_exists_prefix(id, ((ReplacingBackend *)base)->objects, prefix, length);
    return result == 0 ? read_object(data, size, type, base, id) : result;
}

static void free_backend(git_odb_backend *backend) {
    git_odb_free(((ReplacingBackend *)backend)->objects);
    g_free(backend);
}

static int add_replacement(const char *name, void *context) {
    Repository *repository = context;
    git_oid original;
    git_oid replacement;
    if (strlen(name) != strlen(REPLACE_PREFIX) + GIT_OID_SHA1_HEXSIZE ||
        git_oid_fromstr(&original, name + strlen(REPLACE_PREFIX)) != 0) {
        return 0; // Git also ignores such a name
    }
    int result = git_reference_name_to_id(&replacement, repository->git, name);
    if (result == 0) {
        g_hash_table_insert(repository->replacements, g_memdup2(&original, sizeof original),
                            g_memdup2(&replacement, sizeof replacement));
    }
    return result;
}

Status repository_apply_replacements(Repository *repository, const git_config *config) {
    int is_enabled = true;
    git_config_get_bool(&is_enabled, config, "core.useReplaceRefs");
    if (!is_enabled || g_getenv("GIT_NO_REPLACE_OBJECTS")) {
        return STATUS_OK;
    }
    TRY(repository_check_result(repository,
                                git_reference_foreach_glob(repository->git, REPLACE_PREFIX "*",
                                                           add_replacement, repository),
                                REPLACE_PREFIX));
    if (g_hash_table_size(repository->replacements) == 0) {
        return STATUS_OK;
    }
    g_autoptr(git_odb) database = NULL;
    ReplacingBackend backend = {{.version = GIT_ODB_BACKEND_VERSION,
                                 .read = read_object,
                                 .read_prefix = read_by_prefix,
                                 .free = free_backend},
                                .repository = repository};
    TRY(repository_check_result(repository, git_odb_new(&database), "the objects"));
    TRY(repository_check_result(repository, git_repository_odb(&backend.objects, repository->git),
                                "the objects"));
    git_odb_add_backend(database, g_memdup2(&backend, sizeof backend), 1);
    git_repository_set_odb(repository->git, database);
    return STATUS_OK;
}
