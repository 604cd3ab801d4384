// Helpers that train on the example dataset and inspect the resulting run directories.
#pragma once

#include "tests/support/example.h"
#include "tests/support/support.h"

// The command line that trains the smoke config into the temporary directory `name`.
#define TRAIN(program, name)                                                                       \
    program, "train", SMOKE_CONFIG, make_override("data", get_example_dataset()),                  \
        make_override("out", get_temp_path(name))

// Overrides for two steps per stage, which is fast enough for the simulator.
#define SHORT_SCHEDULE                                                                             \
    "text.epochs=1", "local.epochs=1", "glide.epochs=1", "router.epochs=1", "text.max_tokens=24",  \
        "text.batch=26", "local.batch=26", "glide.batch=26", "router.batch=9", "splits=[]"

// Overrides for one epoch per stage of the feature ranker, with a tiny text encoder.
#define FEATURE_RANKER_MODEL                                                                       \
    "model=signals", "ranker.members=2", "reranker.members=2", "reranker.shortlist=8",             \
        "update.rank=2", ("text.model=" SOURCE_DIR "/tests/golden/roberta"), "text.max_tokens=24", \
        "ranker.epochs=1", "reranker.epochs=1", "ranker.wordings=whole"
#define FEATURE_RANKER_STAGES {"ranker", "update", "reranker"}

// Returns the path of `file` in the run `name`.
const char *get_run_path(const char *name, const char *file);
json_t *read_run_json(const char *name, const char *file);
bool run_files_equal(const char *name, const char *other, const char *file);

// Returns the values of `key` for `stage` in the run's metrics.jsonl, in order.
json_t *read_run_curve(const char *name, const char *stage, const char *key);
// `tolerance` is relative.
void assert_curve_near(const char *name, const char *reference, const char *stage, const char *key,
                       double tolerance);

// Spawns a process with stdout and stderr redirected to /dev/null.
#define spawn_process(...) spawn_process_argv((const char *const[]){__VA_ARGS__, NULL})
GPid spawn_process_argv(const char *const *arguments);
// Returns the exit status, or 128 + the signal number.
int wait_for_exit(GPid pid);
// Waits until a file matches the glob `pattern`. Returns false if process `pid` exits first.
bool wait_for_file(GPid pid, const char *pattern);
