// `rtlens mcp`: a Model Context Protocol server, with one JSON-RPC message a line on stdio.
#include "cli/design_arguments.h"
#include "cli/mcp/protocol.h"

#include <errno.h>

enum { MAX_MESSAGE_BYTES = 4 << 20 };

// Returns false at the end of the input. A longer line is cut to MAX_MESSAGE_BYTES + 1 bytes.
static bool read_message(GString *message) {
    g_string_truncate(message, 0);
    int byte = 0;
    while ((byte = getchar_unlocked()) != EOF && byte != '\n') {
        if (message->len <= MAX_MESSAGE_BYTES) {
            g_string_append_c(message, (char)byte);
        }
    }
    return byte != EOF || message->len > 0;
}

static Status serve_messages(McpServer *server) {
    g_autoptr(GString) message = g_string_new(NULL);
    while (read_message(message)) {
        g_autoptr(json_t) response = message->len > MAX_MESSAGE_BYTES
                                         ? mcp_make_error(NULL, JSONRPC_INVALID_REQUEST,
                                                          "the message exceeds the limit of 4 MiB")
                                         : mcp_handle_message(server, message->str, message->len);
        if (response) {
            json_print_line(stdout, response);
        }
        if (fflush(stdout) != 0) {
            return error_failed("cannot write to stdout: %s", g_strerror(errno));
        }
    }
    return ferror(stdin) ? error_failed("cannot read stdin: %s", g_strerror(errno)) : STATUS_OK;
}

static Status run_mcp_command(const Command *command, char **arguments) {
    g_auto(DesignOptions) design = {0};
    g_autofree char *model = NULL;
    gboolean no_cache = FALSE;
    const GOptionEntry entries[] = {
        {"model", 0, 0, G_OPTION_ARG_FILENAME, &model,
         "For locate: lite (the default), full (downloads MiniLM) or a run", "NAME|DIR"},
        MACRO_OPTION_ENTRIES(design),
        EXCLUDE_OPTION_ENTRY(design),
        {"no-cache", 0, 0, G_OPTION_ARG_NONE, &no_cache, "Neither read nor write the index", NULL},
        {0}};
    g_auto(GStrv) operands = NULL;
    TRY(command_parse_arguments(&operands, command, arguments, entries, 0, -1));
    const char *const *directories = *operands ? CONST_STRV(operands) : (const char *[]){".", NULL};
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)directories);
    if (design.include_directories) {
        g_strv_builder_addv(builder, (const char **)design.include_directories);
    }
    g_auto(GStrv) roots = g_strv_builder_end(builder);
    g_autoptr(rtlens_context) context = NULL;
    TRY(design_options_open_context(&context, &design,
                                    (rtlens_context_options){.model = model,
                                                             .root_directories = CONST_STRV(roots),
                                                             .no_cache = no_cache}));
    return serve_messages(&(McpServer){.tools = {context, directories}});
}

const Command command_mcp = {
    .name = "mcp",
    .arguments = "[DIR...]",
    .summary = "Serve locate, trace and scan to a coding agent, over MCP on stdio",
    .example = "rtlens mcp hw",
    .run = run_mcp_command,
};
