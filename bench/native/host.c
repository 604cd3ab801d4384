#include "bench/native/host.h"

#include "base/json.h"
#include "bench/native/null_backend.h"

#include <ftw.h>

typedef struct {
    const Device *device;
    json_t *lines;      // maps a stage's name to its line
    int64_t start_time; // of the current interval
    NullCounters start_counters;
} HostProfile;

static void add_number(json_t *line, const char *key, double value) {
    double sum = json_number_value(json_object_get(line, key)) + value;
    json_object_set_new(line, key, json_real(sum));
}

static void add_integer(json_t *line, const char *key, int64_t value) {
    int64_t sum = json_integer_value(json_object_get(line, key)) + value;
    json_object_set_new(line, key, json_integer(sum));
}

// Adds the interval that ends now to the line of `stage`, and starts the next interval.
static void record_interval(HostProfile *profile, const char *stage) {
    if (!json_object_get(profile->lines, stage)) {
        json_object_set_new(profile->lines, stage, json_pack("{s:s}", "stage", stage));
    }
    json_t *line = json_object_get(profile->lines, stage);
    int64_t now = g_get_monotonic_time();
    NullCounters start = profile->start_counters;
    NullCounters end = null_backend_get_counters(profile->device->context.state);
    add_number(line, "seconds", (double)(now - profile->start_time) / G_USEC_PER_SEC);
    add_integer(line, "launches", end.launch_count - start.launch_count);
    add_integer(line, "blocking_reads", end.blocking_read_count - start.blocking_read_count);
    add_number(line, "uploaded_mb", (double)(end.uploaded_bytes - start.uploaded_bytes) / 1e6);
    profile->start_time = now;
    profile->start_counters = end;
}

// The work between two stages counts toward the second.
static void observe_stage(void *state, const char *stage, bool has_ended) {
    HostProfile *profile = state;
    if (has_ended || json_object_size(profile->lines) == 0) {
        record_interval(profile, has_ended ? stage : "setup");
    }
}

static Status override_settings(RunConfig *config, const char *output_directory) {
    const ConfigField *fields = config->task->fields;
    for (const ConfigField *field = fields; field->key; field++) {
        if (g_str_has_suffix(field->key, ".patience")) {
            TRY(config_set_value(config->settings, fields, field->key, "0"));
        }
    }
    g_set_str(&config->run->out, output_directory);
    g_set_str(&config->run->stage_cache, "");
    return STATUS_OK;
}

static Status open_null_job(Job *job, const RunSettings *settings) {
    TRY(comm_open(&job->group, settings->timeout_seconds));
    if (job->group->size > 1) {
        return error_input("bench host supports one process, not %d ranks", job->group->size);
    }
    TRY(device_open_backend(&job->device, &null_backend, 0));
    job->device->convolution_is_checked = true; // null kernels would fail the self-check
    device_set_precision(job->device, settings->precision);
    return comm_attach_device(job->group, job->device);
}

static Status profile_run(json_t *results, RunConfig *config, Job *job, const char *directory) {
    g_autoptr(json_t) lines = json_object();
    HostProfile profile = {.lines = lines, .start_time = g_get_monotonic_time()};
    TRY(override_settings(config, directory));
    TRY(run_config_compute_fingerprint(config, NULL));
    TRY(open_null_job(job, config->run));
    profile.device = job->device;
    HostProfile whole_run = profile;
    g_autoptr(json_t) run_results = NULL;
    job->observer = (StageObserver){observe_stage, &profile};
    TRY(run_train_in_job(&run_results, config, *job));
    record_interval(&profile, "evaluation");
    record_interval(&whole_run, "total");
    const char *stage = NULL;
    json_t *line = NULL;
    json_object_foreach(lines, stage, line) {
        json_array_append(results, line);
    }
    return STATUS_OK;
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *) {
    return remove(path);
}

Status bench_host(json_t *results, RunConfig *config) {
    g_autoptr(GError) error = NULL;
    g_autofree char *directory = g_dir_make_tmp("rtlens-XXXXXX", &error);
    if (!directory) {
        return error_failed("%s", error->message);
    }
    Job job = {0};
    Status status = profile_run(results, config, &job, directory);
    nftw(directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    return job_finish(&job, status);
}
