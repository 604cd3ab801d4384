#include "cli/mcp/arguments.h"

#include <math.h>
#include <string.h>

static Status check_string(const char *name, const json_t *value, const json_t *choices) {
    if (!json_is_string(value) || strlen(json_string_value(value)) != json_string_length(value)) {
        return error_input("\"%s\" must be a string without NUL characters", name);
    }
    for (size_t i = 0; i < json_array_size(choices); i++) {
        if (json_equal(json_array_get(choices, i), value)) {
            return STATUS_OK;
        }
    }
    g_autofree char *choice_list = json_to_string(choices);
    return choices ? error_input("\"%s\" must be one of %s", name, choice_list) : STATUS_OK;
}

static Status check_value(const char *name, const json_t *value, const json_t *schema) {
    const char *type = json_string_value(json_object_get(schema, "type"));
    if (g_str_equal(type, "string")) {
        return check_string(name, value, json_object_get(schema, "enum"));
    }
    if (g_str_equal(type, "boolean")) {
        return json_is_boolean(value) ? STATUS_OK
                                      : error_input("\"%s\" must be true or false", name);
    }
    if (g_str_equal(type, "integer")) {
        double minimum = json_number_value(json_object_get(schema, "minimum"));
        double maximum = json_number_value(json_object_get(schema, "maximum"));
        double number = json_is_number(value) ? json_number_value(value) : NAN;
        return number == floor(number) && number >= minimum && number <= maximum
                   ? STATUS_OK
                   : error_input("\"%s\" must be an integer from %g to %g", name, minimum, maximum);
    }
    if (!json_is_array(value)) {
        return error_input("\"%s\" must be an array", name);
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        g_autofree char *item_name = g_strdup_printf("%s[%zu]", name, i);
        TRY(check_value(item_name, json_array_get(value, i), json_object_get(schema, "items")));
    }
    return STATUS_OK;
}

static Status reject_unknown_argument(const char *name, json_t *properties) {
    g_autoptr(GString) known_names = g_string_new(NULL);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(properties, key, value) {
        g_string_append_printf(known_names, "%s\"%s\"", known_names->len ? ", " : "", key);
    }
    return error_input("unknown argument \"%.100s\"; expected %s", name, known_names->str);
}

Status mcp_arguments_parse(json_t **out, json_t *arguments, const json_t *schema) {
    g_autoptr(json_t) parsed = json_object();
    json_t *properties = json_object_get(schema, "properties");
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(properties, name, value) {
        if (json_object_get(value, "default")) {
            json_object_set(parsed, name, json_object_get(value, "default"));
        }
    }
    json_object_foreach(arguments, name, value) {
        const json_t *property = json_object_get(properties, name);
        if (!property) {
            return reject_unknown_argument(name, properties);
        }
        if (!json_is_null(value)) {
            TRY(check_value(name, value, property));
            json_object_set(parsed, name, value);
        }
    }
    const json_t *required_names = json_object_get(schema, "required");
    for (size_t i = 0; i < json_array_size(required_names); i++) {
        name = json_string_value(json_array_get(required_names, i));
        if (!json_object_get(parsed, name)) {
            return error_input("the argument \"%s\" is required", name);
        }
    }
    *out = g_steal_pointer(&parsed);
    return STATUS_OK;
}
