// Maps between templates and the RTL generated from them, by path conventions.
#pragma once

#include "rtl/source/sources.h"

// Finds the source of `copy`: a template, or a plain file that the generator copies. Returns false
// if there is none.
bool template_find_origin(SourceFile *origin, SourceTree *tree, const char *copy);

// Appends the template's outputs to `copies`, an array of SourceFile. They may be outside the
// tree's paths.
void template_find_copies(GArray *copies, SourceTree *tree, const char *template_path);

// Finds the register description (.hjson or .rdl) that the generated file `path` came from, by its
// name, beside it or in a neighboring directory. Returns false if there is none.
bool template_find_register_source(SourceFile *source, SourceTree *tree, const char *path);
