// Adds source text to a tool's result, so that an agent need not open the files.
#pragma once

#include "base/json.h"

// Sets "lines", an object from line number to text, in each entry of the arrays `list_names`
// (NULL-terminated) of `document`. An entry has "file", "first_line" and "last_line". Of a long
// range, the lines around its "line" or its first "best_lines" are given, or else the first ones.
Status mcp_add_source_lines(json_t *document, const char *const *list_names);
