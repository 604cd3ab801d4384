// Layers: an op together with its parameters.
#pragma once

#include "runtime/ops/ops.h"
#include "runtime/parameters.h"

typedef struct {
    Tensor *weight, *bias;
} Linear;

// Initializes weights with standard deviation 1 / sqrt(input_size), and biases to 0.
Linear linear_new(Parameters *parameters, const char *name, int input_size, int output_size);
Linear linear_new_with_initializer(Parameters *parameters, const char *name, int input_size,
                                   int output_size, Initializer weight);
Tensor *linear_apply(Tape *tape, Linear linear, Tensor *x);

// A 1-D convolution with "same" padding. `x` is [batch_size * length, input_size].
typedef struct {
    Tensor *weight, *bias;
} Convolution;

Convolution convolution_new(Parameters *parameters, const char *name, int input_size,
                            int output_size, int kernel_size);
Tensor *convolution_apply(Tape *tape, Convolution convolution, Tensor *x, int length);

typedef struct {
    Linear input, hidden;
} Gru;

Gru gru_new(Parameters *parameters, const char *name, int input_size, int hidden_size);
// Runs from a zero state over `x` [batch_size, steps * input_size] and returns the final state,
// [batch_size, hidden_size].
Tensor *gru_apply(Tape *tape, const Gru *gru, Tensor *x);

LayerNorm layer_norm_new(Parameters *parameters, const char *name, int size, double epsilon);

// PyG's GATv2Conv with edge features, using its tensor names. It has no output bias, because adding
// b to lin_l's bias and subtracting b from lin_r's is equivalent.
typedef struct {
    Linear source, target;
    Tensor *edge, *attention;
} Gatv2;

Gatv2 gatv2_new(Parameters *parameters, const char *name, int hidden_size, int head_count,
                int edge_size);
// `x` is [nodes, hidden_size], and `type_features` is [types, edge_size].
Tensor *gatv2_apply(Tape *tape, const Gatv2 *layer, Tensor *x, Tensor *type_features,
                    const DeviceGraph *graph);
