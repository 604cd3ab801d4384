// Resolves names across all the units of a design.
#pragma once

#include "rtl/symbols/unit.h"

typedef struct {
    const Unit *unit;
    const char *path;
    uint32_t *block_ids; // design block index per unit block; NO_INDEX if its kind is not selected.
                         // NULL selects no block
    uint32_t first_symbol; // offset of the unit's symbols in the design-wide numbering
} LinkedUnit;

// A scope in one of the units. `unit` is NULL if there is no such scope.
typedef struct {
    const LinkedUnit *unit;
    uint32_t scope;
} ScopeRef;

enum { MAX_HIERARCHY_DEPTH = 128 };

typedef struct {
    int64_t remaining_steps; // negative: the steps taken from WorkBudget.shared_steps
    bool is_exceeded;
    bool is_too_deep; // a search reached MAX_HIERARCHY_DEPTH
} UnitBudget;

// Linking can take quadratic time, so every potentially quadratic loop consumes this budget. A unit
// has steps in proportion to its size, and may then take at most half of the shared steps.
typedef struct {
    int64_t shared_steps;
    UnitBudget units[];
} WorkBudget;

typedef struct {
    LinkedUnit *units;
    uint32_t unit_count, symbol_count;
    uint32_t *symbol_units;     // unit index per symbol
    uint32_t *resolved_symbols; // per symbol: 1 + its resolved symbol, or 0 if not yet resolved
    GArray *definitions;
    GHashTable *index;
    WorkBudget *budget;
} Linker;

// Borrows `units` and assigns design-wide symbol indices.
void linker_init(Linker *linker, LinkedUnit *units, uint32_t unit_count);
void linker_clear(Linker *linker);

// Returns false once `unit` has exceeded its budget, after which its results are incomplete.
static inline bool linker_consume_budget(const Linker *linker, const LinkedUnit *unit,
                                         int64_t step_count) {
    UnitBudget *budget = &linker->budget->units[unit - linker->units];
    budget->remaining_steps -= step_count;
    if (!budget->is_exceeded && budget->remaining_steps < 0) {
        linker->budget->shared_steps -= MIN(step_count, -budget->remaining_steps);
        budget->is_exceeded = -budget->remaining_steps > linker->budget->shared_steps;
    }
    return !budget->is_exceeded;
}

// Adds an entry to `unread` for each unit that has exceeded its budget.
void linker_report_limits(Unread *unread, const Linker *linker);

const Symbol *linker_get_symbol(const Linker *linker, uint32_t symbol);
ScopeRef linker_get_scope(const Linker *linker, uint32_t symbol); // the declaring scope

static inline const SymbolTable *scope_ref_get_table(ScopeRef scope_ref) {
    return &scope_ref.unit->unit->symbols;
}

// Whether any union in the design has a member `name`.
bool linker_is_union_member(const Linker *linker, NameHash name);

// Whether `scope_ref` is a module that only declares its ports, such as a black-box stub.
bool scope_ref_is_stub(ScopeRef scope_ref);

// Finds a module or interface. If several have `name`, prefers those that are not stubs, and then
// the one whose path has the longest common prefix with that of `referring_unit`.
ScopeRef linker_find_module(const Linker *linker, const LinkedUnit *referring_unit, NameHash name);
// These return a design-wide symbol index, or NO_INDEX.
uint32_t linker_find_member(ScopeRef scope_ref, NameHash name);
uint32_t linker_lookup_name(const Linker *linker, ScopeRef scope_ref, NameHash package,
                            NameHash name);
// Maps `symbol`, local to `unit`, to its declaration's design-wide index: its own, unless another
// file declares it.
uint32_t linker_resolve_symbol(const Linker *linker, const LinkedUnit *unit, uint32_t symbol);
