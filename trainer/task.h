// The interface that `train` and `sweep` use for each kind of model, selected by a config's `task`
// key.
#pragma once

#include "base/config/config.h"
#include "trainer/optimizer.h"

extern const char *const task_names[]; // NULL-terminated

// Settings common to all tasks, embedded in each task's settings struct as the member `run`.
typedef struct {
    int task;   // index into task_names
    char *data; // absolute path after loading
    char *out;
    char *stage_cache;
    int seed;
    int device;    // DeviceChoice
    int precision; // Precision
    double checkpoint_seconds;
    double timeout_seconds;
} RunSettings;

// clang-format off
#define RUN_FIELDS(Type) \
    {"task",               CONFIG_CHOICE, offsetof(Type, run.task),        "locating", 0, 0, task_names}, \
    {"data",               CONFIG_STRING, offsetof(Type, run.data),        "", 0, 0, NULL}, \
    {"out",                CONFIG_STRING, offsetof(Type, run.out),         "", 0, 0, NULL}, \
    {"stage_cache",        CONFIG_STRING, offsetof(Type, run.stage_cache), "", 0, 0, NULL}, \
    {"seed",               CONFIG_INT,    offsetof(Type, run.seed),        "36", 0, G_MAXINT, NULL}, \
    {"device",             CONFIG_CHOICE, offsetof(Type, run.device),      "auto", 0, 0, device_choice_names}, \
    {"precision",          CONFIG_CHOICE, offsetof(Type, run.precision),   "auto", 0, 0, precision_names}, \
    {"checkpoint_seconds", CONFIG_DOUBLE, offsetof(Type, run.checkpoint_seconds), "300", 0, 1e9, NULL}, \
    {"deadline_seconds",   CONFIG_DOUBLE, offsetof(Type, run.timeout_seconds),    "600", 1, 1e9, NULL}

// The fields of the Schedule at byte offset `start` in the settings struct.
#define SCHEDULE_FIELD(name, start, key, member, type, default_value, minimum, maximum) \
    {name "." key, type, (start) + offsetof(Schedule, member), default_value, minimum, maximum, NULL}
#define SCHEDULE_FIELDS_AT(name, start, ...) SCHEDULE_FIELDS_WITH_MIN_BATCH(name, start, 1, __VA_ARGS__)
#define SCHEDULE_FIELDS_WITH_MIN_BATCH(name, start, MIN_BATCH, EPOCHS, BATCH, LR, PATIENCE) \
    SCHEDULE_FIELD(name, start, "epochs",       epoch_count,       CONFIG_INT,    EPOCHS,   0, 1e6), \
    SCHEDULE_FIELD(name, start, "batch",        batch_size,        CONFIG_INT,    BATCH,    MIN_BATCH, 16384), \
    SCHEDULE_FIELD(name, start, "lr",           learning_rate,     CONFIG_DOUBLE, LR,       0, 1e6), \
    SCHEDULE_FIELD(name, start, "warmup",       warmup_fraction,   CONFIG_DOUBLE, "0.1",    0, 1), \
    SCHEDULE_FIELD(name, start, "weight_decay", weight_decay,      CONFIG_DOUBLE, "0.01",   0, 100), \
    SCHEDULE_FIELD(name, start, "clip",         max_gradient_norm, CONFIG_DOUBLE, "1",      0, 1e6), \
    SCHEDULE_FIELD(name, start, "patience",     patience,          CONFIG_INT,    PATIENCE, 0, 1e6)
// clang-format on

// Returns true for names, paths, devices and timers, which are excluded from a run's fingerprint.
bool run_setting_is_unhashed(const char *key);
// Returns all other settings as a flat object.
json_t *run_settings_make_fingerprint(const void *settings, const ConfigField *fields);

#define FINGERPRINT_DATA_HASH "data's hash"

typedef struct Run Run; // trainer/run.h

typedef struct {
    const ConfigField *fields; // must include RUN_FIELDS
    size_t settings_size;
    size_t run_offset;             // of the RunSettings within the settings
    void (*clear)(void *settings); // frees members not described by `fields`; may be NULL
    const char *data_hint;         // appended to "no dataset: add data="
    bool uses_ranks;               // if false, a multi-rank job is rejected

    // Validates `settings` against each other and the data; writes no files. `fingerprint`
    // initially contains every hashed setting: the callback adds FINGERPRINT_DATA_HASH, a string,
    // and replaces the path of any other input with its hash. `open_inputs` caches inputs across
    // the runs of a sweep.
    Status (*compute_fingerprint)(json_t *fingerprint, void *settings, GData **open_inputs);
    // Fails, with the cause as its message, if the run would ignore `key`, one of `override_keys`.
    // Called after compute_fingerprint.
    Status (*check_override)(const void *settings, const char *key,
                             const char *const *override_keys);
    // Collective. Trains in the locked run directory, and sets *results to the content of
    // results.json.
    Status (*train)(json_t **results, void *settings, const Run *run);
    // `rtlens eval`: evaluates the finished `run` with `overrides` applied.
    Status (*evaluate)(json_t **results, const char *run, char *const *overrides);

    // The metric that sweeps show from the "validation" and "test" objects of the results.
    const char *metric, *metric_heading;
} Task;

// Defined in the directory of each task.
extern const Task task_locating;
extern const Task task_flows;
extern const Task task_noodle;
extern const Task task_sites;

typedef struct {
    const char *name; // one of task_names
    const Task *task;
    void (*print_results)(FILE *stream, const json_t *results); // may come from reporting/
} TaskEntry;

// Registers the tasks that this executable links. `table` is borrowed and ends with a NULL name.
// Call it before the functions below, and before starting threads.
void task_set_table(const TaskEntry *table);

// Finds the task selected by a config, its includes and `overrides`. `trees` is as in
// ConfigOptions.
Status task_find_for_config(const Task **out, const char *path, char *const *overrides,
                            GHashTable *trees);

// Finds the task that wrote a results.json or run.json. NULL `results` selects task_locating.
Status task_find_for_results(const Task **out, const json_t *results);

// Prints `results` as the tables of the task that wrote them.
Status task_print_results(FILE *stream, const json_t *results);
