#include "reporting/runs.h"

#include "base/file.h"
#include "base/log.h"
#include "trainer/run_directory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

double report_get_number_at(const json_t *root, const char *const *keys) {
    for (; *keys; keys++) {
        root = json_object_get(root, *keys);
    }
    return json_is_number(root) ? json_number_value(root) : NAN;
}

Estimate run_group_compute_mean_at(const RunGroup *group, const char *const *keys) {
    g_autofree double *values = g_new(double, group->runs->len);
    size_t count = 0;
    for (guint i = 0; i < group->runs->len; i++) {
        values[count] = report_get_number_at(((ReportRun *)group->runs->pdata[i])->results, keys);
        count += isfinite(values[count]) != 0;
    }
    return statistics_compute_mean(values, count);
}

Status report_run_read_lines(json_t **out, const ReportRun *run, const char *file_name) {
    g_autofree char *path = g_build_filename(run->directory, file_name, NULL);
    g_autofree char *text = NULL;
    size_t size = 0;
    TRY(file_exists(path) ? file_read(&text, &size, path) : STATUS_OK);
    g_autoptr(json_t) values = json_array();
    for (size_t start = 0, line_number = 1; start < size; line_number++) {
        size_t length = strcspn(text + start, "\n");
        json_error_t error;
        if (strspn(text + start, " \t\r") < length &&
            json_array_append_new(values, json_loadb(text + start, length, 0, &error)) != 0) {
            return error_input("%s:%zu: %s", path, line_number, error.text);
        }
        start += length + 1;
    }
    *out = g_steal_pointer(&values);
    return STATUS_OK;
}

static void run_free(void *pointer) {
    ReportRun *run = pointer;
    g_free(run->directory);
    json_decref(run->results);
    json_decref(run->record);
    g_free(run);
}

static void group_free(void *pointer) {
    RunGroup *group = pointer;
    g_free(group->name);
    g_free(group->label);
    g_free(group->dataset_name);
    json_decref(group->settings);
    g_ptr_array_unref(group->runs);
    g_free(group);
}

void report_runs_clear(ReportRuns *runs) {
    g_clear_pointer(&runs->groups, g_ptr_array_unref);
    g_clear_pointer(&runs->statistics_paths, g_ptr_array_unref);
}

const char *report_get_string(const json_t *object, const char *key, const char *default_value) {
    const char *text = json_string_value(json_object_get(object, key));
    return text && *text ? text : default_value;
}

// Returns the innermost component of `directory` that is non-empty after removing the seed, fold
// and sweep hash.
static char *derive_run_name(const char *directory) {
    g_autofree char *absolute_path = g_canonicalize_filename(directory, NULL);
    g_autofree char *utf8_path = g_utf8_make_valid(absolute_path, -1);
    g_auto(GStrv) components = g_strsplit(utf8_path, "/", -1);
    g_autoptr(GRegex) suffix_pattern =
        g_regex_new("(^|[_-])(seed|fold|folds\\.index)[=_-]?\\d+|_anonymise="
                    "\\w{4,5}(?=_)|(^run)?_[0-9a-f]{10}$",
                    0, 0, NULL);
    for (guint i = g_strv_length(components); i-- > 0;) {
        g_autofree char *name =
            g_regex_replace_literal(suffix_pattern, components[i], -1, 0, "", 0, NULL);
        if (name[strspn(name, "_")]) {
            return g_strdup(name + strspn(name, "_"));
        }
    }
    return g_strdup("run");
}

// A run without run.json gets the dataset name from another run with the same `hash`.
static char *derive_dataset_name(const GPtrArray *groups, const char *hash) {
    for (guint i = 0; i < groups->len; i++) {
        const RunGroup *group = groups->pdata[i];
        const char *path =
            report_get_string(((ReportRun *)group->runs->pdata[0])->record, "data", NULL);
        if (path && g_str_equal(group->data_hash, hash)) {
            return g_path_get_basename(path);
        }
    }
    return g_strdup_printf("dataset %.8s", hash);
}

static const json_t *get_fingerprint(const ReportRun *run) {
    return json_object_get(run->record, "identity");
}

