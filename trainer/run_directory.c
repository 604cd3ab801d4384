#include "trainer/run_directory.h"

#include "base/file.h"
#include "commit.h"

#include <H5public.h>
#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

enum { RECORD_VERSION = 1 };

static const char *const run_file_names[] = {
    "config.yaml", "metrics.jsonl",      "model.safetensors", "train.run",
    "train.qrels", "validation.run",     "validation.qrels",  "test.run",
    "test.qrels",  RESULTS_FILE_NAME,    "run.json",          "ranks.jsonl",
    "cost.json",   PREDICTIONS_FILE_NAME};

char *run_compute_hash(const json_t *value) {
    g_autofree char *text = json_to_string(value);
    return g_strdup_printf("%016" PRIx64, (uint64_t)XXH3_64bits(text, strlen(text)));
}

char *run_compute_versioned_hash(const json_t *fingerprint, int training_version) {
    g_autoptr(json_t) versioned = json_pack("[O, i]", fingerprint, training_version);
    return run_compute_hash(training_version == 1 ? fingerprint : versioned);
}

char *run_directory_resolve_path(const char *out, const json_t *fingerprint) {
    g_autofree char *hash = run_compute_hash(fingerprint);
    return *out ? g_strdup(out) : g_build_filename("runs", hash, NULL);
}

json_t *run_directory_read_record(const char *directory) {
    g_autofree char *path = g_build_filename(directory, "run.json", NULL);
    g_autoptr(json_t) record = json_load_file(path, 0, NULL);
    return json_object_get(record, "rtlens") ? g_steal_pointer(&record) : NULL;
}

static char *format_setting(const json_t *fingerprint, const char *key) {
    const json_t *value = json_object_get(fingerprint, key);
    return value ? json_to_string(value) : g_strdup("absent");
}

// A key present in only one fingerprint is also a mismatch: the other run used a fixed value for
// it.
static Status check_same_run(const RunRecord *run, const json_t *record) {
    const json_t *stored_fingerprint = json_object_get(record, "identity");
    g_autoptr(json_t) merged = json_deep_copy(run->fingerprint);
    json_object_update(merged, (json_t *)stored_fingerprint);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(merged, key, value) {
        g_autofree char *stored_value = format_setting(stored_fingerprint, key);
        g_autofree char *current_value = format_setting(run->fingerprint, key);
        if (!g_str_equal(stored_value, current_value)) {
            return error_input(
                "%s contains a finished run in which %s was %s, not %s; choose another "
                "out=DIR, or remove the directory",
                run->directory, key, stored_value, current_value);
        }
    }
    return STATUS_OK;
}

int run_directory_read_training_version(const RunRecord *run) {
    g_autoptr(json_t) record = run_directory_read_record(run->directory);
    return record && check_same_run(run, record) == STATUS_OK
               ? (int)MAX(json_integer_value(json_object_get(record, "training_version")), 1)
               : TRAINING_VERSION;
}

Status run_directory_check_unused(const char *directory) {
    for (size_t i = 0; i < G_N_ELEMENTS(run_file_names); i++) {
        g_autofree char *path = g_build_filename(directory, run_file_names[i], NULL);
        if (file_exists(path)) {
            return error_input("%s already contains %s; choose another out=DIR", directory,
                               run_file_names[i]);
        }
    }
    return STATUS_OK;
}

Status run_directory_read_results(json_t **results, const RunRecord *run) {
    *results = NULL;
    g_autoptr(json_t) record = run_directory_read_record(run->directory);
    if (!record) {
        return run_directory_check_unused(run->directory);
    }
    g_autofree char *path = g_build_filename(run->directory, RESULTS_FILE_NAME, NULL);
    if (!file_exists(path)) {
        return STATUS_OK;
    }
    TRY(check_same_run(run, record));
    return json_read_file(results, path);
}

// `time_key` is the JSON key under which the current time is stored.
static Status write_record(const RunRecord *run, const Communicator *group, const Device *device,
                           const char *time_key) {
    g_autofree char *glib_version =
        g_strdup_printf("%u.%u.%u", glib_major_version, glib_minor_version, glib_micro_version);
    const char *hdf5_version =
        G_STRINGIFY(H5_VERS_MAJOR) "." G_STRINGIFY(H5_VERS_MINOR) "." G_STRINGIFY(H5_VERS_RELEASE);
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *timestamp = g_date_time_format(now, "%FT%TZ");
    g_autoptr(json_t) record = json_pack(
        "{s:i, s:O, s:s, s:s, s:s, s:o, s:i, s:{s:s, s:s, s:s}, s:o, s:s, s:O}", "version",
        RECORD_VERSION, "task", json_object_get(run->fingerprint, "task"), "rtlens", RTLENS_VERSION,
        "commit", RTLENS_COMMIT, time_key, timestamp, "device",
        json_make_string(device_get_name(device)), "ranks", group->size, "libraries", "glib",
        glib_version, "hdf5", hdf5_version, "jansson", jansson_version_str(), "data",
        json_make_string(run->data), "data_hash", run->data_hash, "identity", run->fingerprint);
    if (run->training_version > 0) {
        json_object_set_new(record, "training_version", json_integer(run->training_version));
    }
    g_autofree char *path = g_build_filename(run->directory, "run.json", NULL);
    return json_write_file(path, record);
}

Status run_directory_initialize(const RunRecord *run, const Communicator *group,
                                const Device *device) {
    g_autofree char *path = g_build_filename(run->directory, "config.yaml", NULL);
    TRY(write_record(run, group, device, "started"));
    return file_write(path, run->config, strlen(run->config));
}

Status run_directory_write_eval_record(RunRecord eval, const char *model, const Communicator *group,
                                       const Device *device) {
    g_autoptr(json_t) training_record = run_directory_read_record(model);
    const json_t *stored_fingerprint = json_object_get(training_record, "identity");
    g_autoptr(json_t) fingerprint = json_is_object(stored_fingerprint)
                                        ? json_deep_copy(stored_fingerprint)
                                        : json_pack("{s:o}", "trained", json_make_string(model));
    json_object_update(fingerprint, (json_t *)eval.fingerprint);
    eval.fingerprint = fingerprint;
    return write_record(&eval, group, device, "measured");
}

json_t *run_directory_read_fingerprint(const char *directory, const char *data_hash) {
    g_autoptr(json_t) record = run_directory_read_record(directory);
    bool is_same_dataset =
        g_strcmp0(json_string_value(json_object_get(record, "data_hash")), data_hash) == 0;
    return is_same_dataset ? json_incref(json_object_get(record, "identity")) : NULL;
}

Status run_directory_read_data_path(char **data, const char *directory) {
    g_autoptr(json_t) record = run_directory_read_record(directory);
    *data = g_strdup(json_string_value(json_object_get(record, "data")));
    return *data ? STATUS_OK
                 : error_input("%s is not a run directory, so its dataset is unknown; add data=DIR",
                               directory);
}
