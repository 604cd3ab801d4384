// The blocks of each module and function, and which modules are inlined into their instances.
#pragma once

#include "rtl/symbols/linker.h"
#include "trojan/circuit.h"

typedef struct {
    uint32_t unit;
    const UnitBlock *block;
    Span instances; // in its unit
    uint32_t next;  // the next block of the same module or function, or NO_INDEX
} BlockEntry;

// One per scope; only those of modules, interfaces, packages and files are used.
typedef struct {
    ScopeRef scope_ref;
    uint32_t first_block, last_block; // NO_INDEX if it has none
    uint32_t instance_count;
    uint64_t node_count;         // of its own blocks
    uint64_t inlined_node_count; // also of the modules inlined into it
    bool is_recursive;
    bool is_in_design; // instantiated by a module that has ports
    bool is_inlined;   // otherwise it is lowered once, and its instances are black boxes
} ModuleEntry;

typedef struct {
    const Linker *linker;
    uint32_t *first_modules; // per unit: the module index of its first scope
    ModuleEntry *modules;
    uint32_t module_count;
    GArray *blocks;        // of BlockEntry
    GHashTable *functions; // symbol to its first block; empty for CIRCUIT_AS_WRITTEN
} Hierarchy;

void hierarchy_init(Hierarchy *hierarchy, const Linker *linker, CircuitForm form);
void hierarchy_clear(Hierarchy *hierarchy);

// Each preprocessor configuration of a block lists an instance again. Returns whether the one at
// `index` repeats its predecessor.
static inline bool instance_is_repeated(const GArray *instances, guint index) {
    const Instance *instance = &g_array_index(instances, Instance, index);
    return index > 0 && instance->symbol != NO_INDEX && instance[-1].symbol == instance->symbol &&
           instance[-1].block == instance->block && instance[-1].module == instance->module;
}

// Returns the module that encloses `scope_ref`.
static inline ModuleEntry *hierarchy_get_module(const Hierarchy *hierarchy, ScopeRef scope_ref) {
    return &hierarchy->modules[hierarchy->first_modules[scope_ref.unit - hierarchy->linker->units] +
                               symbols_get_scope(scope_ref_get_table(scope_ref), scope_ref.scope)
                                   ->owner];
}

static inline const Scope *module_get_scope(const ModuleEntry *module) {
    return symbols_get_scope(scope_ref_get_table(module->scope_ref), module->scope_ref.scope);
}

// Such a module may be a testbench, so its instances are black boxes: stimuli must not constrain
// the ports of a design.
static inline bool module_is_portless_root(const ModuleEntry *module) {
    const Scope *scope = module_get_scope(module);
    return scope->kind == SCOPE_MODULE && scope->port_count == 0 && !module->is_in_design;
}
