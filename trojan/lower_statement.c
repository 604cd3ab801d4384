// Lowers statements to guards and drives. An if, a case item and a ?: have the same lowered form.
#include "trojan/lower.h"

static Operator get_operator_type(const Lowering *lowering, uint32_t node) {
    return lowering->dfg.nodes[node].operator_type;
}

// Returns the guard node that encloses `node`, or NONE. An operator's edges end where the next
// operator's start.
static uint32_t find_guard_node(const Lowering *lowering, uint32_t node) {
    uint32_t operand_count = lower_count_operands(lowering, node);
    uint32_t edge = lower_get_type_info(lowering, node)->first_edge + operand_count;
    bool has_guard_edge = edge < lowering->dfg.edge_count && lowering->dfg.edges[edge].to == node &&
                          lowering->dfg.edges[edge].from < node;
    return has_guard_edge ? lowering->dfg.edges[edge].from : NO_INDEX;
}

static uint32_t add_guard(Lowering *lowering, uint32_t outer, uint32_t condition, bool is_edge) {
    return lower_add_cell(lowering, (Cell){.type = CELL_GUARD, .width = 1, .is_edge = is_edge},
                          (uint32_t[]){outer, condition}, 2);
}

// Returns one cell of type `type` over the operands of `node` from index `first`.
static uint32_t combine_operands(Lowering *lowering, Operator type, uint32_t node, uint32_t first) {
    g_autoptr(GArray) cells = ARRAY_NEW(uint32_t);
    for (uint32_t i = first; i < lower_count_operands(lowering, node); i++) {
        array_push(cells, &(uint32_t){lower_value(lowering, lower_get_operand(lowering, node, i))});
    }
    return lower_operator(lowering, type, 1, (const uint32_t *)cells->data, cells->len);
}

static uint32_t lower_first_operand(Lowering *lowering, uint32_t node) {
    bool has_operand = node != NO_INDEX && lower_count_operands(lowering, node) > 0;
    return has_operand ? lower_value(lowering, lower_get_operand(lowering, node, 0)) : UNGUARDED;
}

static uint32_t lower_case_condition(Lowering *lowering, uint32_t item) {
    uint32_t subject = lower_first_operand(lowering, find_guard_node(lowering, item));
    uint32_t operand_count = lower_count_operands(lowering, item);
    g_autofree uint32_t *matches = g_new(uint32_t, operand_count);
    for (uint32_t i = 0; i < operand_count; i++) {
        uint32_t label = lower_value(lowering, lower_get_operand(lowering, item, i));
        matches[i] = lower_operator(lowering, OPERATOR_EQUAL, 1, (uint32_t[]){subject, label}, 2);
    }
    return operand_count == 1
               ? matches[0]
               : lower_operator(lowering, OPERATOR_LOGICAL_OR, 1, matches, operand_count);
}

static uint32_t lower_clock_guard(Lowering *lowering, uint32_t node, uint32_t guard) {
    const Edge *edges = &lowering->dfg.edges[lower_get_type_info(lowering, node)->first_edge];
    for (uint32_t i = 0; i < lower_count_operands(lowering, node); i++) {
        if (edges[i].role == ROLE_RESET) {
            uint32_t pin = lower_first_operand(lowering, edges[i].from);
            circuit_get_cell(lowering->circuit, pin)->is_edge = true;
        } else if (edges[i].role == ROLE_CLOCK) {
            guard = add_guard(lowering, guard, lower_first_operand(lowering, edges[i].from), true);
        } else if (edges[i].role == ROLE_PREDICATE) {
            guard = add_guard(lowering, guard, lower_value(lowering, edges[i].from), false);
        }
    }
    return guard;
}

// Guards precede the nodes that they enclose, so the enclosing guard is already lowered.
static uint32_t get_enclosing_guard(const Lowering *lowering, uint32_t node) {
    uint32_t outer = find_guard_node(lowering, node);
    return outer == NO_INDEX ? lowering->call.guard : lowering->node_cells[outer];
}

static uint32_t lower_guard(Lowering *lowering, uint32_t node) {
    uint32_t outer = get_enclosing_guard(lowering, node);
    uint32_t parent_node = find_guard_node(lowering, node);
    switch (get_operator_type(lowering, node)) {
    case OPERATOR_IF:
        return add_guard(lowering, outer, lower_first_operand(lowering, node), false);
    case OPERATOR_ELSE:
        return add_guard(lowering, get_enclosing_guard(lowering, parent_node),
                         lower_not(lowering, lower_first_operand(lowering, parent_node)), false);
    case OPERATOR_CASE_ITEM:
        return add_guard(lowering, outer, lower_case_condition(lowering, node), false);
    case OPERATOR_CASE_DEFAULT:
        return add_guard(lowering, outer,
                         combine_operands(lowering, OPERATOR_OTHER, parent_node, 0), false);
    case OPERATOR_LOOP: {
        uint32_t bounds = combine_operands(lowering, OPERATOR_OTHER, node, 0);
        return circuit_is_constant(lowering->circuit, bounds)
                   ? outer
                   : add_guard(lowering, outer, bounds, false);
    }
    case OPERATOR_EVENT_CONTROL:
        return lower_clock_guard(lowering, node, outer);
    default:
        return outer;
    }
}

