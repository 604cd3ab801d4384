#include "sweep/sweep_file.h"

#include "base/config/yaml_tree.h"
#include "base/file.h"

// Parser state: settings are added to `variant`, and `path` prefixes error messages.
typedef struct {
    const char *path;
    const ConfigField *fields;
    SweepVariant *variant;
    bool is_grid;
} Reader;

static Status add_error_location(const Reader *reader, const YamlTree *node, Status status) {
    return status == STATUS_OK
               ? STATUS_OK
               : error_input("%s:%d: %s", reader->path, node->line, error_get_message());
}

static bool is_empty_item(const YamlTree *item) {
    return item->kind == YAML_TREE_SCALAR && item->is_plain && !*item->text;
}

// Adds `value` in the syntax of an override.
static Status add_value(GStrvBuilder *values, const ConfigField *field, const YamlTree *value) {
    if (value->kind == YAML_TREE_SCALAR) {
        bool is_nullable = field->type == CONFIG_STRING || field->type == CONFIG_LIST;
        g_strv_builder_add(values, is_nullable && yaml_tree_is_null(value) ? "" : value->text);
        return STATUS_OK;
    }
    if (value->kind == YAML_TREE_MAP || field->type != CONFIG_LIST) {
        return error_input("%s takes one value for each run; to vary it, list its values under "
                           "'grid'",
                           field->key);
    }
    g_autoptr(GString) list = g_string_new("[");
    for (guint i = 0; i < value->values->len; i++) {
        const YamlTree *item = value->values->pdata[i];
        if (item->kind != YAML_TREE_SCALAR) {
            return error_input("item %u of %s must be a string", i + 1, field->key);
        }
        if (!is_empty_item(item)) {
            g_string_append(list, list->len > 1 ? ", " : "");
            yaml_tree_append_quoted(list, item->text);
        }
    }
    g_strv_builder_add(values, g_string_append_c(list, ']')->str);
    return STATUS_OK;
}

static Status add_grid_values(GStrvBuilder *values, const ConfigField *field,
                              const YamlTree *list) {
    if (list->kind != YAML_TREE_LIST) {
        return error_input("expected the values of %s as a list in brackets, such as [1, 2, 3]",
                           field->key);
    }
    for (guint i = 0; i < list->values->len; i++) {
        const YamlTree *item = list->values->pdata[i];
        TRY(is_empty_item(item) ? STATUS_OK : add_value(values, field, item));
    }
    return STATUS_OK;
}

static Status find_unset_field(const ConfigField **field, const Reader *reader, const char *key) {
    TRY(axes_find_field(field, reader->fields, key));
    return axes_find(reader->variant->axes, *field)
               ? error_input("'%s' is already set", (*field)->key)
               : STATUS_OK;
}

static Status read_setting(const Reader *reader, const char *key, const YamlTree *value) {
    const ConfigField *field = NULL;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    TRY(find_unset_field(&field, reader, key));
    TRY(reader->is_grid ? add_grid_values(builder, field, value)
                        : add_value(builder, field, value));
    g_auto(GStrv) values = g_strv_builder_end(builder);
    return axes_add(reader->variant->axes, field, values, reader->is_grid);
}

// Each run rereads its config, but a pipe can be read only once.
static Status check_regular_file(const char *path) {
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        return error_input("%s: %s", path,
                           file_exists(path) ? "not a regular file" : "no such file");
    }
    return STATUS_OK;
}

static char *resolve_sibling_path(const char *file, const char *name) {
    g_autofree char *directory = g_path_get_dirname(file);
    return g_path_is_absolute(name) ? g_strdup(name) : g_build_filename(directory, name, NULL);
}

static Status read_base(const Reader *reader, const YamlTree *name) {
    if (name->kind != YAML_TREE_SCALAR || yaml_tree_is_null(name)) {
        return error_input("base: expected the path of a training config");
    }
    reader->variant->base = resolve_sibling_path(reader->path, name->text);
    return check_regular_file(reader->variant->base);
}

