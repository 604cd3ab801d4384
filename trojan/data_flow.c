#include "trojan/data_flow.h"

static Mixing get_operand_mixing(uint8_t type, uint32_t index) {
    switch (type) {
    case CELL_DRIVE:
        return index == 1 ? MIXING_NONE : MIXING_NO_PATH;
    case OPERATOR_BIT_SELECT:
    case OPERATOR_RANGE_SELECT:
    case OPERATOR_REPLICATION:
    case OPERATOR_SHIFT_LEFT:
    case OPERATOR_SHIFT_RIGHT:
        return index == 0 ? MIXING_NONE : MIXING_NO_PATH;
    case CELL_SIGNAL:
    case OPERATOR_MEMBER_ACCESS:
    case OPERATOR_CONCATENATION:
    case OPERATOR_STREAM:
    case OPERATOR_PATTERN:
    case OPERATOR_NOT:
    case OPERATOR_AND:
    case OPERATOR_OR:
    case OPERATOR_SIGN:
        return MIXING_NONE;
    case OPERATOR_XOR:
    case OPERATOR_ADD:
    case OPERATOR_SUBTRACT:
        return MIXING_ONCE;
    case OPERATOR_MULTIPLY:
    case OPERATOR_DIVIDE:
    case OPERATOR_MODULO:
    case OPERATOR_REDUCE_XOR:
    case OPERATOR_CALL:
    case OPERATOR_INSTANCE:
        return MIXING_MORE;
    default:
        return MIXING_NO_PATH;
    }
}

Mixing data_flow_extend_path(const Circuit *circuit, uint32_t cell, uint32_t index, Mixing mixing) {
    Mixing step = get_operand_mixing(circuit_get_cell(circuit, cell)->type, index);
    return step == MIXING_NO_PATH ? step : MIN(mixing + step, MIXING_MORE);
}

Mixing *data_flow_compute_exposures(const Circuit *circuit) {
    Mixing *exposures = g_new(Mixing, circuit->cells->len);
    g_autoptr(GArray) queue = ARRAY_NEW(uint32_t); // a cell enters it at most three times
    for (uint32_t i = 0; i < circuit->cells->len; i++) {
        const Cell *cell = circuit_get_cell(circuit, i);
        exposures[i] = cell->is_observable && !cell->is_merged ? MIXING_NONE : MIXING_NO_PATH;
        if (exposures[i] == MIXING_NONE) {
            array_push(queue, &i);
        }
    }
    for (guint i = 0; i < queue->len; i++) {
        uint32_t cell = g_array_index(queue, uint32_t, i);
        for (uint32_t j = 0; j < circuit_get_cell(circuit, cell)->operands.count; j++) {
            uint32_t operand = circuit_get_operand(circuit, cell, j);
            Mixing mixing = data_flow_extend_path(circuit, cell, j, exposures[cell]);
            if (mixing < exposures[operand]) {
                exposures[operand] = mixing;
                array_push(queue, &operand);
            }
        }
    }
    return exposures;
}