static RunGroup make_group(const ReportRun *run) {
    const char *name = report_get_string(run->results, "name", NULL);
    RunGroup group = {
        .name = name ? g_strdup(name) : derive_run_name(run->directory),
        .task = report_get_string(run->results, "task", "locating"),
        .data_hash = report_get_string(run->results, "data_hash",
                                       report_get_string(run->record, "data_hash", "")),
        .is_anonymized = json_is_true(json_object_get(run->results, "anonymised")),
        .start_time = "",
        .settings =
            json_is_object(get_fingerprint(run)) ? json_deep_copy(get_fingerprint(run)) : NULL,
        .runs = g_ptr_array_new_with_free_func(run_free)};
    json_t *training_version = json_object_get(run->record, "training_version");
    if (group.settings && training_version) {
        json_object_set(group.settings, "training_version", training_version);
    }
    json_object_del(group.settings, "seed");
    json_object_del(group.settings, "folds.index");
    return group;
}

static bool has_same_data(const RunGroup *a, const RunGroup *b) {
    return g_str_equal(a->task, b->task) && g_str_equal(a->data_hash, b->data_hash);
}

// A second run with the same seed is not an independent sample, so it forms a separate group.
static bool belongs_to_group(const RunGroup *group, const RunGroup *candidate,
                             const ReportRun *run) {
    bool matches = has_same_data(group, candidate) &&
                   group->is_anonymized == candidate->is_anonymized &&
                   json_equal(group->settings, candidate->settings);
    for (guint i = 0; matches && i < group->runs->len; i++) {
        const ReportRun *member = group->runs->pdata[i];
        matches = !json_equal(get_fingerprint(member), get_fingerprint(run)) &&
                  g_str_equal(report_get_string(member->results, "name", ""),
                              report_get_string(run->results, "name", ""));
    }
    return matches;
}

static void add_run(GPtrArray *groups, ReportRun *run) {
    RunGroup candidate = make_group(run);
    RunGroup *group = g_memdup2(&candidate, sizeof candidate);
    guint index = 0;
    while (index < groups->len && !belongs_to_group(groups->pdata[index], group, run)) {
        index++;
    }
    if (index < groups->len) {
        group_free(group);
    } else {
        g_ptr_array_add(groups, group);
    }
    group = groups->pdata[index];
    g_ptr_array_add(group->runs, run);
    const char *started = report_get_string(run->record, "started", "");
    group->start_time = strcmp(started, group->start_time) > 0 ? started : group->start_time;
}

typedef struct {
    ReportRuns *runs;
    GHashTable
        *visited; // "device:inode" keys, so that symlinks and repeated paths are visited once
    guint finished_count;
} WalkState;

static Status read_run(WalkState *walk, const char *directory, const char *results_path,
                       const char *record_path) {
    g_autoptr(json_t) results = NULL;
    g_autoptr(json_t) record = NULL;
    TRY(json_read_file(&results, results_path));
    if (!json_is_integer(json_object_get(results, "version"))) {
        log_warning("%s was not written by rtlens; skipping it", results_path);
        return STATUS_OK;
    }
    TRY(file_exists(record_path) ? json_read_file(&record, record_path) : STATUS_OK);
    ReportRun run = {g_strdup(directory), g_steal_pointer(&results), g_steal_pointer(&record)};
    add_run(walk->runs->groups, g_memdup2(&run, sizeof run));
    walk->finished_count++;
    return STATUS_OK;
}

static int compare_names(const void *left, const void *right) {
    return strverscmp(left, right);
}

