// Replaces a design's identifiers and preserves its structure (section 6.6 of the paper). An
// identifier always maps to the same placeholder, so equal blocks stay equal.
#pragma once

#include "rtl/design/design.h"

// Replaces each identifier in `text` with VAR_<number>. Removes comments and string contents;
// preserves keywords, system tasks, numbers and line breaks. The caller frees the result.
char *anonymize_text(const char *text);

// Rehashes the node names of `dfg`. `owner` takes ownership of the new node array.
void anonymize_dfg(Dfg *dfg, Design *owner);

// Anonymizes the file names, module names and, where present, the texts and DFGs of `design`.
void anonymize_design(Design *design);
