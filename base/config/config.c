// Applies defaults, files with their includes, and overrides, in that order.
#include "base/config/config.h"

#include "base/config/config_value.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_FILE_COUNT = 256, MAX_SUGGESTED_LENGTH = 128 };

typedef struct {
    void *settings;
    const ConfigField *fields;
    ConfigOptions options;
    int file_count;
} Loader;

// A file being read; `parent` links form the include stack.
typedef struct ConfigFile {
    const char *path;
    const char *real_path;
    GHashTable *lines; // ConfigField -> line on which this file set it
    const struct ConfigFile *parent;
} ConfigFile;

// Case-insensitive Levenshtein distance. `known` must be lowercase.
static size_t compute_edit_distance(const char *input, const char *known) {
    size_t length = strlen(known);
    g_autofree size_t *row = g_new(size_t, length + 1);
    for (size_t j = 0; j <= length; j++) {
        row[j] = j;
    }
    for (; *input; input++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t substitution_cost = diagonal + (g_ascii_tolower(*input) != known[j - 1]);
            diagonal = row[j];
            row[j] = MIN(substitution_cost, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

static const char *get_last_component(const char *key) {
    const char *dot = strrchr(key, '.');
    return dot ? dot + 1 : key;
}

// Returns the keys nearest to `key`: a typo, or the right name in the wrong section.
static char *suggest_keys(const ConfigField *fields, const char *key) {
    GString *nearest = g_string_new("");
    size_t min_distance = strlen(key) / 3 + 1;
    for (const ConfigField *field = fields; field->key && strlen(key) < MAX_SUGGESTED_LENGTH;
         field++) {
        size_t distance = compute_edit_distance(key, field->key);
        if (g_str_equal(get_last_component(key), get_last_component(field->key))) {
            distance = MIN(distance, MIN(strlen(key) / 3 + 1, 3));
        }
        if (distance < min_distance) {
            min_distance = distance;
            g_string_truncate(nearest, 0);
        }
        if (distance == min_distance) {
            g_string_append_printf(nearest, "%s'%s'", nearest->len ? " or " : "", field->key);
        }
    }
    return g_string_free(nearest, FALSE);
}

static bool is_in_section(const char *key, const char *section) {
    return g_str_has_prefix(key, section) && key[strlen(section)] == '.';
}

// Returns the first field under `section`, or NULL.
static const ConfigField *find_section(const ConfigField *fields, const char *section) {
    for (const ConfigField *field = fields; field->key; field++) {
        if (is_in_section(field->key, section)) {
            return field;
        }
    }
    return NULL;
}

static const ConfigField *find_field(const ConfigField *fields, const char *key) {
    for (const ConfigField *field = fields; field->key; field++) {
        if (g_str_equal(field->key, key)) {
            return field;
        }
    }
    return NULL;
}

static Status report_unknown_key(const ConfigField *fields, const char *key) {
    const ConfigField *section_field = find_section(fields, key);
    if (section_field) {
        return error_input("'%s' is a section; set a key in it, such as '%s'", key,
                           section_field->key);
    }
    g_autofree char *nearest = suggest_keys(fields, key);
    if (*nearest) {
        return error_input("unknown key '%s'; did you mean %s?", key, nearest);
    }
    GString *known = g_string_new("");
    for (const ConfigField *field = fields; field->key; field++) {
        g_string_append_printf(known, "%s%s", known->len ? ", " : "", field->key);
    }
    g_autofree char *known_keys = g_string_free(known, FALSE);
    return error_input("unknown key '%s'; the keys are %s", key, known_keys);
}

static Status apply_value(Loader *loader, const ConfigFile *file, const char *key, int line,
                          const YamlTree *value) {
    const ConfigField *field = find_field(loader->fields, key);
    if (!field && loader->options.skips_unknown_keys) {
        return STATUS_OK;
    }
    if (!field) {
        bool is_empty = yaml_tree_is_null(value) || value->kind == YAML_TREE_MAP;
        return is_empty && find_section(loader->fields, key)
                   ? STATUS_OK
                   : report_unknown_key(loader->fields, key);
    }
    int previous_line = GPOINTER_TO_INT(g_hash_table_lookup(file->lines, field));
    if (previous_line) {
        return error_input("'%s' is already set on line %d", key, previous_line);
    }
    g_hash_table_insert(file->lines, (void *)field, GINT_TO_POINTER(line));
    return config_value_set_from_yaml(loader->settings, field, value);
}

static Status apply_map(Loader *loader, const ConfigFile *file, const YamlTree *map,
                        const char *section) {
    for (guint i = 0; i < map->keys->len; i++) {
        const YamlTree *name = map->keys->pdata[i];
        const YamlTree *value = map->values->pdata[i];
        g_autofree char *key = g_strconcat(section, *section ? "." : "", name->text, NULL);
        if (g_str_equal(key, "include")) {
            continue;
        }
        if (value->keys->len > 0 && *key && !find_field(loader->fields, key)) {
            TRY(apply_map(loader, file, value, key));
        } else if (apply_value(loader, file, key, name->line, value) != STATUS_OK) {
            return error_input("%s:%d: %s", file->path, name->line, error_get_message());
        }
    }
    return STATUS_OK;
}

static Status apply_file(Loader *loader, const char *path, const ConfigFile *parent);

static Status apply_include(Loader *loader, const ConfigFile *file, const YamlTree *name) {
    if (name->kind != YAML_TREE_SCALAR || !*name->text) {
        return error_input("%s:%d: include must be a file name or a list of file names", file->path,
                           name->line);
    }
    g_autofree char *directory = g_path_get_dirname(file->path);
    g_autofree char *path = g_path_is_absolute(name->text)
                                ? g_strdup(name->text)
                                : g_build_filename(directory, name->text, NULL);
    if (apply_file(loader, path, file) != STATUS_OK) {
        return error_input("%s\n  included from %s:%d", error_get_message(), file->path,
                           name->line);
    }
    return STATUS_OK;
}

static Status apply_includes(Loader *loader, const ConfigFile *file, const YamlTree *root) {
    for (guint i = 0; i < root->keys->len; i++) {
        const YamlTree *key = root->keys->pdata[i];
        const YamlTree *value = root->values->pdata[i];
        if (!g_str_equal(key->text, "include")) {
            continue;
        }
        if (value->kind != YAML_TREE_LIST) {
            return apply_include(loader, file, value);
        }
        for (guint item = 0; item < value->values->len; item++) {
            TRY(apply_include(loader, file, value->values->pdata[item]));
        }
    }
    return STATUS_OK;
}

static Status apply_file(Loader *loader, const char *path, const ConfigFile *parent) {
    g_autofree char *real_path = realpath(path, NULL); // NULL for a pipe
    for (const ConfigFile *ancestor = parent; ancestor && real_path; ancestor = ancestor->parent) {
        if (g_strcmp0(ancestor->real_path, real_path) == 0) {
            return error_input("%s includes itself", path);
        }
    }
    if (++loader->file_count > MAX_FILE_COUNT) {
        return error_input("%s: a config may include at most %d files", path, MAX_FILE_COUNT);
    }
    YamlTree *root = g_hash_table_lookup(loader->options.trees, path);
    if (!root) {
        TRY(yaml_tree_read_file(&root, path));
        g_hash_table_insert(loader->options.trees, g_strdup(path), root);
    }
    if (root->kind != YAML_TREE_MAP && !yaml_tree_is_null(root)) {
        return error_input("%s:%d: expected 'key: value' lines, with a space after the colon", path,
                           root->line);
    }
    g_autoptr(GHashTable) lines = g_hash_table_new(NULL, NULL);
    ConfigFile file = {path, real_path, lines, parent};
    TRY(apply_includes(loader, &file, root));
    return apply_map(loader, &file, root, "");
}

Status config_set_value(void *settings, const ConfigField *fields, const char *key,
                        const char *text) {
    const ConfigField *field = find_field(fields, key);
    return field ? config_value_set_from_string(settings, field, text)
                 : report_unknown_key(fields, key);
}

static Status apply_override(const Loader *loader, const char *override) {
    const char *equals = strchr(override, '=');
    if (!equals) {
        return error_input("expected key=value");
    }
    g_autofree char *key = g_strndup(override, equals - override);
    bool is_skipped = loader->options.skips_unknown_keys && !find_field(loader->fields, key);
    return is_skipped ? STATUS_OK
                      : config_set_value(loader->settings, loader->fields, key, equals + 1);
}

GHashTable *config_trees_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)yaml_tree_free);
}

Status config_load(void *settings, const ConfigField *fields, const char *path,
                   char *const *overrides) {
    return config_load_with_options(settings, fields, path, overrides, (ConfigOptions){0});
}

Status config_load_with_options(void *settings, const ConfigField *fields, const char *path,
                                char *const *overrides, ConfigOptions options) {
    g_autoptr(GHashTable) local_trees = config_trees_new();
    options.trees = options.trees ? options.trees : local_trees;
    Loader loader = {settings, fields, options, 0};
    for (const ConfigField *field = fields; field->key; field++) {
        if (config_value_set_from_string(settings, field, field->default_value) != STATUS_OK) {
            return error_failed("invalid default value: %s", error_get_message());
        }
    }
    if (path) {
        TRY(apply_file(&loader, path, NULL));
    }
    for (char *const *override = overrides; override && *override; override++) {
        if (apply_override(&loader, *override) != STATUS_OK) {
            return error_input("override '%s': %s", *override, error_get_message());
        }
    }
    return STATUS_OK;
}
