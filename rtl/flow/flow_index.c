#include "rtl/flow/flow_index.h"

#include "rtl/flow/statement_reads.h"
#include "rtl/graph/index_mapping.h"

static constexpr SelectPath NO_PATH = {.net = NO_INDEX};

void flow_index_init(FlowIndex *index, LinkedDesign *design, Hierarchy *hierarchy,
                     bool is_forward) {
    *index = (FlowIndex){design,
                         hierarchy,
                         is_forward,
                         .lists = ARRAY_NEW(SelectList),
                         .list_by_key = index_map_new(),
                         .is_indexed = g_new0(bool, design->linker.unit_count),
                         .reset_pattern =
                             g_regex_new("^((i|wb|sys)_)?[as]?(rst|reset)_?[nbl]?(_?i|_in)?$",
                                         G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL)};
    netlist_init_empty(&index->netlist, &design->fold_context);
    select_index_init(&index->flows, sizeof(Flow));
}

void flow_index_clear(FlowIndex *index) {
    netlist_clear(&index->netlist);
    select_index_clear(&index->flows);
    g_array_unref(index->lists);
    g_hash_table_unref(index->list_by_key);
    g_free(index->is_indexed);
    g_regex_unref(index->reset_pattern);
}

static const Instance *get_instance(const LinkedUnit *unit, const Statement *statement) {
    return &g_array_index(unit->unit->instances, Instance, statement->instance);
}

// `flow` runs from its `near` side to its `far` side in the direction of the data.
static void add_flow(FlowIndex *index, Flow flow) {
    if (!index->is_forward) {
        Flow forward = flow;
        flow.near.path = forward.far;
        flow.far = forward.near.path;
        flow.near_access = forward.far_access;
        flow.far_access = forward.near_access;
        flow.direction = forward.direction == ARC_ACROSS ? ARC_ACROSS
                         : forward.direction == ARC_UP   ? ARC_DOWN
                                                         : ARC_UP;
    }
    if (flow.near.path.net == NO_INDEX ||
        !linker_consume_budget(&index->design->linker, flow.unit, sizeof flow / 8)) {
        return;
    }
    const Instance *instance =
        flow.direction == ARC_UP
            ? hierarchy_get_first_variant(index->hierarchy, get_instance(flow.unit, flow.statement))
            : NULL;
    uint64_t key = name_combine_hashes((uintptr_t)instance, flow.near.path.net);
    uint32_t list = index_map_get(index->list_by_key, key);
    if (list == NO_INDEX) {
        list = array_push(index->lists, &SELECT_LIST_EMPTY);
        index_map_set(index->list_by_key, key, list);
    }
    select_index_add(&index->flows, &g_array_index(index->lists, SelectList, list), &flow.near);
}

typedef struct {
    StatementOperand operand;
    NetReference reference;
} ResolvedOperand;

static GArray *resolve_operands(FlowIndex *index, const LinkedUnit *unit, const GArray *operands) {
    GArray *resolved = ARRAY_NEW(ResolvedOperand);
    g_autoptr(GArray) references = ARRAY_NEW(NetReference);
    for (guint i = 0; i < operands->len; i++) {
        const StatementOperand *operand = &g_array_index(operands, StatementOperand, i);
        netlist_resolve_access(g_array_set_size(references, 0), &index->netlist, unit,
                               operand->access);
        for (guint j = 0; j < references->len; j++) {
            NetReference reference = g_array_index(references, NetReference, j);
            if (!linker_get_symbol(&index->design->linker, reference.path.net)->is_loop_variable) {
                array_push(resolved, &(ResolvedOperand){*operand, reference});
            }
        }
    }
    return resolved;
}

// A synchronous reset is an ordinary condition, so only its name tells it apart.
static EdgeRole get_role(FlowIndex *index, const ResolvedOperand *read, EdgeTiming timing) {
    uint32_t net = read->reference.path.net;
    bool is_reset = read->operand.role == ROLE_PREDICATE && timing == TIMING_SEQUENTIAL &&
                    g_regex_match(index->reset_pattern,
                                  linked_design_get_symbol_name(index->design, net), 0, NULL);
    return is_reset ? ROLE_RESET : read->operand.role;
}

static bool is_exact_path(const SelectPath *path) {
    return path->is_slice || !path->is_truncated;
}

