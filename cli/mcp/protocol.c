#include "cli/mcp/protocol.h"

#include "base/bom.h"

#include <string.h>

#define META_PREFIX "io.modelcontextprotocol/"
#define STATELESS_VERSION "2026-07-28"

static const char *const handshake_versions[] = {"2025-11-25", "2025-06-18", "2025-03-26",
                                                 "2024-11-05", NULL};

enum { CACHE_TTL_MS = 3600 * 1000 }; // the tools are fixed for the life of the process

typedef struct {
    json_t *id, *params;
    const char *method;
    bool is_stateless;
} Request;

json_t *mcp_make_error(json_t *id, McpErrorCode code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return json_pack("{s:s, s:O*, s:{s:i, s:o}}", "jsonrpc", "2.0", "id", id, "error", "code", code,
                     "message", json_make_string(message));
}

static json_t *make_server_info(void) {
    return json_pack("{s:s, s:s}", "name", "rtlens", "version", rtlens_get_version());
}

// Takes ownership of `result`.
static json_t *make_response(const Request *request, json_t *result) {
    if (request->is_stateless) {
        json_object_update_new(result,
                               json_pack("{s:s, s:{s:o}}", "resultType", "complete", "_meta",
                                         META_PREFIX "serverInfo", make_server_info()));
    }
    return json_pack("{s:s, s:O, s:o}", "jsonrpc", "2.0", "id", request->id, "result", result);
}

static json_t *make_cacheable_response(const Request *request, json_t *result) {
    if (request->is_stateless) {
        json_object_update_new(
            result, json_pack("{s:i, s:s}", "ttlMs", CACHE_TTL_MS, "cacheScope", "private"));
    }
    return make_response(request, result);
}

static json_t *describe_server(const McpServer *server) {
    g_autofree char *instructions = mcp_tools_format_instructions(&server->tools);
    return json_pack("{s:{s:{}}, s:o}", "capabilities", "tools", "instructions",
                     json_make_string(instructions));
}

static json_t *handle_initialize(McpServer *server, const Request *request) {
    const char *version = json_string_value(json_object_get(request->params, "protocolVersion"));
    if (!version) {
        return mcp_make_error(request->id, JSONRPC_INVALID_PARAMS,
                              "params.protocolVersion must be a string");
    }
    server->is_initialized = true;
    json_t *result = describe_server(server);
    version = g_strv_contains(handshake_versions, version) ? version : handshake_versions[0];
    json_object_update_new(result, json_pack("{s:s, s:o}", "protocolVersion", version, "serverInfo",
                                             make_server_info()));
    return make_response(request, result);
}

static json_t *handle_tool_call(McpServer *server, const Request *request) {
    const char *name = json_string_value(json_object_get(request->params, "name"));
    json_t *arguments = json_object_get(request->params, "arguments");
    if (!name || (arguments && !json_is_object(arguments) && !json_is_null(arguments))) {
        return mcp_make_error(request->id, JSONRPC_INVALID_PARAMS,
                              "params.name must be a string, and params.arguments an object");
    }
    json_t *result = mcp_tools_call(&server->tools, name, arguments);
    return result ? make_response(request, result)
                  : mcp_make_error(request->id, JSONRPC_INVALID_PARAMS,
                                   "unknown tool '%.100s'; expected locate, trace or scan", name);
}

// Returns an error response, or NULL if `meta` is valid for a stateless request.
static json_t *check_metadata(json_t *id, const json_t *meta) {
    json_t *version = json_object_get(meta, META_PREFIX "protocolVersion");
    if (json_is_string(version) && !g_str_equal(json_string_value(version), STATELESS_VERSION)) {
        json_t *response =
            mcp_make_error(id, MCP_UNSUPPORTED_PROTOCOL_VERSION, "Unsupported protocol version");
        json_object_set_new(
            json_object_get(response, "error"), "data",
            json_pack("{s:[s], s:O}", "supported", STATELESS_VERSION, "requested", version));
        return response;
    }
    if (!json_is_string(version) ||
        !json_is_object(json_object_get(meta, META_PREFIX "clientCapabilities"))) {
        return mcp_make_error(id, JSONRPC_INVALID_PARAMS,
                              "without 'initialize', params._meta must have " META_PREFIX
                              "protocolVersion and " META_PREFIX "clientCapabilities");
    }
    return NULL;
}

