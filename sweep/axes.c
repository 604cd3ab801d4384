#include "sweep/axes.h"

#include "base/log.h"
#include "trainer/task.h"

#include <string.h>

static void axis_free(gpointer data) {
    Axis *axis = data;
    g_strfreev(axis->values);
    g_free(axis);
}

GPtrArray *axes_new(void) {
    return g_ptr_array_new_with_free_func(axis_free);
}

// Returns the index of the axis of `field`, or axes->len if there is none.
static guint find_axis_index(const GPtrArray *axes, const ConfigField *field) {
    guint i = 0;
    while (i < axes->len && ((const Axis *)axes->pdata[i])->field != field) {
        i++;
    }
    return i;
}

const Axis *axes_find(const GPtrArray *axes, const ConfigField *field) {
    guint i = find_axis_index(axes, field);
    return i < axes->len ? axes->pdata[i] : NULL;
}

guint axes_find_first_linked(const GPtrArray *axes, guint index) {
    GQuark link_group = ((const Axis *)axes->pdata[index])->link_group;
    guint first = 0;
    while (first < index &&
           (!link_group || ((const Axis *)axes->pdata[first])->link_group != link_group)) {
        first++;
    }
    return first;
}

// Replaces any axis with the same key in place, preserving the order of the others.
static void insert_axis(GPtrArray *axes, Axis *axis) {
    guint i = find_axis_index(axes, axis->field);
    if (i < axes->len) {
        g_ptr_array_remove_index(axes, i);
    }
    g_ptr_array_insert(axes, (int)i, axis);
}

void axes_overlay(GPtrArray *axes, const GPtrArray *overlay) {
    for (guint i = 0; i < overlay->len; i++) {
        insert_axis(axes, overlay->pdata[i]);
    }
}

// Sets *integer_value, unless it is NULL, to the value of an integer field.
static Status check_value(int *integer_value, const ConfigField *field, const char *text) {
    ConfigField single_field[] = {*field, {0}};
    single_field[0].offset = 0;
    union {
        double real;
        void *pointer;
        int integer;
    } value = {0};
    Status status = config_set_value(&value, single_field, field->key, text);
    if (integer_value) {
        *integer_value = value.integer;
    }
    config_clear(&value, single_field);
    return status;
}

// Fills `matches` with the field whose full key is `key`, or else with all fields whose last
// component is `key`.
static Status find_fields(GPtrArray *matches, const ConfigField *fields, const char *key) {
    g_autofree char *suffix = g_strconcat(".", key, NULL);
    for (const ConfigField *field = fields; field->key; field++) {
        if (g_str_equal(field->key, key)) {
            g_ptr_array_set_size(matches, 0);
            g_ptr_array_add(matches, (gpointer)field);
            break;
        }
        if (g_str_has_suffix(field->key, suffix)) {
            g_ptr_array_add(matches, (gpointer)field);
        }
    }
    if (matches->len == 0) {
        (void)config_set_value(NULL, fields, key, ""); // sets the error message, with suggestions
        return STATUS_BAD_INPUT;
    }
    return STATUS_OK;
}

Status axes_find_field(const ConfigField **out, const ConfigField *fields, const char *key) {
    g_autoptr(GPtrArray) matches = g_ptr_array_new();
    TRY(find_fields(matches, fields, key));
    g_autoptr(GString) candidates = g_string_new(NULL);
    for (guint i = 0; i < matches->len; i++) {
        g_string_append_printf(candidates, "%s'%s'", i ? " or " : "",
                               ((const ConfigField *)matches->pdata[i])->key);
    }
    *out = matches->pdata[0];
    return matches->len == 1 ? STATUS_OK
                             : error_input("'%s' is ambiguous; write %s", key, candidates->str);
}

bool axes_is_section(const ConfigField *fields, const char *key) {
    g_autofree char *prefix = g_strconcat(key, ".", NULL);
    for (const ConfigField *field = fields; field->key; field++) {
        if (g_str_has_prefix(field->key, prefix)) {
            return true;
        }
    }
    return false;
}

// Runs that differ only in such a setting would share every stage, so the comparison would be void.
static bool is_unhashed(const ConfigField *field) {
    return run_setting_is_unhashed(field->key) && !g_str_equal(field->key, "data");
}

