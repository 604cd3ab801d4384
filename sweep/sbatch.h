// Submits one job array with sbatch, or prints the command that would.
#pragma once

#include "sweep/job_array.h"

typedef struct {
    const bool *selected; // [task_count]: the array's task indices; at least one is true
    guint task_count;
    const char *last_stage; // NULL for whole runs
    const char *dependency; // job IDs joined by ':' that must end first, or NULL
    const char *plan_path;
} JobArray;

// Sets `job_id` to the array's ID, or to NULL if sbatch printed none. In a dry run it is a shell
// expression, which is valid as the dependency of the next call.
Status sbatch_submit_array(char **job_id, const Submission *submission, JobArray array);
