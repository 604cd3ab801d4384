// Parses each ConfigType from a string, and serializes it to YAML and JSON.
#include "base/config/config_value.h"

#include "base/json.h"

#include <math.h>
#include <string.h>

#define FIELD_VALUE(type, settings, field) G_STRUCT_MEMBER(type, settings, (field)->offset)

static int find_choice(const char *const *choices, const char *text) {
    for (int i = 0; choices[i]; i++) {
        if (g_ascii_strcasecmp(choices[i], text) == 0) {
            return i;
        }
    }
    return -1;
}

static Status set_bool(void *settings, const ConfigField *field, const char *text) {
    static const char *const choices[] = {"false", "true", "no", "yes", "off",
                                          "on",    "0",    "1",  NULL};
    int index = find_choice(choices, text);
    if (index < 0) {
        return error_input("%s must be true or false, not '%s'", field->key, text);
    }
    FIELD_VALUE(bool, settings, field) = index % 2;
    return STATUS_OK;
}

static Status set_choice(void *settings, const ConfigField *field, const char *text) {
    int index = find_choice(field->choices, text);
    if (index < 0) {
        g_autofree char *choice_list = g_strjoinv(", ", (char **)field->choices);
        return error_input("%s must be one of %s, not '%s'", field->key, choice_list, text);
    }
    FIELD_VALUE(int, settings, field) = index;
    return STATUS_OK;
}

// Accepts decimal notation and YAML's digit separators (10_000). Returns NaN for anything else.
static double parse_number(const char *text) {
    g_autoptr(GString) digits = g_string_new(text);
    g_string_replace(digits, "_", "", 0);
    char *end = NULL;
    double number = g_ascii_strtod(digits->str, &end);
    bool is_decimal = digits->len > 0 && strspn(digits->str, "0123456789+-.eE") == digits->len;
    return is_decimal && !*end ? number : NAN;
}

static Status set_number(void *settings, const ConfigField *field, const char *text) {
    bool is_integer = field->type == CONFIG_INT;
    double number = parse_number(text);
    if (!isfinite(number) || (is_integer && number != floor(number))) {
        return error_input("%s must be %s, not '%s'", field->key,
                           is_integer ? "an integer" : "a number such as 0.5 or 2e-5", text);
    }
    double minimum = is_integer ? MAX(field->minimum, INT_MIN) : field->minimum;
    double maximum = is_integer ? MIN(field->maximum, INT_MAX) : field->maximum;
    if (number < minimum || number > maximum) {
        return error_input("%s must be between %.10g and %.10g, not %s", field->key, minimum,
                           maximum, text);
    }
    if (is_integer) {
        FIELD_VALUE(int, settings, field) = (int)number;
    } else {
        FIELD_VALUE(double, settings, field) = number;
    }
    return STATUS_OK;
}

static void replace_list(void *settings, const ConfigField *field, GStrvBuilder *items) {
    g_strfreev(FIELD_VALUE(char **, settings, field));
    FIELD_VALUE(char **, settings, field) = g_strv_builder_end(items);
}

static void set_comma_separated_list(void *settings, const ConfigField *field, const char *text) {
    g_autoptr(GStrvBuilder) items = g_strv_builder_new();
    g_auto(GStrv) parts = g_strsplit(text, ",", -1);
    for (char **part = parts; *part; part++) {
        if (*g_strstrip(*part)) {
            g_strv_builder_add(items, *part);
        }
    }
    replace_list(settings, field, items);
}

static Status set_list(void *settings, const ConfigField *field, const YamlTree *list) {
    g_autoptr(GStrvBuilder) items = g_strv_builder_new();
    for (guint i = 0; i < list->values->len; i++) {
        const YamlTree *item = list->values->pdata[i];
        if (item->kind != YAML_TREE_SCALAR) {
            return error_input("item %u of %s must be a string; put it in quotes", i + 1,
                               field->key);
        }
        if (*item->text || !item->is_plain) { // skip a bare dash
            g_strv_builder_add(items, item->text);
        }
    }
    replace_list(settings, field, items);
    return STATUS_OK;
}

static Status set_scalar(void *settings, const ConfigField *field, const char *text) {
    switch (field->type) {
    case CONFIG_BOOL:
        return set_bool(settings, field, text);
    case CONFIG_INT:
    case CONFIG_DOUBLE:
        return set_number(settings, field, text);
    case CONFIG_CHOICE:
        return set_choice(settings, field, text);
    case CONFIG_STRING:
        g_set_str(&FIELD_VALUE(char *, settings, field), text);
        break;
    case CONFIG_LIST:
        set_comma_separated_list(settings, field, text);
        break;
    }
    return STATUS_OK;
}

