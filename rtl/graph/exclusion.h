// Decides whether two pieces of code are in branches that exclude each other.
#pragma once

#include "rtl/symbols/linker.h"

// The branches of all units, in one design-wide numbering.
typedef struct {
    const Linker *linker;
    uint32_t *first_branches; // per unit
    BranchCondition *branches;
    uint32_t *choices; // scratch space: per selector, 1 + its choice, or 0
} ExclusionTable;

void exclusion_table_init(ExclusionTable *table, const Linker *linker);
void exclusion_table_clear(ExclusionTable *table);

// Converts `branches`, local to `unit`, to the design-wide numbering.
BranchSet exclusion_link_branches(const ExclusionTable *table, const LinkedUnit *unit,
                                  BranchSet branches);

// Whether the design-wide branches `first` and `second` make different choices for one selector.
// Consumes the budget of `unit`.
bool exclusion_is_exclusive(const ExclusionTable *table, const LinkedUnit *unit, uint32_t first,
                            uint32_t second);
