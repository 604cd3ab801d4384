// A run's output directory: its name, its run.json, and the checks that prevent overwriting
// results.
#pragma once

#include "base/json.h"
#include "runtime/distributed/communicator.h"

#define RESULTS_FILE_NAME "results.json"
#define PREDICTIONS_FILE_NAME "predictions.csv"

// Returns the hash of `value` as 16 hexadecimal digits. The caller frees the string.
char *run_compute_hash(const json_t *value);

typedef struct {
    const char *directory;
    const json_t *fingerprint; // flat object of all inputs that affect the results
    const char *config;        // the resolved config, as YAML
    const char *data;
    const char *data_hash;
    int training_version; // 0 for an evaluation
} RunRecord;

// Increment it when a code change makes the same settings and data give other results. It is part
// of every stage key and of a sweep's directory names. A stopped run keeps its version.
enum { TRAINING_VERSION = 2 };

// Like run_compute_hash, which it equals for version 1.
char *run_compute_versioned_hash(const json_t *fingerprint, int training_version);

// Returns `out`, or runs/HASH if it is empty. The caller frees it.
char *run_directory_resolve_path(const char *out, const json_t *fingerprint);

// Returns the version that started `run` in its directory, or TRAINING_VERSION if it is a new run.
int run_directory_read_training_version(const RunRecord *run);

// Returns the parsed run.json, or NULL if `directory` is not a run directory.
json_t *run_directory_read_record(const char *directory);

// Fails if `directory` contains a file that a run would overwrite.
Status run_directory_check_unused(const char *directory);

// Sets *results if a run with this fingerprint has finished in run->directory, and to NULL
// otherwise. Fails if the directory contains another run's results, or unrelated files that a run
// would overwrite.
Status run_directory_read_results(json_t **results, const RunRecord *run);

// Writes run.json and config.yaml. The caller holds the directory's lock.
Status run_directory_initialize(const RunRecord *run, const Communicator *group,
                                const Device *device);

// Writes the run.json of an evaluation of `model`, which may be a run or any other model.
// `eval.fingerprint` holds the task and the evaluation settings. It is merged over the fingerprint
// of the training run, so that a report aggregates evaluations of runs that differ only in their
// seed.
Status run_directory_write_eval_record(RunRecord eval, const char *model, const Communicator *group,
                                       const Device *device);

// Returns the fingerprint of the run in `directory` if it was trained on `data_hash`, or NULL.
json_t *run_directory_read_fingerprint(const char *directory, const char *data_hash);

// Sets *data to the path of the run's training dataset. The caller frees it.
Status run_directory_read_data_path(char **data, const char *directory);