void lower_drive(Lowering *lowering, Cell drive, uint32_t guard, uint32_t value) {
    if (circuit_get_cell(lowering->circuit, drive.target)->type == CELL_SIGNAL) {
        drive.type = CELL_DRIVE;
        lower_add_cell(lowering, drive, (uint32_t[]){guard, value}, 2);
    }
}

// An assigned member becomes a separate signal that partially drives its parent.
static uint32_t lower_member_signal(Lowering *lowering, uint32_t node) {
    const DfgNode *member = &lowering->dfg.nodes[node];
    if (member->category != NODE_OPERATOR || lower_count_operands(lowering, node) == 0) {
        return lower_value(lowering, node);
    }
    uint32_t parent = lower_member_signal(lowering, lower_get_operand(lowering, node, 0));
    if (member->operator_type != OPERATOR_MEMBER_ACCESS) {
        return parent;
    }
    uint64_t key = (uint64_t)parent << 32 | member->name_hash;
    uint32_t signal = index_map_get(lowering->members, key);
    if (signal == NO_INDEX) {
        Cell cell = {.name = member->name_hash,
                     .module = circuit_get_cell(lowering->circuit, parent)->module,
                     .width = member->width,
                     .type = CELL_SIGNAL,
                     .is_member = lowering->form == CIRCUIT_NORMALIZED};
        signal = lower_add_cell(lowering, cell, NULL, 0);
        Cell *parent_cell = circuit_get_cell(lowering->circuit, parent);
        circuit_get_cell(lowering->circuit, signal)->hash += parent_cell->hash;
        // A hierarchical name, which may drive a signal of any module.
        parent_cell->is_observable |= parent_cell->is_undeclared && cell.is_member;
        index_map_set(lowering->members, key, signal);
        lower_drive(lowering,
                    (Cell){.target = parent, .is_partial = true, .is_member = cell.is_member},
                    UNGUARDED, signal);
    }
    return signal;
}

void lower_write(Lowering *lowering, Cell drive, uint32_t node, uint32_t guard, uint32_t value) {
    Operator type = get_operator_type(lowering, node);
    uint32_t operand_count = type ? lower_count_operands(lowering, node) : 0;
    if (operand_count == 0 || type == OPERATOR_MEMBER_ACCESS) {
        drive.target = lower_member_signal(lowering, node);
        lower_drive(lowering, drive, guard, value);
    } else if (type == OPERATOR_BIT_SELECT || type == OPERATOR_RANGE_SELECT) {
        uint32_t index = combine_operands(lowering, OPERATOR_OTHER, node, 1);
        if (!circuit_is_constant(lowering->circuit, index)) {
            guard = add_guard(lowering, guard, index, false);
        }
        const Cell *bit = circuit_get_cell(
            lowering->circuit,
            lower_value(lowering, lower_get_operand(lowering, node, operand_count - 1)));
        bool is_single_bit = type == OPERATOR_BIT_SELECT && !drive.is_partial && bit->is_known &&
                             bit->value < INT32_MAX;
        drive.value = is_single_bit ? bit->value + 1 : 0;
        drive.is_partial = true;
        lower_write(lowering, drive, lower_get_operand(lowering, node, 0), guard, value);
    } else { // a concatenation: each operand receives a slice
        uint32_t slice = lower_operator(lowering, OPERATOR_RANGE_SELECT, 0, &value, 1);
        for (uint32_t i = 0; i < operand_count; i++) {
            lower_write(lowering, drive, lower_get_operand(lowering, node, i), guard, slice);
        }
    }
}

// If `target` is NONE, the drives assign drive.target.
static void lower_assigned_value(Lowering *lowering, Cell drive, uint32_t target, uint32_t guard,
                                 uint32_t value) {
    if (get_operator_type(lowering, value) == OPERATOR_CONDITIONAL &&
        lower_count_operands(lowering, value) == 3) {
        uint32_t condition = lower_first_operand(lowering, value);
        for (uint32_t branch = 1; branch <= 2; branch++) {
            lower_set_line(lowering, value);
            condition = branch == 1 ? condition : lower_not(lowering, condition);
            lower_assigned_value(lowering, drive, target,
                                 add_guard(lowering, guard, condition, false),
                                 lower_get_operand(lowering, value, branch));
        }
    } else if (target == NO_INDEX) {
        lower_drive(lowering, drive, guard, lower_value(lowering, value));
    } else {
        lower_write(lowering, drive, target, guard, lower_value(lowering, value));
    }
}

