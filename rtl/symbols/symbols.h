// The symbol table of one file: its scopes and the names declared in them.
#pragma once

#include "rtl/design/design.h"
#include "rtl/preprocess/preprocessor.h"
#include "rtl/symbols/index_map.h"

// Index of a copied subtree (a type, dimensions or a constant) that outlives its syntax tree, to be
// folded once the design's packages are known. The copy has no token texts, and equal subtrees
// share one. 0 means none.
typedef uint32_t TermId;

typedef enum { SCOPE_FILE, SCOPE_MODULE, SCOPE_INTERFACE, SCOPE_PACKAGE, SCOPE_NESTED } ScopeKind;
enum { FILE_SCOPE = 0 };

typedef struct {
    NameHash name;
    uint32_t parent;       // NO_INDEX for the file scope
    uint32_t owner;        // the nearest scope that is not SCOPE_NESTED
    uint32_t first_import; // imports in nested scopes are attached to `owner`
    uint32_t port_count, parameter_count;
    uint32_t next_namesake; // the next generate block with the same name and parent, or NO_INDEX
    ScopeKind kind;
    bool has_logic;          // it contains an assignment, a procedure or an instance
    SourcePosition position; // of the name of a module, interface or package
} Scope;

// A conjunction: `parent` holds, and `selector` has the value `choice`.
typedef struct {
    uint32_t parent;
    uint32_t selector; // index of the first BranchCondition that tests the same condition
    uint32_t choice;
} BranchCondition;

enum { UNCONDITIONAL = 0 }; // the BranchCondition that always holds

// The condition of a generate branch, for evaluation in one instance: `parent` holds, and
// `is_true` equals whether `value` is nonzero or, with labels, whether it equals one of them.
typedef struct {
    uint32_t parent; // UNCONDITIONAL outside any branch
    uint32_t scope;
    TermId value, labels; // the labels are consecutive terms
    uint32_t label_count;
    bool is_true;
} GenerateGuard;

typedef struct {
    NameHash package, name; // `name` is 0 for a wildcard import
    uint32_t next;
} Import;

typedef enum : uint8_t {
    SYMBOL_VALUE,
    SYMBOL_INTERFACE_PORT, // a port that is, or may be, an interface
    SYMBOL_TYPE,
    SYMBOL_FUNCTION,
    SYMBOL_SCOPE, // a named generate block
    SYMBOL_INSTANCE,
    SYMBOL_UNDECLARED // from a package, from another file, or an implicit net
} SymbolKind;

typedef struct {
    NameHash name;
    NameHash origin; // an instance's module, or an undeclared name's package qualifier
    uint32_t scope;
    uint32_t inner_scope; // the scope of a function or a generate block
    TermId type, dimensions, value;
    uint32_t offset; // for an enum value, added to `value`
    SymbolKind kind;
    NodeCategory category;
    bool is_overridable;  // an instance may override `value`
    bool has_other_value; // another preprocessor configuration declares a different `value`
    bool is_loop_variable;
    SourcePosition position;
} Symbol;

typedef struct {
    GArray *scopes, *symbols, *imports, *terms, *branches, *guards;
    GArray *union_members; // of NameHash
    GHashTable *index;
    // Until symbols_finish:
    const ParsedConfig *config; // the one being analyzed
    GHashTable *term_index;     // equal terms are stored once
} SymbolTable;

void symbols_init(SymbolTable *table);
void symbols_finish(SymbolTable *table); // nothing can be added afterwards
void symbols_clear(SymbolTable *table);

// The returned pointers are invalidated when `table` grows.
static inline Scope *symbols_get_scope(const SymbolTable *table, uint32_t scope) {
    return &g_array_index(table->scopes, Scope, scope);
}
static inline Symbol *symbols_get_symbol(const SymbolTable *table, uint32_t symbol) {
    return &g_array_index(table->symbols, Symbol, symbol);
}
static inline const Syntax *symbols_get_term(const SymbolTable *table, TermId term) {
    return term ? &g_array_index(table->terms, Syntax, term) : NULL;
}

static inline SourcePosition symbols_get_position(const SymbolTable *table, const Syntax *node) {
    return parsed_config_get_position(table->config, node->start);
}

TermId symbols_store_term(SymbolTable *table, const Syntax *node);
TermId symbols_store_constant(SymbolTable *table, const Syntax *node); // 0 if `node` is too large

// Finds or creates a scope. The same `scope_id` and `parent` yield the same scope in every
// preprocessor configuration.
uint32_t symbols_open_scope(SymbolTable *table, uint32_t parent, ScopeKind kind, uint64_t scope_id);
// If the scope already declares symbol->name, returns the existing symbol unchanged.
uint32_t symbols_add_symbol(SymbolTable *table, const Symbol *symbol);
// Declares `name`, in the parent of `scope`, as a name of that generate block. Exclusive branches
// may share one.
void symbols_name_scope(SymbolTable *table, uint32_t scope, NameHash name);
// Finds or creates a BranchCondition. `selector_id` identifies the condition; `choice` is below
// NO_INDEX.
uint32_t symbols_add_branch(SymbolTable *table, uint32_t parent, uint64_t selector_id,
                            uint32_t choice);
// Finds or creates a GenerateGuard with the `parent`, `scope` and `is_true` of `guard`. `case_item`
// holds the labels, or is NULL.
uint32_t symbols_add_guard(SymbolTable *table, GenerateGuard guard, const Syntax *value,
                           const Syntax *case_item);
void symbols_add_import(SymbolTable *table, uint32_t scope, NameHash package, NameHash name);

// These return NO_INDEX if `name` is not found.
uint32_t symbols_find_member(const SymbolTable *table, uint32_t scope, NameHash name);
uint32_t symbols_lookup_name(const SymbolTable *table, uint32_t scope,
                             NameHash name); // also searches enclosing scopes
// Adds a SYMBOL_UNDECLARED if `name` is not found.
uint32_t symbols_lookup_or_add(SymbolTable *table, uint32_t scope, NameHash package, NameHash name);

// Identifies a port or parameter of a module or function by `name`, or by `position` if `name` is
// 0.
typedef struct {
    NameHash name;
    uint32_t position;
    bool is_parameter;
} PortKey;

void symbols_add_port(SymbolTable *table, uint32_t scope, PortKey key, uint32_t symbol);
uint32_t symbols_find_port(const SymbolTable *table, uint32_t scope, PortKey key);
