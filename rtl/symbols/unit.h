// The analysis result for one file version and its includes. It contains no paths, and depends on
// other files only through imported macros, so it can be cached by content.
#pragma once

#include "rtl/symbols/branches.h"

// An index range in one of the unit's arrays.
typedef struct {
    uint32_t first, count;
} Span;

// `.member`, or a select.
typedef struct {
    NameHash member;
    TermId selector;
    bool is_range;
} AccessStep;

// A block's read or write of a signal, or of some of its bits or members.
typedef struct {
    uint32_t symbol, scope;
    uint32_t node; // DFG node of the complete reference
    Span steps;
    BranchSet branches;
    EdgeRole role;
    bool is_write;
} Access;

// The inputs from which a DFG node's width and category are computed at link time. An operator's
// operand edges range from `first_edge` to the next node's `first_edge`.
typedef struct {
    uint32_t first_edge; // relative to the block's first edge
    uint32_t payload;    // the symbol of a signal or call; a literal's value; otherwise a TermId
    uint32_t scope;
    uint32_t offset;      // offset in the block's text of the syntax that created the node
    uint16_t syntax_kind; // SyntaxKind of that syntax
} NodeTypeInfo;

// The stored value of '1, and of a literal with x or z digits or over 64 bits. Other literals store
// their 32 most significant bits.
constexpr uint32_t LITERAL_OTHER = UINT32_MAX;

// An assignment, a call that writes, a declaration of constants, an instance or a connection.
typedef struct {
    uint32_t block, node;
    uint32_t instance; // index into Unit.instances, or NO_INDEX
    SourcePosition position;
    uint32_t last_line;
} Statement;

// An item `member: value` of the assignment pattern `node`, which has one for each operand.
typedef struct {
    NameHash member; // 0 for a key that is not an identifier
    uint32_t block, node;
} PatternItem;

// An operand of a concatenation that is connected to a port.
typedef struct {
    Span accesses;
    uint32_t literal_width; // 0 unless it is a sized literal
    bool is_direct;         // as in Connection
} ConnectionPart;

typedef struct {
    PortKey port;
    Span parts;     // empty unless the expression is a concatenation
    Span accesses;  // all recorded as reads, since the port's direction is not yet known
    bool is_direct; // the expression is only a signal reference, which is the last access
    NodeCategory inferred_direction; // direction inferred from the port's name, or NODE_UNKNOWN
    EdgeRole role;                   // ROLE_CLOCK or ROLE_RESET if inferred from the port's name
    uint32_t statement;
    TermId value;  // of a parameter override
    bool is_empty; // `.port()`
} Connection;

typedef struct {
    NameHash module; // 0 for a gate or an alias
    uint32_t symbol, scope, block;
    uint32_t node; // DFG node whose operands are the connections, in order
    uint32_t statement;
    Span connections;
    BranchSet branches;
    bool has_wildcard; // .*
    bool is_array;     // `cell u[3:0] (...)`, which divides a connection among its elements
    bool is_alias;     // an alias statement, whose connections are its operands
} Instance;

typedef struct {
    Block block; // `file` and `dfg` are unset
    SourceRange range;
    Span nodes, edges, accesses;
    uint32_t guard; // index into SymbolTable.guards
    EdgeTiming timing;
    bool has_instances; // its accesses belong to the connections of Unit.instances
} UnitBlock;

typedef struct {
    GArray *blocks; // of UnitBlock, of all kinds, sorted by source range
    SymbolTable symbols;
    GArray *nodes, *type_infos; // parallel arrays of DfgNode and NodeTypeInfo
    GArray *edges, *accesses, *steps, *instances, *connections, *connection_parts;
    GArray *statements, *pattern_items; // both sorted by block
    GArray *names;                      // of char: the distinct identifiers, each NUL-terminated
    GArray *generated_directives;       // of char; see SyntaxTree. Not NUL-terminated
    GArray *missing_includes;           // of IncludeSite; may repeat
    GArray *undefined_macros;           // of UndefinedMacro; may repeat
    GStringChunk *strings;
    Diagnostic diagnostic;
    size_t memory_bytes;
} Unit;

// Calls X(member, element type) for each of a unit's arrays.
// clang-format off
#define UNIT_ARRAYS(X) \
    X(blocks, UnitBlock) X(nodes, DfgNode) X(type_infos, NodeTypeInfo) X(edges, Edge) X(accesses, Access) \
    X(steps, AccessStep) X(instances, Instance) X(connections, Connection) X(symbols.scopes, Scope) \
    X(symbols.symbols, Symbol) X(symbols.imports, Import) X(symbols.terms, Syntax) \
    X(symbols.branches, BranchCondition) X(connection_parts, ConnectionPart) \
    X(symbols.guards, GenerateGuard) X(statements, Statement) X(pattern_items, PatternItem) X(names, char) \
    X(generated_directives, char) X(symbols.union_members, NameHash) \
    X(missing_includes, IncludeSite) X(undefined_macros, UndefinedMacro)
// clang-format on
