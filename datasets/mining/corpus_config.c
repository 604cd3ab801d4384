#include "datasets/mining/corpus_config.h"

#include "base/config/yaml_tree.h"
#include "datasets/mining/splits.h"
#include "rtl/design/paths.h"

static const char *const role_names[] = {"test", "validation", "split", "train", NULL};

static const ConfigField repository_fields[] = {
    {"url", CONFIG_STRING, offsetof(CorpusRepository, url), "", 0, 0, NULL},
    {"license", CONFIG_STRING, offsetof(CorpusRepository, license), "", 0, 0, NULL},
    {"role", CONFIG_CHOICE, offsetof(CorpusRepository, role), "train", 0, 0, role_names},
    {0},
};

static void corpus_repository_free(gpointer data) {
    CorpusRepository *repository = data;
    config_clear(repository, repository_fields);
    mining_settings_clear(&repository->settings);
    g_free(repository->name);
    g_free(repository);
}

// Returns mining_fields followed by repository_fields. The caller frees it.
static ConfigField *join_fields(void) {
    GArray *fields = g_array_new(FALSE, FALSE, sizeof(ConfigField));
    for (const ConfigField *field = mining_fields; field->key; field++) {
        g_array_append_vals(fields, field, 1);
    }
    g_array_append_vals(fields, repository_fields, G_N_ELEMENTS(repository_fields));
    return (ConfigField *)g_array_free(fields, FALSE);
}

// `paths` overrides `skip` for a directory that it names.
static Status check_vendored_code_is_skipped(const MiningSettings *settings) {
    if (!g_strv_contains((const char *const *)settings->skip, path_class_names[PATH_VENDORED])) {
        return error_input("role 'train' requires 'vendored' in skip, since vendored code may be a "
                           "copy of a held-out repository");
    }
    for (char **path = settings->paths; *path; path++) {
        g_auto(GStrv) components = g_strsplit(*path, "/", -1);
        for (char **component = components; *component; component++) {
            if (path_classify_directory(*component) == PATH_VENDORED) {
                return error_input("role 'train' cannot mine the vendored directory '%s' in paths",
                                   *path);
            }
        }
    }
    return STATUS_OK;
}

static Status apply_role(CorpusRepository *repository) {
    static const int whole_splits[] = {[CORPUS_TEST] = 1 + SPLIT_TEST,
                                       [CORPUS_VALIDATION] = 1 + SPLIT_VALIDATION,
                                       [CORPUS_SPLIT] = 0,
                                       [CORPUS_TRAIN] = 1 + SPLIT_TRAIN};
    SplitSettings *split = &repository->settings.split;
    if (split->all && split->all != whole_splits[repository->role]) {
        return error_input("split.all contradicts the role '%s'; set only the role",
                           role_names[repository->role]);
    }
    split->all = whole_splits[repository->role];
    TRY(splits_validate_settings(split));
    return repository->role == CORPUS_TRAIN ? check_vendored_code_is_skipped(&repository->settings)
                                            : STATUS_OK;
}

static Status load_repository(CorpusRepository *repository, const char *path, const YamlTree *name,
                              YamlTree *entry, char *const *overrides) {
    if (!g_regex_match_simple("^[A-Za-z0-9][\\w.+-]*\\z", name->text, G_REGEX_RAW, 0)) {
        return error_input("%s:%d: '%s' is not a directory name; expected letters, digits and _.+-",
                           path, name->line, name->text);
    }
    // The entry stands in for the file's root, so that includes and error locations work as usual.
    g_autoptr(GHashTable) trees = config_trees_new();
    g_hash_table_insert(trees, g_strdup(path), g_rc_box_acquire(entry));
    g_autofree ConfigField *fields = join_fields();
    repository->name = g_strdup(name->text);
    TRY(config_load_with_options(repository, fields, path, overrides,
                                 (ConfigOptions){.trees = trees}));
    if (apply_role(repository) != STATUS_OK) {
        return error_input("%s:%d: %s: %s", path, name->line, name->text, error_get_message());
    }
    return STATUS_OK;
}

static int compare_roles(gconstpointer a, gconstpointer b) {
    return (int)((const CorpusRepository *)a)->role - (int)((const CorpusRepository *)b)->role;
}

Status corpus_config_load(GPtrArray **repositories, const char *path, char *const *overrides) {
    g_autoptr(YamlTree) root = NULL;
    TRY(yaml_tree_read_file(&root, path));
    bool has_single_key =
        root->keys->len == 1 &&
        g_str_equal(((const YamlTree *)root->keys->pdata[0])->text, "repositories");
    const YamlTree *entries = has_single_key ? root->values->pdata[0] : NULL;
    if (!entries || entries->keys->len == 0) {
        return error_input(
            "%s:%d: expected one key, 'repositories', that maps each name to its settings", path,
            root->line);
    }
    g_autoptr(GPtrArray) result = g_ptr_array_new_with_free_func(corpus_repository_free);
    for (guint i = 0; i < entries->keys->len; i++) {
        g_ptr_array_add(result, g_new0(CorpusRepository, 1));
        TRY(load_repository(result->pdata[i], path, entries->keys->pdata[i],
                            entries->values->pdata[i], overrides));
    }
    g_ptr_array_sort_values(result, compare_roles); // stable
    *repositories = g_steal_pointer(&result);
    return STATUS_OK;
}
