#include "sweep/job_array.h"

#include "base/file.h"
#include "base/log.h"
#include "sweep/attempt.h"
#include "sweep/sbatch.h"
#include "sweep/slurm_queue.h"
#include "sweep/stage_plan.h"
#include "trainer/fetch.h"
#include "trainer/run_directory.h"

#include <glib/gstdio.h>
#include <string.h>

#define PLAN_DIRECTORY_NAME "submitted"

enum { PLAN_VERSION = 1 };

static json_t *arguments_to_json(char *const *arguments) {
    json_t *list = json_array();
    for (; *arguments; arguments++) {
        json_array_append_new(list, json_make_string(*arguments));
    }
    return list;
}

// The caller frees *path.
static Status write_plan(char **path, const Sweep *sweep, const bool *selected,
                         char *const *arguments) {
    json_t *tasks = json_array();
    g_autoptr(json_t) plan = json_pack("{s:i, s:o, s:o}", "version", PLAN_VERSION, "arguments",
                                       arguments_to_json(arguments), "tasks", tasks);
    for (guint i = 0; i < sweep->runs->len; i++) {
        const SweepRun *run = sweep->runs->pdata[i];
        g_autofree char *config_path =
            g_build_filename(run->config.run->out, RUN_CONFIG_NAME, NULL);
        TRY(selected[i] ? attempt_write_config(run) : STATUS_OK);
        json_array_append_new(tasks,
                              json_pack("{s:o, s:s}", "config", json_make_string(config_path),
                                        "data_hash", run_config_get_data_hash(&run->config)));
    }
    g_autofree char *hash = run_compute_hash(plan);
    g_autofree char *directory = g_build_filename(sweep->out, PLAN_DIRECTORY_NAME, NULL);
    g_autofree char *relative_path = g_strdup_printf("%s/%s.json", directory, hash);
    *path = g_canonicalize_filename(relative_path, NULL);
    return json_write_file(*path, plan);
}

// A failed download is only a warning: the run may be optional, or its node may have network
// access.
static void fetch_weights(const Sweep *sweep, const bool *selected) {
    g_autoptr(GHashTable) fetched_sources = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < sweep->runs->len; i++) {
        const SweepRun *run = sweep->runs->pdata[i];
        const char *source = selected[i] ? fetch_get_source(&run->config) : NULL;
        g_autofree char *directory = NULL;
        if (source && g_hash_table_add(fetched_sources, (char *)source) &&
            fetch_run_weights(&directory, &run->config) != STATUS_OK) {
            log_warning("the runs that need %s may fail: %s", source, error_get_message());
        }
    }
}

// Fills `states`, and `task_ids` with the ID of each run's task in Slurm's queue, or NULL.
static Status read_task_states(TaskState *states, GPtrArray *task_ids, const Sweep *sweep) {
    g_auto(GStrv) queued_ids = NULL;
    guint queued_count = 0;
    for (guint i = 0; i < sweep->runs->len; i++) {
        g_auto(RunStatus) status = run_status_read(sweep->runs->pdata[i]);
        char *task_id = NULL;
        TRY(status.state == RUN_DONE
                ? STATUS_OK
                : slurm_queue_find_task(&task_id, &queued_ids, sweep->runs->pdata[i]));
        g_ptr_array_add(task_ids, task_id);
        queued_count += task_id != NULL;
        states[i] = status.state == RUN_DONE                 ? TASK_DONE
                    : task_id || status.state == RUN_RUNNING ? TASK_ACTIVE
                                                             : TASK_SELECTED;
    }
    if (queued_count > 0) {
        log_info("%u of %u runs are already in Slurm's queue", queued_count, sweep->runs->len);
    }
    return STATUS_OK;
}

static bool has_selected_task(const bool *selected, guint count) {
    return memchr(selected, true, count) != NULL;
}

// Returns the queued tasks of the plan's prerequisites, joined by ':', or NULL.
static char *join_prerequisites(const StagePlan *plan, const GPtrArray *task_ids) {
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < task_ids->len; i++) {
        if (plan->prerequisites[i] && task_ids->pdata[i]) {
            g_string_append_printf(text, "%s%s", text->len ? ":" : "",
                                   (const char *)task_ids->pdata[i]);
        }
    }
    return g_string_free(text, text->len == 0);
}

// Submits an array for each component with stage jobs, each after the previous one. `dependency`
// holds that of the first array, and receives the ID of the last.
static Status submit_stage_jobs(char **dependency, const Submission *submission,
                                const StagePlan *plan, JobArray array) {
    for (ModelComponent component = 0; component < COMPONENT_COUNT; component++) {
        if (!has_selected_task(plan->stage_jobs[component], array.task_count)) {
            continue;
        }
        g_autofree char *previous = g_steal_pointer(dependency);
        array.selected = plan->stage_jobs[component];
        array.last_stage = model_component_names[component];
        array.dependency = previous;
        TRY(sbatch_submit_array(dependency, submission, array));
        if (!*dependency) {
            return error_failed(
                "sbatch printed no job ID for the '%s' stage, so the runs cannot depend on it",
                array.last_stage);
        }
    }
    return STATUS_OK;
}

