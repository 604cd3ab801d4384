// Checks the options in a pretrained model's JSON files against what is implemented.
#pragma once

#include "base/json.h"

// Fails, naming the option, unless `object` has the value in the JSON object `supported` for each
// of that object's keys. An absent or null option is accepted. `section` is "" or ends with a dot.
Status json_options_check(const json_t *object, const char *supported, const char *path,
                          const char *section);

// Returns "" if `object` has no string `key`.
static inline const char *json_options_get_string(const json_t *object, const char *key) {
    const char *value = json_string_value(json_object_get(object, key));
    return value ? value : "";
}
