// Finds the clock, the signals and the assignments of each module from its tokens.
#include "trojan/generator/insertion.h"
#include "trojan/source_names.h"

#include <string.h>

enum { MAX_SIGNAL_BITS = 256 };

typedef struct {
    TrojanHost *host;
    const Circuit *circuit;
    SourceNames *names;
    GHashTable *module_indices; // by name
    GHashTable *signals;        // module and name to an index in the module's `signals`
    GHashTable *reset_lines;
} HostBuilder;

static uint64_t make_line_key(const LexedFile *file, uint32_t line) {
    return name_combine_hashes((uintptr_t)file, line);
}

static bool is_reset_line(const HostBuilder *builder, const LexedFile *file,
                          const RawToken *token) {
    return index_map_get(builder->reset_lines,
                         make_line_key(file, lexed_file_get_line(file, token->start))) != NO_INDEX;
}

// Returns the parenthesis that closes `token`, or the end of the file.
static const RawToken *find_closing_parenthesis(const RawToken *token) {
    for (int depth = 0; token->kind != TOKEN_EndOfFile; token++) {
        depth += (token->kind == TOKEN_OpenParenthesis) - (token->kind == TOKEN_CloseParenthesis);
        if (depth == 0) {
            break;
        }
    }
    return token;
}

static const char *copy_parenthesized(HostBuilder *builder, const LexedFile *file,
                                      const RawToken *open) {
    return g_string_chunk_insert_len(builder->host->strings, file->text + open->end,
                                     MAX(find_closing_parenthesis(open)->start, open->end) -
                                         open->end);
}

static void find_port_list(HostModule *module, const RawToken *name) {
    const RawToken *token = name + 1;
    while (token->kind != TOKEN_EndOfFile &&
           (token->kind != TOKEN_OpenParenthesis || token[-1].kind == TOKEN_Hash)) {
        token = token->kind == TOKEN_OpenParenthesis ? find_closing_parenthesis(token) : token + 1;
    }
    if (token->kind == TOKEN_OpenParenthesis) {
        module->has_ansi_ports =
            token[1].kind == TOKEN_InputKeyword || token[1].kind == TOKEN_OutputKeyword;
        bool is_name_list = token[1].kind == TOKEN_Identifier && token[2].kind == TOKEN_Comma;
        module->port_list_offset = module->has_ansi_ports || is_name_list ? token->end : 0;
    }
}

static void add_signal(HostBuilder *builder, const Declaration *declaration) {
    const LexedFile *file = declaration->file->lexed;
    const Cell *cell = circuit_get_cell(builder->circuit, declaration->cell);
    const RawToken *token =
        source_names_find_token(builder->names, file, declaration->module, declaration->name);
    const RawToken *module_name =
        source_names_find_token(builder->names, file, declaration->module, declaration->module);
    uint64_t key = name_combine_hashes(declaration->module, declaration->name);
    if (!token || !module_name || token[1].kind == TOKEN_OpenBracket ||
        token[1].kind == TOKEN_OpenParenthesis || !cell->is_live || cell->type != CELL_SIGNAL ||
        cell->is_edge || declaration->width == 0 || declaration->width > MAX_SIGNAL_BITS ||
        index_map_get(builder->signals, key) != NO_INDEX) {
        return;
    }
    GArray *modules = builder->host->modules;
    if (index_map_get(builder->module_indices, declaration->module) == NO_INDEX) {
        HostModule module = {declaration->file, ARRAY_NEW(HostSignal),
                             .statements = ARRAY_NEW(HostStatement)};
        index_map_set(builder->module_indices, declaration->module, array_push(modules, &module));
    }
    HostModule *module = &g_array_index(
        modules, HostModule, index_map_get(builder->module_indices, declaration->module));
    if (module->file != declaration->file) { // another module of the same name
        return;
    }
    if (declaration->is_open && declaration->category == NODE_INPUT && !module->port_list_offset) {
        find_port_list(module, module_name);
    }
    HostSignal signal = {g_string_chunk_insert_len(builder->host->strings,
                                                   file->text + token->start,
                                                   token->end - token->start),
                         declaration->width, token->start, declaration->category};
    index_map_set(builder->signals, key, array_push(module->signals, &signal));
}

// `token` is the `always` of a block that ends at `end`.
static void find_clock(HostBuilder *builder, HostModule *module, const RawToken *token,
                       uint32_t end) {
    const LexedFile *file = module->file->lexed;
    if (module->reset || token[1].kind != TOKEN_At || token[2].kind != TOKEN_OpenParenthesis ||
        token[3].kind != TOKEN_PosEdgeKeyword) {
        return;
    }
    module->event = copy_parenthesized(builder, file, &token[2]);
    while (token->start < end && token->kind != TOKEN_IfKeyword) {
        token++;
    }
    if (token->start < end && is_reset_line(builder, file, token)) {
        module->reset = copy_parenthesized(builder, file, token + 1);
    }
}

