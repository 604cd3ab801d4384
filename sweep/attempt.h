// One attempt at a run, and the status of the last attempt. An attempt locks the run's log for its
// lifetime, so the status needs no state file that a killed job could leave stale.
#pragma once

#include "sweep/sweep.h"

#define RUN_LOG_NAME "train.log"
#define RUN_CONFIG_NAME "sweep.yaml"

typedef enum {
    RUN_WAITING,
    RUN_STALE, // waiting, with results from an older training version
    RUN_RUNNING,
    RUN_STOPPED,
    RUN_FAILED,
    RUN_SKIPPED, // an optional run that failed
    RUN_DONE,
    RUN_STATE_COUNT
} RunState;
extern const char *const run_state_names[];

typedef struct {
    RunState state;
    char *cause;     // set if stopped, failed or skipped
    json_t *results; // set if done or stale
    char *log_path;
} RunStatus;

RunStatus run_status_read(const SweepRun *run);
void run_status_clear(RunStatus *status);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RunStatus, run_status_clear)

// ATTEMPT_SHARED lets the ranks of one job share an attempt.
typedef enum { ATTEMPT_EXCLUSIVE, ATTEMPT_SHARED } AttemptMode;

// Opens the run's log for appending, and locks it until every duplicate of *log_fd is closed. Sets
// *log_fd to -1 if another attempt holds the lock.
Status attempt_open(int *log_fd, const char *directory, AttemptMode mode);
void attempt_log_start(int log_fd);
void attempt_log_error(int log_fd, const char *message);

// Writes the run's resolved config, so that later edits of the sweep's files do not affect it.
Status attempt_write_config(const SweepRun *run);

// Recomputes the run's fingerprint, and fails if the dataset's hash is no longer `data_hash`.
Status attempt_check_data(RunConfig *config, const char *data_hash);
