// Recursion depth is that of the syntax, which the parser and the DFG builder limit.
#include "rtl/flow/statement_reads.h"

#include "rtl/syntax/operators.h"

typedef struct {
    const Access *read, *write;
    uint32_t first_item, item_count; // in Unit.pattern_items
    bool has_conflict; // patterns with equal values and different keys share this node
    uint32_t last_case_item, previous_case_item; // a case's list of items; 0 ends it
    uint32_t last_visit[ROLE_COUNT];             // the last StatementReader.visit
} NodeInfo;

struct StatementReader {
    const Linker *linker;
    const LinkedUnit *linked_unit;
    const Unit *unit;
    GHashTable *function_blocks; // symbol to the index of the block that defines it
    uint32_t *last_calls;        // per block: the last `visit` that called it
    uint32_t next_item, visit;
    // For the current block:
    const UnitBlock *block;
    GArray *infos; // of NodeInfo
    GArray *reads, *writes;
};

static const UnitBlock *get_block(const StatementReader *reader, uint32_t index) {
    return &g_array_index(reader->unit->blocks, UnitBlock, index);
}

static const Access *get_access(const StatementReader *reader, const UnitBlock *block,
                                uint32_t index) {
    return &g_array_index(reader->unit->accesses, Access, block->accesses.first + index);
}

StatementReader *statement_reader_new(const Linker *linker, const LinkedUnit *unit) {
    StatementReader *reader = g_new(StatementReader, 1);
    *reader = (StatementReader){linker,
                                unit,
                                unit->unit,
                                index_map_new(),
                                g_new0(uint32_t, unit->unit->blocks->len),
                                .infos = g_array_new(FALSE, TRUE, sizeof(NodeInfo))};
    for (uint32_t i = 0; i < unit->unit->blocks->len; i++) {
        const UnitBlock *block = get_block(reader, i);
        if (block->block.kind == BLOCK_FUNCTION && block->accesses.count > 0) {
            index_map_set(reader->function_blocks, get_access(reader, block, 0)->symbol, i);
        }
    }
    return reader;
}

void statement_reader_free(StatementReader *reader) {
    g_hash_table_unref(reader->function_blocks);
    g_free(reader->last_calls);
    g_array_unref(reader->infos);
    g_free(reader);
}

static NodeInfo *get_info(const StatementReader *reader, uint32_t node) {
    return &g_array_index(reader->infos, NodeInfo, node);
}

static const PatternItem *get_item(const StatementReader *reader, uint32_t index) {
    return index < reader->unit->pattern_items->len
               ? &g_array_index(reader->unit->pattern_items, PatternItem, index)
               : NULL;
}

static Operator get_operator(const StatementReader *reader, uint32_t node) {
    return g_array_index(reader->unit->nodes, DfgNode, reader->block->nodes.first + node)
        .operator_type;
}

// Returns the edges between `node` and its operands.
static const Edge *get_edges(uint32_t *count, const StatementReader *reader, uint32_t node) {
    const UnitBlock *block = reader->block;
    const NodeTypeInfo *info =
        &g_array_index(reader->unit->type_infos, NodeTypeInfo, block->nodes.first + node);
    *count = (node + 1 < block->nodes.count ? info[1].first_edge : block->edges.count) -
             info->first_edge;
    return *count ? &g_array_index(reader->unit->edges, Edge, block->edges.first + info->first_edge)
                  : NULL;
}

static void index_patterns(StatementReader *reader, uint32_t block) {
    for (const PatternItem *item;
         (item = get_item(reader, reader->next_item)) && item->block <= block;
         reader->next_item++) {
        if (item->block < block) {
            continue;
        }
        NodeInfo *info = get_info(reader, item->node);
        uint32_t operand_count = 0;
        get_edges(&operand_count, reader, item->node);
        info->first_item = info->item_count ? info->first_item : reader->next_item;
        info->has_conflict |=
            get_item(reader, info->first_item + info->item_count++ % MAX(operand_count, 1))
                ->member != item->member;
    }
}

// The last operand of a case item is its case.
static void index_case_items(StatementReader *reader) {
    for (uint32_t node = 0; node < reader->block->nodes.count; node++) {
        uint32_t count = 0;
        const Edge *edges = get_edges(&count, reader, node);
        if (get_operator(reader, node) == OPERATOR_CASE_ITEM && count > 0) {
            NodeInfo *parent = get_info(reader, edges[count - 1].from);
            get_info(reader, node)->previous_case_item = parent->last_case_item;
            parent->last_case_item = node;
        }
    }
}

static void enter_block(StatementReader *reader, uint32_t index) {
    reader->block = get_block(reader, index);
    g_array_set_size(g_array_set_size(reader->infos, 0), reader->block->nodes.count);
    for (uint32_t i = 0; i < reader->block->accesses.count; i++) {
        const Access *access = get_access(reader, reader->block, i);
        NodeInfo *info = get_info(reader, access->node);
        const Access **slot = access->is_write ? &info->write : &info->read;
        *slot = !*slot || access->role == ROLE_RESET ? access : *slot;
    }
    index_patterns(reader, index);
    index_case_items(reader);
}

