// The dataset steps of a sweep file with the key `mining`. They run in child processes, so that
// training links neither libgit2 nor the RTL front end.
#pragma once

#include "sweep/sweep.h"

typedef struct {
    char *const *arguments; // the sweep file and its overrides; NULL-terminated
    const char *repository; // overrides the file's `repository`; may be NULL
    const char *program;    // if NULL, only checks that the dataset exists
} SweepMining;

// Mines the dataset unless it exists. Call before sweep_load, which reads the dataset.
Status sweep_mine_dataset(const SweepMining *mining);

// Writes statistics.json in the sweep's directory, unless it is up to date for this dataset.
Status sweep_write_statistics(const SweepMining *mining, const Sweep *sweep);
