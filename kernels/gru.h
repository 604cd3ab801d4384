// The forward and backward pass of one element of a GRU cell.
#pragma once

#include "kernels/activation.h"

typedef struct {
    size_t state_index, reset_index, update_index,
        candidate_index;            // into the state, and into `input` and `hidden`
    float reset, update, candidate; // r, z and n
} GruGates;

HOST_DEVICE_INLINE GruGates gru_compute_gates(GruOp op, size_t row, int column) {
    GruGates gates;
    gates.state_index = row * op.column_count + column;
    gates.reset_index = 3 * row * op.column_count + column;
    gates.update_index = gates.reset_index + op.column_count;
    gates.candidate_index = gates.update_index + op.column_count;
    gates.reset = sigmoid(op.input[gates.reset_index] + op.hidden[gates.reset_index]);
    gates.update = sigmoid(op.input[gates.update_index] + op.hidden[gates.update_index]);
    gates.candidate =
        fast_tanh(op.input[gates.candidate_index] + gates.reset * op.hidden[gates.candidate_index]);
    return gates;
}

HOST_DEVICE_INLINE void gru_element_forward(GruOp op, size_t row, int column) {
    GruGates gates = gru_compute_gates(op, row, column);
    op.y[gates.state_index] =
        gates.candidate + gates.update * (op.state[gates.state_index] - gates.candidate);
}

HOST_DEVICE_INLINE void gru_element_backward(GruOp op, size_t row, int column) {
    GruGates gates = gru_compute_gates(op, row, column);
    float d_y = op.d_y[gates.state_index];
    float d_candidate = d_y * (1.0f - gates.update) * (1.0f - gates.candidate * gates.candidate);
    float d_update = d_y * (op.state[gates.state_index] - gates.candidate) * gates.update *
                     (1.0f - gates.update);
    float d_reset =
        d_candidate * op.hidden[gates.candidate_index] * gates.reset * (1.0f - gates.reset);
    op.d_input[gates.reset_index] = op.d_hidden[gates.reset_index] = d_reset;
    op.d_input[gates.update_index] = op.d_hidden[gates.update_index] = d_update;
    op.d_input[gates.candidate_index] = d_candidate;
    op.d_hidden[gates.candidate_index] = d_candidate * gates.reset;
    op.d_state[gates.state_index] = d_y * gates.update;
}
