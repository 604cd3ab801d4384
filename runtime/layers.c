#include "runtime/layers.h"

#include <math.h>

static Initializer make_lecun_initializer(int input_size) {
    return (Initializer){.stddev = 1.0f / sqrtf((float)input_size)};
}

Linear linear_new(Parameters *parameters, const char *name, int input_size, int output_size) {
    return linear_new_with_initializer(parameters, name, input_size, output_size,
                                       make_lecun_initializer(input_size));
}

Linear linear_new_with_initializer(Parameters *parameters, const char *name, int input_size,
                                   int output_size, Initializer weight) {
    Linear linear;
    linear.weight =
        parameters_add_matrix(parameters, name, "weight", output_size, input_size, weight);
    linear.bias = parameters_add_vector(parameters, name, "bias", output_size, (Initializer){0});
    return linear;
}

Tensor *linear_apply(Tape *tape, Linear linear, Tensor *x) {
    return op_linear(tape, x, linear.weight, linear.bias);
}

Convolution convolution_new(Parameters *parameters, const char *name, int input_size,
                            int output_size, int kernel_size) {
    Linear taps = linear_new(parameters, name, kernel_size * input_size, output_size);
    return (Convolution){taps.weight, taps.bias};
}

Tensor *convolution_apply(Tape *tape, Convolution convolution, Tensor *x, int length) {
    return op_convolve(tape, x, convolution.weight, convolution.bias, length);
}

Gru gru_new(Parameters *parameters, const char *name, int input_size, int hidden_size) {
    g_autofree char *input_name = g_strconcat(name, ".input", NULL);
    g_autofree char *hidden_name = g_strconcat(name, ".hidden", NULL);
    Gru gru;
    gru.input = linear_new(parameters, input_name, input_size, 3 * hidden_size);
    gru.hidden = linear_new(parameters, hidden_name, hidden_size, 3 * hidden_size);
    return gru;
}

Tensor *gru_apply(Tape *tape, const Gru *gru, Tensor *x) {
    int input_size = gru->input.weight->column_count;
    Tensor *state = tape_alloc_tensor(tape, x->row_count, gru->hidden.weight->column_count);
    device_zero(tape->device, state->values, tensor_count_elements(state) * sizeof(float));
    ArenaMark mark = tape->arena.position;
    for (int first = 0; first < x->column_count; first += input_size) {
        Tensor *input =
            linear_apply(tape, gru->input, op_slice_columns(tape, x, first, input_size));
        Tensor *hidden = linear_apply(tape, gru->hidden, state);
        state = tape_reuse_buffer(tape, mark, state, op_gru(tape, input, hidden, state));
    }
    return state;
}

LayerNorm layer_norm_new(Parameters *parameters, const char *name, int size, double epsilon) {
    LayerNorm norm = {.epsilon = (float)epsilon};
    norm.weight =
        parameters_add_vector(parameters, name, "weight", size, (Initializer){.mean = 1.0f});
    norm.bias = parameters_add_vector(parameters, name, "bias", size, (Initializer){0});
    return norm;
}

Gatv2 gatv2_new(Parameters *parameters, const char *name, int hidden_size, int head_count,
                int edge_size) {
    g_autofree char *source = g_strconcat(name, ".lin_l", NULL);
    g_autofree char *target = g_strconcat(name, ".lin_r", NULL);
    Gatv2 layer;
    layer.source = linear_new(parameters, source, hidden_size, hidden_size);
    layer.target = linear_new(parameters, target, hidden_size, hidden_size);
    layer.edge = parameters_add_matrix(parameters, name, "lin_edge.weight", hidden_size, edge_size,
                                       make_lecun_initializer(edge_size));
    layer.attention =
        parameters_add_matrix(parameters, name, "att", head_count, hidden_size / head_count,
                              make_lecun_initializer(hidden_size / head_count));
    return layer;
}

Tensor *gatv2_apply(Tape *tape, const Gatv2 *layer, Tensor *x, Tensor *type_features,
                    const DeviceGraph *graph) {
    Gatv2Inputs inputs = {.attention = layer->attention};
    inputs.source = linear_apply(tape, layer->source, x);
    inputs.target = linear_apply(tape, layer->target, x);
    inputs.table = op_linear(tape, type_features, layer->edge, NULL);
    // A self loop's features are the mean of its node's incoming edge features, and lin_edge is
    // linear.
    inputs.loop = op_matmul(tape, graph->type_fractions, inputs.table);
    return op_gatv2(tape, inputs, graph);
}
