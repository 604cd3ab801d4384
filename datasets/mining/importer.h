// Builds a dataset from JSON Lines and the Git repository that they refer to.
#pragma once

#include "base/error.h"

typedef struct {
    const char *path, *repository_path, *output_directory;
    const char *config_path; // of mining settings; may be NULL
    char *const *overrides;  // NULL-terminated
} ImportJob;

// Warns of each line whose commit has no answer. If a line is invalid, or none has an answer, fails
// and writes nothing.
Status importer_build_dataset(const ImportJob *job);
