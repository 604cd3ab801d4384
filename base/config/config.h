// YAML configs with includes and `a.b=value` overrides, parsed directly into a settings struct.
//
// A {0}-terminated table of ConfigField is the schema: an unknown key, a wrong type or an
// out-of-range value is an error that names the file and line. `include: other.yaml` (or a list of
// files, relative to the including file) is applied first, so the including file's keys take
// precedence.
#pragma once

#include "base/error.h"

#include <jansson.h>
#include <stddef.h>

typedef enum {
    CONFIG_BOOL,   // bool
    CONFIG_INT,    // int, within [minimum, maximum]
    CONFIG_DOUBLE, // double, within [minimum, maximum]
    CONFIG_STRING, // char *, never NULL
    CONFIG_CHOICE, // int or enum: an index into `choices`
    CONFIG_LIST,   // char **, NULL-terminated and never NULL itself
} ConfigType;

typedef struct {
    const char *key; // dotted, such as "text.lr"
    ConfigType type;
    size_t offset;              // within the settings struct
    const char *default_value;  // as YAML: "2e-5", "[a, b]", "" for an empty string
    double minimum, maximum;    // for numbers
    const char *const *choices; // NULL-terminated
} ConfigField;

// Fills zeroed `settings` from the defaults, then `path` (may be NULL), then `overrides`
// (NULL-terminated; may be NULL). Call config_clear afterwards, even on failure.
Status config_load(void *settings, const ConfigField *fields, const char *path,
                   char *const *overrides);
void config_clear(void *settings, const ConfigField *fields);

// For loading a config twice, the first time only for the key that selects its schema.
typedef struct {
    GHashTable *trees; // caches parsed files, since a pipe can be read only once; may be NULL
    bool skips_unknown_keys;
} ConfigOptions;
GHashTable *config_trees_new(void);
Status config_load_with_options(void *settings, const ConfigField *fields, const char *path,
                                char *const *overrides, ConfigOptions options);

// Applies the override `key=text`. The caller prefixes an error message with the location.
Status config_set_value(void *settings, const ConfigField *fields, const char *key,
                        const char *text);

// Returns all resolved fields as YAML that config_load parses to equal settings. The caller frees
// it.
char *config_to_yaml(const void *settings, const ConfigField *fields);

// Returns all resolved fields as a flat object, with dotted keys in the order of `fields`.
json_t *config_to_json(const void *settings, const ConfigField *fields);
