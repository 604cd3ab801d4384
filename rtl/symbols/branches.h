// The conditions under which code exists: the generate and `ifdef branches that enclose it.
#pragma once

#include "rtl/preprocess/preprocessor.h"
#include "rtl/symbols/symbols.h"

typedef enum { BRANCH_GENERATE, BRANCH_IFDEF, BRANCH_KIND_COUNT } BranchKind;

// The innermost enclosing BranchCondition of each kind. Generate branches exclude each other only
// within one instance of a module, and `ifdef branches in all instances.
typedef struct {
    uint32_t ids[BRANCH_KIND_COUNT];
} BranchSet;

// The position of a generate construct.
typedef struct {
    uint32_t scope;
    uint32_t loop_scope; // of the outermost enclosing generate loop, or NO_INDEX
    uint32_t branch;
} GenerateContext;

// Returns the branch in which the `condition` of a generate if has the value `is_true`. A condition
// that can differ between loop iterations excludes nothing, and yields context.branch.
uint32_t branches_enter_if(SymbolTable *table, GenerateContext context, const Syntax *condition,
                           bool is_true);
// Returns the selector of the generate case `node` for symbols_add_branch, or 0 if it can differ
// between loop iterations.
uint64_t branches_hash_case(const SymbolTable *table, GenerateContext context, const Syntax *node);

// Maps positions in a file to its `ifdef branches.
typedef struct {
    GArray *boundaries; // sorted by offset
} IfdefMap;

// Adds the `ifdef branches of inputs[0] to `table`.
void ifdef_map_init(IfdefMap *map, SymbolTable *table, const InputFile *inputs,
                    uint32_t input_count);
void ifdef_map_clear(IfdefMap *map);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(IfdefMap, ifdef_map_clear)
// Returns the branch that contains the start of `node`, or the `include that leads to it.
uint32_t ifdef_map_find_branch(const IfdefMap *map, const ParsedConfig *config, const Syntax *node);
