// JSON-RPC and the Model Context Protocol: revision 2026-07-28, whose requests each carry their
// version, and the earlier revisions, which start with `initialize`.
#pragma once

#include "cli/mcp/tools.h"

typedef struct {
    McpTools tools;
    bool is_initialized; // by a client of an earlier revision
} McpServer;

typedef enum {
    JSONRPC_PARSE_ERROR = -32700,
    JSONRPC_INVALID_REQUEST = -32600,
    JSONRPC_METHOD_NOT_FOUND = -32601,
    JSONRPC_INVALID_PARAMS = -32602,
    MCP_UNSUPPORTED_PROTOCOL_VERSION = -32022,
} McpErrorCode;

// Returns the response to one line of input, or NULL if none is due.
json_t *mcp_handle_message(McpServer *server, const char *text, size_t size);

// Returns an error response. `id` is NULL if the request's could not be read.
json_t *mcp_make_error(json_t *id, McpErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
