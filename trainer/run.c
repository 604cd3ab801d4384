#include "trainer/run.h"

#include "base/log.h"
#include "models/locator/site_model_file.h"
#include "trainer/requeue.h"
#include "trainer/run_directory.h"

Status run_config_read(RunConfig *config, const char *path, char *const *overrides) {
    g_autoptr(GHashTable) trees = config_trees_new();
    TRY(task_find_for_config(&config->task, path, overrides, trees));
    const Task *task = config->task;
    config->settings = g_malloc0(task->settings_size);
    config->run = G_STRUCT_MEMBER_P(config->settings, task->run_offset);
    return config_load_with_options(config->settings, task->fields, path, overrides,
                                    (ConfigOptions){.trees = trees});
}

Status run_config_load(RunConfig *config, const char *path, char *const *overrides) {
    TRY(run_config_read(config, path, overrides));
    if (!*config->run->data) {
        return error_input("no dataset: add data=%s", config->task->data_hint);
    }
    g_autofree char *data_path = config->run->data;
    config->run->data = g_canonicalize_filename(data_path, NULL);
    return STATUS_OK;
}

void run_config_clear(RunConfig *config) {
    if (config->settings) {
        config_clear(config->settings, config->task->fields);
        if (config->task->clear) {
            config->task->clear(config->settings);
        }
    }
    g_free(config->settings);
    json_decref(config->fingerprint);
}

Status run_config_compute_fingerprint(RunConfig *config, GData **data_cache) {
    json_decref(config->fingerprint);
    config->fingerprint = run_settings_make_fingerprint(config->settings, config->task->fields);
    GData *local_cache = NULL;
    Status status = config->task->compute_fingerprint(config->fingerprint, config->settings,
                                                      data_cache ? data_cache : &local_cache);
    g_datalist_clear(&local_cache);
    return status;
}

const char *run_config_get_data_hash(const RunConfig *config) {
    return json_string_value(json_object_get(config->fingerprint, FINGERPRINT_DATA_HASH));
}

Status run_config_check_override(const RunConfig *config, const char *key,
                                 const char *const *override_keys) {
    if (config->task->check_override(config->settings, key, override_keys) == STATUS_OK) {
        return STATUS_OK;
    }
    g_autofree char *cause = g_strdup(error_get_message());
    g_autofree char *directory = run_directory_resolve_path(config->run->out, config->fingerprint);
    RunRecord record = {.directory = directory, .fingerprint = config->fingerprint};
    return run_directory_read_training_version(&record) == 1
               ? STATUS_OK
               : error_input("the override of %s would have no effect: %s", key, cause);
}

static Status resolve_output_directory(RunConfig *config, Communicator *group) {
    RunSettings *settings = config->run;
    g_autofree char *directory = run_directory_resolve_path(config->run->out, config->fingerprint);
    g_set_str(&settings->out, directory);
    TRY(comm_check_consistent(group, json_incref(config->fingerprint)));
    TRY(comm_check_consistent(group,
                              json_pack("{s:o, s:o}", "out", json_make_string(settings->out),
                                        "stage_cache", json_make_string(settings->stage_cache))));
    log_info("run directory: %s", settings->out);
    return STATUS_OK;
}

static char *get_stage_cache(const RunSettings *settings) {
    return *settings->stage_cache ? g_strdup(settings->stage_cache)
                                  : g_build_filename(settings->out, "stages", NULL);
}

static Status train_task(json_t **results, RunConfig *config, Job job, int training_version) {
    const RunSettings *settings = config->run;
    bool is_root = comm_is_root(job.group);
    bool writes_directory = is_root && !config->last_stage;
    g_autoptr(MetricsLog) log = NULL;
    if (is_root) {
        g_autofree char *stage_cache = get_stage_cache(settings);
        requeue_watch_stages(stage_cache);
    }
    TRY(writes_directory ? metrics_log_open(&log, settings->out) : STATUS_OK);
    Run run = {settings,         config->fingerprint, run_config_get_data_hash(config),
               job.group,        job.device,          log,
               training_version, job.observer,        config->last_stage};
    g_autoptr(json_t) task_results = NULL;
    TRY(config->task->train(&task_results, config->settings, &run));
    if (writes_directory) {
        g_autofree char *path = g_build_filename(settings->out, RESULTS_FILE_NAME, NULL);
        json_object_set_new(task_results, "task", json_string(task_names[settings->task]));
        TRY(json_write_file(path, task_results));
        *results = g_steal_pointer(&task_results);
    }
    return STATUS_OK;
}

