// A signal with member accesses and selects: `net.member[3].member`.
#pragma once

#include <stdint.h>

enum { MAX_SELECT_STEPS = 6 };

// A select is the range of indices it may select. A member has low == high == its name's hash.
typedef struct {
    int32_t low, high;
} SelectStep;

#define SELECT_ANY_INDEX ((SelectStep){INT32_MIN, INT32_MAX})

typedef struct {
    uint32_t net;
    uint8_t step_count;
    uint8_t member_mask; // bit i is set if steps[i] is a member
    bool is_truncated;   // later steps are unknown: after a range select, or past MAX_SELECT_STEPS
    bool is_slice;       // the last step is a range select with exact bounds
    SelectStep steps[MAX_SELECT_STEPS];
} SelectPath;

void select_path_add_step(SelectPath *path, SelectStep step, bool is_member);

// Whether two paths on the same net may share a bit. If so, *matched_count is the number of steps
// of `path` that were matched against `other`.
bool select_path_overlaps(int *matched_count, const SelectPath *path, const SelectPath *other);

// Appends the steps of `path` after the first `matched_count` to `destination`.
void select_path_append_suffix(SelectPath *destination, const SelectPath *path, int matched_count);

uint64_t select_path_compute_hash(const SelectPath *path);
uint64_t select_path_hash_signal(const SelectPath *path); // hashes only the net and members
