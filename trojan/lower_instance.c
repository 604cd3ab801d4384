// Lowers module instances. A port's direction is never inferred from its name, since results must
// not depend on names.
#include "trojan/lower.h"

// A port and its connection: a node of the current block, or a cell for a .* connection.
typedef struct {
    uint32_t port; // design-wide symbol index, or NONE
    NodeCategory direction;
    uint32_t node, cell;
    uint32_t port_cell; // in an inlined instance, or 0
} Pin;

static Pin make_pin(const Lowering *lowering, ScopeRef child, PortKey key) {
    uint32_t port =
        child.unit ? symbols_find_port(scope_ref_get_table(child), child.scope, key) : NO_INDEX;
    if (port == NO_INDEX) {
        return (Pin){NO_INDEX, NODE_INOUT, NO_INDEX, NO_INDEX, 0};
    }
    port += child.unit->first_symbol;
    return (Pin){port, linker_get_symbol(lowering->constant_folder->linker, port)->category,
                 NO_INDEX, NO_INDEX, 0};
}

static void add_wildcard_pins(GArray *pins, Lowering *lowering, const Instance *instance,
                              ScopeRef child, GHashTable *connected_ports) {
    const Linker *linker = lowering->constant_folder->linker;
    for (uint32_t i = 0; i < symbols_get_scope(scope_ref_get_table(child), child.scope)->port_count;
         i++) {
        Pin pin = make_pin(lowering, child, (PortKey){.position = i});
        if (pin.port == NO_INDEX || index_map_get(connected_ports, pin.port) != NO_INDEX) {
            continue;
        }
        uint32_t parent_symbol =
            linker_lookup_name(linker, (ScopeRef){lowering->unit, instance->scope}, 0,
                               linker_get_symbol(linker, pin.port)->name);
        if (parent_symbol != NO_INDEX) {
            pin.cell = lower_symbol(lowering, parent_symbol);
            array_push(pins, &pin);
        }
    }
}

static GArray *list_pins(Lowering *lowering, const Instance *instance, ScopeRef child) {
    GArray *pins = ARRAY_NEW(Pin);
    g_autoptr(GHashTable) connected_ports = index_map_new();
    for (uint32_t i = 0; i < instance->connections.count; i++) {
        const Connection *connection = &g_array_index(lowering->unit->unit->connections, Connection,
                                                      instance->connections.first + i);
        Pin pin = make_pin(lowering, child, connection->port);
        uint32_t port_node = lower_get_operand(lowering, instance->node, i);
        index_map_set(connected_ports, pin.port, 0);
        bool is_used = !connection->port.is_parameter || lowering->form == CIRCUIT_NORMALIZED;
        if (is_used && lower_count_operands(lowering, port_node) > 0) {
            pin.node = lower_get_operand(lowering, port_node, 0);
            pin.direction = instance->module
                                ? pin.direction
                                : connection->inferred_direction; // exact for a gate primitive
            pin.direction = connection->port.is_parameter ? NODE_PARAMETER : pin.direction;
            array_push(pins, &pin);
        }
    }
    if (instance->has_wildcard && child.unit) {
        add_wildcard_pins(pins, lowering, instance, child, connected_ports);
    }
    return pins;
}

static uint32_t read_pin(Lowering *lowering, const Pin *pin) {
    return pin->node == NO_INDEX ? pin->cell : lower_value(lowering, pin->node);
}

static void write_pin(Lowering *lowering, const Pin *pin, uint32_t value) {
    if (pin->node == NO_INDEX) {
        lower_drive(lowering, (Cell){.target = pin->cell}, UNGUARDED, value);
    } else {
        lower_write(lowering, (Cell){0}, pin->node, UNGUARDED, value);
    }
}

// Whether `instance` is an alias, or a `tran` without a control terminal.
static bool is_short_circuit(const Instance *instance, const GArray *pins) {
    return instance->is_alias || (!instance->module && pins->len == 2 &&
                                  g_array_index(pins, Pin, 0).direction == NODE_INOUT);
}

static void join_pins(Lowering *lowering, const Pin *first, const Pin *second) {
    uint32_t cells[] = {read_pin(lowering, first), read_pin(lowering, second)};
    if (circuit_get_cell(lowering->circuit, cells[0])->type == CELL_SIGNAL &&
        circuit_get_cell(lowering->circuit, cells[1])->type == CELL_SIGNAL) {
        lower_drive(lowering, (Cell){.target = cells[0], .is_alias = true}, UNGUARDED, cells[1]);
    } else {
        write_pin(lowering, first, cells[1]);
        write_pin(lowering, second, cells[0]);
    }
}

// Returns the signal that an interface port is connected to, without its modport, or NO_INDEX.
static uint32_t find_interface_signal(Lowering *lowering, const Pin *pin) {
    const Circuit *circuit = lowering->circuit;
    if (linker_get_symbol(lowering->constant_folder->linker, pin->port)->kind !=
            SYMBOL_INTERFACE_PORT ||
        lowering->form != CIRCUIT_NORMALIZED) {
        return NO_INDEX;
    }
    uint32_t cell = read_pin(lowering, pin);
    if (circuit_get_cell(circuit, cell)->type == OPERATOR_MEMBER_ACCESS) {
        cell = circuit_get_operand(circuit, cell, 0);
    }
    cell = circuit_strip_selects(circuit, cell);
    return circuit_get_cell(circuit, cell)->type == CELL_SIGNAL ? cell : NO_INDEX;
}