uint32_t lower_conditional(Lowering *lowering, uint32_t node) {
    Cell signal = {.type = CELL_SIGNAL, .width = lowering->dfg.nodes[node].width};
    Cell drive = {.target = lower_add_cell(lowering, signal, NULL, 0)};
    lower_assigned_value(lowering, drive, NO_INDEX, UNGUARDED, node);
    // It has no name, so its last drive, whose guard covers every condition, identifies it.
    uint64_t hash = circuit_get_cell(lowering->circuit, lowering->circuit->cells->len - 1)->hash;
    circuit_get_cell(lowering->circuit, drive.target)->hash = hash;
    return drive.target;
}

static Operator get_compound_operator(SyntaxKind kind) {
    switch (kind) {
    case SYNTAX_AddAssignmentExpression:
    case SYNTAX_UnaryPreincrementExpression:
    case SYNTAX_PostincrementExpression:
        return OPERATOR_ADD;
    case SYNTAX_SubtractAssignmentExpression:
    case SYNTAX_UnaryPredecrementExpression:
    case SYNTAX_PostdecrementExpression:
        return OPERATOR_SUBTRACT;
    case SYNTAX_AndAssignmentExpression:
        return OPERATOR_AND;
    case SYNTAX_OrAssignmentExpression:
        return OPERATOR_OR;
    case SYNTAX_XorAssignmentExpression:
        return OPERATOR_XOR;
    default:
        return OPERATOR_OTHER;
    }
}

bool lower_is_sequential(const Lowering *lowering) {
    return lowering->block->timing != TIMING_COMBINATIONAL || lowering->call.is_registered;
}

static void lower_assignment(Lowering *lowering, uint32_t node) {
    Operator type = get_operator_type(lowering, node);
    uint32_t operand_count = lower_count_operands(lowering, node);
    if (operand_count < 2) {
        return;
    }
    Cell drive = {.is_registered =
                      lower_is_sequential(lowering) || type == OPERATOR_NONBLOCKING_ASSIGN};
    uint32_t target = lower_get_operand(lowering, node, 0);
    uint32_t value = lower_get_operand(lowering, node, 1);
    uint32_t guard = get_enclosing_guard(lowering, node);
    if (type == OPERATOR_ASSIGN || type == OPERATOR_NONBLOCKING_ASSIGN) {
        lower_assigned_value(lowering, drive, target, guard, value);
        return;
    }
    uint32_t operands[] = {lower_value(lowering, value),
                           operand_count > 2
                               ? lower_value(lowering, lower_get_operand(lowering, node, 2))
                               : UNGUARDED};
    lower_write(
        lowering, drive, target, guard,
        lower_operator(lowering,
                       get_compound_operator(lower_get_type_info(lowering, node)->syntax_kind),
                       lowering->dfg.nodes[node].width, operands, 2));
}

static bool is_assignment(Operator type) {
    return type >= OPERATOR_ASSIGN && type <= OPERATOR_INCREMENT;
}

// Synthesis unrolls loops, so a loop index is a constant, not a counter.
static void mark_loop_index_constant(Lowering *lowering, uint32_t loop) {
    for (uint32_t i = 0; i < lower_count_operands(lowering, loop); i++) {
        uint32_t step = lower_get_operand(lowering, loop, i);
        if (is_assignment(get_operator_type(lowering, step)) &&
            lower_count_operands(lowering, step) > 0 &&
            !get_operator_type(lowering, lower_get_operand(lowering, step, 0))) {
            uint32_t index = lower_first_operand(lowering, step);
            circuit_get_cell(lowering->circuit, index)->type = CELL_CONSTANT;
        }
    }
}

// The arguments of a task that is not inlined are treated as observable.
static void lower_task_call(Lowering *lowering, uint32_t node) {
    if (lower_inline_call(lowering, node, get_enclosing_guard(lowering, node)) != NO_INDEX) {
        return;
    }
    uint32_t operands[] = {lower_value(lowering, node), get_enclosing_guard(lowering, node)};
    lower_add_cell(lowering, (Cell){.type = OPERATOR_OTHER, .is_observable = true}, operands, 2);
}

void lower_statements(Lowering *lowering) {
    for (uint32_t node = 0; node < lowering->dfg.node_count; node++) {
        if (get_operator_type(lowering, node) == OPERATOR_LOOP) {
            mark_loop_index_constant(lowering, node);
        }
    }
    for (uint32_t node = 0; node < lowering->dfg.node_count; node++) {
        Operator type = get_operator_type(lowering, node);
        if (is_assignment(type)) {
            lower_set_line(lowering, node);
            lower_assignment(lowering, node);
        } else if (type >= OPERATOR_IF && type <= OPERATOR_EVENT_CONTROL) {
            lower_set_line(lowering, node);
            lowering->node_cells[node] = lower_guard(lowering, node);
        } else if (type == OPERATOR_CALL &&
                   lower_get_type_info(lowering, node)->syntax_kind == SYNTAX_ExpressionStatement) {
            lower_set_line(lowering, node);
            lower_task_call(lowering, node);
        }
    }
}