static Status walk_directory(WalkState *walk, const char *directory) {
    struct stat info;
    if (stat(directory, &info) != 0 || !S_ISDIR(info.st_mode)) {
        return STATUS_OK;
    }
    if (!g_hash_table_add(walk->visited, g_strdup_printf("%lu:%lu", info.st_dev, info.st_ino))) {
        walk->finished_count++;
        return STATUS_OK;
    }
    g_autofree char *results_path = g_build_filename(directory, RESULTS_FILE_NAME, NULL);
    g_autofree char *record_path = g_build_filename(directory, "run.json", NULL);
    if (file_exists(results_path)) {
        TRY(read_run(walk, directory, results_path, record_path));
    } else if (file_exists(record_path)) {
        log_warning("%s has not finished; skipping it", directory);
    }
    g_autoptr(GError) error = NULL;
    g_autoptr(GDir) entries = g_dir_open(directory, 0, &error);
    if (!entries) {
        return error_input("%s", error->message);
    }
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(entries));) {
        if (g_str_equal(name, "statistics.json")) {
            g_ptr_array_add(walk->runs->statistics_paths, g_build_filename(directory, name, NULL));
        } else if (name[0] != '.') {
            g_ptr_array_add(paths, g_build_filename(directory, name, NULL));
        }
    }
    g_ptr_array_sort_values(paths, compare_names);
    for (guint i = 0; i < paths->len; i++) {
        TRY(walk_directory(walk, paths->pdata[i]));
    }
    return STATUS_OK;
}

static int compare_seeds(const void *left, const void *right) {
    double a = report_get_number(get_fingerprint(left), "seed");
    double b = report_get_number(get_fingerprint(right), "seed");
    return (a > b) - (a < b);
}

// Returns the settings of each group with the same name, task and data as `group`.
static GPtrArray *collect_same_name_settings(const GPtrArray *groups, const RunGroup *group) {
    GPtrArray *settings = g_ptr_array_new();
    for (guint i = 0; i < groups->len; i++) {
        const RunGroup *other = groups->pdata[i];
        if (g_str_equal(group->name, other->name) && has_same_data(group, other) &&
            group->is_anonymized == other->is_anonymized && other->settings) {
            g_ptr_array_add(settings, other->settings);
        }
    }
    return settings;
}

// Returns the group's name, followed by the first settings that differ from those of groups with
// the same name.
static GString *make_group_label(const GPtrArray *groups, const RunGroup *group) {
    enum { MAX_LABEL_SETTINGS = 3 };
    g_autoptr(GPtrArray) same_name_settings = collect_same_name_settings(groups, group);
    GString *label = g_string_new(group->name);
    const char *key = NULL;
    json_t *value = NULL;
    int shown_count = 0;
    json_object_foreach(group->settings, key, value) {
        bool differs = false;
        for (guint i = 0;
             i < same_name_settings->len && !differs && shown_count < MAX_LABEL_SETTINGS; i++) {
            differs = !json_equal(value, json_object_get(same_name_settings->pdata[i], key));
        }
        if (differs) {
            g_autofree char *text = json_to_string(value);
            g_string_append_printf(label, " %s=%s", key,
                                   json_is_string(value) ? json_string_value(value) : text);
            shown_count++;
        }
    }
    return g_string_append(label, group->is_anonymized ? ", anonymised" : "");
}

static void label_groups(GPtrArray *groups) {
    g_autoptr(GHashTable) label_counts =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < groups->len; i++) {
        RunGroup *group = groups->pdata[i];
        g_ptr_array_sort_values(group->runs, compare_seeds);
        GString *label = make_group_label(groups, group);
        char *key = g_strjoin("\n", group->task, group->data_hash, label->str, NULL);
        int occurrence = GPOINTER_TO_INT(g_hash_table_lookup(label_counts, key)) + 1;
        g_hash_table_insert(label_counts, key, GINT_TO_POINTER(occurrence));
        if (occurrence > 1) {
            g_string_append_printf(label, " (%d)", occurrence);
        }
        group->label = g_string_free(label, FALSE);
        group->dataset_name = derive_dataset_name(groups, group->data_hash);
    }
}

Status report_runs_find(ReportRuns *out, char *const *paths) {
    *out = (ReportRuns){g_ptr_array_new_with_free_func(group_free),
                        g_ptr_array_new_with_free_func(g_free)};
    g_autoptr(GHashTable) visited = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (; *paths; paths++) {
        if (!g_file_test(*paths, G_FILE_TEST_IS_DIR)) {
            return error_input(
                "%s is not a directory; expected a run, a sweep or a directory that contains them",
                *paths);
        }
        WalkState walk = {out, visited, 0};
        TRY(walk_directory(&walk, *paths));
        if (walk.finished_count == 0) {
            return error_input("%s contains no finished run: no " RESULTS_FILE_NAME " was found",
                               *paths);
        }
    }
    label_groups(out->groups);
    return STATUS_OK;
}
