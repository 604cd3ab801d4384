// Small classifiers of feature vectors: logistic regression, an MLP, NOODLE's 1-D CNN, and a GRU.
#pragma once

#include "datasets/tabular/scaler.h"
#include "models/common/tensor_list.h"
#include "runtime/layers.h"

typedef enum { NETWORK_LINEAR, NETWORK_MLP, NETWORK_CNN, NETWORK_RNN } NetworkKind;

typedef struct {
    NetworkKind kind;
    int input_size, class_count;
    int hidden_size;     // of the fully connected layers, or of the GRU state
    int channel_count;   // CNN only
    int step_count;      // RNN only: the input is split into at most this many equal chunks
    double dropout;      // before the output layer
    bool use_signed_log; // see Scaler
} FeatureNetworkConfig;

typedef struct {
    FeatureNetworkConfig config;
    Scaler scaler;
    Parameters *parameters;
    Convolution convolution;
    Gru gru;
    Linear first, second, output;
} FeatureNetwork;

// The weights are allocated but uninitialized: train or load them.
Status feature_network_new(FeatureNetwork **out, Device *device, FeatureNetworkConfig config);
void feature_network_free(FeatureNetwork *network);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FeatureNetwork, feature_network_free)

// Returns the logits [rows, class_count] of the scaled input `x` [rows, input_size]. `dropout_keys`
// has one key per row, and may be NULL for inference.
Tensor *feature_network_forward(Tape *tape, const FeatureNetwork *network, Tensor *x,
                                const uint32_t *dropout_keys);

// Fills `probabilities` [count, class_count] from the unscaled `values` [count, input_size]. Calls
// tape_begin.
Status feature_network_predict(float *probabilities, Tape *tape, const FeatureNetwork *network,
                               const float *values, int count);

// Adds the weights and the scaler to `list`, with names prefixed by `prefix`. The caller saves the
// config.
Status feature_network_export_tensors(TensorList *list, const FeatureNetwork *network,
                                      const char *prefix);
Status feature_network_read_tensors(FeatureNetwork *network, const Safetensors *file,
                                    const char *prefix);
