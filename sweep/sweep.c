#include "sweep/sweep.h"

#include "base/log.h"
#include "sweep/names.h"
#include "sweep/sweep_file.h"
#include "trainer/locator/settings.h"
#include "trainer/run_directory.h"

#include <string.h>

typedef struct {
    Sweep *sweep;
    const char *path;
    const SweepFile *file;
    const GPtrArray *overrides; // of Axis
    GData *data_cache;          // opened datasets, shared by the runs
} Loader;

static void run_free(gpointer data) {
    SweepRun *run = data;
    g_free(run->name);
    g_free(run->variant);
    g_free(run->stale_directory);
    json_decref(run->values);
    run_config_clear(&run->config);
    g_free(run);
}

static Status check_run(Loader *loader, SweepRun *run) {
    TRY(run_config_compute_fingerprint(&run->config, &loader->data_cache));
    const char *first_out = ((const SweepRun *)loader->sweep->runs->pdata[0])->config.run->out;
    const char *out = run->config.run->out;
    return g_str_equal(first_out, out)
               ? STATUS_OK
               : error_input("a sweep has one 'out', not '%s' and '%s'", first_out, out);
}

// A key that the file varies stays in the name even if a variant or an override fixes its value.
static json_t *get_name_values(const Loader *loader, const GPtrArray *axes, const SweepRun *run) {
    g_autoptr(json_t) all_values = config_to_json(run->config.settings, run->config.task->fields);
    json_t *name_values = json_object();
    for (guint i = 0; i < axes->len; i++) {
        const Axis *axis = axes->pdata[i];
        const Axis *file_axis = axes_find(loader->file->common.axes, axis->field);
        if (axis->in_run_name || (file_axis && file_axis->in_run_name)) {
            json_object_set(name_values, axis->field->key,
                            json_object_get(all_values, axis->field->key));
        }
    }
    if (json_integer_value(json_object_get(all_values, "folds.count")) == 0) {
        json_object_del(name_values, "folds.index");
    }
    return name_values;
}

// Only the first axis of a link group multiplies the number of runs.
static guint count_choices(const GPtrArray *axes, guint axis_index) {
    return axes_find_first_linked(axes, axis_index) == axis_index
               ? g_strv_length(((const Axis *)axes->pdata[axis_index])->values)
               : 1;
}

// `index` enumerates the combinations of the axes' values.
static Status add_run(Loader *loader, const SweepVariant *variant, const GPtrArray *axes,
                      guint index) {
    g_auto(GStrv) overrides = g_new0(char *, axes->len + 1);
    g_autofree guint *choices = g_new(guint, axes->len);
    for (guint i = axes->len; i-- > 0;) {
        choices[i] = index % count_choices(axes, i);
        index /= count_choices(axes, i);
    }
    for (guint i = 0; i < axes->len; i++) {
        const Axis *axis = axes->pdata[i];
        const char *value = axis->values[choices[axes_find_first_linked(axes, i)]];
        overrides[i] = g_strconcat(axis->field->key, "=", value, NULL);
    }
    SweepRun *run = g_new0(SweepRun, 1);
    g_ptr_array_add(loader->sweep->runs, run);
    const char *base = variant->base ? variant->base : loader->file->common.base;
    TRY(run_config_load(&run->config, base, overrides));
    if (run->config.task != loader->file->task) {
        return error_input("%s: a sweep's runs must have one task, which their base config sets",
                           loader->path);
    }
    run->variant = g_strdup(variant->name);
    run->values = get_name_values(loader, axes, run);
    run->name = names_format_run(run);
    run->optional = variant->optional;
    TRY(names_set_report_name(run));
    Status status = check_run(loader, run);
    if (status != STATUS_OK) {
        error_set("run '%s': %s", run->name, error_get_message());
    }
    return status;
}

// Returns NULL if the config cannot be read.
static json_t *read_base_values(const char *path) {
    g_auto(RunConfig) config = {0};
    return run_config_read(&config, path, NULL) == STATUS_OK
               ? config_to_json(config.settings, config.task->fields)
               : NULL;
}

// Returns whether `field` distinguishes the variant: the variant sets it, or its base config
// differs from the common one in it.
static bool variant_sets_field(const SweepVariant *variant, const SweepVariant *common,
                               const ConfigField *field) {
    if (axes_find(variant->axes, field)) {
        return true;
    }
    if (!variant->base || axes_find(common->axes, field)) {
        return false;
    }
    g_autoptr(json_t) variant_values = read_base_values(variant->base);
    g_autoptr(json_t) common_values = read_base_values(common->base);
    return !json_equal(json_object_get(variant_values, field->key),
                       json_object_get(common_values, field->key));
}

// An overridden run keeps its variant's name, which can be misleading in a report.
static void warn_about_override(const SweepFile *file, const ConfigField *field) {
    g_autoptr(GString) names = g_string_new(NULL);
    int count = 0;
    for (guint i = 0; i < file->variants->len; i++) {
        const SweepVariant *variant = file->variants->pdata[i];
        if (variant_sets_field(variant, &file->common, field)) {
            g_string_append_printf(names, "%s'%s'", count++ ? ", " : "", variant->name);
        }
    }
    if (count > 0) {
        log_warning("the command line replaces %s in the variant%s %s", field->key,
                    count > 1 ? "s" : "", names->str);
    }
}

