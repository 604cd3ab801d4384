// Finds duplicate requests: those with the same commit or the same change hash.
#pragma once

#include "datasets/shards/dataset.h"

typedef struct DuplicateIndex DuplicateIndex;

DuplicateIndex *duplicate_index_new(void);
void duplicate_index_free(DuplicateIndex *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DuplicateIndex, duplicate_index_free)

// `name` identifies the request to duplicate_index_find; it is copied.
void duplicate_index_add(DuplicateIndex *index, const Request *request, const char *name);
// Returns the name of the first duplicate, or NULL. An empty commit and a hash of 0 equal
// nothing.
const char *duplicate_index_find(const DuplicateIndex *index, const char *commit,
                                 uint64_t change_hash);

// For datasets that are all both trained and evaluated on: moves to SPLIT_COUNT, with a warning,
// each training request that duplicates a validation or test request of another of them.
void duplicate_index_omit_leaks(Dataset *const *datasets, uint32_t dataset_count);