// `flow` has its statement and its target.
static void add_read(FlowIndex *index, Flow flow, const ResolvedOperand *read, bool is_copy) {
    flow.near.path = read->reference.path;
    flow.near_access = read->operand.access;
    flow.role = get_role(index, read, flow.timing);
    const SelectPath *members = &read->operand.members;
    FoldContext *fold_context = &index->design->fold_context;
    for (int i = 0; is_copy && i < members->step_count; i++) {
        // Unless the target is known to be a struct, the key may be the name of an index.
        uint32_t type =
            flow.far.is_truncated ? TYPE_UNKNOWN : index_mapping_get_type(fold_context, &flow.far);
        is_copy = fold_get_type(fold_context, type).struct_id &&
                  !fold_lacks_field(fold_context, type, (uint32_t)members->steps[i].low);
        if (is_copy) {
            select_path_add_step(&flow.far, members->steps[i], true);
        }
    }
    is_copy = is_copy && read->operand.is_copy && is_exact_path(&flow.near.path) &&
              is_exact_path(&flow.far);
    flow.propagation = is_copy ? PROPAGATE_INDICES : PROPAGATE_ANY;
    add_flow(index, flow);
}

static void add_statement(FlowIndex *index, const LinkedUnit *unit, const Statement *statement,
                          const GArray *read_operands, const GArray *write_operands) {
    const Linker *linker = &index->design->linker;
    const UnitBlock *block = &g_array_index(unit->unit->blocks, UnitBlock, statement->block);
    g_autoptr(GArray) reads = resolve_operands(index, unit, read_operands);
    g_autoptr(GArray) writes = resolve_operands(index, unit, write_operands);
    Flow flow = {{.path = NO_PATH}, NO_PATH, unit, statement, .timing = block->timing};
    // Calls stand for a function's body, except where a constant is used in it.
    bool is_function = block->block.kind == BLOCK_FUNCTION;
    for (guint i = 0; is_function && i < reads->len; i++) {
        const ResolvedOperand *read = &g_array_index(reads, ResolvedOperand, i);
        if (symbol_is_constant(linker_get_symbol(linker, read->reference.path.net))) {
            add_read(index, flow, read, false);
        }
    }
    for (guint i = 0; !is_function && i < writes->len && linker_consume_budget(linker, unit, 1);
         i++) {
        const ResolvedOperand *write = &g_array_index(writes, ResolvedOperand, i);
        netlist_get_net(&index->netlist, write->reference.path.net)->is_driven = true;
        flow.far = write->reference.path;
        flow.far_access = write->operand.access;
        flow.ifdef_branch = write->reference.branches.ids[BRANCH_IFDEF];
        add_flow(index, flow);
        for (guint j = 0; j < reads->len; j++) {
            add_read(index, flow, &g_array_index(reads, ResolvedOperand, j),
                     write->operand.is_copy);
        }
    }
}

// Returns the access in the connections of `instance` that names `net` inside another instance.
static const Access *find_hierarchical_access(FlowIndex *index, const LinkedUnit *unit,
                                              const Statement *statement, uint32_t net) {
    const Linker *linker = &index->design->linker;
    const Instance *instance = get_instance(unit, statement);
    ScopeRef owner = net < linker->symbol_count ? scope_ref_get_owner(linker_get_scope(linker, net))
                                                : (ScopeRef){0};
    if (!owner.unit || scope_ref_get_scope(owner)->kind != SCOPE_MODULE ||
        scope_ref_equal(owner, scope_ref_get_owner((ScopeRef){unit, instance->scope}))) {
        return NULL;
    }
    g_autoptr(GArray) references = ARRAY_NEW(NetReference);
    for (uint32_t i = 0; i < instance->connections.count && linker_consume_budget(linker, unit, 1);
         i++) {
        const Connection *connection =
            &g_array_index(unit->unit->connections, Connection, instance->connections.first + i);
        for (uint32_t j = 0;
             connection->statement == statement - (const Statement *)unit->unit->statements->data &&
             j < connection->accesses.count;
             j++) {
            const Access *access =
                &g_array_index(unit->unit->accesses, Access, connection->accesses.first + j);
            netlist_resolve_access(g_array_set_size(references, 0), &index->netlist, unit, access);
            for (guint k = 0; k < references->len; k++) {
                if (g_array_index(references, NetReference, k).path.net == net) {
                    return access;
                }
            }
        }
    }
    return NULL;
}