Status axes_add(GPtrArray *axes, const ConfigField *field, char *const *values, bool in_run_name) {
    guint value_count = g_strv_length((char **)values);
    if (value_count == 0 || value_count > SWEEP_MAX_RUNS) {
        return error_input("%s takes 1 to %d values, not %u", field->key, SWEEP_MAX_RUNS,
                           value_count);
    }
    if (value_count > 1 && is_unhashed(field)) {
        return error_input("a sweep cannot vary %s, which does not affect a run's results",
                           field->key);
    }
    for (guint i = 0; i < value_count; i++) {
        TRY(check_value(NULL, field, values[i]));
    }
    Axis *axis = g_new(Axis, 1);
    *axis = (Axis){field, g_strdupv((char **)values), in_run_name, 0};
    insert_axis(axes, axis);
    return STATUS_OK;
}

Status axes_add_folds(GPtrArray *axes, const ConfigField *fields, const char *fold_count_text) {
    const ConfigField *count_field = NULL;
    const ConfigField *index_field = NULL;
    int fold_count = 0;
    TRY(axes_find_field(&count_field, fields, "folds.count"));
    TRY(axes_find_field(&index_field, fields, "folds.index"));
    TRY(check_value(&fold_count, count_field, fold_count_text));
    g_auto(GStrv) indices = g_new0(char *, fold_count + 2);
    for (int i = 0; i < MAX(fold_count, 1); i++) {
        indices[i] = g_strdup_printf("%d", i);
    }
    TRY(axes_add(axes, count_field, (char *const[]){(char *)fold_count_text, NULL}, false));
    return axes_add(axes, index_field, indices, true);
}

// Splits `text` at the commas that are neither inside brackets nor escaped with a backslash.
static GStrv split_values(const char *text) {
    g_autoptr(GStrvBuilder) values = g_strv_builder_new();
    g_autoptr(GString) value = g_string_new(NULL);
    for (int depth = 0; *text; text++) {
        depth += (*text == '[') - (*text == ']' && depth > 0);
        if (text[0] == '\\' && text[1] == ',') {
            g_string_append_c(value, *++text);
        } else if (*text == ',' && depth == 0) {
            g_strv_builder_add(values, value->str);
            g_string_truncate(value, 0);
            text += strspn(text + 1, " ");
        } else {
            g_string_append_c(value, *text);
        }
    }
    g_strv_builder_add(values, value->str);
    return g_strv_builder_end(values);
}

static Status add_values(GPtrArray *axes, const ConfigField *field, char *text) {
    if (field->type == CONFIG_STRING && is_unhashed(field)) {
        return axes_add(axes, field, (char *[]){text, NULL}, false); // a path: not split at commas
    }
    g_auto(GStrv) values = split_values(text);
    bool has_multiple_values = values[1] != NULL;
    for (char **value = values; has_multiple_values && *value; value++) {
        if (field->type == CONFIG_LIST && **value != '[') { // `train` would parse it as one list
            return error_input("%s is a list: write [a,b] for one run, or [a],[b] for two",
                               field->key);
        }
        if (!**value) {
            return error_input("value %td of %s is empty", value - values + 1, field->key);
        }
    }
    return axes_add(axes, field, values, has_multiple_values);
}

static Status add_override(GPtrArray *axes, const ConfigField *fields, const char *override) {
    g_auto(GStrv) key_value = g_strsplit(override, "=", 2);
    if (g_strv_length(key_value) < 2) {
        return error_input("expected key=value, or key=value,value,...");
    }
    if (g_str_equal(key_value[0], "folds")) {
        return axes_add_folds(axes, fields, key_value[1]);
    }
    g_autoptr(GPtrArray) matches = g_ptr_array_new();
    TRY(find_fields(matches, fields, key_value[0]));
    for (guint i = 0; i < matches->len; i++) {
        TRY(add_values(axes, matches->pdata[i], key_value[1]));
        Axis *added = axes->pdata[find_axis_index(axes, matches->pdata[i])];
        added->link_group = g_quark_from_string(key_value[0]);
    }
    if (matches->len > 1) {
        log_info("%s= applies to every stage that has it", key_value[0]);
    }
    return STATUS_OK;
}

Status axes_add_overrides(GPtrArray *axes, const ConfigField *fields, char *const *overrides) {
    for (; *overrides; overrides++) {
        if (add_override(axes, fields, *overrides) != STATUS_OK) {
            return error_input("override '%s': %s", *overrides, error_get_message());
        }
    }
    return STATUS_OK;
}