Status config_value_set_from_yaml(void *settings, const ConfigField *field, const YamlTree *value) {
    bool expects_list = field->type == CONFIG_LIST;
    if (value->kind == YAML_TREE_SCALAR) {
        bool is_empty = yaml_tree_is_null(value) && (expects_list || field->type == CONFIG_STRING);
        return set_scalar(settings, field, is_empty ? "" : value->text);
    }
    if (value->kind == YAML_TREE_LIST && expects_list) {
        return set_list(settings, field, value);
    }
    return error_input("%s must be %s, not a %s", field->key, expects_list ? "a list" : "a scalar",
                       value->kind == YAML_TREE_LIST ? "list" : "map");
}

Status config_value_set_from_string(void *settings, const ConfigField *field, const char *text) {
    if (!g_utf8_validate(text, -1, NULL)) { // the resolved config could not record it
        return error_input("%s must be valid UTF-8", field->key);
    }
    if (field->type != CONFIG_LIST || text[0] != '[') {
        return set_scalar(settings, field, text);
    }
    g_autoptr(YamlTree) list = NULL;
    TRY(yaml_tree_parse(&list, text, strlen(text), field->key));
    return config_value_set_from_yaml(settings, field, list);
}

void config_clear(void *settings, const ConfigField *fields) {
    for (const ConfigField *field = fields; field->key; field++) {
        if (field->type == CONFIG_STRING) {
            g_clear_pointer(&FIELD_VALUE(char *, settings, field), g_free);
        } else if (field->type == CONFIG_LIST) {
            g_clear_pointer(&FIELD_VALUE(char **, settings, field), g_strfreev);
        }
    }
}

static json_t *value_to_json(const void *settings, const ConfigField *field) {
    switch (field->type) {
    case CONFIG_BOOL:
        return json_boolean(FIELD_VALUE(bool, settings, field));
    case CONFIG_INT:
        return json_integer(FIELD_VALUE(int, settings, field));
    case CONFIG_DOUBLE:
        return json_make_number(FIELD_VALUE(double, settings, field));
    case CONFIG_CHOICE:
        return json_make_string(field->choices[FIELD_VALUE(int, settings, field)]);
    case CONFIG_STRING:
        return json_make_string(FIELD_VALUE(char *, settings, field));
    case CONFIG_LIST:
        break;
    }
    json_t *items = json_array();
    for (char **item = FIELD_VALUE(char **, settings, field); *item; item++) {
        json_array_append_new(items, json_make_string(*item));
    }
    return items;
}

json_t *config_to_json(const void *settings, const ConfigField *fields) {
    json_t *object = json_object();
    for (const ConfigField *field = fields; field->key; field++) {
        json_object_set_new(object, field->key, value_to_json(settings, field));
    }
    return object;
}

// Appends a short form that round-trips. YAML 1.1 parsers such as PyYAML need the decimal point to
// read 2.0e-05 as a number.
static void append_double(GString *out, double number) {
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(text, sizeof text, "%.15g", number);
    if (g_ascii_strtod(text, NULL) != number) {
        g_ascii_dtostr(text, sizeof text, number);
    }
    int mantissa_length = (int)strcspn(text, "e");
    g_string_append_printf(out, "%.*s%s%s", mantissa_length, text, strchr(text, '.') ? "" : ".0",
                           text + mantissa_length);
}

static void append_value(GString *out, const json_t *value) {
    if (json_is_string(value)) {
        yaml_tree_append_quoted(out, json_string_value(value));
    } else if (json_is_real(value)) {
        append_double(out, json_real_value(value));
    } else if (json_is_array(value)) {
        g_string_append_c(out, '[');
        for (size_t i = 0; i < json_array_size(value); i++) {
            g_string_append(out, i ? ", " : "");
            append_value(out, json_array_get(value, i));
        }
        g_string_append_c(out, ']');
    } else {
        g_autofree char *text = json_dumps(value, JSON_ENCODE_ANY);
        g_string_append(out, text);
    }
}

char *config_to_yaml(const void *settings, const ConfigField *fields) {
    GString *out = g_string_new("");
    for (const ConfigField *field = fields; field->key; field++) {
        g_autoptr(json_t) value = value_to_json(settings, field);
        g_string_append_printf(out, "%s: ", field->key);
        append_value(out, value);
        g_string_append_c(out, '\n');
    }
    return g_string_free(out, FALSE);
}
