// Bounds the size of a tool's result, which takes up an agent's context window.
#pragma once

#include "base/json.h"

enum { MCP_MAX_RESULT_BYTES = 20000 };

// Shortens long strings, and removes entries from the ends of the top-level arrays of `document`
// until its text fits. "omitted" then has the number removed from each.
Status mcp_limit_result(json_t *document);

char *mcp_format_result(const json_t *document); // the caller frees the text
