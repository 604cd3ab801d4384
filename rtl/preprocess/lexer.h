// A file version before preprocessing: its normalized text, tokens and directives.
#pragma once

#include "rtl/design/unread.h"
#include "rtl/preprocess/macro_summary.h"
#include "rtl/syntax/syntax.h"

enum { NO_BRANCH = -1 };

// The error that caused a file to be only partially parsed.
typedef struct {
    const char *message; // static string; NULL if there is no error
    uint32_t line;
    uint32_t input; // index into the InputFile array; 0 is the file itself
    UnreadCause cause;
} Diagnostic;

// A branch opened by `ifdef, `ifndef, `elsif or `else. Branches are stored in source order.
typedef struct {
    const char *macro; // NULL for `else
    bool is_negated;   // `ifndef
    int32_t parent;    // index of the enclosing branch, or NO_BRANCH
    int32_t previous;  // index of the preceding branch of the same conditional, or NO_BRANCH
    bool is_empty;     // it has no tokens
    bool has_logic;    // outside nested branches, it has text that can be part of a block
} IfdefBranch;

typedef enum {
    DIRECTIVE_CONDITIONAL, // a conditional directive; `index` is the branch of the following text
    DIRECTIVE_INCLUDE,     // `index` is an index into LexedFile.includes
    DIRECTIVE_VALUE_MACRO, // a macro call where an expression is required
    DIRECTIVE_STATEMENT_MACRO, // a macro call where a statement is required
    DIRECTIVE_DEFINE,          // an empty span before a `define; `index` is its last token
    DIRECTIVE_UNDEFINE, // an empty span before an `undef, or an `undefineall, which has no name
    DIRECTIVE_IGNORED   // an `include that cannot be resolved
} DirectiveKind;

// A directive or macro call that may need rewriting before parsing.
typedef struct {
    DirectiveKind kind;
    uint32_t start, end;
    int32_t index;
    const char *name; // of the macro or the included file; a conditional's condition
    ConditionalKind conditional;
} DirectiveSpan;

struct LexedFile {
    char *text; // valid UTF-8 with LF line endings and no byte order mark
    uint32_t size;
    GArray *tokens;      // of RawToken
    GArray *line_starts; // of uint32_t
    GArray *branches;    // of IfdefBranch
    GArray *directives;  // of DirectiveSpan, in source order
    GArray *includes;    // of DirectiveSpan
    MacroSummary macros;
    GStringChunk *names;
    bool has_include_guard; // branch 0 is an include guard
    bool has_declarations;  // it has an `include, or a semicolon outside macro bodies
    Diagnostic diagnostic;
};

// Returns an atomically reference-counted box (see g_atomic_rc_box_acquire).
LexedFile *lexed_file_new(GBytes *content);
// The same, but only `text`, `size` and `line_starts` are set.
LexedFile *lexed_file_new_without_tokens(GBytes *content);
void lexed_file_clear(void *lexed);
size_t lexed_file_estimate_memory(const LexedFile *lexed);

uint32_t lexed_file_get_line(const LexedFile *lexed, uint32_t offset);
// Returns the first token that starts at or after `offset`, possibly TOKEN_EndOfFile.
const RawToken *lexed_file_find_token(const LexedFile *lexed, uint32_t offset);
// Hashes the tokens that start in [start, end).
uint64_t lexed_file_hash_tokens(const LexedFile *lexed, uint32_t start, uint32_t end);
