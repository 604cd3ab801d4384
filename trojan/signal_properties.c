#include "trojan/signal_properties.h"

static bool is_step(const Circuit *circuit, uint32_t value, uint32_t target) {
    const Cell *cell = circuit_get_cell(circuit, value);
    if ((cell->type != OPERATOR_ADD && cell->type != OPERATOR_SUBTRACT) ||
        cell->operands.count != 2) {
        return false;
    }
    uint32_t target_side =
        circuit_strip_selects(circuit, circuit_get_operand(circuit, value, 1)) == target;
    const Cell *amount =
        circuit_get_cell(circuit, circuit_get_operand(circuit, value, !target_side));
    return circuit_strip_selects(circuit, circuit_get_operand(circuit, value, target_side)) ==
               target &&
           (amount->type == CELL_CONSTANT || amount->width == 1);
}

DriveKind circuit_classify_drive(const Circuit *circuit, uint32_t drive) {
    const Cell *cell = circuit_get_cell(circuit, drive);
    uint32_t value = circuit_get_operand(circuit, drive, 1);
    if (cell->is_reset || value == cell->target) {
        return cell->is_reset ? DRIVE_RESET : DRIVE_HOLD;
    }
    if (circuit_is_constant(circuit, value)) {
        return DRIVE_CONSTANT;
    }
    return is_step(circuit, circuit_resolve_wires(circuit, value), cell->target) ? DRIVE_STEP
                                                                                 : DRIVE_DATA;
}

bool circuit_match_constant_comparison(uint32_t *subject, uint32_t *constant,
                                       const Circuit *circuit, uint32_t cell) {
    uint8_t type = circuit_get_cell(circuit, cell)->type;
    if ((type != OPERATOR_EQUAL && type != OPERATOR_GREATER_EQUAL) ||
        circuit_get_cell(circuit, cell)->is_merged) {
        return false;
    }
    uint32_t side = circuit_is_constant(circuit, circuit_get_operand(circuit, cell, 0));
    *subject = circuit_resolve_wires(circuit, circuit_get_operand(circuit, cell, side));
    *constant = circuit_get_operand(circuit, cell, !side);
    return circuit_is_constant(circuit, *constant);
}

// Matches `flag <= flag | cause`.
static bool is_self_or(const Circuit *circuit, uint32_t drive) {
    uint32_t value = circuit_resolve_wires(circuit, circuit_get_operand(circuit, drive, 1));
    const Cell *cell = circuit_get_cell(circuit, value);
    uint32_t target = circuit_get_cell(circuit, drive)->target;
    return cell->type == OPERATOR_LOGICAL_OR && cell->operands.count == 2 &&
           (circuit_get_operand(circuit, value, 0) == target ||
            circuit_get_operand(circuit, value, 1) == target);
}

static void detect_sticky_flag(SignalProperties *properties, const Circuit *circuit,
                               uint32_t signal) {
    bool is_assigned[2] = {false, false};
    bool is_reset_value[2] = {false, false};
    FOR_EACH_OPERAND(drive, circuit, signal) {
        DriveKind kind = circuit_classify_drive(circuit, drive);
        const Cell *value = circuit_get_cell(circuit, circuit_get_operand(circuit, drive, 1));
        if (kind == DRIVE_RESET) {
            is_reset_value[value->value != 0] = true;
        } else if (kind == DRIVE_CONSTANT && value->is_known &&
                   circuit_get_operand(circuit, drive, 0) != UNGUARDED) {
            is_assigned[value->value != 0] = true;
        } else if (kind == DRIVE_DATA && is_self_or(circuit, drive)) {
            is_assigned[1] = true;
        } else if (kind != DRIVE_HOLD) {
            return;
        }
    }
    properties->sticky_value = is_assigned[1];
    properties->is_sticky =
        is_assigned[0] != is_assigned[1] && !is_reset_value[properties->sticky_value];
}

static void analyze_drives(SignalProperties *properties, const Circuit *circuit, uint32_t signal) {
    bool has_constants = false;
    bool has_partial_drives = false;
    FOR_EACH_OPERAND(drive, circuit, signal) {
        DriveKind kind = circuit_classify_drive(circuit, drive);
        const Cell *value = circuit_get_cell(
            circuit, circuit_resolve_wires(circuit, circuit_get_operand(circuit, drive, 1)));
        has_partial_drives |= circuit_get_cell(circuit, drive)->is_partial;
        has_constants |= kind == DRIVE_CONSTANT;
        properties->is_reloaded |= kind == DRIVE_CONSTANT || kind == DRIVE_DATA;
        properties->has_reset |= kind == DRIVE_RESET;
        properties->data_drive_count += kind == DRIVE_DATA;
        properties->counts_up |= kind == DRIVE_STEP && value->type == OPERATOR_ADD;
        properties->counts_down |= kind == DRIVE_STEP && value->type == OPERATOR_SUBTRACT;
        properties->max_loaded_value = MAX(properties->max_loaded_value, value->value);
    }
    const Cell *cell = circuit_get_cell(circuit, signal);
    properties->is_counter = properties->counts_up || properties->counts_down;
    properties->is_up_down_counter = properties->counts_up && properties->counts_down;
    properties->is_state = has_constants && !has_partial_drives && !cell->is_external &&
                           !properties->is_counter && properties->data_drive_count == 0;
    if (cell->width <= 1 && !has_partial_drives && !cell->is_external) {
        detect_sticky_flag(properties, circuit, signal);
    }
}

static bool is_read_as_data(const Circuit *circuit, uint32_t signal) {
    bool is_read = circuit_get_cell(circuit, signal)->is_observable;
    FOR_EACH_USER(user, circuit, signal) {
        const Cell *cell = circuit_get_cell(circuit, user);
        bool is_test = cell->type == OPERATOR_EQUAL || cell->type == OPERATOR_GREATER_EQUAL ||
                       cell->type == OPERATOR_REDUCE_AND || cell->type == OPERATOR_REDUCE_OR ||
                       (cell->type == OPERATOR_BIT_SELECT && cell->operands.count == 2 &&
                        circuit_is_constant(circuit, circuit_get_operand(circuit, user, 1)));
        bool is_default = cell->type == OPERATOR_OTHER && cell->width == 1; // a case's default item
        bool is_self_update =
            (cell->type == CELL_DRIVE && cell->target == signal) || is_step(circuit, user, signal);
        is_read |= !is_test && !is_default && !is_self_update;
    }
    return is_read;
}

SignalProperties *signal_properties_compute_all(const Circuit *circuit) {
    SignalProperties *properties = g_new0(SignalProperties, circuit->cells->len);
    for (uint32_t i = 0; i < circuit->cells->len; i++) {
        uint32_t subject = 0;
        uint32_t constant = 0;
        if (circuit_get_cell(circuit, i)->type == CELL_SIGNAL) {
            analyze_drives(&properties[i], circuit, i);
            properties[i].is_read_as_data = is_read_as_data(circuit, i);
        } else if (circuit_match_constant_comparison(&subject, &constant, circuit, i)) {
            properties[circuit_strip_selects(circuit, subject)].comparison_count++;
        }
    }
    return properties;
}
