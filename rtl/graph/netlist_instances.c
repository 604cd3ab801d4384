// Connects instance ports to the nets of the instantiating module.
#include "rtl/graph/index_mapping.h"
#include "rtl/graph/netlist.h"

typedef struct {
    Netlist *netlist;
    const Linker *linker;
    const LinkedUnit *unit;
    const Instance *instance;
    ScopeRef module;    // module.unit is NULL for a black box (a module outside the design)
    uint32_t block;     // NO_INDEX unless the block's kind is selected
    BranchSet branches; // of the instance
    uint32_t statement; // of the current connection, or else of the instance
} InstanceContext;

static const Connection *get_connection(const InstanceContext *context, uint32_t index) {
    return &g_array_index(context->unit->unit->connections, Connection,
                          context->instance->connections.first + index);
}

// Returns a NetReference for each signal that `accesses` name.
static GArray *list_pins(const InstanceContext *context, Span accesses) {
    GArray *pins = ARRAY_NEW(NetReference);
    for (uint32_t i = 0; i < accesses.count; i++) {
        netlist_resolve_access(
            pins, context->netlist, context->unit,
            &g_array_index(context->unit->unit->accesses, Access, accesses.first + i));
    }
    return pins;
}

// Returns how values propagate between `pin` and the other side of its connection. `is_direct` is
// that of the Connection.
static ArcPropagation get_propagation(const InstanceContext *context, bool is_direct,
                                      const NetReference *pin) {
    if (!is_direct || pin->role != ROLE_DATA) {
        return PROPAGATE_ANY;
    }
    if (!context->instance->is_array && (pin->path.is_slice || !pin->path.is_truncated)) {
        return PROPAGATE_INDICES;
    }
    return pin->path.is_truncated ? PROPAGATE_ANY : PROPAGATE_MEMBERS;
}

static bool consume_budget(const InstanceContext *context, int64_t step_count) {
    return linker_consume_budget(context->linker, context->unit, step_count);
}

static void add_port_arc(const InstanceContext *context, NetReference outside, SelectPath inside,
                         ArcDirection direction, ArcPropagation propagation) {
    consume_budget(context, sizeof(NetArc) / 2); // also bounds memory
    netlist_add_arc(context->netlist,
                    (NetArc){.from.path = direction == ARC_DOWN ? outside.path : inside,
                             .to = direction == ARC_DOWN ? inside : outside.path,
                             .branches = outside.branches,
                             .instance = context->netlist->instance_count,
                             .direction = direction,
                             .propagation = propagation,
                             .role = outside.role,
                             .statement = context->statement});
}

// Attaches the instance's block to `pin`, as a reader unless `direction` is NODE_OUTPUT, and as a
// driver unless it is NODE_INPUT.
static void add_terminals(const InstanceContext *context, NetReference pin, NodeCategory direction,
                          EdgeRole port_role, EdgeTiming timing) {
    if (direction != NODE_INPUT) {
        netlist_add_driver(context->netlist, context->unit, pin, context->block, timing);
    }
    if (direction != NODE_OUTPUT) {
        pin.role = pin.role == ROLE_DATA ? port_role : pin.role;
        netlist_add_reader(context->netlist, pin, context->block);
    }
}

// Removes the modport from `bus.modport`.
static void strip_modport(const InstanceContext *context, SelectPath *path) {
    SymbolKind kind = linker_get_symbol(context->linker, path->net)->kind;
    if ((kind == SYMBOL_INSTANCE || kind == SYMBOL_INTERFACE_PORT) && path->step_count > 0 &&
        path->member_mask >> (path->step_count - 1)) {
        path->step_count--;
        path->member_mask &= ~(1U << path->step_count);
    }
}

// Returns the net of `port`, a symbol of the instantiated module.
static SelectPath get_port_path(const InstanceContext *context, uint32_t port) {
    return (SelectPath){.net = context->module.unit->first_symbol + port};
}