// Adds the accesses of the called function or task to the signals of its module.
static void add_callee_accesses(StatementReader *reader, uint32_t function, EdgeRole role,
                                bool adds_writes) {
    const SymbolTable *table = &reader->unit->symbols;
    g_autoptr(GArray) pending = ARRAY_NEW(uint32_t);
    array_push(pending, &function);
    for (guint i = 0; i < pending->len; i++) {
        function = g_array_index(pending, uint32_t, i);
        uint32_t index = index_map_get(reader->function_blocks, function);
        if (index == NO_INDEX || reader->last_calls[index] == reader->visit) {
            continue;
        }
        reader->last_calls[index] = reader->visit;
        const UnitBlock *block = get_block(reader, index);
        linker_consume_budget(reader->linker, reader->linked_unit, block->accesses.count);
        for (uint32_t j = 0; j < block->accesses.count; j++) {
            const Access *access = get_access(reader, block, j);
            const Symbol *symbol = symbols_get_symbol(table, access->symbol);
            // A scope's index exceeds those of its ancestors.
            bool is_local = symbol->scope >= symbols_get_symbol(table, function)->inner_scope;
            if (symbol->kind == SYMBOL_FUNCTION) {
                array_push(pending, &access->symbol);
            } else if (!is_local && (adds_writes || !access->is_write)) {
                array_push(access->is_write ? reader->writes : reader->reads,
                           &(StatementOperand){
                               access, .role = access->role == ROLE_DATA ? role : access->role});
            }
        }
    }
}

static void visit_value(StatementReader *reader, uint32_t node, StatementOperand operand);

// Visits the indices in the selects of the reference `node`.
static void visit_indices(StatementReader *reader, uint32_t node) {
    uint32_t count = 0;
    for (const Edge *edges; (edges = get_edges(&count, reader, node));) {
        for (uint32_t i = 1; i < count; i++) {
            visit_value(reader, edges[i].from, (StatementOperand){.role = ROLE_INDEX});
        }
        node = edges->from == node ? edges->to : edges->from;
    }
}

// Returns the member to which the pattern `node` gives its operand `index`, or 0 if it is unknown.
static NameHash get_pattern_member(const StatementReader *reader, uint32_t node, uint32_t index) {
    const NodeInfo *info = get_info(reader, node);
    return info->item_count && !info->has_conflict
               ? get_item(reader, info->first_item + index)->member
               : 0;
}

static void visit_operands(StatementReader *reader, uint32_t node, StatementOperand outer) {
    Operator type = get_operator(reader, node);
    uint32_t count = 0;
    const Edge *edges = get_edges(&count, reader, node);
    bool is_assignment = type == OPERATOR_ASSIGN || type == OPERATOR_NONBLOCKING_ASSIGN;
    for (uint32_t i = 0; i < count; i++) {
        if (edges[i].from == node || edges[i].role == ROLE_EVENT) {
            continue;
        }
        StatementOperand operand = outer;
        NameHash member = outer.is_copy ? get_pattern_member(reader, node, i) : 0;
        if (member) {
            select_path_add_step(&operand.members, (SelectStep){(int32_t)member, (int32_t)member},
                                 true);
        }
        operand.is_copy = outer.is_copy && edges[i].role == ROLE_DATA &&
                          (member || is_assignment || type == OPERATOR_CONDITIONAL ||
                           (type == OPERATOR_CAST && i == 0));
        if (edges[i].role != ROLE_DATA) { // only the reset itself is one in `if (reset || clear)`
            operand.role =
                type == OPERATOR_IF && edges[i].role == ROLE_RESET ? ROLE_PREDICATE : edges[i].role;
        }
        visit_value(reader, edges[i].from, operand);
    }
    // The default item is taken if no label matches.
    for (uint32_t item = type == OPERATOR_CASE_DEFAULT && count > 0
                             ? get_info(reader, edges->from)->last_case_item
                             : 0;
         item; item = get_info(reader, item)->previous_case_item) {
        visit_value(reader, item, (StatementOperand){.role = ROLE_PREDICATE});
    }
}

static void visit_value(StatementReader *reader, uint32_t node, StatementOperand operand) {
    NodeInfo *info = get_info(reader, node);
    if (!linker_consume_budget(reader->linker, reader->linked_unit, 1)) {
        return;
    }
    if (!operand.is_copy && operand.members.step_count == 0) {
        if (info->last_visit[operand.role] == reader->visit) {
            return;
        }
        info->last_visit[operand.role] = reader->visit;
    }
    if (!info->read) {
        visit_operands(reader, node, operand);
    } else if (get_operator(reader, node) == OPERATOR_CALL) {
        add_callee_accesses(reader, info->read->symbol, operand.role, false);
        visit_operands(reader, node, operand);
    } else {
        operand.access = info->read;
        bool is_reset = operand.role == ROLE_PREDICATE && info->read->role == ROLE_RESET;
        operand.role = is_reset ? ROLE_RESET : operand.role;
        array_push(reader->reads, &operand);
        visit_indices(reader, node);
    }
}

// Adds the operands that `node` writes.
static void visit_targets(StatementReader *reader, uint32_t node, bool is_copy) {
    uint32_t count = 0;
    const Edge *edges = get_edges(&count, reader, node);
    for (uint32_t i = 0; i < count; i++) {
        if (edges[i].from != node) {
            continue;
        }
        const Access *write = get_info(reader, edges[i].to)->write;
        if (write) {
            array_push(reader->writes, &(StatementOperand){write, .is_copy = is_copy});
            visit_indices(reader, edges[i].to);
        } else {
            visit_targets(reader, edges[i].to, false);
        }
    }
}

void statement_reader_list_operands(GArray *reads, GArray *writes, StatementReader *reader,
                                    const Statement *statement) {
    if (reader->block != get_block(reader, statement->block)) {
        enter_block(reader, statement->block);
    }
    reader->reads = g_array_set_size(reads, 0);
    reader->writes = g_array_set_size(writes, 0);
    reader->visit++;
    if (get_operator(reader, statement->node) == OPERATOR_CALL) {
        const NodeInfo *info = get_info(reader, statement->node);
        const Access *call = info->write ? info->write : info->read;
        add_callee_accesses(reader, call->symbol, ROLE_DATA, true);
    }
    visit_targets(reader, statement->node, true);
    visit_operands(reader, statement->node, (StatementOperand){.is_copy = true});
}
