// The analysis is conservative: paths that cannot be proven disjoint are treated as overlapping.
#include "rtl/graph/select_path.h"

#include "rtl/syntax/syntax.h"

static bool is_member_at(const SelectPath *path, int index) {
    return path->member_mask >> index & 1;
}

void select_path_add_step(SelectPath *path, SelectStep step, bool is_member) {
    path->is_truncated |= path->step_count == MAX_SELECT_STEPS;
    if (!path->is_truncated) {
        path->member_mask |= is_member << path->step_count;
        path->steps[path->step_count++] = step;
    }
}

bool select_path_overlaps(int *matched_count, const SelectPath *path, const SelectPath *other) {
    int i = 0;
    int j = 0;
    while (i < path->step_count && j < other->step_count) {
        // A select paired with a member is skipped: it selects bits of a packed struct, or an
        // element of an instance array.
        bool is_member = is_member_at(path, i);
        bool other_is_member = is_member_at(other, j);
        if (is_member == other_is_member && (path->steps[i].high < other->steps[j].low ||
                                             other->steps[j].high < path->steps[i].low)) {
            return false;
        }
        i += !is_member || other_is_member;
        j += is_member || !other_is_member;
    }
    *matched_count = i;
    return true;
}

void select_path_append_suffix(SelectPath *destination, const SelectPath *path, int matched_count) {
    // The two sides of a port may number their bits differently, but the bits of a member are
    // numbered identically.
    bool in_member = false;
    for (int i = matched_count; i < path->step_count; i++) {
        in_member |= is_member_at(path, i);
        select_path_add_step(destination, in_member ? path->steps[i] : SELECT_ANY_INDEX,
                             is_member_at(path, i));
    }
}

static uint64_t hash_steps(const SelectPath *path, unsigned step_mask) {
    uint64_t hash = name_combine_hashes(0, path->net);
    for (int i = 0; i < path->step_count; i++) {
        if (step_mask >> i & 1) {
            hash = name_combine_hashes(name_combine_hashes(hash, (uint32_t)path->steps[i].low),
                                       (uint64_t)(uint32_t)path->steps[i].high << 1 |
                                           is_member_at(path, i));
        }
    }
    return hash;
}

uint64_t select_path_compute_hash(const SelectPath *path) {
    return hash_steps(path, ~0U);
}

uint64_t select_path_hash_signal(const SelectPath *path) {
    return hash_steps(path, path->member_mask);
}