// Sets pin->port_cell, and appends a Binding for it unless `job` has one.
static void bind_pin(Lowering *lowering, Pin *pin, GHashTable *bound_cells) {
    uint32_t cell = index_map_get(bound_cells, pin->port);
    if (pin->port == NO_INDEX || cell != NO_INDEX) {
        pin->port_cell = pin->port == NO_INDEX ? 0 : cell;
        return;
    }
    if (pin->direction == NODE_PARAMETER) {
        bool is_known = circuit_get_cell(lowering->circuit, pin->cell)->is_known;
        cell = is_known ? pin->cell : NO_INDEX;
    } else if (pin->direction == NODE_INOUT) {
        cell = find_interface_signal(lowering, pin);
    }
    if (cell != NO_INDEX) {
        array_push(lowering->bindings, &(Binding){pin->port, cell});
    } else if (pin->direction == NODE_INPUT || pin->direction == NODE_OUTPUT) {
        cell = lower_bind_new_symbol(lowering, pin->port);
    }
    pin->port_cell = cell == NO_INDEX ? 0 : cell;
    index_map_set(bound_cells, pin->port, pin->port_cell);
}

// The repeats of an instance in other preprocessor configurations share its job.
static void add_module_job(Lowering *lowering, const ModuleEntry *module, GArray *pins,
                           bool is_repeated) {
    for (guint i = 0; i < pins->len; i++) { // first, since an inlined call adds bindings too
        Pin *pin = &g_array_index(pins, Pin, i);
        pin->cell = pin->direction == NODE_OUTPUT ? pin->cell : read_pin(lowering, pin);
    }
    GArray *jobs = lowering->module_jobs;
    LoweringJob job = {module - lowering->hierarchy.modules,
                       .bindings.first = lowering->bindings->len};
    g_autoptr(GHashTable) bound_cells = index_map_new();
    LoweringJob previous = g_array_index(jobs, LoweringJob, jobs->len - 1);
    if (is_repeated && previous.index == job.index) {
        for (uint32_t i = 0; i < previous.bindings.count; i++) {
            Binding binding =
                g_array_index(lowering->bindings, Binding, previous.bindings.first + i);
            index_map_set(bound_cells, binding.symbol, binding.cell);
            array_push(lowering->bindings, &binding);
        }
        g_array_set_size(jobs, jobs->len - 1);
    }
    for (guint i = 0; i < pins->len; i++) {
        bind_pin(lowering, &g_array_index(pins, Pin, i), bound_cells);
    }
    job.bindings.count = lowering->bindings->len - job.bindings.first;
    array_push(jobs, &job);
}

// Ports that are not inlined connect through one observable black-box cell.
void lower_instance(Lowering *lowering, uint32_t index) {
    const GArray *instances = lowering->unit->unit->instances;
    const Instance *instance = &g_array_index(instances, Instance, index);
    ScopeRef child =
        linker_find_module(lowering->constant_folder->linker, lowering->unit, instance->module);
    const ModuleEntry *module =
        child.unit ? hierarchy_get_module(&lowering->hierarchy, child) : NULL;
    lower_set_line(lowering, instance->node);
    g_autoptr(GArray) pins = list_pins(lowering, instance, child);
    if (is_short_circuit(instance, pins)) {
        for (guint i = 1; i < pins->len; i++) {
            join_pins(lowering, &g_array_index(pins, Pin, i - 1), &g_array_index(pins, Pin, i));
        }
        return;
    }
    if (module && module->is_inlined && !module_is_portless_root(lowering->module)) {
        add_module_job(lowering, module, pins, instance_is_repeated(instances, index));
    }
    g_autoptr(GArray) inputs = ARRAY_NEW(uint32_t);
    for (guint i = 0; i < pins->len; i++) {
        const Pin *pin = &g_array_index(pins, Pin, i);
        if (pin->port_cell && pin->direction == NODE_INPUT) {
            lower_drive(lowering, (Cell){.target = pin->port_cell}, UNGUARDED,
                        read_pin(lowering, pin));
        } else if (!pin->port_cell && pin->direction != NODE_OUTPUT &&
                   pin->direction != NODE_PARAMETER) {
            uint32_t cell = read_pin(lowering, pin);
            circuit_get_cell(lowering->circuit, cell)->is_undeclared = false;
            array_push(inputs, &cell);
        }
    }
    uint32_t black_box =
        lower_add_cell(lowering, (Cell){.type = OPERATOR_INSTANCE, .is_observable = true},
                       (const uint32_t *)inputs->data, inputs->len);
    for (guint i = 0; i < pins->len; i++) {
        const Pin *pin = &g_array_index(pins, Pin, i);
        if (pin->direction == NODE_OUTPUT) {
            write_pin(lowering, pin, pin->port_cell ? pin->port_cell : black_box);
        }
    }
}