static bool is_bidirectional_port(const Linker *linker, uint32_t net) {
    const Symbol *port = linker_get_symbol(linker, net);
    return port->category == NODE_INOUT || port->kind == SYMBOL_INTERFACE_PORT ||
           scope_ref_get_scope(linker_get_scope(linker, net))->kind == SCOPE_INTERFACE;
}

static void add_instance_arc(FlowIndex *index, const LinkedUnit *unit, const NetArc *arc) {
    const Statement *statement = &g_array_index(unit->unit->statements, Statement, arc->statement);
    Flow flow = {{.path = arc->from.path},
                 arc->to,
                 unit,
                 statement,
                 .ifdef_branch = arc->branches.ids[BRANCH_IFDEF],
                 .direction = arc->direction,
                 .propagation = arc->propagation,
                 .role = arc->role,
                 .timing = arc->timing};
    if (arc->direction != ARC_UP) {
        flow.near_access = find_hierarchical_access(index, unit, statement, flow.near.path.net);
    }
    if (arc->direction != ARC_DOWN) {
        flow.far_access = find_hierarchical_access(index, unit, statement, flow.far.net);
    }
    flow.is_bidirectional =
        arc->direction == ARC_ACROSS
            ? get_instance(unit, statement)->is_alias
            : is_bidirectional_port(&index->design->linker,
                                    arc->direction == ARC_UP ? flow.near.path.net : flow.far.net);
    add_flow(index, flow);
}

// Adds the ports that are tied to a literal or left open, which have no arcs.
static void add_open_ports(FlowIndex *index, const LinkedUnit *unit, const Instance *instance) {
    ScopeRef module = linker_find_module(&index->design->linker, unit, instance->module);
    for (uint32_t i = 0; module.unit && i < instance->connections.count; i++) {
        const Connection *connection =
            &g_array_index(unit->unit->connections, Connection, instance->connections.first + i);
        uint32_t port =
            connection->accesses.count > 0 ||
                    (connection->is_empty && connection->port.is_parameter)
                ? NO_INDEX
                : symbols_find_port(scope_ref_get_table(module), module.scope, connection->port);
        if (port != NO_INDEX) {
            SelectPath inside = {.net = module.unit->first_symbol + port};
            bool is_output =
                linker_get_symbol(&index->design->linker, inside.net)->category == NODE_OUTPUT;
            add_flow(index, (Flow){{.path = is_output ? inside : NO_PATH},
                                   is_output ? NO_PATH : inside,
                                   unit,
                                   &g_array_index(unit->unit->statements, Statement,
                                                  connection->statement),
                                   .direction = is_output ? ARC_UP : ARC_DOWN});
        }
    }
}

void flow_index_add_unit(FlowIndex *index, const LinkedUnit *unit) {
    const Linker *linker = &index->design->linker;
    if (index->is_indexed[unit - linker->units]) {
        return;
    }
    index->is_indexed[unit - linker->units] = true;
    linked_design_get_name(index->design, unit, 0); // loads the names of the members in its paths
    g_autoptr(StatementReader) reader = statement_reader_new(linker, unit);
    g_autoptr(GArray) reads = ARRAY_NEW(StatementOperand);
    g_autoptr(GArray) writes = ARRAY_NEW(StatementOperand);
    for (guint i = 0; i < unit->unit->statements->len && linker_consume_budget(linker, unit, 1);
         i++) {
        const Statement *statement = &g_array_index(unit->unit->statements, Statement, i);
        if (!g_array_index(unit->unit->blocks, UnitBlock, statement->block).has_instances) {
            statement_reader_list_operands(reads, writes, reader, statement);
            add_statement(index, unit, statement, reads, writes);
        }
    }
    const GArray *arcs = index->netlist.arcs.entries;
    guint first_arc = arcs->len;
    netlist_add_instances(&index->netlist, unit, 1);
    for (guint i = first_arc; i < arcs->len; i++) {
        add_instance_arc(index, unit, &g_array_index(arcs, NetArc, i));
    }
    for (guint i = 0; i < unit->unit->instances->len; i++) {
        add_open_ports(index, unit, &g_array_index(unit->unit->instances, Instance, i));
    }
}

void flow_index_find(GArray *matches, FlowIndex *index, const Instance *instance,
                     const SelectPath *path) {
    uint32_t list =
        index_map_get(index->list_by_key, name_combine_hashes((uintptr_t)instance, path->net));
    if (list != NO_INDEX) {
        select_index_find(matches, &index->flows, &g_array_index(index->lists, SelectList, list),
                          path);
    }
}
