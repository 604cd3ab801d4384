// The JSON Lines that `rtlens import` reads. docs/importing.md documents each member.
#pragma once

#include "datasets/mining/settings.h"
#include "datasets/shards/dataset.h"

// All pointers are into `object`. An absent member is NULL.
typedef struct {
    json_t *object;
    int line_number;
    const char *id, *text, *ip;
    Split split;
    const char *commit, *revision; // exactly one is set
    json_t *paths, *blocks, *hunks, *settings, *structured;
} ImportLine;

// An element of "blocks" or "hunks".
typedef struct {
    const char *file;
    uint32_t first_line, last_line;
    int kind; // a BlockKind, or -1 for any
    HunkAction action;
    uint32_t added_line_count;
} ImportRange;

// Sets *lines to an array of validated ImportLine, with distinct ids.
Status import_lines_read(GArray **lines, const char *path);

Status import_range_parse(ImportRange *range, json_t *object);

// Applies line->settings to `settings`.
Status import_line_apply_settings(MiningSettings *settings, const ImportLine *line);
