// The macros that a set of files, in no particular order, defines in one way only.
#pragma once

#include "rtl/loaded_file.h"

// Both maps go from a name to a MacroEntry, or to NULL if its definitions differ.
typedef struct {
    GHashTable *declared; // the definitions in all branches
    // Private:
    GHashTable *active; // computed on first use
    const GPtrArray *files;
    const MacroSummary *predefined;
} MacroTable;

// Borrows `files`, an array of LoadedFile, and `predefined`.
MacroTable macro_table_new(const GPtrArray *files, const MacroSummary *predefined);
void macro_table_clear(MacroTable *table);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MacroTable, macro_table_clear)

// Returns the one definition of `name` that is in effect at the end of a file, or NULL. Definitions
// in inactive branches, and those removed by an `undef, do not count.
const MacroEntry *macro_table_find_active(MacroTable *table, const char *name);

// Returns the contents of the string literal that `name` is defined as, or NULL if it has another
// body or several definitions. A predefined macro takes precedence. The caller frees the result.
char *macro_table_copy_string(const MacroTable *table, const char *name);
