// Serialization for the disk cache. Structs are written in their in-memory layout, so only the
// build that wrote them may read them; the cache's namespace is the build ID.
#pragma once

#include "rtl/symbols/unit.h"

typedef struct {
    const char *name; // a file name, or a macro call such as `HEADER
    uint32_t line;
} IncludeDirective;

// The per-file data that is needed even when the file's unit is cached.
typedef struct {
    GArray *includes;      // of IncludeDirective
    Diagnostic diagnostic; // from the lexer
    MacroSummary macros;
    GStringChunk *names; // owns the names; NULL if they are borrowed from a LexedFile
} FileDependencies;

FileDependencies file_dependencies_from_lexed(const LexedFile *lexed); // borrows from `lexed`
void file_dependencies_clear(FileDependencies *dependencies);
GBytes *file_dependencies_to_bytes(const FileDependencies *dependencies);
FileDependencies file_dependencies_from_bytes(GBytes *bytes);

GBytes *unit_to_bytes(const Unit *unit);
Unit *unit_from_bytes(GBytes *bytes);
