// Parses a sweep file. A training config is parsed as a sweep of one run.
#pragma once

#include "sweep/axes.h"
#include "trainer/task.h"

typedef struct {
    char *name; // empty for the implicit variant of a file without `variants`
    char *base; // path of the training config; if NULL, the file's base, or else the defaults
    GPtrArray *axes;
    bool optional;
} SweepVariant;

typedef struct {
    const Task *task;
    char *mining;     // path of the dataset's mining config, or NULL
    char *repository; // path of the repository to mine, or NULL
    SweepVariant common;
    GPtrArray *variants; // of Variant; never empty
} SweepFile;

// The task is that of the first base config, unless `overrides` sets it.
Status sweep_file_read(SweepFile **out, const char *path, char *const *overrides);
void sweep_file_free(SweepFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SweepFile, sweep_file_free)
