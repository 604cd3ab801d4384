// Requeues the Slurm job of this process.
#pragma once

// From now on, a change to the files of the stages in `stage_cache` counts as progress.
void requeue_watch_stages(const char *stage_cache);
// Records progress of another kind, such as a sweep's finished run.
void requeue_record_progress(void);

// A job that has already been requeued and has made no progress since is not requeued again.
// In a job array, requeues only this task. Does nothing outside Slurm, and logs a warning if
// scontrol fails. Slurm then sends SIGTERM to all of the job's processes, including this one.
void requeue_slurm_job(void);
