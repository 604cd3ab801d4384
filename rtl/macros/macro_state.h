// The macros defined at one point of a compilation, computed from the files' summaries.
#pragma once

#include "rtl/loaded_file.h"

typedef struct {
    GHashTable *macros; // name -> MacroEntry: the last active `define or `undef
    // The command line's macros, which a `define does not override, as in slang. Each has an
    // `undef too, which marks it as removed after an `undefineall.
    const MacroSummary *predefined;
    GHashTable *external; // name -> MacroEntry or NULL: other files' macros. May be NULL
} MacroState;

// `predefined` and `external` are borrowed.
MacroState macro_state_new(const MacroSummary *predefined, GHashTable *external);
void macro_state_clear(MacroState *state);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MacroState, macro_state_clear)

// Applies the active directives of `file` and of the files that it includes.
void macro_state_apply_file(MacroState *state, const LoadedFile *file);

// Returns the first definition of `name` in `summary`, or NULL.
const MacroEntry *macro_find_definition(const MacroSummary *summary, const char *name);
// Whether `file` or one of its inputs defines `name`, in any branch.
bool macro_is_local(const LoadedFile *file, const char *name);
