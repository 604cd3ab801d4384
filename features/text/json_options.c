#include "features/text/json_options.h"

Status json_options_check(const json_t *object, const char *supported, const char *path,
                          const char *section) {
    g_autoptr(json_t) expected_values = json_loads(supported, 0, NULL);
    g_assert(expected_values);
    const char *key = NULL;
    json_t *expected = NULL;
    json_object_foreach(expected_values, key, expected) {
        const json_t *value = json_object_get(object, key);
        if (value && !json_is_null(value) && !json_equal(value, expected)) {
            g_autofree char *value_text = json_to_string(value);
            g_autofree char *expected_text = json_to_string(expected);
            return error_input("%s: unsupported %s%s %.200s; expected %s", path, section, key,
                               value_text, expected_text);
        }
    }
    return STATUS_OK;
}