Status job_array_submit(const Sweep *sweep, const Submission *submission) {
    if (!g_file_test(submission->script, G_FILE_TEST_IS_REGULAR)) {
        return error_input("%s: no such batch script", submission->script);
    }
    g_autofree char *plan_directory = g_build_filename(sweep->out, PLAN_DIRECTORY_NAME, NULL);
    g_autofd int lock_fd = -1; // held from reading the queue until the new tasks are recorded
    TRY(submission->dry_run ? STATUS_OK : file_lock_directory(&lock_fd, plan_directory));
    guint run_count = sweep->runs->len;
    g_autofree TaskState *states = g_new0(TaskState, run_count);
    g_autoptr(GPtrArray) task_ids = g_ptr_array_new_with_free_func(g_free);
    TRY(read_task_states(states, task_ids, sweep));
    g_autofree bool *selected = g_new0(bool, run_count);
    for (guint i = 0; i < run_count; i++) {
        selected[i] = states[i] == TASK_SELECTED;
    }
    if (!has_selected_task(selected, run_count)) {
        log_info("nothing to submit: every run is done, running or queued");
        return STATUS_OK;
    }
    g_autofree char *plan_path = NULL;
    if (!submission->dry_run) {
        fetch_weights(sweep, selected);
        TRY(write_plan(&plan_path, sweep, selected, submission->arguments));
    }
    g_auto(StagePlan) stage_plan = stage_plan_new(sweep, states);
    g_autofree char *dependency = join_prerequisites(&stage_plan, task_ids);
    JobArray array = {.selected = selected, .task_count = run_count, .plan_path = plan_path};
    TRY(submit_stage_jobs(&dependency, submission, &stage_plan, array));
    array.dependency = dependency;
    g_autofree char *job_id = NULL;
    TRY(sbatch_submit_array(&job_id, submission, array));
    if (!job_id) {
        log_warning("sbatch printed no job ID, so submitting again would queue these runs twice");
    }
    return job_id && !submission->dry_run ? slurm_queue_record_tasks(sweep, selected, job_id)
                                          : STATUS_OK;
}

// Before MPI is initialized, only the launcher's environment variables identify the rank.
static bool is_first_rank(void) {
    static const char *const variables[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"};
    for (size_t i = 0; i < G_N_ELEMENTS(variables) && comm_get_launch_size() > 1; i++) {
        const char *rank = g_getenv(variables[i]);
        if (rank) {
            return g_str_equal(rank, "0");
        }
    }
    return true;
}

// A job that trains only stages is no attempt at the run, so it leaves the run's log alone.
static Status train_stages(json_t **results, RunConfig *config, const char *data_hash,
                           const char *last_stage) {
    TRY(attempt_check_data(config, data_hash));
    for (ModelComponent component = 0; component < COMPONENT_COUNT; component++) {
        g_autofree char *key =
            sweep_run_compute_stage_key(&(SweepRun){.config = *config}, component);
        if (key && g_str_equal(last_stage, model_component_names[component])) {
            config->last_stage = last_stage;
            return run_train(results, config);
        }
    }
    return error_input("--stage: the run has no stage '%s'", last_stage);
}

static Status train_task(json_t **results, RunConfig *config, const char *data_hash,
                         const char *last_stage) {
    if (last_stage) {
        return train_stages(results, config, data_hash, last_stage);
    }
    int log_fd = -1; // never closed, so that it receives the process's final error
    TRY(attempt_open(&log_fd, config->run->out, ATTEMPT_SHARED));
    if (log_fd < 0) {
        return error_failed("%s is in use by another job", config->run->out);
    }
    if (is_first_rank()) {
        attempt_log_start(log_fd);
    }
    log_set_tee_descriptor(log_fd);
    TRY(attempt_check_data(config, data_hash));
    return run_train(results, config);
}

static Status check_task_index(guint task_index, size_t run_count) {
    return task_index < run_count
               ? STATUS_OK
               : error_input("--task %u: the sweep's runs are 0 to %zu", task_index, run_count - 1);
}

static Status run_planned_task(json_t **results, const json_t *plan, guint task_index,
                               const char *last_stage) {
    const json_t *tasks = json_object_get(plan, "tasks");
    const char *config_path = NULL;
    const char *data_hash = NULL;
    TRY(check_task_index(task_index, json_array_size(tasks)));
    if (json_integer_value(json_object_get(plan, "version")) != PLAN_VERSION ||
        json_unpack(json_array_get(tasks, task_index), "{s:s, s:s}", "config", &config_path,
                    "data_hash", &data_hash) != 0) {
        return error_input("%s: invalid sweep plan; expected version %d, with 'config' and "
                           "'data_hash' for task %u",
                           g_getenv(PLAN_VARIABLE), PLAN_VERSION, task_index);
    }
    g_auto(RunConfig) config = {0};
    TRY(run_config_load(&config, config_path, NULL));
    return train_task(results, &config, data_hash, last_stage);
}

Status job_array_run_task(json_t **results, char *const *arguments, guint task_index,
                          const char *last_stage) {
    const char *plan_path = g_getenv(PLAN_VARIABLE);
    if (plan_path && *plan_path) {
        g_autoptr(json_t) plan = NULL;
        g_autoptr(json_t) actual_arguments = arguments_to_json(arguments);
        TRY(json_read_file(&plan, plan_path));
        if (!json_equal(actual_arguments, json_object_get(plan, "arguments"))) {
            return error_input("the task's file and overrides are not those that were submitted in "
                               "%s; give overrides to 'rtlens sweep --slurm', not in its script",
                               plan_path);
        }
        return run_planned_task(results, plan, task_index, last_stage);
    }
    g_autoptr(Sweep) sweep = NULL;
    TRY(sweep_load(&sweep, arguments));
    TRY(check_task_index(task_index, sweep->runs->len));
    SweepRun *run = sweep->runs->pdata[task_index];
    g_autofree char *data_hash = g_strdup(run_config_get_data_hash(&run->config));
    return train_task(results, &run->config, data_hash, last_stage);
}
