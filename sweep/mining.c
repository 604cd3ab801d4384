#include "sweep/mining.h"

#include "base/file.h"
#include "base/log.h"
#include "datasets/shards/manifest.h"
#include "sweep/local.h"
#include "sweep/sweep_file.h"

// The child prints its own error. Its STATUS_BAD_INPUT exit status is propagated.
static Status run_child(const char *const *arguments) {
    g_autoptr(GError) error = NULL;
    int wait_status = 0;
    if (!g_spawn_sync(NULL, (char **)arguments, NULL, G_SPAWN_DEFAULT,
                      sweep_set_parent_death_signal, NULL, NULL, NULL, &wait_status, &error) ||
        !g_spawn_check_wait_status(wait_status, &error)) {
        return g_error_matches(error, G_SPAWN_EXIT_ERROR, STATUS_BAD_INPUT)
                   ? error_input("'rtlens %s' rejected its input, so no run was started",
                                 arguments[1])
                   : error_failed("rtlens %s: %s", arguments[1], error->message);
    }
    return STATUS_OK;
}

// Returns the repository's path, or NULL if it does not exist.
static const char *find_repository(const SweepMining *mining, const SweepFile *file) {
    const char *path = mining->repository ? mining->repository : file->repository;
    return path && file_exists(path) ? path : NULL;
}

// The caller frees *data.
static Status find_data_path(char **data_path, const SweepFile *file, char *const *arguments) {
    const ConfigField *field = NULL;
    g_autoptr(GPtrArray) overrides = axes_new();
    TRY(axes_find_field(&field, file->task->fields, "data"));
    TRY(axes_add_overrides(overrides, file->task->fields, arguments + 1));
    const Axis *axis = axes_find(overrides, field);
    axis = axis ? axis : axes_find(file->common.axes, field);
    if (!axis || axis->values[1]) {
        return error_input("%s: a sweep that mines needs one 'data', under settings or on the "
                           "command line",
                           arguments[0]);
    }
    *data_path = g_strdup(axis->values[0]);
    return STATUS_OK;
}

Status sweep_mine_dataset(const SweepMining *mining) {
    g_autoptr(SweepFile) file = NULL;
    TRY(sweep_file_read(&file, mining->arguments[0], mining->arguments + 1));
    if (mining->repository && !file->mining) {
        return error_input("--repo requires the key 'mining', which %s lacks",
                           mining->arguments[0]);
    }
    if (mining->repository && !file_exists(mining->repository)) {
        return error_input("--repo %s: no such repository", mining->repository);
    }
    if (!file->mining) {
        return STATUS_OK;
    }
    g_autofree char *data_path = NULL;
    TRY(find_data_path(&data_path, file, mining->arguments));
    g_autofree char *manifest_path = g_build_filename(data_path, MANIFEST_NAME, NULL);
    if (file_exists(manifest_path)) {
        return STATUS_OK;
    }
    const char *repository = find_repository(mining, file);
    if (!repository) {
        return error_input("%s is not mined yet, and there is no clone%s%s to mine; name one with "
                           "--repo GIT",
                           data_path, file->repository ? " at " : "",
                           file->repository ? file->repository : "");
    }
    if (!mining->program) {
        return error_input("%s is not mined yet; start the sweep, or first run\n"
                           "  rtlens mine %s --config %s --out %s",
                           data_path, repository, file->mining, data_path);
    }
    log_info("mining %s into %s", repository, data_path);
    return run_child((const char *[]){mining->program, "mine", "--config", file->mining, "--out",
                                      data_path, "--", repository, NULL});
}

static const RunConfig *get_first_config(const Sweep *sweep) {
    return &((const SweepRun *)sweep->runs->pdata[0])->config;
}

static Status run_statistics_command(const SweepMining *mining, const Sweep *sweep,
                                     const char *repository) {
    return run_child((const char *[]){mining->program, "statistics",
                                      get_first_config(sweep)->run->data, "--out", sweep->out,
                                      repository ? "--repo" : NULL, repository, NULL});
}

Status sweep_write_statistics(const SweepMining *mining, const Sweep *sweep) {
    g_autoptr(SweepFile) file = NULL;
    TRY(sweep_file_read(&file, mining->arguments[0], mining->arguments + 1));
    const char *repository = find_repository(mining, file);
    g_autofree char *path = g_build_filename(sweep->out, "statistics.json", NULL);
    g_autoptr(json_t) existing = json_load_file(path, 0, NULL);
    const char *hash = json_string_value(json_object_get(existing, "data_hash"));
    if (!file->mining || (g_strcmp0(hash, run_config_get_data_hash(get_first_config(sweep))) == 0 &&
                          (!repository || json_object_get(existing, "graph_seconds")))) {
        return STATUS_OK;
    }
    if (repository) {
        // The file's repository may belong to a different chip than a dataset given on the command
        // line.
        Status status = run_statistics_command(mining, sweep, repository);
        if (status == STATUS_OK || mining->repository) {
            return status;
        }
    }
    log_warning("without the dataset's clone, the statistics lack lines and times; add --repo GIT");
    return run_statistics_command(mining, sweep, NULL);
}