Status run_train_in_job(json_t **results, RunConfig *config, Job job) {
    const RunSettings *settings = config->run;
    if (job.group->size > 1 && !config->task->uses_ranks) {
        return error_input(
            "the task '%s' supports one process, not %d ranks; start it without a launcher",
            task_names[settings->task], job.group->size);
    }
    TRY(resolve_output_directory(config, job.group));
    if (config->last_stage) {
        return train_task(results, config, job, TRAINING_VERSION);
    }
    g_autoptr(DirectoryLock) lock = NULL;
    g_autofree char *yaml = config_to_yaml(config->settings, config->task->fields);
    RunRecord record = {settings->out,
                        config->fingerprint,
                        yaml,
                        settings->data,
                        run_config_get_data_hash(config),
                        TRAINING_VERSION};
    TRY(lock_acquire(&lock, job.group, settings->out, LOCK_OR_FAIL));
    if (comm_is_root(job.group)) {
        record.training_version = run_directory_read_training_version(&record);
        TRY(run_directory_read_results(results, &record));
        TRY(*results ? STATUS_OK : run_directory_initialize(&record, job.group, job.device));
    }
    bool finished = *results != NULL;
    TRY(comm_broadcast(job.group, &finished, sizeof finished));
    TRY(comm_broadcast(job.group, &record.training_version, sizeof record.training_version));
    if (record.training_version != TRAINING_VERSION) {
        log_warning("%s has training version %d, and this rtlens has %d; a new run in another "
                    "out=DIR may give other results",
                    settings->out, record.training_version, TRAINING_VERSION);
    }
    if (finished) {
        log_info("this run has already finished");
        return STATUS_OK;
    }
    return train_task(results, config, job, record.training_version);
}

Status run_train(json_t **results, RunConfig *config) {
    const RunSettings *settings = config->run;
    *results = NULL;
    TRY(config->fingerprint ? STATUS_OK : run_config_compute_fingerprint(config, NULL));
    Job job;
    Status status =
        job_start(&job, settings->device, settings->precision, settings->timeout_seconds);
    if (status == STATUS_OK) {
        status = run_train_in_job(results, config, job);
    }
    return job_finish(&job, status);
}

Status run_evaluate(json_t **results, const char *run_path, char *const *overrides) {
    g_autoptr(json_t) record = site_model_exists(run_path) ? json_pack("{s:s}", "task", "sites")
                                                           : run_directory_read_record(run_path);
    const Task *task = NULL;
    TRY(task_find_for_results(&task, record));
    return task->evaluate(results, run_path, overrides);
}

Status run_print_results(FILE *stream, const json_t *results, bool as_json) {
    if (results && as_json) {
        json_print_line(stream, results);
    } else if (results) {
        TRY(task_print_results(stream, results));
    }
    return STATUS_OK;
}

Status run_stage_open(RunStage *stage, const Run *run, Tape *tape, const char *name,
                      const char *key, uint64_t stream) {
    const RunSettings *settings = run->settings;
    g_autofree char *stage_cache = get_stage_cache(settings);
    g_autofree char *run_key = run_compute_versioned_hash(run->fingerprint, run->training_version);
    *stage = (RunStage){.name = g_intern_string(name), .observer = run->observer};
    if (run->observer.notify) {
        run->observer.notify(run->observer.state, name, false);
    }
    stage->directory = g_strdup_printf("%s/%s-%s", stage_cache, name, key ? key : run_key);
    stage->context = (LoopContext){.tape = tape,
                                   .group = run->group,
                                   .log = run->log,
                                   .directory = stage->directory,
                                   .random = random_fork((Random){settings->seed}, stream),
                                   .checkpoint_seconds = settings->checkpoint_seconds,
                                   .batch_sizing = run->training_version == 1 ? BATCHES_BALANCED
                                                                              : BATCHES_FIXED};
    return lock_acquire(&stage->lock, run->group, stage->directory, LOCK_OR_WAIT);
}

void run_stage_clear(RunStage *stage) {
    if (stage->observer.notify && stage->directory) {
        stage->observer.notify(stage->observer.state, stage->name, true);
    }
    g_clear_pointer(&stage->lock, lock_release);
    g_clear_pointer(&stage->directory, g_free);
}
