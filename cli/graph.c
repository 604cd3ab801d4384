// `rtlens graph`: prints a design's topology graph.
#include "base/log.h"
#include "cli/design_arguments.h"

enum { FORMAT_JSON, FORMAT_DOT };

// A graph has many more edges than blocks, so each block is serialized once.
static void print_json(const Design *design) {
    g_autoptr(GPtrArray) blocks = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t i = 0; i < design->block_count; i++) {
        g_autoptr(json_t) block = block_to_json(&design->blocks[i]);
        g_ptr_array_add(blocks, json_to_string(block));
    }
    for (uint32_t i = 0; i < design->edge_count; i++) {
        const Edge *edge = &design->edges[i];
        printf("{\"from\":%s,\"to\":%s,\"role\":\"%s\",\"timing\":\"%s\"}\n",
               (char *)blocks->pdata[edge->from], (char *)blocks->pdata[edge->to],
               edge_role_names[edge->role], edge_timing_names[edge->timing]);
    }
}

// Escapes `text` for a quoted label, in which Graphviz interprets backslashes and HTML entities.
static char *escape_label(const char *text) {
    g_autofree char *valid = log_sanitize_text(text, "\n");
    GString *label = g_string_new(valid);
    g_string_replace(label, "\\", "\\\\", 0);
    g_string_replace(label, "\"", "\\\"", 0);
    g_string_replace(label, "\n", "\\n", 0);
    g_string_replace(label, "&", "&amp;", 0);
    return g_string_free(label, FALSE);
}

static void print_dot(const Design *design) {
    static const char *const styles[TIMING_COUNT] = {"solid", "dashed", "dotted"};
    puts("digraph design {\n  node [shape=box];");
    for (uint32_t i = 0; i < design->block_count; i++) {
        const Block *block = &design->blocks[i];
        g_autofree char *module = escape_label(block->module);
        g_autofree char *file = escape_label(block->file);
        printf("  b%u [label=\"%s in %s\\n%s:%u-%u\"];\n", i, block_kind_names[block->kind], module,
               file, block->first_line, block->last_line);
    }
    for (uint32_t i = 0; i < design->edge_count; i++) {
        const Edge *edge = &design->edges[i];
        printf("  b%u -> b%u [label=\"%s\", style=%s];\n", edge->from, edge->to,
               edge_role_names[edge->role], styles[edge->timing]);
    }
    puts("}");
}

static Status run_graph_command(const Command *command, char **arguments) {
    static const char *const formats[] = {"json", "dot", NULL};
    int format = FORMAT_JSON;
    g_autoptr(Design) design = NULL;
    TRY(design_build_from_arguments(&design, &format, command, arguments, formats, DESIGN_DTG));
    if (format == FORMAT_DOT) {
        print_dot(design);
    } else {
        print_json(design);
    }
    return STATUS_OK;
}

const Command command_graph = {
    .name = "graph",
    .arguments = "PATH...",
    .summary = "Print which blocks drive which, one edge a line",
    .example = "rtlens graph --format dot hw/ip/uart/rtl | dot -Tsvg > uart.svg",
    .run = run_graph_command,
};
