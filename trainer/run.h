// A training run of any task: its config, its output directory and its stages.
#pragma once

#include "trainer/job.h"
#include "trainer/lock.h"
#include "trainer/loop.h"
#include "trainer/task.h"

typedef struct {
    const Task *task;
    void *settings;      // the task's settings struct
    RunSettings *run;    // points into `settings`
    json_t *fingerprint; // flat object of all inputs that affect the results; see
                         // run_config_compute_fingerprint
    // If not NULL, a locating run trains its stages up to this one into the stage cache, and
    // neither writes its directory nor has results.
    const char *last_stage;
} RunConfig;

// Call run_config_clear afterwards, even on failure. Only run_config_load requires the key `data`.
Status run_config_read(RunConfig *config, const char *path, char *const *overrides);
Status run_config_load(RunConfig *config, const char *path, char *const *overrides);
void run_config_clear(RunConfig *config);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RunConfig, run_config_clear)

// Validates the settings against the data and sets config->fingerprint. `data_cache` keeps opened
// data for later calls; it may be NULL.
Status run_config_compute_fingerprint(RunConfig *config, GData **data_cache);
const char *run_config_get_data_hash(const RunConfig *config);

// Fails if the run would ignore the override of `key`, one of `override_keys`. A run of training
// version 1 is exempt, so that the command that started it still resumes it. Needs the fingerprint.
Status run_config_check_override(const RunConfig *config, const char *key,
                                 const char *const *override_keys);

// Trains, resuming from any checkpoint. Sets the setting `out` if it is empty. Only rank 0 receives
// `results`.
Status run_train(json_t **results, RunConfig *config);
// Like run_train, in a `job` that the caller has opened. config->fingerprint must be set.
Status run_train_in_job(json_t **results, RunConfig *config, Job job);

// Evaluates a finished run, or a locator model file, with the evaluate callback of its task.
Status run_evaluate(json_t **results, const char *run_path, char *const *overrides);

// Prints one line of JSON or the task's table. Prints nothing if `results` is NULL.
Status run_print_results(FILE *stream, const json_t *results, bool as_json);

// The context passed to a task's train callback.
struct Run {
    const RunSettings *settings;
    const json_t *fingerprint;
    const char *data_hash;
    Communicator *group;
    Device *device;
    MetricsLog *log;      // NULL on all ranks but rank 0
    int training_version; // below TRAINING_VERSION only in a run that an older rtlens started
    StageObserver observer;
    const char *last_stage; // as in RunConfig
};

// A stage's locked directory, and the context in which loop_run trains it.
typedef struct {
    LoopContext context;
    char *directory;
    DirectoryLock *lock;
    const char *name; // interned
    StageObserver observer;
} RunStage;

// Collective. Runs share a stage that has the same `name` and `key`, so `key` must cover all inputs
// that affect its weights; NULL selects the hash of the run's fingerprint. `stream` separates its
// RNG stream from those of other stages. Call run_stage_clear afterwards, even on failure.
Status run_stage_open(RunStage *stage, const Run *run, Tape *tape, const char *name,
                      const char *key, uint64_t stream);
void run_stage_clear(RunStage *stage);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RunStage, run_stage_clear)