static void connect_port(const InstanceContext *context, SelectPath inside, NetReference pin,
                         bool is_direct, EdgeRole port_role) {
    const Symbol *port = linker_get_symbol(context->linker, inside.net);
    bool is_bidirectional = port->kind == SYMBOL_INTERFACE_PORT || port->category == NODE_INOUT;
    if (port->kind == SYMBOL_INTERFACE_PORT) {
        strip_modport(context, &pin.path);
    }
    ArcPropagation propagation = get_propagation(context, is_direct, &pin);
    if (is_bidirectional || port->category != NODE_OUTPUT) {
        add_port_arc(context, pin, inside, ARC_DOWN, propagation);
    }
    bool is_driver = pin.role == ROLE_DATA && (is_bidirectional || port->category == NODE_OUTPUT);
    if (is_driver) {
        add_port_arc(context, pin, inside, ARC_UP, propagation);
        netlist_get_net(context->netlist, pin.path.net)->is_driven = true;
    }
    if (context->block != NO_INDEX) {
        NodeCategory direction = is_bidirectional ? NODE_INOUT : NODE_OUTPUT;
        add_terminals(context, pin, is_driver ? direction : NODE_INPUT, port_role,
                      TIMING_COMBINATIONAL);
    }
}

static void connect_wildcard(const InstanceContext *context) {
    const SymbolTable *module_symbols = scope_ref_get_table(context->module);
    uint32_t port_count = symbols_get_scope(module_symbols, context->module.scope)->port_count;
    g_autoptr(GHashTable) explicit_ports = index_map_new();
    for (uint32_t i = 0; i < context->instance->connections.count; i++) {
        const PortKey *key = &get_connection(context, i)->port;
        index_map_set(explicit_ports, key->is_parameter ? 0 : key->name, i);
    }
    for (uint32_t i = 0; i < port_count && consume_budget(context, 1); i++) {
        uint32_t port =
            symbols_find_port(module_symbols, context->module.scope, (PortKey){.position = i});
        NameHash name = port == NO_INDEX ? 0 : symbols_get_symbol(module_symbols, port)->name;
        uint32_t outside =
            symbols_lookup_name(&context->unit->unit->symbols, context->instance->scope, name);
        if (port != NO_INDEX && outside != NO_INDEX &&
            index_map_get(explicit_ports, name) == NO_INDEX) {
            SelectPath path = {.net =
                                   linker_resolve_symbol(context->linker, context->unit, outside)};
            connect_port(context, get_port_path(context, port),
                         (NetReference){path, context->branches, ROLE_DATA}, true, ROLE_DATA);
        }
    }
}

// Outside an interface, its signals are members of the instance's net.
static void connect_interface(const InstanceContext *context) {
    const SymbolTable *module_symbols = scope_ref_get_table(context->module);
    for (uint32_t i = 0; i < module_symbols->symbols->len && consume_budget(context, 1); i++) {
        const Symbol *symbol = symbols_get_symbol(module_symbols, i);
        if (symbol->scope == context->module.scope && symbol->kind != SYMBOL_UNDECLARED) {
            SelectPath inside = {.net = context->module.unit->first_symbol + i};
            SelectPath outside = {.net = context->unit->first_symbol + context->instance->symbol};
            select_path_add_step(&outside,
                                 (SelectStep){(int32_t)symbol->name, (int32_t)symbol->name}, true);
            NetReference pin = {outside, context->branches, ROLE_DATA};
            add_port_arc(context, pin, inside, ARC_DOWN, PROPAGATE_MEMBERS);
            add_port_arc(context, pin, inside, ARC_UP, PROPAGATE_MEMBERS);
        }
    }
}

// Connects each operand of the expression to its own bits of `port`, up to the first from the right
// whose width is unknown. An expression that is no concatenation is one operand.
static void connect_expression(const InstanceContext *context, uint32_t port,
                               const Connection *connection) {
    FoldContext *fold_context = context->netlist->fold_context;
    ConnectionPart whole = {connection->accesses, 0, connection->is_direct};
    bool is_concatenation = connection->parts.count > 0;
    const ConnectionPart *parts = is_concatenation
                                      ? &g_array_index(context->unit->unit->connection_parts,
                                                       ConnectionPart, connection->parts.first)
                                      : &whole;
    bool is_offset_known = is_concatenation && !context->instance->is_array;
    int64_t offset = 0;
    for (uint32_t i = MAX(connection->parts.count, 1); i-- > 0;) {
        g_autoptr(GArray) pins = list_pins(context, parts[i].accesses);
        SelectPath inside = get_port_path(context, port);
        int64_t width = parts[i].literal_width;
        int signal_count = 0; // several if generate branches share a name
        for (guint j = 0; is_offset_known && parts[i].is_direct && j < pins->len; j++) {
            const NetReference *pin = &g_array_index(pins, NetReference, j);
            if (pin->role == ROLE_DATA) {
                width = signal_count++ ? 0 : index_mapping_get_width(fold_context, &pin->path);
            }
        }
        is_offset_known = is_offset_known && width > 0 &&
                          index_mapping_select_bits(&inside, fold_context, offset, width);
        offset += is_offset_known ? width : 0;
        bool is_direct = parts[i].is_direct && (is_offset_known || !is_concatenation);
        for (guint j = 0; j < pins->len; j++) {
            connect_port(context, inside, g_array_index(pins, NetReference, j), is_direct,
                         connection->role);
        }
    }
}