static json_t *dispatch_request(McpServer *server, Request request) {
    if (g_str_equal(request.method, "initialize")) {
        return handle_initialize(server, &request);
    }
    const json_t *meta = json_object_get(request.params, "_meta");
    bool has_version = json_object_get(meta, META_PREFIX "protocolVersion");
    if (!has_version && g_str_equal(request.method, "ping")) {
        return make_response(&request, json_object());
    }
    bool is_discovery = g_str_equal(request.method, "server/discover");
    request.is_stateless = has_version || is_discovery || !server->is_initialized;
    json_t *error = request.is_stateless ? check_metadata(request.id, meta) : NULL;
    if (error) {
        return error;
    }
    if (is_discovery) {
        json_t *result = describe_server(server);
        json_object_set_new(result, "supportedVersions", json_pack("[s]", STATELESS_VERSION));
        return make_cacheable_response(&request, result);
    }
    if (g_str_equal(request.method, "tools/list")) {
        return make_cacheable_response(&request, json_pack("{s:o}", "tools", mcp_tools_list()));
    }
    if (g_str_equal(request.method, "tools/call")) {
        return handle_tool_call(server, &request);
    }
    return mcp_make_error(request.id, JSONRPC_METHOD_NOT_FOUND, "unknown method '%.100s'",
                          request.method);
}

static json_t *handle_request(McpServer *server, const json_t *message) {
    Request request = {.id = json_object_get(message, "id"),
                       .params = json_object_get(message, "params"),
                       .method = json_string_value(json_object_get(message, "method"))};
    bool is_response = json_object_get(message, "result") || json_object_get(message, "error");
    if (request.method ? !request.id : is_response) {
        return NULL; // no notification needs an action: a call cannot be canceled
    }
    bool has_valid_id = json_is_string(request.id) || json_is_integer(request.id);
    if (!has_valid_id || !request.method || (request.params && !json_is_object(request.params)) ||
        g_strcmp0(json_string_value(json_object_get(message, "jsonrpc")), "2.0") != 0) {
        return mcp_make_error(has_valid_id ? request.id : NULL, JSONRPC_INVALID_REQUEST,
                              "expected an object with \"jsonrpc\": \"2.0\", a string or integer "
                              "\"id\", a string \"method\", and optionally an object \"params\"");
    }
    return dispatch_request(server, request);
}

// Revision 2025-03-26 has batches.
static json_t *handle_batch(McpServer *server, const json_t *batch) {
    g_autoptr(json_t) responses = json_array();
    for (size_t i = 0; i < json_array_size(batch); i++) {
        json_t *response = handle_request(server, json_array_get(batch, i));
        if (response) {
            json_array_append_new(responses, response);
        }
    }
    return json_array_size(responses) ? g_steal_pointer(&responses) : NULL;
}

json_t *mcp_handle_message(McpServer *server, const char *text, size_t size) {
    size_t start = bom_get_length(text);
    if (start + strspn(text + start, " \t\r") == size) {
        return NULL;
    }
    json_error_t error;
    // With JSON_ALLOW_NUL, a NUL in an argument is a tool error that carries the request's ID.
    g_autoptr(json_t) message =
        json_loadb(text + start, size - start, JSON_DECODE_ANY | JSON_ALLOW_NUL, &error);
    if (!message) {
        return mcp_make_error(NULL, JSONRPC_PARSE_ERROR, "not JSON: %s", error.text);
    }
    return json_array_size(message) ? handle_batch(server, message)
                                    : handle_request(server, message);
}
