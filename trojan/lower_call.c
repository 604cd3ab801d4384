// Inlines calls of functions and tasks.
#include "trojan/lower.h"

enum { MAX_CALL_DEPTH = 8 };

static uint64_t count_function_nodes(const Hierarchy *hierarchy, uint32_t first_block) {
    uint64_t node_count = 0;
    for (uint32_t next = first_block; next != NO_INDEX;) {
        const BlockEntry *entry = &g_array_index(hierarchy->blocks, BlockEntry, next);
        node_count += entry->block->nodes.count;
        next = entry->next;
    }
    return node_count;
}

static bool is_written_operand(const Lowering *lowering, uint32_t node, uint32_t index) {
    return lowering->dfg.edges[lower_get_type_info(lowering, node)->first_edge + index].from ==
           node;
}

// The front end lists an argument as a read, a write or both, by its position; it knows only the
// directions of a callee in the same file. `port_cells` has one cell per port.
static void connect_arguments(Lowering *lowering, uint32_t node, const uint32_t *port_cells,
                              const NodeCategory *directions, uint32_t port_count,
                              Cell output_drive, uint32_t guard) {
    uint32_t operand_count = lower_count_operands(lowering, node);
    uint32_t next = 0;
    for (uint32_t i = 0; i < port_count && next < operand_count; i++) {
        uint32_t argument = lower_get_operand(lowering, node, next);
        if (directions[i] != NODE_OUTPUT) {
            lower_drive(lowering, (Cell){.target = port_cells[i]}, UNGUARDED,
                        lower_value(lowering, argument));
        }
        if (directions[i] != NODE_INPUT) {
            lower_write(lowering, output_drive, argument, guard, port_cells[i]);
        }
        next++;
        next += directions[i] == NODE_INOUT && next < operand_count &&
                is_written_operand(lowering, node, next);
    }
}

uint32_t lower_inline_call(Lowering *lowering, uint32_t node, uint32_t guard) {
    const Linker *linker = lowering->constant_folder->linker;
    const NodeTypeInfo *type_info = lower_get_type_info(lowering, node);
    uint32_t function = linker_resolve_symbol(linker, lowering->unit, type_info->payload);
    uint32_t first_block = index_map_get(lowering->hierarchy.functions, function);
    uint64_t node_count = count_function_nodes(&lowering->hierarchy, first_block);
    const Symbol *symbol = linker_get_symbol(linker, function);
    if (first_block == NO_INDEX || symbol->kind != SYMBOL_FUNCTION ||
        function == lowering->call.index || lowering->call.depth >= MAX_CALL_DEPTH ||
        node_count > lowering->call_budget) {
        return NO_INDEX;
    }
    lowering->call_budget -= node_count;
    bool is_statement = type_info->syntax_kind == SYNTAX_ExpressionStatement;
    LoweringJob job = {function,
                       {lowering->bindings->len, 0},
                       guard,
                       lowering->call.depth + 1,
                       is_statement && lower_is_sequential(lowering)};
    uint32_t result = lower_bind_new_symbol(lowering, function);
    ScopeRef scope_ref = linker_get_scope(linker, function);
    const SymbolTable *table = scope_ref_get_table(scope_ref);
    uint32_t port_count = symbols_get_scope(table, symbol->inner_scope)->port_count;
    g_autofree uint32_t *port_cells = g_new0(uint32_t, port_count + 1);
    g_autofree NodeCategory *directions = g_new0(NodeCategory, port_count + 1);
    for (uint32_t i = 0; i < port_count; i++) {
        uint32_t port = symbols_find_port(table, symbol->inner_scope, (PortKey){.position = i});
        directions[i] = port == NO_INDEX ? NODE_INPUT : symbols_get_symbol(table, port)->category;
        port_cells[i] = port == NO_INDEX
                            ? UNGUARDED
                            : lower_bind_new_symbol(lowering, scope_ref.unit->first_symbol + port);
    }
    job.bindings.count = lowering->bindings->len - job.bindings.first;
    array_push(lowering->call_jobs, &job);
    connect_arguments(lowering, node, port_cells, directions, port_count,
                      (Cell){.is_registered = job.is_registered}, guard);
    // Calls with other arguments are other logic.
    uint64_t hash = circuit_get_cell(lowering->circuit, result)->hash;
    for (uint32_t i = 0; i < lower_count_operands(lowering, node); i++) {
        uint32_t argument = lower_value(lowering, lower_get_operand(lowering, node, i));
        hash = name_combine_hashes(hash, circuit_get_cell(lowering->circuit, argument)->hash);
    }
    circuit_get_cell(lowering->circuit, result)->hash = hash;
    return result;
}