static void connect_module(const InstanceContext *context) {
    const SymbolTable *module_symbols = scope_ref_get_table(context->module);
    for (uint32_t i = 0; i < context->instance->connections.count; i++) {
        const Connection *connection = get_connection(context, i);
        uint32_t port = symbols_find_port(module_symbols, context->module.scope, connection->port);
        if (port != NO_INDEX) {
            InstanceContext connection_context = *context;
            connection_context.statement = connection->statement;
            connect_expression(&connection_context, port, connection);
        }
    }
    if (context->instance->has_wildcard) {
        connect_wildcard(context);
    }
    if (symbols_get_scope(module_symbols, context->module.scope)->kind == SCOPE_INTERFACE &&
        context->instance->symbol != NO_INDEX) {
        connect_interface(context);
    }
    context->netlist->instance_count++;
}

// Infers the direction of a black box's port from its name. Otherwise, a signal with no other
// driver may be an output, and is treated as inout.
static NodeCategory infer_direction(const InstanceContext *context, const Connection *connection,
                                    const NetReference *pin) {
    if (connection->port.is_parameter || pin->role != ROLE_DATA) {
        return NODE_INPUT;
    }
    if (connection->inferred_direction) {
        return connection->inferred_direction;
    }
    NodeCategory category = linker_get_symbol(context->linker, pin->path.net)->category;
    bool is_read_only =
        category == NODE_INPUT || category == NODE_PARAMETER || category == NODE_ENUM_VALUE;
    return is_read_only || netlist_get_net(context->netlist, pin->path.net)->is_driven ? NODE_INPUT
                                                                                       : NODE_INOUT;
}

// Infers how a black box propagates values. With one data input and one output it is a buffer or a
// register. Otherwise each input affects each output, except that individual struct members do not
// propagate: a register file would connect all signals to each other.
static NetArc infer_black_box_arc(const InstanceContext *context) {
    NetArc arc = {.timing = TIMING_COMBINATIONAL};
    int input_count = 0;
    int output_count = 0;
    for (uint32_t i = 0; i < context->instance->connections.count; i++) {
        const Connection *connection = get_connection(context, i);
        arc.timing = connection->role == ROLE_CLOCK ? TIMING_SEQUENTIAL : arc.timing;
        if (connection->role == ROLE_DATA && !connection->port.is_parameter) {
            input_count += connection->inferred_direction != NODE_OUTPUT;
            output_count += connection->inferred_direction != NODE_INPUT;
        }
    }
    arc.propagation =
        input_count == 1 && output_count == 1 ? PROPAGATE_MEMBERS : PROPAGATE_WHOLE_ONLY;
    if (!context->instance->module && arc.propagation == PROPAGATE_WHOLE_ONLY) {
        arc.propagation = PROPAGATE_ANY; // a gate or an alias, whose function is known
    }
    return arc;
}

