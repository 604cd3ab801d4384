#include "trainer/task.h"

#include "trainer/added_settings.h"

const char *const task_names[] = {"locating", "flows", "noodle", "sites", "screener", NULL};
static const TaskEntry *task_table;

static const ConfigField task_field[] = {{"task", CONFIG_CHOICE, 0, "locating", 0, 0, task_names},
                                         {0}};

bool run_setting_is_unhashed(const char *key) {
    static const char *const keys[] = {
        "name", "data", "out", "stage_cache", "device", "checkpoint_seconds", "deadline_seconds",
        NULL};
    return g_strv_contains(keys, key);
}

json_t *run_settings_make_fingerprint(const void *settings, const ConfigField *fields) {
    json_t *fingerprint = added_settings_omit_defaults(settings, fields);
    for (; fields->key; fields++) {
        if (run_setting_is_unhashed(fields->key)) {
            json_object_del(fingerprint, fields->key);
        }
    }
    return fingerprint;
}

void task_set_table(const TaskEntry *table) {
    task_table = table;
}

static Status find_task(const Task **out, int index) {
    for (const TaskEntry *entry = task_table; entry && entry->name; entry++) {
        if (g_str_equal(entry->name, task_names[index])) {
            *out = entry->task;
            return STATUS_OK;
        }
    }
    return error_input("this program was built without the task '%s'; use the full rtlens",
                       task_names[index]);
}

Status task_find_for_config(const Task **out, const char *path, char *const *overrides,
                            GHashTable *trees) {
    int index = 0;
    TRY(config_load_with_options(&index, task_field, path, overrides,
                                 (ConfigOptions){.trees = trees, .skips_unknown_keys = true}));
    return find_task(out, index);
}

Status task_find_for_results(const Task **out, const json_t *results) {
    const char *name = json_string_value(json_object_get(results, "task"));
    int index = 0;
    TRY(name ? config_set_value(&index, task_field, "task", name) : STATUS_OK);
    return find_task(out, index);
}

Status task_print_results(FILE *stream, const json_t *results) {
    const Task *task = NULL;
    TRY(task_find_for_results(&task, results));
    const TaskEntry *entry = task_table;
    while (entry->task != task) {
        entry++;
    }
    entry->print_results(stream, results);
    return STATUS_OK;
}
