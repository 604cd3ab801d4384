#include "sweep/names.h"

#include "base/file.h"
#include "sweep/attempt.h"
#include "trainer/run_directory.h"

#include <string.h>

enum { HASH_DIGITS = 10, MAX_LABEL_LENGTH = 120 };

// Formats the parsed value, so that 1e-4 and 0.0001 produce the same name.
static void append_value(GString *name, const json_t *value, bool shorten_paths) {
    if (json_is_string(value)) {
        const char *text = json_string_value(value);
        const char *slash = shorten_paths ? strrchr(text, '/') : NULL;
        g_string_append(name, slash && slash[1] ? slash + 1 : text);
    } else if (json_is_number(value)) {
        g_string_append_printf(name, "%.15g", json_number_value(value));
    } else if (json_is_array(value)) {
        for (size_t i = 0; i < json_array_size(value); i++) {
            g_string_append(name, i ? "+" : "");
            append_value(name, json_array_get(value, i), shorten_paths);
        }
    } else {
        g_string_append(name, json_is_true(value) ? "true" : "false");
    }
}

static GString *join_name_parts(const SweepRun *run, const char *separator, bool shorten_paths) {
    GString *name = g_string_new(run->variant);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(run->values, key, value) {
        g_string_append_printf(name, "%s%s=", name->len ? separator : "", key);
        append_value(name, value, shorten_paths);
    }
    return name->len ? name : g_string_append(name, "run");
}

char *names_format_run(const SweepRun *run) {
    char *name = g_string_free(join_name_parts(run, " ", false), FALSE);
    for (char *c = name; *c; c++) {
        if (g_ascii_iscntrl(*c)) {
            *c = '?';
        }
    }
    return name;
}

// Returns the setting `name`, or NULL if the task has none.
static json_t *get_report_name(const RunConfig *config) {
    g_autoptr(json_t) settings = config_to_json(config->settings, config->task->fields);
    return json_incref(json_object_get(settings, "name"));
}

Status names_set_report_name(SweepRun *run) {
    const RunConfig *config = &run->config;
    g_autoptr(json_t) configured_name = get_report_name(config);
    if (g_strcmp0(json_string_value(configured_name), "") != 0) {
        return STATUS_OK;
    }
    g_autoptr(json_t) values = json_copy(run->values);
    json_object_del(values, "seed");
    json_object_del(values, "anonymise");
    if (!*run->variant && json_object_size(values) == 0) {
        return STATUS_OK; // a report then uses the name of the sweep's directory
    }
    g_autofree char *report_name =
        names_format_run(&(SweepRun){.variant = run->variant, .values = values});
    return config_set_value(config->settings, config->task->fields, "name", report_name);
}

Status names_update_report_names(const Sweep *sweep) {
    for (guint i = 0; i < sweep->runs->len; i++) {
        const SweepRun *run = sweep->runs->pdata[i];
        g_auto(RunStatus) status = run_status_read(run);
        g_autoptr(json_t) report_name = get_report_name(&run->config);
        const json_t *stored_name = json_object_get(status.results, "name");
        if (status.state == RUN_DONE && report_name && stored_name &&
            !json_equal(report_name, stored_name)) {
            g_autofree char *path = g_build_filename(run->config.run->out, RESULTS_FILE_NAME, NULL);
            json_object_set(status.results, "name", report_name);
            TRY(json_write_file(path, status.results));
        }
    }
    return STATUS_OK;
}

// The name needs no shell quoting and starts with neither '.' nor '-'.
static char *make_directory_name(const SweepRun *run, int training_version) {
    g_autoptr(GString) label = join_name_parts(run, "_", true);
    g_autofree char *hash = run_compute_versioned_hash(run->config.fingerprint, training_version);
    g_strcanon(label->str, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._=+-", '-');
    if (!g_ascii_isalnum(label->str[0])) {
        label->str[0] = '_';
    }
    return g_strdup_printf("%.*s_%.*s", MAX_LABEL_LENGTH, label->str, HASH_DIGITS, hash);
}

static const char *get_hash_suffix(const char *name) {
    const char *separator = strrchr(name, '_');
    return separator ? separator : "";
}

// Removes the names that exist in `directory` from `missing_names`. Returns the other entries, as a
// map from hash suffix to name.
static GHashTable *list_unmatched_entries(GHashTable *missing_names, const char *directory) {
    GHashTable *unmatched = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        const char *same_hash_name = g_hash_table_lookup(unmatched, get_hash_suffix(name));
        if (!g_hash_table_remove(missing_names, name) &&
            (!same_hash_name || strcmp(name, same_hash_name) < 0)) {
            g_hash_table_insert(unmatched, g_strdup(get_hash_suffix(name)), g_strdup(name));
        }
    }
    return unmatched;
}

// Looks among `unmatched` for a directory of `run` from an older training version. A stopped run
// resumes there, and a finished one is stale.
static void find_older_directory(SweepRun *run, const char *sweep_directory,
                                 GHashTable *unmatched) {
    for (int version = TRAINING_VERSION - 1; version > 0; version--) {
        g_autofree char *own_name = make_directory_name(run, version);
        const char *name = g_hash_table_lookup(unmatched, get_hash_suffix(own_name));
        if (!name) {
            continue;
        }
        g_autofree char *directory = g_build_filename(sweep_directory, name, NULL);
        g_autofree char *results_path = g_build_filename(directory, RESULTS_FILE_NAME, NULL);
        RunRecord record = {.directory = directory, .fingerprint = run->config.fingerprint};
        bool is_stale = file_exists(results_path) &&
                        run_directory_read_training_version(&record) < TRAINING_VERSION;
        g_set_str(is_stale ? &run->stale_directory : &run->config.run->out, directory);
        g_hash_table_remove(unmatched, get_hash_suffix(own_name));
        return;
    }
}

Status names_assign_directories(Sweep *sweep) {
    g_auto(GStrv) names = g_new0(char *, sweep->runs->len + 1);
    g_autoptr(GHashTable) missing_names = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < sweep->runs->len; i++) {
        const SweepRun *run = sweep->runs->pdata[i];
        names[i] = make_directory_name(run, TRAINING_VERSION);
        if (!g_hash_table_add(missing_names, names[i])) {
            return error_input("the run '%s' is duplicated; remove the repeated value", run->name);
        }
    }
    g_autoptr(GHashTable) unmatched = list_unmatched_entries(missing_names, sweep->out);
    g_autofree char *cache_directory = g_build_filename(sweep->out, "stages", NULL);
    for (guint i = 0; i < sweep->runs->len; i++) {
        RunSettings *settings = ((SweepRun *)sweep->runs->pdata[i])->config.run;
        const char *hash = get_hash_suffix(names[i]);
        const char *existing_name = g_hash_table_contains(missing_names, names[i])
                                        ? g_hash_table_lookup(unmatched, hash)
                                        : NULL;
        g_free(settings->out);
        settings->out =
            g_build_filename(sweep->out, existing_name ? existing_name : names[i], NULL);
        if (existing_name) {
            g_hash_table_remove(unmatched, hash); // two identical runs must not share the directory
        } else if (g_hash_table_contains(missing_names, names[i])) {
            find_older_directory(sweep->runs->pdata[i], sweep->out, unmatched);
        }
        if (!*settings->stage_cache) {
            g_set_str(&settings->stage_cache, cache_directory);
        }
    }
    return STATUS_OK;
}
