// Lists of entries keyed by SelectPath. Finding the entries that overlap a path takes time
// proportional to their count, and to the logarithm of the list's length.
#pragma once

#include "rtl/graph/select_path.h"
#include "rtl/symbols/index_map.h"

// The first member of each element of SelectIndex.entries.
typedef struct {
    SelectPath path;
    uint32_t next; // next entry of the same list
} SelectEntry;

typedef struct {
    uint32_t first_entry;
    uint32_t root; // of the list's trie, which the first query that needs it builds
} SelectList;

constexpr SelectList SELECT_LIST_EMPTY = {NO_INDEX, NO_INDEX};

typedef struct {
    GArray *entries;
    GArray *nodes, *sorted_entries; // the tries of all lists
} SelectIndex;

void select_index_init(SelectIndex *index, size_t element_size);
void select_index_clear(SelectIndex *index);

// Copies the element that starts with `entry`. `list` must not have been queried.
void select_index_add(SelectIndex *index, SelectList *list, SelectEntry *entry);

// Appends the indices of the entries of `list` that overlap `path` to `matches`, an array of
// uint32_t. Returns the number of steps taken.
int64_t select_index_find(GArray *matches, SelectIndex *index, SelectList *list,
                          const SelectPath *path);