// Returns the semicolon after the value that starts at `token`, or NULL if it is not a plain
// expression.
static const RawToken *find_statement_end(const RawToken *token) {
    for (int depth = 0; token->kind != TOKEN_Semicolon; token++) {
        depth += token->kind == TOKEN_OpenParenthesis || token->kind == TOKEN_OpenBrace;
        depth -= token->kind == TOKEN_CloseParenthesis || token->kind == TOKEN_CloseBrace;
        if (token->kind == TOKEN_EndOfFile || token->kind == TOKEN_Hash ||
            token->kind == TOKEN_ApostropheOpenBrace || depth < 0 ||
            (depth == 0 && token->kind == TOKEN_Comma)) {
            return NULL;
        }
    }
    return token;
}

static void add_statements(HostBuilder *builder, const CircuitBlock *block) {
    NameHash name = name_compute_hash(block->block.module, strlen(block->block.module));
    uint32_t index = index_map_get(builder->module_indices, name);
    HostModule *module =
        index == NO_INDEX ? NULL : &g_array_index(builder->host->modules, HostModule, index);
    const LexedFile *file = block->lexed_file;
    if (!module || module->file->lexed != file || block->block.kind >= BLOCK_NET_ASSIGN) {
        return;
    }
    const RawToken *token = lexed_file_find_token(file, block->offset);
    uint32_t end = MIN(block->offset + strlen(block->block.text), file->size);
    // New items cannot precede a block that is the whole body of a generate branch, or a macro.
    if (token->kind == TOKEN_Directive ||
        (token[-1].kind != TOKEN_Semicolon && token[-1].kind != TOKEN_EndKeyword &&
         token[-1].kind != TOKEN_EndCaseKeyword && token[-1].kind != TOKEN_EndGenerateKeyword)) {
        return;
    }
    find_clock(builder, module, token, end);
    for (int depth = 0; token->start < end; token++) {
        depth += (token->kind == TOKEN_OpenParenthesis) - (token->kind == TOKEN_CloseParenthesis);
        bool is_assignment =
            depth == 0 && token->kind == TOKEN_Identifier && token[-1].kind != TOKEN_Dot &&
            (token[1].kind == TOKEN_Equals || token[1].kind == TOKEN_LessThanEquals);
        const RawToken *semicolon = is_assignment ? find_statement_end(token + 2) : NULL;
        if (!semicolon) {
            continue;
        }
        uint32_t signal = index_map_get(builder->signals,
                                        name_combine_hashes(name, token_compute_hash(file, token)));
        // Most attacks are on data, so a literal, as in a default, is not a victim.
        bool is_literal =
            token[2].kind == TOKEN_IntegerLiteral || token[2].kind == TOKEN_UnbasedUnsizedLiteral;
        if (signal != NO_INDEX && !is_literal && !is_reset_line(builder, file, token)) {
            array_push(module->statements,
                       &(HostStatement){g_array_index(module->signals, HostSignal, signal),
                                        token->start, token[2].start, semicolon->start,
                                        block->offset, block->block.kind != BLOCK_ASSIGN,
                                        token[1].kind == TOKEN_LessThanEquals});
        }
        token = semicolon;
    }
}

static void clear_module(void *data) {
    HostModule *module = data;
    g_array_unref(module->signals);
    g_array_unref(module->statements);
}

TrojanHost *trojan_host_new(const Circuit *circuit) {
    TrojanHost *host = g_new(TrojanHost, 1);
    *host = (TrojanHost){ARRAY_NEW(HostModule), g_string_chunk_new(4096)};
    g_array_set_clear_func(host->modules, clear_module);
    g_autoptr(SourceNames) names = source_names_new();
    g_autoptr(GHashTable) module_indices = index_map_new();
    g_autoptr(GHashTable) signals = index_map_new();
    g_autoptr(GHashTable) reset_lines = index_map_new();
    HostBuilder builder = {host, circuit, names, module_indices, signals, reset_lines};
    for (uint32_t i = 0; i < circuit->cells->len; i++) {
        const Cell *cell = circuit_get_cell(circuit, i);
        if (cell->is_reset) {
            index_map_set(reset_lines,
                          make_line_key(circuit_get_block(circuit, i)->lexed_file, cell->line), 0);
        }
    }
    for (guint i = 0; i < circuit->declarations->len; i++) {
        add_signal(&builder, &g_array_index(circuit->declarations, Declaration, i));
    }
    g_autoptr(GHashTable) seen_blocks = index_map_new(); // each instance repeats them
    for (guint i = 0; i < circuit->blocks->len; i++) {
        const CircuitBlock *block = &g_array_index(circuit->blocks, CircuitBlock, i);
        if (g_hash_table_add(seen_blocks,
                             GSIZE_TO_POINTER(make_line_key(block->lexed_file, block->offset)))) {
            add_statements(&builder, block);
        }
    }
    return host;
}

void trojan_host_free(TrojanHost *host) {
    g_array_unref(host->modules);
    g_string_chunk_free(host->strings);
    g_free(host);
}
