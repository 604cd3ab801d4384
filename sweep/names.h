// The names of a sweep's runs and of their directories.
#pragma once

#include "sweep/sweep.h"

// Returns one line of UTF-8, such as "wide router.lr=0.001 seed=2". The caller frees it.
char *names_format_run(const SweepRun *run);

// Sets the setting `name`, if the task has it and it is empty, to the run's name without the values
// that a report aggregates into one row, such as the seed.
Status names_set_report_name(SweepRun *run);

// Writes that name into the results of runs that finished under a different one, for example before
// a key was added to the grid, so that a report aggregates them with their other seeds.
Status names_update_report_names(const Sweep *sweep);

// Sets each run's `out` to a subdirectory of the sweep's, and its `stage_cache` if it is empty. The
// directory name ends in a hash of the run's fingerprint and training version, so the run is still
// found after a key is added or a variant is renamed.
Status names_assign_directories(Sweep *sweep);