static Status read_optional(const Reader *reader, const YamlTree *value) {
    static const ConfigField field[] = {{"optional", CONFIG_BOOL, 0, "false", 0, 0, NULL}, {0}};
    return config_set_value(&reader->variant->optional, field, field->key,
                            value->kind == YAML_TREE_SCALAR ? value->text : "");
}

static Status read_mining(SweepFile *file, const char *path, const char *key,
                          const YamlTree *value) {
    if (value->kind != YAML_TREE_SCALAR || yaml_tree_is_null(value)) {
        return error_input("%s: expected a path", key);
    }
    if (g_str_equal(key, "repository")) {
        g_set_str(&file->repository, value->text);
        return STATUS_OK;
    }
    g_free(file->mining);
    file->mining = resolve_sibling_path(path, value->text);
    return check_regular_file(file->mining);
}

static Status check_map(const Reader *reader, const YamlTree *map) {
    if (map->kind != YAML_TREE_MAP && !yaml_tree_is_null(map)) {
        return error_input("%s:%d: expected 'key: value' lines, with a space after the colon",
                           reader->path, map->line);
    }
    return STATUS_OK;
}

static Status read_settings(const Reader *reader, const YamlTree *map, const char *section) {
    TRY(check_map(reader, map));
    for (guint i = 0; i < map->keys->len; i++) {
        const YamlTree *name = map->keys->pdata[i];
        const YamlTree *value = map->values->pdata[i];
        g_autofree char *key = g_strconcat(section, *section ? "." : "", name->text, NULL);
        if (g_str_equal(key, "base") && *reader->variant->name) {
            TRY(add_error_location(reader, name, read_base(reader, value)));
        } else if (g_str_equal(key, "optional") && *reader->variant->name) {
            TRY(add_error_location(reader, name, read_optional(reader, value)));
        } else if (axes_is_section(reader->fields, key) &&
                   (value->kind == YAML_TREE_MAP || yaml_tree_is_null(value))) {
            TRY(read_settings(reader, value, key));
        } else {
            TRY(add_error_location(reader, name, read_setting(reader, key, value)));
        }
    }
    return STATUS_OK;
}

static SweepVariant *add_variant(SweepFile *file, const char *name) {
    SweepVariant *variant = g_new(SweepVariant, 1);
    *variant = (SweepVariant){.name = g_strdup(name), .axes = axes_new()};
    g_ptr_array_add(file->variants, variant);
    return variant;
}

static Status read_variants(SweepFile *file, const Reader *parent, const YamlTree *map) {
    TRY(check_map(parent, map));
    for (guint i = 0; i < map->keys->len; i++) {
        const YamlTree *name = map->keys->pdata[i];
        if (!*name->text) {
            return error_input("%s:%d: a variant needs a name", parent->path, name->line);
        }
        Reader reader = {parent->path, parent->fields, add_variant(file, name->text), false};
        TRY(read_settings(&reader, map->values->pdata[i], ""));
    }
    return STATUS_OK;
}

static Status read_folds(const Reader *reader, const YamlTree *count) {
    const ConfigField *field = NULL;
    TRY(find_unset_field(&field, reader, "folds.count"));
    TRY(find_unset_field(&field, reader, "folds.index"));
    return count->kind == YAML_TREE_SCALAR
               ? axes_add_folds(reader->variant->axes, reader->fields, count->text)
               : error_input("folds: expected the fold count, such as 'folds: 5'");
}

