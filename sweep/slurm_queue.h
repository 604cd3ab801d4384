// Which of a sweep's runs have a task in Slurm's queue.
#pragma once

#include "sweep/sweep.h"

// Stores the ID of the array task in the directory of each run for which `selected` is true.
Status slurm_queue_record_tasks(const Sweep *sweep, const bool *selected, const char *job_id);

// Sets `task_id` to the run's last submitted task if squeue still lists it, and otherwise to NULL.
// `queued_ids` caches squeue's output between calls, and is initially NULL.
Status slurm_queue_find_task(char **task_id, GStrv *queued_ids, const SweepRun *run);
