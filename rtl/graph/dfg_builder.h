// Internal state and functions for DFG construction. Node indices are local to the block. A
// function that returns a node returns NO_INDEX if the syntax has no value.
#pragma once

#include "rtl/symbols/outline.h"
#include "rtl/syntax/operators.h"

enum { MAX_RESETS = 4 };
// Key prefixes in DfgBuilder.node_by_key, disjoint from the Operator values that prefix other keys.
enum { KEY_SIGNAL = OPERATOR_END, KEY_CONSTANT, KEY_ACCESS, KEY_VISIT, KEY_STATEMENT };

typedef struct {
    uint32_t node;
    EdgeRole role;
    bool is_written; // the edge is directed from the operator to the operand
} Operand;

// State that a statement or expression inherits from its ancestors.
typedef struct {
    uint32_t scope;
    uint32_t guard; // node of the enclosing branch, loop or event control
    EdgeRole guard_role;
    EdgeRole role; // assigned to the signals read
    bool is_loop_header;
} DfgContext;

typedef struct {
    Unit *unit;
    UnitBlock *block;
    uint32_t block_index;
    GHashTable *node_by_key; // hash-consing table that deduplicates nodes and accesses
    GArray *operands;        // stack of Operand
    const IfdefMap *ifdef_map;
    const BlockVariant *variant;
    DfgContext context;
    const Syntax *root, *current_syntax; // the block's root node, and the node being visited
    uint32_t depth;
    uint32_t function;     // the symbol that `return` writes
    uint32_t access_group; // accesses are deduplicated only within a group
    NameHash resets[MAX_RESETS];
} DfgBuilder;

// dfg_builder.c. To create an operator: save builder->operands->len as `base`, push the operands,
// then call dfg_builder_pop_operator.
void dfg_builder_push_operand(DfgBuilder *builder, uint32_t node, EdgeRole role);
void dfg_builder_push_target(DfgBuilder *builder, uint32_t node);
void dfg_builder_push_guard(DfgBuilder *builder);
uint32_t dfg_builder_pop_operator(DfgBuilder *builder, uint32_t base, Operator type, NameHash name);
// Attaches the constant or type that determines the width of the operator `node`.
void dfg_builder_set_term(DfgBuilder *builder, uint32_t node, const Syntax *term);
void dfg_builder_set_symbol(DfgBuilder *builder, uint32_t node, uint32_t symbol);
uint32_t dfg_builder_add_signal(DfgBuilder *builder, uint32_t symbol);
uint32_t dfg_builder_add_constant(DfgBuilder *builder, const Syntax *literal);
// Returns the branches that enclose `node`.
BranchSet dfg_builder_get_branches(const DfgBuilder *builder, const Syntax *node);
// Records `access`. `node` is the DFG node of the complete reference, including `steps`.
void dfg_builder_add_access(DfgBuilder *builder, uint32_t node, Access access,
                            const Syntax *const *steps);
// Returns the Statement of the DFG node `node`, which `syntax` created.
Statement dfg_builder_make_statement(const DfgBuilder *builder, uint32_t node,
                                     const Syntax *syntax);
// Records that statement, unless it is in the header of a loop. Returns `node`.
uint32_t dfg_builder_add_statement(DfgBuilder *builder, uint32_t node, const Syntax *syntax);
// Records a read or write of the entire `symbol`, and returns its node.
uint32_t dfg_builder_access_symbol(DfgBuilder *builder, uint32_t symbol, bool is_write);
uint32_t dfg_builder_access_name(DfgBuilder *builder, NameHash name, bool is_write);

// dfg_visit_expression.c
uint32_t dfg_visit_expression(DfgBuilder *builder, const Syntax *node);
void dfg_push_expression(DfgBuilder *builder, const Syntax *node,
                         EdgeRole role);                      // visits, then pushes
void dfg_push_names(DfgBuilder *builder, const Syntax *node); // non-recursive; pushes all names
uint32_t dfg_visit_lvalue(DfgBuilder *builder, const Syntax *node);
uint32_t dfg_add_assignment(DfgBuilder *builder, const Syntax *syntax, uint32_t target,
                            uint32_t value);
bool dfg_is_signal(const Syntax *node); // a name with optional members and selects

// dfg.c. Visits any statement, declaration or expression. `node` may be NULL.
uint32_t dfg_visit_syntax(DfgBuilder *builder, const Syntax *node);

// dfg_instance.c
void dfg_visit_instantiation(DfgBuilder *builder, const Syntax *node);
void dfg_visit_alias(DfgBuilder *builder, const Syntax *node);
