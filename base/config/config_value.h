// Parses one field's value, from YAML or from the command line. Internal to base/config.
#pragma once

#include "base/config/config.h"
#include "base/config/yaml_tree.h"

// On failure the message names the key and the cause; the caller prefixes the location.
Status config_value_set_from_yaml(void *settings, const ConfigField *field, const YamlTree *value);
// `text` is the right-hand side of an override; only a bracketed list is parsed as YAML.
Status config_value_set_from_string(void *settings, const ConfigField *field, const char *text);
