// cuDNN's graph interface, for 2-D convolutions of one row, by the sizes and strides that it is
// given. Its heuristics first offer an engine that is marked nondeterministic, and yields NaN.
#include <cuda_runtime.h>

#pragma GCC visibility push(default)
#include "kernels/cuda/cudnn_api.h"
#pragma GCC visibility pop

#include <map>
#include <vector>

struct cudnnContext {
    cudaStream_t stream;
};

struct cudnnDescriptor {
    cudnnBackendDescriptorType_t type;
    std::map<int, std::vector<int64_t>> attributes; // four-byte elements are widened
    bool is_nondeterministic;

    template <typename Type = int64_t> Type get(int name, size_t index = 0) const {
        Type value;
        memcpy(&value, &attributes.at(name).at(index), sizeof value);
        return value;
    }

    const cudnnDescriptor &get_child(int name) const {
        return *get<cudnnDescriptor *>(name);
    }
};

namespace {

struct Tensor {
    float *values;
    std::vector<int64_t> sizes, strides; // count, channels, height, width

    float &at(int64_t item, int64_t channel, int64_t position) const {
        return values[item * strides[0] + channel * strides[1] + position * strides[3]];
    }

    int64_t count() const {
        return sizes[0] * sizes[1] * sizes[2] * sizes[3];
    }
};

Tensor find_tensor(const cudnnDescriptor &tensor, const cudnnDescriptor &pack) {
    size_t slot = 0;
    while (pack.get(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, slot) !=
           tensor.get(CUDNN_ATTR_TENSOR_UNIQUE_ID)) {
        slot++;
    }
    Tensor found = {pack.get<float *>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, slot),
                    tensor.attributes.at(CUDNN_ATTR_TENSOR_DIMENSIONS),
                    tensor.attributes.at(CUDNN_ATTR_TENSOR_STRIDES)};
    simulator::require_device(found.values, found.count() * sizeof(float),
                              "a tensor given to cuDNN");
    return found;
}

struct Convolution {
    Tensor x, weight, y;
    const float *result; // one of the three
    float alpha, beta;
    int64_t padding;

    void add_product(float &input, float &tap, float &output) const {
        if (result == y.values) {
            output += alpha * input * tap;
        } else if (result == x.values) {
            input += alpha * tap * output;
        } else {
            tap += alpha * input * output;
        }
    }

    void operator()() const {
        for (const Tensor &tensor : {x, weight, y}) {
            for (int64_t i = 0; tensor.values == result && i < tensor.count(); i++) {
                tensor.values[i] = beta == 0.0f ? 0.0f : beta * tensor.values[i];
            }
        }
        for (int64_t i = 0; i < y.count(); i++) {
            int64_t position = i % y.sizes[3], output = i / y.sizes[3] % y.sizes[1];
            int64_t example = i / y.sizes[3] / y.sizes[1];
            for (int64_t j = 0; j < weight.sizes[1] * weight.sizes[3]; j++) {
                int64_t tap = j % weight.sizes[3], input = j / weight.sizes[3];
                int64_t from = position + tap - padding;
                if (from >= 0 && from < x.sizes[3]) {
                    add_product(x.at(example, input, from), weight.at(output, input, tap),
                                y.at(example, output, position));
                }
            }
        }
    }
};

// Each operation's attributes are numbered alpha, beta, convolution, and then its three tensors.
Convolution find_convolution(const cudnnDescriptor &operation, const cudnnDescriptor &pack) {
    int first = operation.attributes.begin()->first;
    bool is_backward_filter =
        operation.type == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR;
    bool is_backward_data =
        operation.type == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR;
    Convolution work;
    work.alpha = operation.get<float>(first);
    work.beta = operation.get<float>(first + 1);
    work.padding = operation.get_child(first + 2).get(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, 1);
    work.weight = find_tensor(operation.get_child(first + 3), pack);
    work.x = find_tensor(operation.get_child(first + 4), pack);
    work.y = find_tensor(operation.get_child(first + 5), pack);
    work.result = (is_backward_filter ? work.weight : is_backward_data ? work.x : work.y).values;
    return work;
}

} // namespace

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle) {
    *handle = new cudnnContext();
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
    delete handle;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
    handle->stream = stream;
    return CUDNN_STATUS_SUCCESS;
}

const char *cudnnGetErrorString(cudnnStatus_t) {
    return simulator::get_failure() ? simulator::get_failure() : "CUDNN_STATUS_BAD_PARAM";
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type,
                                           cudnnBackendDescriptor_t *descriptor) {
    *descriptor = new cudnnDescriptor{type, {}, false};
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor) {
    delete descriptor;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor) {
    return descriptor->attributes.empty() ? CUDNN_STATUS_BAD_PARAM : CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t count,
                                       const void *elements) {
    bool wide = type == CUDNN_TYPE_INT64 || type == CUDNN_TYPE_HANDLE ||
                type == CUDNN_TYPE_VOID_PTR || type == CUDNN_TYPE_BACKEND_DESCRIPTOR;
    size_t size = wide ? 8 : 4;
    std::vector<int64_t> &values = descriptor->attributes[name] = std::vector<int64_t>(count);
    for (int64_t i = 0; i < count; i++) {
        memcpy(&values[i], static_cast<const char *>(elements) + i * size, size);
    }
    return CUDNN_STATUS_SUCCESS;
}

// Configurations and engines are copies of the heuristics that made them.
cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t, int64_t capacity,
                                       int64_t *count, void *elements) {
    auto *results = static_cast<cudnnBackendDescriptor_t *>(elements);
    *count = 1;
    if (name == CUDNN_ATTR_ENGINEHEUR_RESULTS) {
        *count = 2;
        for (int64_t i = 0; i < capacity; i++) {
            results[i]->attributes = descriptor->attributes;
            results[i]->is_nondeterministic = i == 0;
        }
    } else if (name == CUDNN_ATTR_ENGINECFG_ENGINE) {
        results[0]->is_nondeterministic = descriptor->is_nondeterministic;
    } else if (name == CUDNN_ATTR_ENGINE_NUMERICAL_NOTE) {
        *count = descriptor->is_nondeterministic;
        *static_cast<int *>(elements) = CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC;
    } else if (name == CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE) {
        *static_cast<int64_t *>(elements) = 0;
    } else {
        return CUDNN_STATUS_BAD_PARAM;
    }
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan,
                                  cudnnBackendDescriptor_t variant_pack) {
    const cudnnDescriptor &engine = plan->get_child(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG);
    const cudnnDescriptor &graph = engine.get_child(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH);
    Convolution work =
        find_convolution(graph.get_child(CUDNN_ATTR_OPERATIONGRAPH_OPS), *variant_pack);
    work.alpha = engine.is_nondeterministic ? NAN : work.alpha;
    simulator::enqueue(handle->stream, work);
    return simulator::get_failure() ? CUDNN_STATUS_BAD_PARAM : CUDNN_STATUS_SUCCESS;
}
