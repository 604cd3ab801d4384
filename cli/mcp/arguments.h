// Validates a tool's arguments against the subset of JSON Schema that tools.json uses.
#pragma once

#include "base/json.h"

// *out receives `arguments`, which may be NULL, with the defaults of `schema` for those that are
// absent or null.
Status mcp_arguments_parse(json_t **out, json_t *arguments, const json_t *schema);
