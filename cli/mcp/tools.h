// The MCP tools: locate, trace and scan, as tools.json declares them.
#pragma once

#include "api/cleanup.h"
#include "base/json.h"

typedef struct {
    rtlens_context *context;
    const char *const *default_paths;
} McpTools;

json_t *mcp_tools_list(void);
char *mcp_tools_format_instructions(const McpTools *tools);

// Returns a CallToolResult, which reports any failure of the tool, or NULL if there is no tool
// `name`. `arguments` is an object, null or NULL.
json_t *mcp_tools_call(const McpTools *tools, const char *name, json_t *arguments);
