// Finds the signals that a source line stands for.
#include "inference/trace_roots.h"

#include "rtl/design/text_scanner.h"
#include "rtl/flow/statement_reads.h"

typedef struct {
    const TraceContext *context;
    const LinkedUnit *unit;
    SourcePosition position;
    GArray *signals;
} LineQuery;

static void add_access(const LineQuery *query, const Access *access) {
    ScopeRef module = scope_ref_get_owner((ScopeRef){query->unit, access->scope});
    const Symbol *symbol = symbols_get_symbol(&query->unit->unit->symbols, access->symbol);
    if (!symbol->is_loop_variable && symbol->kind != SYMBOL_FUNCTION) {
        flow_graph_resolve_access(query->signals, query->context->graph,
                                  hierarchy_get_node(query->context->hierarchy, module), access);
    }
}

static bool covers_line(const Statement *statement, SourcePosition position) {
    return statement->position.input == position.input &&
           statement->position.line <= position.line && position.line <= statement->last_line;
}

static void add_targets(const LineQuery *query) {
    const Unit *unit = query->unit->unit;
    g_autoptr(StatementReader) reader =
        statement_reader_new(&query->context->design->linker, query->unit);
    g_autoptr(GArray) reads = ARRAY_NEW(StatementOperand);
    g_autoptr(GArray) writes = ARRAY_NEW(StatementOperand);
    for (guint i = 0; i < unit->statements->len; i++) {
        const Statement *statement = &g_array_index(unit->statements, Statement, i);
        // A declaration of several constants stands for none of them.
        BlockKind kind = g_array_index(unit->blocks, UnitBlock, statement->block).block.kind;
        if (statement->instance == NO_INDEX && kind < BLOCK_FUNCTION &&
            covers_line(statement, query->position)) {
            statement_reader_list_operands(reads, writes, reader, statement);
            for (guint j = 0; j < writes->len; j++) {
                add_access(query, g_array_index(writes, StatementOperand, j).access);
            }
        }
    }
}

// A connection to a module of the design stands for its port.
static void add_connections(const LineQuery *query) {
    const Unit *unit = query->unit->unit;
    Hierarchy *hierarchy = query->context->hierarchy;
    for (guint i = 0; i < unit->connections->len; i++) {
        const Connection *connection = &g_array_index(unit->connections, Connection, i);
        const Statement *statement =
            &g_array_index(unit->statements, Statement, connection->statement);
        if (!covers_line(statement, query->position)) {
            continue;
        }
        const Instance *instance = &g_array_index(unit->instances, Instance, statement->instance);
        const HierarchyNode *child = hierarchy_get_child(
            hierarchy,
            hierarchy_get_node(hierarchy,
                               scope_ref_get_owner((ScopeRef){query->unit, instance->scope})),
            instance);
        uint32_t port = child ? symbols_find_port(scope_ref_get_table(child->module),
                                                  child->module.scope, connection->port)
                              : NO_INDEX;
        if (port != NO_INDEX) {
            array_push(query->signals,
                       &(SignalRef){child, {.net = child->module.unit->first_symbol + port}});
        }
        for (uint32_t j = 0; port == NO_INDEX && j < connection->accesses.count; j++) {
            add_access(query,
                       &g_array_index(unit->accesses, Access, connection->accesses.first + j));
        }
    }
}

static void add_declarations(const LineQuery *query) {
    const SymbolTable *table = &query->unit->unit->symbols;
    for (uint32_t i = 0; i < table->symbols->len; i++) {
        const Symbol *symbol = symbols_get_symbol(table, i);
        if (symbol->position.line == query->position.line &&
            symbol->position.input == query->position.input && symbol->kind <= SYMBOL_TYPE) {
            add_access(query, &(Access){.symbol = i, .scope = symbol->scope});
        }
    }
}

static bool is_mentioned(const Unit *unit, const Access *access, GHashTable *words) {
    bool has_all = g_hash_table_contains(
        words, GSIZE_TO_POINTER(symbols_get_symbol(&unit->symbols, access->symbol)->name));
    for (uint32_t i = 0; has_all && i < access->steps.count; i++) {
        NameHash member = g_array_index(unit->steps, AccessStep, access->steps.first + i).member;
        has_all = !member || g_hash_table_contains(words, GSIZE_TO_POINTER(member));
    }
    return has_all;
}

// Adds the signals in `words` that the block around the line uses or, if it is NULL, all that the
// block writes.
static void add_block_signals(const LineQuery *query, GHashTable *words) {
    const Unit *unit = query->unit->unit;
    for (guint i = 0; i < unit->blocks->len; i++) {
        const UnitBlock *block = &g_array_index(unit->blocks, UnitBlock, i);
        bool is_around = block->range.input == query->position.input &&
                         block->block.first_line <= query->position.line &&
                         query->position.line <= block->block.last_line;
        for (uint32_t j = 0; is_around && j < block->accesses.count; j++) {
            const Access *access =
                &g_array_index(unit->accesses, Access, block->accesses.first + j);
            if (words ? access->role < ROLE_CLOCK && is_mentioned(unit, access, words)
                      : access->is_write) {
                add_access(query, access);
            }
        }
    }
}

static Status add_line_signals(const LineQuery *query) {
    guint base = query->signals->len;
    add_targets(query);
    add_connections(query);
    if (query->signals->len == base) {
        add_declarations(query);
    }
    if (query->signals->len == base) {
        g_autofree char *text = NULL;
        TRY(linked_design_read_line(&text, query->context->design, query->unit, query->position));
        g_autoptr(GHashTable) words = index_map_new();
        const char *end = text + strlen(text);
        for (TextToken token = text_read_token(text, end); token.start < end;
             token = text_read_token(token.end, end)) {
            g_hash_table_add(
                words, GSIZE_TO_POINTER(name_compute_hash(token.start, token.end - token.start)));
        }
        add_block_signals(query, words);
    }
    if (query->signals->len == base) {
        add_block_signals(query, NULL);
    }
    return STATUS_OK;
}

static void remove_duplicates(GArray *signals) {
    g_autoptr(GHashTable) seen = index_map_new();
    guint count = 0;
    for (guint i = 0; i < signals->len; i++) {
        SignalRef signal = g_array_index(signals, SignalRef, i);
        if (g_hash_table_add(
                seen, GSIZE_TO_POINTER(name_combine_hashes(
                          (uintptr_t)signal.node, select_path_compute_hash(&signal.path))))) {
            g_array_index(signals, SignalRef, count++) = signal;
        }
    }
    g_array_set_size(signals, count);
}

Status trace_find_line_signals(GArray *signals, const TraceContext *context, const char *path,
                               uint32_t line) {
    const LinkedDesign *design = context->design;
    for (uint32_t i = 0; line > 0 && i < design->linker.unit_count; i++) {
        const LoadedFile *file = design->files->pdata[i];
        for (guint input = 0; input < file->inputs->len; input++) {
            // A header's own unit lacks the module around it.
            if (g_str_equal(((const LoadedFile *)file->inputs->pdata[input])->source.path, path) &&
                (input > 0 || !file->is_included)) {
                TRY(add_line_signals(
                    &(LineQuery){context, &design->linker.units[i], {input, line}, signals}));
            }
        }
    }
    remove_duplicates(signals);
    return STATUS_OK;
}
