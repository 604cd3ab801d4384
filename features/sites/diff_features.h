// How each item of a design relates to a partial change. Trained weights depend on these features.
#pragma once

#include "features/sites/diff_changes.h"

enum { DIFF_FEATURE_COUNT = 136 };

typedef struct {
    uint32_t item, file; // design-wide indices
    float features[DIFF_FEATURE_COUNT];
    // It is the last connection of an unchanged instance whose module gained or lost a port.
    bool ends_stale_instance;
    // For baselines:
    float shared_idf;  // of the changed lines' names that the item has
    uint32_t distance; // in lines, to the nearest change of its file; UINT32_MAX if there is none
} DiffRow;

typedef void (*DiffRowVisitor)(void *state, const DiffRow *row);

// Visits the unchanged items, ascending, of the files that share a name with the change.
// `changed_files` is an array of ChangedFile.
void diff_visit_rows(const SiteIndex *index, const GArray *changed_files, DiffRowVisitor visit,
                     void *state);

// Returns the set of the FileName hashes in the changed items. The caller frees it.
GHashTable *diff_collect_names(const GArray *changed_files);
