// A sweep's runs: the Cartesian product of its values, each validated and assigned a directory.
#pragma once

#include "models/common/locator_config.h"
#include "trainer/run.h"

typedef struct {
    char *name;            // display name: the variant and the grid values
    char *variant;         // empty if the sweep has no variants
    json_t *values;        // grid values by key
    bool optional;         // whether the sweep succeeds even if this run fails
    RunConfig config;      // with its fingerprint; `out` is the run's directory
    char *stale_directory; // where an older training version finished this run, or NULL
} SweepRun;

typedef struct {
    const Task *task;
    char *out;
    GPtrArray *runs; // of SweepRun; ordered by variant, then with the last key varying fastest
} Sweep;

// `arguments` is NULL-terminated: the sweep file, followed by its overrides. Writes no files.
Status sweep_load(Sweep **out, char *const *arguments);
void sweep_free(Sweep *sweep);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sweep, sweep_free)

// Returns a key that is equal for runs that share the stage `component`, or NULL if the run does
// not train one. The caller frees it.
char *sweep_run_compute_stage_key(const SweepRun *run, ModelComponent component);

// Returns the number of distinct configs of the stage `component` and its predecessors among the
// runs. Returns 0 for tasks other than locating.
guint sweep_count_stages(const Sweep *sweep, ModelComponent component);
