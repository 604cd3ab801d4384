// Selects the macros that each design file takes from other files. A file imports only those that
// it can reach, so an edit to any other macro leaves its cache key unchanged.
#pragma once

#include "rtl/loaded_file.h"

typedef struct {
    const GPtrArray *files;          // of LoadedFile, with includes resolved
    const GPtrArray *named_files;    // those compiled in order, before the others; may repeat
    const GPtrArray *excluded_files; // searched for macros that no member of `files` defines
    const LexedFile *predefined;     // from macro_imports_lex_defines; must outlive the imports
} MacroSources;

// Returns the command line's macros as a source file. `defines` may be NULL.
LexedFile *macro_imports_lex_defines(char *const *defines);

// Sets `imports` in each file that has `inputs`. Returns false if a file needs a macro that is
// defined nowhere.
bool macro_imports_resolve(const MacroSources *sources);
