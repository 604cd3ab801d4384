// What a design on disk was built from, so that a query can reuse it without reading the files.
#pragma once

#include "base/file_snapshot.h"
#include "inference/request.h"

typedef struct {
    FileSnapshot *files;      // NULL if the design cannot be reused
    GStrv paths;              // the working directory, then the query's paths
    GStrv file_names;         // those that the request mentions
    bool has_mentioned_files; // see selection_has_mentioned_files
} DesignInputs;

// Replaces `inputs`, and records the files that this thread reads until file_snapshot_stop.
void design_inputs_start(DesignInputs *inputs, char *const *paths, const ParsedRequest *request);
void design_inputs_clear(DesignInputs *inputs);

// Whether `paths` and `request` would give `design`, which was built from `inputs`, again.
bool design_inputs_are_current(const DesignInputs *inputs, const Design *design, char *const *paths,
                               const ParsedRequest *request);
