// Runs a sweep sequentially on this machine.
#pragma once

#include "sweep/sweep.h"

// Fails if this process is one of several ranks, since their children could not form a
// communicator.
Status sweep_check_single_process(void);

// A GSpawnChildSetupFunc: the child receives SIGTERM if the sweep process dies, even by SIGKILL.
void sweep_set_parent_death_signal(gpointer data);

// Attempts each unfinished run once, in a child process `PROGRAM train`. Runs that another job has
// locked are deferred and waited for. Fails on a stop signal, or if a required run is still
// unfinished. After a stop on SIGUSR1 or SIGUSR2 it requeues the Slurm job.
Status sweep_run_locally(const Sweep *sweep, const char *program);
