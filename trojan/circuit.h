// A design as one graph of signals, operators, guards and drives, flattened across modules. Names
// are stored only for messages and for comparing two versions; no analysis depends on them.
#pragma once

#include "rtl/frontend.h"
#include "rtl/loaded_file.h"
#include "rtl/syntax/operators.h"

// A cell's type is one of these or an Operator. Comparisons are canonicalized to OPERATOR_EQUAL and
// OPERATOR_GREATER_EQUAL, and 1-bit bitwise operators to logical operators.
enum {
    CELL_SIGNAL = OPERATOR_END, // operands: its drives
    CELL_CONSTANT,
    CELL_GUARD, // operands: the enclosing guard and a condition
    CELL_DRIVE  // operands: a guard and the value assigned to `target` under it
};

enum { UNGUARDED = 0 }; // index of the constant-1 cell
// The value of a constant that is too wide for int64_t. All ones is stored as -1.
constexpr int64_t WIDE_CONSTANT_VALUE = INT64_MAX;

typedef struct {
    NameHash name;   // signal or member name; for a constant, a hash that identifies it
    NameHash module; // for a signal, the name of the declaring module or package
    // Identifies it across versions of a design: covers its operands as written, down to the names
    // of signals and the values of constants.
    uint64_t hash;
    int64_t value; // a constant's value, if `is_known`; 1 + the index of a drive of a single bit
    Span operands, users;
    uint32_t width; // 0 if unknown
    uint32_t target;
    uint32_t block, line;
    uint8_t type;
    bool is_known : 1;
    bool is_enum : 1; // an enum constant
    bool is_undeclared : 1;
    bool is_observable : 1; // its value leaves the design, or the analyzed part of it
    bool is_external : 1;   // a signal that may be driven from outside the analyzed logic
    bool is_registered : 1; // a register, or a drive of one
    bool is_partial : 1;    // a drive of a subset of the target's bits
    bool is_register_load
        : 1;            // a drive that copied a `_d` into its `_q` before the two were merged
    bool is_alias : 1;  // a drive that makes its value and its target one net
    bool is_edge : 1;   // a clock-edge guard, or an asynchronous reset signal
    bool is_reset : 1;  // a reset guard or reset drive
    bool is_merged : 1; // replaced by another cell; has no users
    bool is_member
        : 1;           // an assigned struct member or its drive of the struct, until they are split
    bool is_split : 1; // a signal whose readers were redirected to its members or bits, or a member
    bool is_one_hot_select : 1; // an OR of masked values
    bool is_live : 1;           // in the fan-in cone of an observable cell
} Cell;

typedef struct {
    Block block; // includes its text but no DFG
    uint32_t module;
    const LexedFile *lexed_file; // the file that contains the block
    bool is_in_portless_root; // its module has no ports, and no module with ports instantiates it
    uint32_t offset;          // of its first byte in `lexed_file`
} CircuitBlock;

// A named signal, which may since have been merged into another.
typedef struct {
    NameHash name, module;
    const LoadedFile *file;
    uint32_t cell;
    uint32_t drive; // its last drive as written, or 0
    uint32_t width;
    NodeCategory category;
    bool is_register;
    bool is_open; // its module is not inlined, so a port is one of the design's
} Declaration;

typedef struct {
    GArray *cells;
    GArray *operands, *users; // of uint32_t
    GArray *blocks;           // of CircuitBlock
    GArray *declarations;     // of Declaration; empty for CIRCUIT_AS_WRITTEN
    uint32_t module_count;
    SourceTree *tree;
    GPtrArray *files;    // of LoadedFile
    uint32_t file_count; // of design files, which precede those that are only included
} Circuit;

typedef enum {
    // Inlines functions and instances, splits structs, and gives equivalent logic one form.
    CIRCUIT_NORMALIZED,
    // Only flattens modules that have one instance. NOODLE's features are defined on this form.
    CIRCUIT_AS_WRITTEN
} CircuitForm;

// Takes ownership of `tree`, and adds the files that exceed a limit to tree->unread.
Status circuit_build(Circuit **out, SourceTree *tree, Frontend *frontend);
// Returns the design of `circuit` as CIRCUIT_AS_WRITTEN. It has no `tree`.
Circuit *circuit_lower_as_written(const Circuit *circuit);
void circuit_free(Circuit *circuit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Circuit, circuit_free)

// The returned pointer is invalidated when a cell is added.
static inline Cell *circuit_get_cell(const Circuit *circuit, uint32_t cell) {
    return &g_array_index(circuit->cells, Cell, cell);
}

static inline uint32_t circuit_get_operand(const Circuit *circuit, uint32_t cell, uint32_t index) {
    return g_array_index(circuit->operands, uint32_t,
                         circuit_get_cell(circuit, cell)->operands.first + index);
}

static inline const CircuitBlock *circuit_get_block(const Circuit *circuit, uint32_t cell) {
    return &g_array_index(circuit->blocks, CircuitBlock, circuit_get_cell(circuit, cell)->block);
}

// Equal for cells on the same source line.
static inline uint64_t circuit_make_line_key(const Circuit *circuit, uint32_t cell) {
    return name_combine_hashes((uintptr_t)circuit_get_block(circuit, cell)->block.file,
                               circuit_get_cell(circuit, cell)->line);
}

static inline bool circuit_is_constant(const Circuit *circuit, uint32_t cell) {
    return circuit_get_cell(circuit, cell)->type == CELL_CONSTANT;
}

// Loop header that declares `item` and iterates over the uint32_t elements of `array` in `span`.
#define FOR_EACH_IN_SPAN(item, array, span)                                                        \
    for (uint32_t item##_next = (span).first, item##_end = item##_next + (span).count, (item) = 0; \
         item##_next < item##_end && ((item) = g_array_index(array, uint32_t, item##_next), true); \
         item##_next++)
#define FOR_EACH_OPERAND(item, circuit, cell)                                                      \
    FOR_EACH_IN_SPAN(item, (circuit)->operands, circuit_get_cell(circuit, cell)->operands)
#define FOR_EACH_USER(item, circuit, cell)                                                         \
    FOR_EACH_IN_SPAN(item, (circuit)->users, circuit_get_cell(circuit, cell)->users)

// Appends `cell` with `operands`, and returns its index.
uint32_t circuit_add_cell(Circuit *circuit, Cell cell, const uint32_t *operands,
                          uint32_t operand_count);

// Follows wires that only alias an expression, and returns that expression's cell.
uint32_t circuit_resolve_wires(const Circuit *circuit, uint32_t cell);
// Skips logical negations, inverting *positive for each.
uint32_t circuit_strip_negations(bool *positive, const Circuit *circuit, uint32_t cell);
// Skips bit and range selects, and returns the cell that they select from.
uint32_t circuit_strip_selects(const Circuit *circuit, uint32_t cell);
// Returns the name of `signal` if it occurs in the block of `context_cell`, otherwise NULL. The
// caller frees it.
char *circuit_find_signal_name(const Circuit *circuit, uint32_t signal, uint32_t context_cell);
