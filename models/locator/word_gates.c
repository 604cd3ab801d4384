#include "models/locator/word_gates.h"

static constexpr int HIDDEN_SIZE = 32;
static constexpr double embedding_dropout = 0.3;

WordGates word_gates_new(Parameters *parameters, const char *prefix, int embedding_size) {
    g_autofree char *hidden_name = g_strconcat(prefix, "gates.hidden", NULL);
    g_autofree char *output_name = g_strconcat(prefix, "gates.output", NULL);
    WordGates gates = {0};
    gates.hidden = linear_new(parameters, hidden_name, WORD_FEATURE_COUNT, HIDDEN_SIZE);
    gates.output = linear_new(parameters, output_name, HIDDEN_SIZE, WORD_GATE_COUNT);
    if (embedding_size > 0) {
        gates.semantic_weight = parameters_add_matrix(
            parameters, hidden_name, "meaning", HIDDEN_SIZE, embedding_size, (Initializer){0});
    }
    return gates;
}

// Returns [word_count, WORD_GATE_COUNT].
static Tensor *compute_gates(Tape *tape, const WordGates *gates, const RankerBatch *batch) {
    Tensor *h = linear_apply(tape, gates->hidden, batch->word_features);
    if (gates->semantic_weight) {
        Dropout dropout = tape_make_dropout(tape, embedding_dropout, batch->dropout_keys,
                                            batch->word_offsets, batch->count);
        Tensor *embeddings =
            op_activate(tape, batch->word_embeddings, ACTIVATION_IDENTITY, dropout);
        h = op_add(tape, h, op_linear(tape, embeddings, gates->semantic_weight, NULL));
    }
    h = op_activate(tape, h, ACTIVATION_GELU, (Dropout){0});
    return op_activate(tape, linear_apply(tape, gates->output, h), ACTIVATION_SIGMOID,
                       (Dropout){0});
}

// Returns one row per node: `factor` times the block's row of `x`, or its request's row if
// `by_request`. File nodes get zeros.
static Tensor *broadcast_to_nodes(Tape *tape, const RankerBatch *batch, Tensor *x, bool by_request,
                                  float factor) {
    const int32_t *first_nodes = (const int32_t *)batch->graphs->offsets->data;
    int node_count = batch->features->row_count;
    int32_t *offsets = TAPE_ALLOC_HOST(tape, int32_t, node_count + 1);
    int32_t *sources = TAPE_ALLOC_HOST(tape, int32_t, node_count);
    float *weights = TAPE_ALLOC_HOST(tape, float, node_count);
    for (int32_t request = 0, block = 0; request < batch->count; request++) {
        for (int32_t node = first_nodes[request]; node < first_nodes[request + 1]; node++) {
            if (block < batch->block_offsets[request + 1]) {
                sources[block] = by_request ? request : block;
                weights[block++] = factor;
            }
            offsets[node + 1] = block;
        }
    }
    for (int32_t node = first_nodes[batch->count]; node < node_count; node++) {
        offsets[node + 1] = offsets[node];
    }
    return op_gather(tape, x, (RowGroups){offsets, sources, weights, node_count});
}

Tensor *word_gates_forward(Tape *tape, const WordGates *gates, const RankerBatch *batch) {
    Tensor *sums = op_gather(tape, compute_gates(tape, gates, batch), batch->matches);
    sums = op_activate(tape, sums, ACTIVATION_TANH, (Dropout){0});
    sums = op_reshape(tape, sums, batch->block_row_count, MATCH_FEATURE_COUNT * WORD_GATE_COUNT);
    Tensor *means = op_mean_pool(tape, sums, batch->block_offsets, batch->count);
    Tensor *centered_sums = op_add(tape, broadcast_to_nodes(tape, batch, sums, false, 4),
                                   broadcast_to_nodes(tape, batch, means, true, -4));
    return op_concat(
        tape, (Tensor *[]){broadcast_to_nodes(tape, batch, sums, false, 2), centered_sums, NULL});
}
