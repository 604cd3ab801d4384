// The models' input: blocks, each with its text and data-flow graph (DFG), connected by the
// design-wide topology graph (DTG). A Design is built by the front end or read from a dataset.
//
// Enum values are stored in shards and index trained weights, so they are append-only.
#pragma once

#include "base/json.h"
#include "base/pack.h"
#include "rtl/design/unread.h"

#include <stdint.h>

typedef enum {
    BLOCK_ASSIGN,
    BLOCK_ALWAYS,
    BLOCK_ALWAYS_FF,
    BLOCK_ALWAYS_COMB,
    BLOCK_ALWAYS_LATCH,
    BLOCK_NET_ASSIGN,
    BLOCK_INSTANCE,
    BLOCK_FUNCTION,
    BLOCK_PARAMETER,
    BLOCK_TYPEDEF,
    BLOCK_KIND_COUNT
} BlockKind;

typedef uint32_t BlockKindMask; // bit (1 << kind) is set for each selected BlockKind
enum { BLOCK_KINDS_PAPER = (1 << BLOCK_NET_ASSIGN) - 1 };

// How a value is used.
typedef enum : uint8_t {
    ROLE_DATA,
    ROLE_PREDICATE, // the condition of an if, case, loop or ?:
    ROLE_INDEX,     // selects bits or elements
    ROLE_CLOCK,
    ROLE_RESET,
    ROLE_EVENT, // any other entry of a sensitivity list
    ROLE_COUNT
} EdgeRole;

typedef enum : uint8_t {
    TIMING_COMBINATIONAL,
    TIMING_SEQUENTIAL,
    TIMING_LATCH,
    TIMING_COUNT
} EdgeTiming;

// A directed edge from driver to reader: between nodes in a DFG, or between blocks in the DTG.
typedef struct {
    uint32_t from, to;
    EdgeRole role;
    EdgeTiming timing;
} Edge;

typedef enum : uint8_t {
    NODE_UNKNOWN, // a name whose declaration was not found
    NODE_INPUT,
    NODE_OUTPUT,
    NODE_INOUT,
    NODE_NET,
    NODE_VARIABLE,
    NODE_PARAMETER, // also a genvar
    NODE_ENUM_VALUE,
    NODE_CONSTANT,
    NODE_OPERATOR,
    NODE_CATEGORY_COUNT
} NodeCategory;

enum { MAX_OPERATOR_TYPES = 64 }; // exclusive upper bound of Operator (rtl/syntax/operators.h)

// In every field, 0 means missing; the model substitutes a learned default.
typedef struct {
    uint32_t name_hash;
    uint32_t width; // in bits
    NodeCategory category;
    uint8_t operator_type; // an Operator, less than MAX_OPERATOR_TYPES
} DfgNode;

typedef struct {
    const DfgNode *nodes; // at least one if DESIGN_DFGS was requested
    const Edge *edges;
    uint32_t node_count, edge_count;
} Dfg;

typedef struct {
    const char *file;
    const char *module; // "" outside any module, interface or package
    uint32_t first_line, last_line;
    BlockKind kind;
    const char *text;    // the statement's source text: valid UTF-8 with LF line endings
    const char *comment; // leading and trailing comments, or ""; set whenever `text` is
    uint64_t token_hash; // hash of the tokens only, excluding comments, whitespace and position
    Dfg dfg;
    const char *template_path; // template that `file` was generated from; NULL if unknown
    uint32_t text_id, dfg_id;  // content IDs within a dataset; otherwise 0
} Block;

typedef struct {
    Block *blocks; // sorted by file, then by offset
    Edge *edges;   // the DTG; parallel edges are not merged
    uint32_t block_count, edge_count;
    GPtrArray *storage; // of GBytes: owns the memory that `blocks` points into
    CacheKey key;       // content hash, set by the front end; otherwise 0
    Unread unread;      // sorted; set by the front end, and not covered by `key`
} Design;

// Optional parts to build or read. Locations, kinds and token hashes are always present.
typedef enum [[clang::flag_enum]] {
    DESIGN_TEXTS = 1,
    DESIGN_DFGS = 2,
    DESIGN_DTG = 4,
    DESIGN_ALL_PARTS = DESIGN_TEXTS | DESIGN_DFGS | DESIGN_DTG,
    DESIGN_MODULE_GAPS = 8 // missing modules and netlists in Design.unread; not stored in datasets
} DesignParts;

Design *design_new(void);
// Transfers ownership of the g_malloc'ed `memory` to `design`. Returns `memory`.
void *design_adopt_memory(Design *design, void *memory);
void design_free(Design *design); // also frees `blocks` and `edges`
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Design, design_free)

extern const char *const block_kind_names[]; // all three are NULL-terminated
extern const char *const edge_role_names[];
extern const char *const edge_timing_names[];

// `names` is NULL-terminated.
Status block_kinds_parse(BlockKindMask *kinds, char *const *names);

// Returns {"file", "first_line", "last_line", "kind", "module"}, plus "template" if known.
json_t *block_to_json(const Block *block);
