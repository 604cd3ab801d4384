// Runs a sweep as a Slurm job array: submission, and the entry point of each array task.
// `arguments` is NULL-terminated: the sweep file, followed by its overrides.
#pragma once

#include "sweep/sweep.h"

// The environment variable with the path of the plan file, which maps each array task to a run.
#define PLAN_VARIABLE "RTLENS_SWEEP_PLAN"

typedef struct {
    const char *script;
    char *const *arguments;
    const char *program; // the rtlens executable that the tasks run
    bool dry_run;        // print the sbatch commands and write nothing
    int throttle;        // the most tasks that may run at once, or 0 for no limit
} Submission;

// Submits the runs that are neither done nor running, after jobs for their shared stages. First
// fetches their pretrained weights and writes their resolved configs, so that editing the sweep's
// files affects no queued task.
Status job_array_submit(const Sweep *sweep, const Submission *submission);

// Trains run `task_index` in this process, as one rank of its job. Only rank 0 receives `results`.
// Until the process exits, log messages go to the run's log as well as to stderr.
// If `last_stage` is not NULL, only fills the stage cache, as in RunConfig.
Status job_array_run_task(json_t **results, char *const *arguments, guint task_index,
                          const char *last_stage);
