// Settings that release 0.1.0 did not have. At its default value such a setting is omitted from
// fingerprints and stage keys, so that the runs and stages stored without it still match.
#pragma once

#include "base/config/config.h"

// Like config_to_json, but omits each added setting that has its default value.
json_t *added_settings_omit_defaults(const void *settings, const ConfigField *fields);
