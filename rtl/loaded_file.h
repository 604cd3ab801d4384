// A file of a SourceTree with its resolved includes and its unit.
#pragma once

#include "rtl/serialize.h"
#include "rtl/source/sources.h"

typedef struct LoadedFile LoadedFile;
struct LoadedFile {
    SourceFile source;
    FileDependencies dependencies;
    LexedFile *lexed;      // NULL if the disk cache made lexing unnecessary
    LoadedFile **includes; // parallel to dependencies.includes; NULL where not found
    bool is_included;      // by another file
    // Set only for design files:
    Unit *unit;
    GPtrArray *inputs; // of LoadedFile; indexed by SourceRange.input
    ContentKey unit_key;

    // Private to the loader:
    GPtrArray *imports;          // see MacroContext; NULL if empty
    LexedFile *generated;        // the directives that its macro calls expand to; may be NULL
    MacroSummary written_macros; // with `generated`: dependencies.macros without those
    GBytes *content;
    const LoadedFile *listed_by;
    int32_t input_index;
    GArray *include_targets;
};
