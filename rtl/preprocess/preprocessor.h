// Parses a file in one preprocessor configuration, with its includes inlined.
#pragma once

#include "rtl/preprocess/lexer.h"

enum { INCLUDE_MISSING = -1, MAX_INCLUDE_DEPTH = 64 };

// The macros that a file starts with.
typedef struct {
    char *const *defines;     // NAME or NAME=VALUE; NULL if all `ifdef branches are parsed
    const GPtrArray *imports; // of MacroEntry: other files' `define and `undef; may be NULL
} MacroContext;

// An `include: `index` is an index into the LexedFile.includes of `input`.
typedef struct {
    uint32_t input, index;
} IncludeSite;

// The first call of an undefined macro in `input`.
typedef struct {
    uint32_t input, line;
    bool is_value; // the call was read as a name; otherwise it was dropped
    char name[64]; // truncated; without the backtick
} UndefinedMacro;

// An array of InputFile holds a file, at index 0, and its transitive includes.
typedef struct {
    const LexedFile *lexed;
    int32_t *include_targets; // for each of lexed->includes, an array index or INCLUDE_MISSING
} InputFile;

// A byte range in one InputFile.
typedef struct {
    uint32_t input, start, end;
} SourceRange;

// A line of one InputFile. Line 0 means unknown.
typedef struct {
    uint32_t input, line;
} SourcePosition;

typedef struct {
    const InputFile *inputs;
    SyntaxTree *tree;
    GArray *inclusions, *source_map; // map offsets in the parsed buffer back to the inputs
    Diagnostic diagnostic;
    GArray *missing_includes; // of IncludeSite, in active text
    GArray *value_macros;     // of UndefinedMacro: all calls that were read as names
    // Per `ifdef branch of inputs[0]:
    bool *active_branches;
    bool *condition_values; // whether its macro is defined where the branch starts
} ParsedConfig;

// `active_branches` selects the `ifdef branches of inputs[0]. If it is NULL, `macros` selects
// them, as it always does in included files.
ParsedConfig *parsed_config_new(const InputFile *inputs, uint32_t input_count,
                                const bool *active_branches, MacroContext macros);
void parsed_config_free(ParsedConfig *config);

// Returns the source range of `node`. A node that spans files is attributed to the file that
// includes the others.
SourceRange parsed_config_get_range(const ParsedConfig *config, const Syntax *node);

// Returns the position of `offset`, such as Syntax.start, in the parsed buffer.
SourcePosition parsed_config_get_position(const ParsedConfig *config, uint32_t offset);

// Appends an UndefinedMacro to `macros` for each distinct input and name.
void parsed_config_list_undefined_macros(GArray *macros, const ParsedConfig *config,
                                         const InputFile *inputs);
