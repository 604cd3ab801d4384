#include "reporting/factors.h"

#include "trainer/locator/settings.h"

#include <string.h>

static void factor_free(void *pointer) {
    Factor *factor = pointer;
    g_ptr_array_unref(factor->keys);
    g_ptr_array_unref(factor->values);
    g_free(factor->levels);
    g_free(factor);
}

static void *read_defaults(void *) {
    g_auto(TrainSettings) settings = {0};
    Status status = config_load(&settings, train_fields, NULL, NULL);
    g_assert(status == STATUS_OK);
    return config_to_json(&settings, train_fields);
}

static json_t *get_defaults(void) {
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, read_defaults, NULL);
}

static char *format_value(const json_t *value) {
    return json_is_number(value)   ? g_strdup_printf("%.15g", json_number_value(value))
           : json_is_string(value) ? g_strdup(json_string_value(value))
           : value                 ? json_to_string(value)
                                   : g_strdup("");
}

// A fingerprint omits a setting that was added after 0.1.0 if it has its default value.
char *factors_format_setting(const RunGroup *group, const char *key) {
    const json_t *value = json_object_get(group->settings, key);
    return format_value(value ? value : json_object_get(get_defaults(), key));
}

guint factors_count_changed_keys(const GPtrArray *factors, const RunGroup *group) {
    guint count = 0;
    for (guint i = 0; i < factors->len; i++) {
        const GPtrArray *keys = ((const Factor *)factors->pdata[i])->keys;
        for (guint j = 0; j < keys->len; j++) {
            const json_t *default_value = json_object_get(get_defaults(), keys->pdata[j]);
            g_autofree char *text = factors_format_setting(group, keys->pdata[j]);
            g_autofree char *default_text = format_value(default_value);
            count += default_value && !g_str_equal(text, default_text);
        }
    }
    return count;
}

// Returns NULL if all groups have one value of `key`.
static Factor *make_factor(const GPtrArray *groups, const char *key) {
    Factor *factor = g_new(Factor, 1);
    *factor = (Factor){g_ptr_array_new_null_terminated(1, g_free, TRUE),
                       g_ptr_array_new_with_free_func(g_free), g_new(guint, groups->len)};
    g_ptr_array_add(factor->keys, g_strdup(key));
    g_autoptr(GHashTable) levels = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < groups->len; i++) {
        char *value = factors_format_setting(groups->pdata[i], key);
        g_ptr_array_add(factor->values, value);
        if (!g_hash_table_contains(levels, value)) {
            g_hash_table_insert(levels, value, GUINT_TO_POINTER(i));
        }
        factor->levels[i] = GPOINTER_TO_UINT(g_hash_table_lookup(levels, value));
    }
    if (g_hash_table_size(levels) < 2) {
        g_clear_pointer(&factor, factor_free);
    }
    return factor;
}

static void merge_factor(Factor *target, const Factor *source) {
    g_ptr_array_add(target->keys, g_strdup(source->keys->pdata[0]));
    bool has_same_values = true;
    for (guint i = 0; i < target->values->len; i++) {
        has_same_values &= g_str_equal(target->values->pdata[i], source->values->pdata[i]);
    }
    for (guint i = 0; !has_same_values && i < target->values->len; i++) {
        g_autofree char *previous = target->values->pdata[i];
        target->values->pdata[i] = g_strjoin(", ", previous, source->values->pdata[i], NULL);
    }
}

static void add_factor(GPtrArray *factors, Factor *factor) {
    for (guint i = 0; i < factors->len; i++) {
        Factor *other = factors->pdata[i];
        if (memcmp(other->levels, factor->levels, factor->values->len * sizeof(guint)) == 0) {
            merge_factor(other, factor);
            factor_free(factor);
            return;
        }
    }
    g_ptr_array_add(factors, factor);
}

GPtrArray *factors_find(const GPtrArray *groups) {
    g_autoptr(json_t) all_keys = json_copy(get_defaults());
    for (guint i = 0; i < groups->len; i++) {
        json_object_update_missing(all_keys, ((const RunGroup *)groups->pdata[i])->settings);
    }
    json_object_del(all_keys, "splits"); // these two select what is scored, not the model
    json_object_del(all_keys, "rankers");
    GPtrArray *factors = g_ptr_array_new_with_free_func(factor_free);
    for (void *entry = json_object_iter(all_keys); entry;
         entry = json_object_iter_next(all_keys, entry)) {
        Factor *factor = make_factor(groups, json_object_iter_key(entry));
        if (factor) {
            add_factor(factors, factor);
        }
    }
    return factors;
}
