// `rtlens bench host`: the host's share of a GPU training run, measured on the null backend.
#pragma once

#include "trainer/run.h"

// Trains `config` without early stopping, in a temporary directory. Appends one object to `results`
// for "setup", for each stage, for "evaluation" and for the "total". Modifies `config`.
Status bench_host(json_t *results, RunConfig *config);
