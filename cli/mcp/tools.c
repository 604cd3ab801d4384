#include "cli/mcp/tools.h"

#include "cli/mcp/arguments.h"
#include "cli/mcp/result_limit.h"
#include "cli/mcp/source_lines.h"

#include <string.h>

enum { MAX_TRACE_STEPS = 80, MAX_ERROR_BYTES = 4000 };

json_t *mcp_tools_list(void) {
    static const unsigned char declarations[] = {
#embed "tools.json"
    };
    return json_loadb((const char *)declarations, sizeof declarations, 0, NULL);
}

char *mcp_tools_format_instructions(const McpTools *tools) {
    g_autofree char *directories = g_strjoinv(", ", (char **)tools->default_paths);
    g_autofree char *working_directory = g_get_current_dir();
    return g_strdup_printf(
        "Tools for the SystemVerilog and Verilog under %s. Relative paths start at %s. Call locate "
        "to find where to make a change, then trace to see what it affects. Every call reads the "
        "files as they are now. A result has at most %d bytes: \"omitted\" counts the entries that "
        "did not fit, and \"unread\" lists what the answer does not cover.",
        directories, working_directory, MCP_MAX_RESULT_BYTES);
}

static const char *get_string(const json_t *arguments, const char *key) {
    return json_string_value(json_object_get(arguments, key));
}

static int get_integer(const json_t *arguments, const char *key) {
    return (int)json_number_value(json_object_get(arguments, key));
}

// Returns a NULL-terminated array of borrowed strings, or NULL if there are none.
static const char **list_strings(const json_t *arguments, const char *key) {
    const json_t *array = json_object_get(arguments, key);
    size_t count = json_array_size(array);
    const char **strings = count ? g_new0(const char *, count + 1) : NULL;
    for (size_t i = 0; i < count; i++) {
        strings[i] = json_string_value(json_array_get(array, i));
    }
    return strings;
}

static rtlens_status call_locate(rtlens_result **result, rtlens_context *context,
                                 const json_t *arguments, const char *const *paths) {
    rtlens_locate_options options = RTLENS_LOCATE_OPTIONS_INIT;
    options.request = get_string(arguments, "request");
    options.paths = paths;
    options.top_k = get_integer(arguments, "top");
    return rtlens_locate(result, context, &options);
}

static rtlens_status call_trace(rtlens_result **result, rtlens_context *context,
                                const json_t *arguments, const char *const *paths) {
    rtlens_trace_options options = RTLENS_TRACE_OPTIONS_INIT;
    options.name = get_string(arguments, "name");
    options.paths = paths;
    options.direction = get_string(arguments, "direction");
    options.target_module = get_string(arguments, "to");
    options.depth = get_integer(arguments, "depth");
    options.max_step_count = MAX_TRACE_STEPS;
    options.includes_clocks = json_is_true(json_object_get(arguments, "clocks"));
    return rtlens_trace(result, context, &options);
}

static rtlens_status call_scan(rtlens_result **result, rtlens_context *context,
                               const json_t *arguments, const char *const *paths) {
    g_autofree const char **trusted_paths = list_strings(arguments, "against");
    rtlens_scan_options options = RTLENS_SCAN_OPTIONS_INIT;
    options.paths = paths;
    options.trusted_paths = trusted_paths;
    options.top_k = get_integer(arguments, "top");
    return rtlens_scan(result, context, &options);
}

// These repeat "lines", or a step's own file and line, or only explain a score.
static void remove_redundant_keys(json_t *document) {
    static const struct {
        const char *list, *key;
    } redundant[] = {{"sites", "code"},
                     {"results", "best_lines"},
                     {"results", "score_terms"},
                     {"steps", "from"},
                     {"steps", "to"}};
    for (size_t i = 0; i < G_N_ELEMENTS(redundant); i++) {
        const json_t *entries = json_object_get(document, redundant[i].list);
        for (size_t j = 0; j < json_array_size(entries); j++) {
            json_object_del(json_array_get(entries, j), redundant[i].key);
        }
    }
    json_object_del(document, "id");
}

static Status run_tool(json_t **out, const McpTools *tools, const json_t *declaration,
                       json_t *given_arguments) {
    g_autoptr(json_t) arguments = NULL;
    TRY(mcp_arguments_parse(&arguments, given_arguments,
                            json_object_get(declaration, "inputSchema")));
    const char *name = get_string(declaration, "name");
    auto call = g_str_equal(name, "locate")  ? call_locate
                : g_str_equal(name, "trace") ? call_trace
                                             : call_scan;
    g_autofree const char **paths = list_strings(arguments, "paths");
    g_autoptr(rtlens_result) result = NULL;
    TRY((Status)call(&result, tools->context, arguments, paths ? paths : tools->default_paths));
    g_autoptr(json_t) document = json_loads(rtlens_result_get_output(result), JSON_ALLOW_NUL, NULL);
    TRY(mcp_add_source_lines(document, (const char *[]){"sites", "results", "findings", NULL}));
    remove_redundant_keys(document);
    TRY(mcp_limit_result(document));
    *out = g_steal_pointer(&document);
    return STATUS_OK;
}

static json_t *call_tool(const McpTools *tools, const json_t *declaration, json_t *arguments) {
    json_t *document = NULL;
    bool is_error = run_tool(&document, tools, declaration, arguments) != STATUS_OK;
    g_autofree char *text =
        is_error ? g_strndup(error_get_message(), MAX_ERROR_BYTES) : mcp_format_result(document);
    return json_pack("{s:[{s:s, s:o}], s:o*, s:b}", "content", "type", "text", "text",
                     json_make_string(text), "structuredContent", document, "isError", is_error);
}

json_t *mcp_tools_call(const McpTools *tools, const char *name, json_t *arguments) {
    g_autoptr(json_t) declarations = mcp_tools_list();
    for (size_t i = 0; i < json_array_size(declarations); i++) {
        const json_t *declaration = json_array_get(declarations, i);
        if (g_str_equal(get_string(declaration, "name"), name)) {
            return call_tool(tools, declaration, arguments);
        }
    }
    return NULL;
}
