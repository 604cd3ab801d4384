// Lists what a change adds that a reviewer should know of, whatever its score.
#pragma once

#include "trojan/new_paths.h"

typedef enum { CHANGE_PATH, CHANGE_PORT, CHANGE_STATE, CHANGE_CONSTANT } ChangeKind;
extern const char *const change_kind_names[];

typedef struct {
    ChangeKind kind;
    const char *file;
    uint32_t line;
    char *module, *description;
} ScanChange;

// Returns an array of ScanChange, sorted by kind. It starts with one per NewPath in `paths`.
GArray *scan_list_changes(const Circuit *circuit, const TrustedVersion *trusted,
                          const GArray *paths);