static Status read_entry(SweepFile *file, const char *path, const YamlTree *name,
                         const YamlTree *value) {
    const char *key = name->text;
    Reader reader = {path, file->task->fields, &file->common,
                     g_str_equal(key, "grid") || g_str_equal(key, "seeds")};
    if (g_str_equal(key, "settings") || g_str_equal(key, "grid")) {
        return read_settings(&reader, value, "");
    }
    if (g_str_equal(key, "variants")) {
        return read_variants(file, &reader, value);
    }
    if (g_str_equal(key, "base")) {
        return add_error_location(&reader, name, read_base(&reader, value));
    }
    if (g_str_equal(key, "seeds") || g_str_equal(key, "out")) {
        return add_error_location(&reader, name,
                                  read_setting(&reader, reader.is_grid ? "seed" : key, value));
    }
    if (g_str_equal(key, "mining") || g_str_equal(key, "repository")) {
        return add_error_location(&reader, name, read_mining(file, path, key, value));
    }
    if (g_str_equal(key, "folds")) {
        return add_error_location(&reader, name, read_folds(&reader, value));
    }
    return error_input(
        "%s:%d: unknown key '%s'; a sweep file has base, out, settings, grid, "
        "variants, seeds, folds, mining and repository, and training keys go under settings",
        path, name->line, key);
}

// Detects a sweep file by the keys that a training config cannot have.
static bool is_sweep_file(const YamlTree *root) {
    static const char *const keys[] = {"base",  "settings", "grid", "variants",
                                       "seeds", "mining",   NULL};
    for (guint i = 0; i < root->keys->len; i++) {
        const char *key = ((const YamlTree *)root->keys->pdata[i])->text;
        const YamlTree *value = root->values->pdata[i];
        bool is_scalar = value->kind == YAML_TREE_SCALAR && !yaml_tree_is_null(value);
        if (g_strv_contains(keys, key) || (g_str_equal(key, "folds") && is_scalar)) {
            return true;
        }
    }
    return false;
}

// Returns NULL if `map` does not contain `key`.
static const YamlTree *find_value(const YamlTree *map, const char *key) {
    for (guint i = 0; map && i < map->keys->len; i++) {
        if (g_str_equal(((const YamlTree *)map->keys->pdata[i])->text, key)) {
            return map->values->pdata[i];
        }
    }
    return NULL;
}

// Runs first, since the valid keys depend on the task. An unreadable base is reported later, by
// read_base.
static Status find_task(const Task **task, const YamlTree *root, const char *path,
                        char *const *overrides) {
    const YamlTree *name = find_value(root, "base");
    const YamlTree *variants = find_value(root, "variants");
    for (guint i = 0; !name && variants && i < variants->values->len; i++) {
        name = find_value(variants->values->pdata[i], "base");
    }
    g_autofree char *base =
        name && name->kind == YAML_TREE_SCALAR ? resolve_sibling_path(path, name->text) : NULL;
    return task_find_for_config(task, base && check_regular_file(base) == STATUS_OK ? base : NULL,
                                overrides, NULL);
}

static void variant_clear(SweepVariant *variant) {
    g_free(variant->name);
    g_free(variant->base);
    g_ptr_array_unref(variant->axes);
}

static void variant_free(gpointer variant) {
    variant_clear(variant);
    g_free(variant);
}

Status sweep_file_read(SweepFile **out, const char *path, char *const *overrides) {
    g_autoptr(YamlTree) root = NULL;
    TRY(check_regular_file(path));
    TRY(yaml_tree_read_file(&root, path));
    g_autoptr(SweepFile) file = g_new0(SweepFile, 1);
    file->common = (SweepVariant){.name = g_strdup(""), .axes = axes_new()};
    file->variants = g_ptr_array_new_with_free_func(variant_free);
    if (is_sweep_file(root)) {
        TRY(find_task(&file->task, root, path, overrides));
        for (guint i = 0; i < root->keys->len; i++) {
            TRY(read_entry(file, path, root->keys->pdata[i], root->values->pdata[i]));
        }
    } else {
        TRY(task_find_for_config(&file->task, path, overrides, NULL));
        file->common.base = g_strdup(path);
    }
    if (file->variants->len == 0) {
        add_variant(file, "");
    }
    *out = g_steal_pointer(&file);
    return STATUS_OK;
}

void sweep_file_free(SweepFile *file) {
    g_free(file->mining);
    g_free(file->repository);
    variant_clear(&file->common);
    g_ptr_array_unref(file->variants);
    g_free(file);
}
