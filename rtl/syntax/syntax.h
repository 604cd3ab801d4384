// slang's tokens and syntax trees as flat arrays, filled by slang_bridge.cpp for use from C.
#pragma once

#include "syntax_kinds.h"

#include <glib.h>
#include <stdint.h>

G_BEGIN_DECLS

const char *syntax_get_parser_version(void);

// A token before preprocessing.
typedef struct {
    uint32_t start, end; // byte offsets
    uint16_t kind;       // SyntaxKind
} RawToken;

// Returns an array of RawToken that ends with TOKEN_EndOfFile.
GArray *syntax_lex(const char *text, size_t size);

typedef uint64_t NameHash; // the hash of an identifier; 0 for none
constexpr uint64_t NUMBER_UNKNOWN = UINT64_MAX;

NameHash name_compute_hash(const char *text, size_t length);

// Combines two hashes; not commutative.
static inline uint64_t name_combine_hashes(uint64_t first, uint64_t second) {
    uint64_t mixed = (first ^ ((second + 1) * 0x9E3779B97F4A7C15U)) * 0xD6E8FEB86659FD93U;
    return mixed ^ (mixed >> 29);
}

// A node or a token. A tree is an array in pre-order, so a node's subtree follows it. Attributes,
// commas, all brackets and synthesized tokens are omitted, except for the parenthesis that
// distinguishes `.port()` from `.port`.
typedef struct {
    const char *text; // token text, `length` bytes; not NUL-terminated
    uint64_t value;   // an integer token's value or NUMBER_UNKNOWN; an identifier's hash
    uint32_t length;
    uint32_t size;       // number of nodes in the subtree, including this one
    uint32_t start, end; // byte offsets; a macro expansion has those of the whole call
    uint16_t kind;       // SyntaxKind
} Syntax;

// A call of an undefined macro, which the parser drops with its arguments.
typedef struct {
    uint32_t offset;  // of the call, or of the outermost call that expands to it
    const char *name; // with the backtick
} DroppedCall;

typedef struct {
    const Syntax *root;
    const DroppedCall *dropped_calls;
    uint32_t dropped_call_count;
    // The `define and `undef directives that macro calls expand to, a line each, and the later
    // directives for those names. NULL if there are none.
    const char *generated_directives;
    uint32_t error_count;  // missing or skipped tokens
    uint32_t error_offset; // byte offset of the first error
    const char *error_message;
    bool limit_exceeded; // a ParseGuard limit was exceeded, and the tree is empty
} SyntaxTree;

// Parses `text`, which must not include other files. `defines` is NULL or NULL-terminated. With
// `use_verilog_keywords`, SystemVerilog-only keywords are ordinary identifiers.
SyntaxTree *syntax_parse(const char *text, size_t size, char *const *defines,
                         bool use_verilog_keywords);
void syntax_tree_free(SyntaxTree *tree);

#define SYNTAX_FOR_EACH_CHILD(child, node)                                                         \
    for (const Syntax *(child) = (node) + 1; (child) < (node) + (node)->size;                      \
         (child) += (child)->size)

static inline bool syntax_is_token(const Syntax *node) {
    return node->kind >= TOKEN_Unknown;
}

// These accept a NULL `node`, and return NULL if there is no such child.
const Syntax *syntax_get_child(const Syntax *node, int index); // `index` skips tokens
const Syntax *syntax_get_last_child(const Syntax *node);       // the last child that is not a token
const Syntax *syntax_find_child(const Syntax *node, SyntaxKind kind);

NameHash syntax_get_name(const Syntax *node); // hash of the first identifier child, or 0
bool syntax_is_literal(const Syntax *node);
uint32_t syntax_get_literal_width(const Syntax *literal); // 0 if `literal` has no intrinsic width
// Skips parentheses and other nodes that only wrap an expression. `node` may be NULL.
const Syntax *syntax_unwrap_expression(const Syntax *node);

G_END_DECLS
