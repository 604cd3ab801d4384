#include "models/common/feature_network.h"

#include <math.h>

enum { KERNEL_WIDTH = 3, PREDICT_BATCH_SIZE = 512 };

static int get_step_width(FeatureNetworkConfig config) {
    return (config.input_size + config.step_count - 1) / config.step_count;
}

static int get_pooled_size(FeatureNetworkConfig config) {
    return (config.input_size + 1) / 2 * config.channel_count;
}

Status feature_network_new(FeatureNetwork **out, Device *device, FeatureNetworkConfig config) {
    g_autoptr(FeatureNetwork) network = g_new0(FeatureNetwork, 1);
    Parameters *parameters = parameters_new(device);
    network->config = config;
    network->scaler = scaler_new(config.input_size, config.use_signed_log);
    network->parameters = parameters;
    if (config.kind == NETWORK_MLP) {
        network->first = linear_new(parameters, "first", config.input_size, config.hidden_size);
        network->second = linear_new(parameters, "second", config.hidden_size, config.hidden_size);
    } else if (config.kind == NETWORK_CNN) {
        network->convolution =
            convolution_new(parameters, "convolution", 1, config.channel_count, KERNEL_WIDTH);
        network->first =
            linear_new(parameters, "first", get_pooled_size(config), config.hidden_size);
    } else if (config.kind == NETWORK_RNN) {
        network->gru = gru_new(parameters, "gru", get_step_width(config), config.hidden_size);
    }
    network->output =
        config.kind == NETWORK_LINEAR
            ? linear_new_with_initializer(parameters, "output", config.input_size,
                                          config.class_count, (Initializer){0})
            : linear_new(parameters, "output", config.hidden_size, config.class_count);
    TRY(parameters_allocate(parameters));
    *out = g_steal_pointer(&network);
    return STATUS_OK;
}

void feature_network_free(FeatureNetwork *network) {
    scaler_clear(&network->scaler);
    parameters_free(network->parameters);
    g_free(network);
}

static Tensor *forward_cnn(Tape *tape, const FeatureNetwork *network, Tensor *x) {
    int length = x->column_count;
    Tensor *h = op_reshape(tape, x, x->row_count * length, 1);
    h = convolution_apply(tape, network->convolution, h, length);
    // ReLU commutes with max pooling, and pooling first halves the ReLU's work.
    h = op_activate(tape, op_max_pool_pairs(tape, h, length), ACTIVATION_RELU, (Dropout){0});
    return op_reshape(tape, h, x->row_count, get_pooled_size(network->config));
}

static Tensor *forward_gru(Tape *tape, const FeatureNetwork *network, Tensor *x) {
    int width = get_step_width(network->config);
    int padding = (width - x->column_count % width) % width;
    if (padding > 0) {
        const float *zeros = TAPE_ALLOC_HOST(tape, float, x->row_count *padding);
        x = op_concat(
            tape, (Tensor *[]){x, tape_make_constant(tape, zeros, x->row_count, padding), NULL});
    }
    return gru_apply(tape, &network->gru, x);
}

Tensor *feature_network_forward(Tape *tape, const FeatureNetwork *network, Tensor *x,
                                const uint32_t *dropout_keys) {
    Dropout dropout =
        tape_make_dropout(tape, network->config.dropout, dropout_keys, NULL, x->row_count);
    Tensor *h = x;
    switch (network->config.kind) {
    case NETWORK_MLP:
        h = op_activate(tape, linear_apply(tape, network->first, h), ACTIVATION_RELU, (Dropout){0});
        h = op_activate(tape, linear_apply(tape, network->second, h), ACTIVATION_RELU, dropout);
        break;
    case NETWORK_CNN:
        h = forward_cnn(tape, network, h);
        h = op_activate(tape, linear_apply(tape, network->first, h), ACTIVATION_RELU, dropout);
        break;
    case NETWORK_RNN:
        h = op_activate(tape, forward_gru(tape, network, h), ACTIVATION_IDENTITY, dropout);
        break;
    case NETWORK_LINEAR:
        break;
    }
    return linear_apply(tape, network->output, h);
}

static void apply_softmax(float *values, int count) {
    float max_value = values[0];
    float total = 0;
    for (int i = 1; i < count; i++) {
        max_value = MAX(max_value, values[i]);
    }
    for (int i = 0; i < count; i++) {
        total += values[i] = expf(values[i] - max_value);
    }
    for (int i = 0; i < count; i++) {
        values[i] /= total;
    }
}

Status feature_network_predict(float *probabilities, Tape *tape, const FeatureNetwork *network,
                               const float *values, int count) {
    size_t input_size = network->config.input_size;
    size_t class_count = network->config.class_count;
    for (int first = 0; first < count; first += PREDICT_BATCH_SIZE) {
        int row_count = MIN(count - first, PREDICT_BATCH_SIZE);
        tape_begin(tape, false);
        float *scaled = TAPE_ALLOC_HOST(tape, float, row_count *input_size);
        scaler_transform(scaled, &network->scaler, values + first * input_size, row_count);
        Tensor *x = tape_make_constant(tape, scaled, row_count, (int)input_size);
        TRY(tape_read(probabilities + first * class_count, tape,
                      feature_network_forward(tape, network, x, NULL)));
    }
    for (int row = 0; row < count; row++) {
        apply_softmax(probabilities + row * class_count, (int)class_count);
    }
    return STATUS_OK;
}

Status feature_network_export_tensors(TensorList *list, const FeatureNetwork *network,
                                      const char *prefix) {
    const Parameters *parameters = network->parameters;
    int input_size = network->config.input_size;
    float *weights = parameters_download(parameters, parameters->values);
    float *scaler_terms = g_memdup2(network->scaler.parameters, sizeof(float) * 2 * input_size);
    g_ptr_array_add(list->buffers, weights);
    g_ptr_array_add(list->buffers, scaler_terms);
    parameters_list_tensors(list->tensors, list->names, parameters, weights, prefix);
    g_autofree char *name = g_strconcat(prefix, "scaler", NULL);
    tensor_list_add(list, name, scaler_terms, 2, input_size);
    return device_synchronize(parameters->device);
}

Status feature_network_read_tensors(FeatureNetwork *network, const Safetensors *file,
                                    const char *prefix) {
    g_autofree char *name = g_strconcat(prefix, "scaler", NULL);
    TRY(safetensors_read(network->scaler.parameters, file, name,
                         (TensorShape){2, {2, network->config.input_size}}));
    return parameters_read(network->parameters->values, network->parameters, file, prefix);
}
