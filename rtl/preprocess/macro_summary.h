// The macros that a file version defines and uses. It is enough to propagate macros between files,
// so that a cached file is not lexed again.
#pragma once

#include "rtl/preprocess/conditionals.h"

#include <glib.h>

typedef enum : uint8_t {
    MACRO_CONDITIONAL, // `name` is the condition, or empty
    MACRO_INCLUDE,
    MACRO_DEFINE,
    MACRO_UNDEFINE, // an empty `name` is `undefineall
    MACRO_REFERENCE
} MacroEntryKind;

enum {
    REFERENCE_CALL = 1,
    REFERENCE_CONDITION = 2,
    REFERENCE_PREFIX = 4, // the name is built by token pasting, or is a macro argument
};

typedef struct {
    MacroEntryKind kind;
    ConditionalKind conditional;
    uint8_t reference_flags;
    uint32_t include_index;
    const char *name;
    // For MACRO_DEFINE:
    uint32_t reference_count; // the references in its body are the entries that follow it
    const char *text;         // the whole directive
    uint64_t token_hash;
} MacroEntry;

// Borrows its strings.
typedef struct {
    // Of MacroEntry, in source order. Holds only the includes if `is_passive`.
    GArray *directives;
    GArray *references;  // of MacroEntry: the distinct references outside macro bodies
    GArray *definitions; // of uint32_t: indices into `directives`, sorted by name
    bool is_passive;     // the file has no `define, `undef or conditional `include
} MacroSummary;

typedef struct LexedFile LexedFile;

// The strings are stored in lexed->names.
MacroSummary macro_summary_new(LexedFile *lexed);
// Returns the summary of a file with the directives of `second` appended to those of `first`.
MacroSummary macro_summary_concatenate(const MacroSummary *first, const MacroSummary *second);
MacroSummary macro_summary_ref(const MacroSummary *summary);
void macro_summary_clear(MacroSummary *summary);

// Iterates over the definitions of `name`, in any branch: pass NULL as `previous` to get the first.
// Returns NULL after the last.
const uint32_t *macro_summary_find_definition(const MacroSummary *summary, const char *name,
                                              const uint32_t *previous);
