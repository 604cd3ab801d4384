// Internal interface for lowering data-flow graphs to a Circuit.
#pragma once

#include "rtl/preprocess/lexer.h"
#include "rtl/symbols/fold.h"
#include "trojan/hierarchy.h"

typedef struct {
    uint32_t symbol, cell;
} Binding;

// A module or a function whose blocks are yet to be lowered.
typedef struct {
    uint32_t index; // of the module, or the function's symbol
    Span bindings;  // the cells of its ports, its overridden parameters, and a function's result
    // For a call:
    uint32_t guard, depth;
    bool is_registered;
} LoweringJob;

typedef struct {
    Circuit *circuit;
    CircuitForm form;
    FoldContext *constant_folder;
    Hierarchy hierarchy;
    uint32_t *symbol_cells; // per symbol: its cell, or 0 if not yet lowered
    GHashTable *members;    // signal cells of assigned struct members
    GArray *bindings;       // of Binding
    GArray *module_jobs;    // of LoweringJob

    // The current instance:
    const ModuleEntry *module;
    GArray *instance_symbols; // of uint32_t: those of `module` that have a cell
    GArray *call_jobs;        // of LoweringJob
    uint64_t call_budget;     // DFG nodes that inlined calls may still add

    // The current call; `call.index` is NO_INDEX outside one:
    LoweringJob call;
    GHashTable *call_cells; // the function's own symbols to their cells

    // The current block:
    const LinkedUnit *unit;
    const UnitBlock *block;
    const LexedFile *lexed_file;
    Dfg dfg;
    uint32_t *node_cells; // per node: its cell, or NONE if not yet lowered
    uint32_t line;        // source line for new cells
} Lowering;

// lower_design.c: adds the files that exceed a limit of the linker to `unread`.
void lower_design(Circuit *circuit, CircuitForm form, Unread *unread);

// lower_symbol.c
uint32_t lower_symbol(Lowering *lowering, uint32_t symbol);
// Returns a new cell for `symbol`, and appends it to lowering->bindings for a later job.
uint32_t lower_bind_new_symbol(Lowering *lowering, uint32_t symbol);

// lower_call.c: `guard` encloses a call that is a statement, and is otherwise UNGUARDED. Returns
// the result's cell, or NO_INDEX if the call is not inlined.
uint32_t lower_inline_call(Lowering *lowering, uint32_t node, uint32_t guard);

// lower_expression.c
uint32_t lower_add_cell(Lowering *lowering, Cell cell, const uint32_t *operands,
                        uint32_t operand_count);
// Folds constants and canonicalizes comparisons and 1-bit operators.
uint32_t lower_operator(Lowering *lowering, Operator type, uint32_t width, const uint32_t *operands,
                        uint32_t operand_count);
uint32_t lower_not(Lowering *lowering, uint32_t cell);
uint32_t lower_value(Lowering *lowering, uint32_t node);
const NodeTypeInfo *lower_get_type_info(const Lowering *lowering, uint32_t node);
void lower_set_line(Lowering *lowering, uint32_t node); // sets lowering->line
// Operand access for `node`, excluding its enclosing guard.
uint32_t lower_count_operands(const Lowering *lowering, uint32_t node);
uint32_t lower_get_operand(const Lowering *lowering, uint32_t node, uint32_t index);

// lower_statement.c
// `drive` is the template whose flags the new drives copy.
void lower_drive(Lowering *lowering, Cell drive, uint32_t guard, uint32_t value);
void lower_write(Lowering *lowering, Cell drive, uint32_t target_node, uint32_t guard,
                 uint32_t value);
uint32_t lower_conditional(Lowering *lowering, uint32_t node);
bool lower_is_sequential(const Lowering *lowering); // the current block, or a task's caller
void lower_statements(Lowering *lowering);

// lower_instance.c: `index` is that of the instance in the current unit.
void lower_instance(Lowering *lowering, uint32_t index);

// simplify.c: detects resets, merges copies, and computes `users` and `is_live`.
void circuit_simplify(Circuit *circuit, CircuitForm form);