static GPtrArray *merge_variant_axes(const Loader *loader, const SweepVariant *variant) {
    GPtrArray *axes = g_ptr_array_new();
    axes_overlay(axes, loader->file->common.axes);
    axes_overlay(axes, variant->axes);
    axes_overlay(axes, loader->overrides);
    return axes;
}

static double count_combinations(const GPtrArray *axes) {
    double count = 1;
    for (guint i = 0; i < axes->len; i++) {
        count *= count_choices(axes, i);
    }
    return count;
}

static Status add_runs(Loader *loader) {
    const GPtrArray *variants = loader->file->variants;
    double run_count = 0;
    for (guint i = 0; i < variants->len; i++) {
        g_autoptr(GPtrArray) axes = merge_variant_axes(loader, variants->pdata[i]);
        run_count += count_combinations(axes);
    }
    if (run_count > SWEEP_MAX_RUNS) {
        return error_input("%s: %.0f runs exceed the maximum of %d per sweep", loader->path,
                           run_count, SWEEP_MAX_RUNS);
    }
    for (guint i = 0; i < variants->len; i++) {
        g_autoptr(GPtrArray) axes = merge_variant_axes(loader, variants->pdata[i]);
        guint count = (guint)count_combinations(axes);
        for (guint index = 0; index < count; index++) {
            TRY(add_run(loader, variants->pdata[i], axes, index));
        }
    }
    return STATUS_OK;
}

static char *make_default_output_directory(const char *path) {
    g_autofree char *stem = g_path_get_basename(path);
    char *dot = strrchr(stem, '.');
    if (dot && dot > stem) {
        *dot = '\0';
    }
    g_autofree char *text = g_utf8_make_valid(stem, -1); // config values must be valid UTF-8
    return g_build_filename("runs", text, NULL);
}

// An override must affect some run; `lr=`, which sets several linked keys, through one of them.
static Status check_override(const Sweep *sweep, const GPtrArray *overrides, guint first_index) {
    g_autofree const char **keys = g_new0(const char *, overrides->len + 1);
    for (guint i = 0; i < overrides->len; i++) {
        keys[i] = ((const Axis *)overrides->pdata[i])->field->key;
    }
    Status status = STATUS_BAD_INPUT;
    for (guint i = first_index; i < overrides->len; i++) {
        bool is_linked = axes_find_first_linked(overrides, i) == first_index;
        for (guint j = 0; is_linked && status != STATUS_OK && j < sweep->runs->len; j++) {
            const SweepRun *run = sweep->runs->pdata[j];
            status = run_config_check_override(&run->config, keys[i], keys);
        }
    }
    return status;
}

Status sweep_load(Sweep **out, char *const *arguments) {
    g_autoptr(SweepFile) file = NULL;
    g_autoptr(GPtrArray) overrides = axes_new();
    TRY(sweep_file_read(&file, arguments[0], arguments + 1));
    TRY(axes_add_overrides(overrides, file->task->fields, arguments + 1));

    g_autoptr(Sweep) sweep = g_new0(Sweep, 1);
    sweep->runs = g_ptr_array_new_with_free_func(run_free);
    sweep->task = file->task;
    Loader loader = {sweep, arguments[0], file, overrides, NULL};
    Status status = add_runs(&loader);
    g_datalist_clear(&loader.data_cache);
    TRY(status);
    for (guint i = 0; i < overrides->len; i++) {
        warn_about_override(file, ((const Axis *)overrides->pdata[i])->field);
    }

    const char *configured_out = ((const SweepRun *)sweep->runs->pdata[0])->config.run->out;
    sweep->out =
        *configured_out ? g_strdup(configured_out) : make_default_output_directory(arguments[0]);
    TRY(names_assign_directories(sweep));
    for (guint i = 0; i < overrides->len; i++) {
        TRY(check_override(sweep, overrides, axes_find_first_linked(overrides, i)));
    }
    *out = g_steal_pointer(&sweep);
    return STATUS_OK;
}

void sweep_free(Sweep *sweep) {
    g_free(sweep->out);
    g_ptr_array_unref(sweep->runs);
    g_free(sweep);
}

char *sweep_run_compute_stage_key(const SweepRun *run, ModelComponent component) {
    const RunConfig *config = &run->config;
    const TrainSettings *settings = config->settings;
    if (config->task != &task_locating || *settings->trained ||
        !locator_config_has_component(&settings->model_config, component)) {
        return NULL;
    }
    g_autoptr(json_t) key = json_pack("[s, O?]", run_config_get_data_hash(config),
                                      json_object_get(config->fingerprint, "more_data"));
    if (settings->model_config.model != MODEL_TEXT) {
        json_array_append_new(key, json_real(settings->holdout_fraction));
        json_array_append(key, json_object_get(config->fingerprint, "held_back.ips"));
    }
    for (ModelComponent predecessor = 0; predecessor <= component; predecessor++) {
        json_array_append_new(key, train_settings_select_stage(settings, predecessor));
    }
    return run_compute_hash(key);
}

guint sweep_count_stages(const Sweep *sweep, ModelComponent component) {
    g_autoptr(GHashTable) keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < sweep->runs->len; i++) {
        char *key = sweep_run_compute_stage_key(sweep->runs->pdata[i], component);
        if (key) {
            g_hash_table_add(keys, key);
        }
    }
    return g_hash_table_size(keys);
}
