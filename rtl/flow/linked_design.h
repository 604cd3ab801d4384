// A design's units with names resolved across them, for queries that visit only a part of it.
#pragma once

#include "rtl/frontend.h"
#include "rtl/loaded_file.h"
#include "rtl/symbols/fold.h"

typedef struct {
    SourceTree *tree;
    GPtrArray *files; // of LoadedFile; the first linker.unit_count are parallel to linker.units
    Linker linker;
    FoldContext fold_context;
    GHashTable *names;   // a NameHash, or its 32 low bits, to its identifier
    bool *has_names;     // per unit: its identifiers are in `names`
    GHashTable *sources; // LoadedFile to the LexedFile of its text
} LinkedDesign;

// Borrows `tree`.
Status linked_design_open(LinkedDesign **out, Frontend *frontend, SourceTree *tree);
void linked_design_free(LinkedDesign *design);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LinkedDesign, linked_design_free)

// Adds the gaps of the files and modules, and the limits exceeded so far, to `unread`. Sorts it.
void linked_design_collect_gaps(Unread *unread, const LinkedDesign *design);

// Adds an identifier to those that linked_design_get_name knows. Borrows `text`.
void linked_design_add_name(LinkedDesign *design, const char *text);
// Returns the identifier that has the hash `name`, among those of `unit` and of the units of
// earlier calls; otherwise "?". `unit` may be NULL.
const char *linked_design_get_name(LinkedDesign *design, const LinkedUnit *unit, NameHash name);
const char *linked_design_get_symbol_name(LinkedDesign *design, uint32_t symbol);
const char *linked_design_get_scope_name(LinkedDesign *design, ScopeRef scope_ref);

// Returns the file of `unit`, or one of its includes.
const LoadedFile *linked_design_get_input(const LinkedDesign *design, const LinkedUnit *unit,
                                          uint32_t input);
// Sets *text to the line at `position`, without indentation. The caller frees it.
Status linked_design_read_line(char **text, LinkedDesign *design, const LinkedUnit *unit,
                               SourcePosition position);

// Returns the module, interface, package or file that contains `scope_ref`.
static inline ScopeRef scope_ref_get_owner(ScopeRef scope_ref) {
    return (ScopeRef){scope_ref.unit,
                      symbols_get_scope(scope_ref_get_table(scope_ref), scope_ref.scope)->owner};
}

static inline const Scope *scope_ref_get_scope(ScopeRef scope_ref) {
    return symbols_get_scope(scope_ref_get_table(scope_ref), scope_ref.scope);
}

static inline bool scope_ref_equal(ScopeRef a, ScopeRef b) {
    return a.unit == b.unit && a.scope == b.scope;
}

// Whether `symbol` is a parameter, an enum value or a type.
static inline bool symbol_is_constant(const Symbol *symbol) {
    return symbol->category == NODE_PARAMETER || symbol->category == NODE_ENUM_VALUE ||
           symbol->kind == SYMBOL_TYPE;
}
