// Cuts a file into items, the units that sites consist of: statements, statement headers, `case`
// items, ports, parameters, connections, enum members, struct fields and directives.
//
// It follows the grammar's nesting on unpreprocessed text, so it covers every `ifdef branch and
// macro body, tolerates syntax errors, and links without slang.
#pragma once

#include <glib.h>
#include <stdint.h>

enum { MAX_SITE_LINES = 10 };

// These values index trained weights, so they are append-only.
typedef enum : uint8_t {
    ITEM_OTHER,
    ITEM_MODULE, // also an interface or a package
    ITEM_INPUT,
    ITEM_OUTPUT,
    ITEM_PORT, // any other entry of a port list
    ITEM_PARAMETER,
    ITEM_DECLARATION,
    ITEM_TYPEDEF,
    ITEM_ENUM_MEMBER,
    ITEM_FIELD,
    ITEM_DEFINE,
    ITEM_DIRECTIVE,
    ITEM_ASSIGN,
    ITEM_BLOCKING,
    ITEM_NONBLOCKING,
    ITEM_ALWAYS,
    ITEM_IF,
    ITEM_ELSE,
    ITEM_CASE,
    ITEM_CASE_ITEM,
    ITEM_LOOP,
    ITEM_INSTANCE,
    ITEM_CONNECTION,
    ITEM_FUNCTION,
    ITEM_CALL, // of a macro or a system task, or an assertion
    ITEM_END,
    ITEM_KIND_COUNT
} ItemKind;
extern const char *const item_kind_names[]; // NULL-terminated

typedef enum [[clang::flag_enum]] {
    ITEM_IN_PROCESS = 1,
    ITEM_IN_CLOCKED_PROCESS = 2,
    ITEM_IN_RESET_BRANCH = 4,
    ITEM_IN_FUNCTION = 8,
    ITEM_IN_CONDITIONAL = 16,  // under an `ifdef
    ITEM_IN_VERIFICATION = 32, // formal-only or simulation-only code
    ITEM_IS_FRAGMENT = 64,     // one line of a statement of more than MAX_SITE_LINES lines
    ITEM_STARTS_PARAGRAPH = 128
} ItemFlag;

enum : uint32_t { ITEM_NO_PARENT = UINT32_MAX };

typedef struct {
    uint32_t first_line, last_line; // 1-based; at most MAX_SITE_LINES lines
    uint32_t start, end;            // byte offsets of the first token and of the last line's end
    uint32_t parent;                // index of the earlier item that encloses this one
    ItemKind kind;
    uint8_t flags;              // of ItemFlag
    uint8_t depth;              // the number of enclosing `begin`s, `case`s and lists, saturated
    uint8_t comment_line_count; // comment lines directly above, saturated
} Item;

// Returns an array of Item, in source order. Items share no line, and cover every line with code.
// Linear in `size`, which must be below 4 GiB.
GArray *items_cut(const char *text, size_t size);