static void connect_black_box(const InstanceContext *context) {
    Netlist *netlist = context->netlist;
    NetArc model_arc = infer_black_box_arc(context);
    SelectPath junction = netlist_add_junction(netlist);
    for (uint32_t i = 0; i < context->instance->connections.count; i++) {
        const Connection *connection = get_connection(context, i);
        g_autoptr(GArray) pins = list_pins(context, connection->accesses);
        for (guint j = 0; j < pins->len; j++) {
            NetReference pin = g_array_index(pins, NetReference, j);
            NodeCategory direction = infer_direction(context, connection, &pin);
            if (context->block != NO_INDEX) {
                add_terminals(context, pin, direction, connection->role, model_arc.timing);
                continue;
            }
            bool is_direct =
                connection->is_direct && pin.role == ROLE_DATA && !pin.path.is_truncated;
            ArcPropagation propagation = is_direct ? model_arc.propagation : PROPAGATE_ANY;
            if (direction != NODE_OUTPUT && connection->role == ROLE_DATA) {
                netlist_add_arc(netlist, (NetArc){{.path = pin.path},
                                                  junction,
                                                  pin.branches,
                                                  .propagation = propagation,
                                                  .role = pin.role,
                                                  .statement = connection->statement});
            }
            if (direction != NODE_INPUT) {
                netlist_add_arc(netlist, (NetArc){{.path = junction},
                                                  pin.path,
                                                  pin.branches,
                                                  .propagation = propagation,
                                                  .timing = model_arc.timing,
                                                  .statement = connection->statement});
            }
        }
    }
}

// Connects adjacent operands of an alias, bit by bit. Returns false, and connects nothing, unless
// each operand is a single signal.
static bool connect_alias(const InstanceContext *context) {
    g_autoptr(GArray) operands = ARRAY_NEW(NetReference);
    for (uint32_t i = 0; i < context->instance->connections.count; i++) {
        const Connection *connection = get_connection(context, i);
        g_autoptr(GArray) pins = list_pins(context, connection->accesses);
        for (guint j = 0; j < pins->len; j++) {
            const NetReference *pin = &g_array_index(pins, NetReference, j);
            if (pin->role != ROLE_DATA) {
                continue;
            }
            if (array_push(operands, pin) != i ||
                get_propagation(context, connection->is_direct, pin) != PROPAGATE_INDICES) {
                return false;
            }
        }
    }
    for (guint i = 1; i < operands->len; i++) {
        const NetReference *pair = &g_array_index(operands, NetReference, i - 1);
        for (int side = 0; side < 2; side++) {
            netlist_add_arc(context->netlist, (NetArc){{.path = pair[side].path},
                                                       pair[!side].path,
                                                       pair[side].branches,
                                                       .propagation = PROPAGATE_INDICES,
                                                       .statement = context->statement});
        }
    }
    return true;
}

// Marks the nets on a black box's known outputs as driven, before any directions are inferred.
static void mark_outputs_driven(const InstanceContext *context) {
    for (uint32_t i = 0; i < context->instance->connections.count; i++) {
        const Connection *connection = get_connection(context, i);
        g_autoptr(GArray) pins = connection->inferred_direction == NODE_OUTPUT
                                     ? list_pins(context, connection->accesses)
                                     : NULL;
        for (guint j = 0; pins && j < pins->len; j++) {
            NetReference pin = g_array_index(pins, NetReference, j);
            netlist_get_net(context->netlist, pin.path.net)->is_driven |= pin.role == ROLE_DATA;
        }
    }
}

void netlist_add_instances(Netlist *netlist, const LinkedUnit *units, uint32_t unit_count) {
    const Linker *linker = netlist->fold_context->linker;
    g_autoptr(GArray) black_boxes = ARRAY_NEW(InstanceContext);
    for (const LinkedUnit *unit = units; unit < units + unit_count; unit++) {
        for (guint j = 0; j < unit->unit->instances->len; j++) {
            const Instance *instance = &g_array_index(unit->unit->instances, Instance, j);
            InstanceContext context = {
                netlist,
                linker,
                unit,
                instance,
                linker_find_module(linker, unit, instance->module),
                unit->block_ids ? unit->block_ids[instance->block] : NO_INDEX,
                exclusion_link_branches(&netlist->exclusions, unit, instance->branches),
                instance->statement};
            if (context.module.unit) {
                connect_module(&context);
            } else if (!instance->is_alias || context.block != NO_INDEX ||
                       !connect_alias(&context)) {
                mark_outputs_driven(&context);
                array_push(black_boxes, &context);
            }
        }
    }
    for (guint i = 0; i < black_boxes->len; i++) {
        connect_black_box(&g_array_index(black_boxes, InstanceContext, i));
    }
}
