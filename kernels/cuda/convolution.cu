// 1-D convolutions on cuDNN, as 2-D ones over images one row high with their channels last.
#include "kernels/cuda/cudnn.cuh"

// One of cuDNN's three convolution operations: its attribute names, and the value of beta.
struct Pass {
    cudnnBackendDescriptorType_t type;
    cudnnBackendAttributeName_t alpha, beta, convolution, x, weight, y;
    float beta_value;
};

#define PASS(type, name, x, weight, y, beta_value)                                                 \
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_##type##_DESCRIPTOR,                                      \
     CUDNN_ATTR_OPERATION_CONVOLUTION_##name##_ALPHA,                                              \
     CUDNN_ATTR_OPERATION_CONVOLUTION_##name##_BETA,                                               \
     CUDNN_ATTR_OPERATION_CONVOLUTION_##name##_CONV_DESC,                                          \
     CUDNN_ATTR_OPERATION_CONVOLUTION_##name##_##x,                                                \
     CUDNN_ATTR_OPERATION_CONVOLUTION_##name##_##weight,                                           \
     CUDNN_ATTR_OPERATION_CONVOLUTION_##name##_##y,                                                \
     beta_value}

constexpr Pass FORWARD = PASS(FORWARD, FORWARD, X, W, Y, 1.0f); // accumulates onto the bias
constexpr Pass BACKWARD_DATA_PASS = PASS(BACKWARD_DATA, BWD_DATA, DX, W, DY, 0.0f);
constexpr Pass BACKWARD_FILTER_PASS = PASS(BACKWARD_FILTER, BWD_FILTER, X, DW, DY, 1.0f);

constexpr cudnnDataType_t FLOAT = CUDNN_DATA_FLOAT;

static Descriptor describe_tensor(Cudnn *cudnn, int64_t id, int64_t count, int64_t length,
                                  int64_t channels) {
    const int64_t sizes[] = {count, channels, 1, length};
    const int64_t strides[] = {length * channels, 1, length * channels, channels};
    const int64_t alignment = sizeof(float4);
    return cudnn_describe(cudnn, CUDNN_BACKEND_TENSOR_DESCRIPTOR,
                          {{CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, &FLOAT},
                           {CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, sizes, 4},
                           {CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, strides, 4},
                           {CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, &id},
                           {CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, &alignment}});
}

static Descriptor describe_convolution(Cudnn *cudnn, int width) {
    const cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
    const int64_t dimensions = 2;
    const int64_t padding[] = {0, width / 2};
    const int64_t ones[] = {1, 1};
    return cudnn_describe(cudnn, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR,
                          {{CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, &FLOAT},
                           {CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, &mode},
                           {CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64, &dimensions},
                           {CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_TYPE_INT64, padding, 2},
                           {CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, CUDNN_TYPE_INT64, padding, 2},
                           {CUDNN_ATTR_CONVOLUTION_DILATIONS, CUDNN_TYPE_INT64, ones, 2},
                           {CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_TYPE_INT64, ones, 2}});
}

static Descriptor describe_pass(Cudnn *cudnn, Pass pass, const ConvolutionOp *op) {
    Descriptor x = describe_tensor(cudnn, 0, op->batch_size, op->length, op->in_channels);
    Descriptor weight =
        describe_tensor(cudnn, 1, op->out_channels, op->kernel_size, op->in_channels);
    Descriptor y = describe_tensor(cudnn, 2, op->batch_size, op->length, op->out_channels);
    Descriptor convolution = describe_convolution(cudnn, op->kernel_size);
    const float one = 1.0f;
    return cudnn_describe(cudnn, pass.type,
                          {{pass.x, CUDNN_TYPE_BACKEND_DESCRIPTOR, &x},
                           {pass.weight, CUDNN_TYPE_BACKEND_DESCRIPTOR, &weight},
                           {pass.y, CUDNN_TYPE_BACKEND_DESCRIPTOR, &y},
                           {pass.convolution, CUDNN_TYPE_BACKEND_DESCRIPTOR, &convolution},
                           {pass.alpha, CUDNN_TYPE_FLOAT, &one},
                           {pass.beta, CUDNN_TYPE_FLOAT, &pass.beta_value}});
}

static void run_pass(const KernelContext *context, Pass pass, const ConvolutionOp *op,
                     const float *x, const float *weight, const float *y) {
    Cudnn *cudnn = op->batch_size ? get_cudnn(get_cuda_state(context)) : nullptr;
    if (!cudnn || !cuda_require_aligned(context, "convolution", x, weight, y)) {
        return;
    }
    Descriptor &plan = cudnn->plans[{pass.type, op->batch_size, op->length, op->in_channels,
                                     op->out_channels, op->kernel_size}];
    if (!plan) {
        plan = cudnn_plan(cudnn, describe_pass(cudnn, pass, op));
    }
    cudnn_execute(context, plan, {x, weight, y});
}

void cuda_convolution_forward(const KernelContext *context, const ConvolutionOp *op) {
    CopyOp broadcast_bias = {
        op->y, op->bias, op->batch_size * op->length, op->out_channels, op->out_channels, 0,
        1.0f,  false};
    cuda_copy(context, &broadcast_bias);
    run_pass(context, FORWARD, op, op->x, op->weight, op->y);
}

void cuda_convolution_backward(const KernelContext *context, const ConvolutionOp *op) {
    run_pass(context, BACKWARD_FILTER_PASS, op, op->x, op->d_weight, op->d_y);
    if (op->d_x) {
        run_pass(context, BACKWARD_DATA_PASS, op, op->d_x, op->weight, op->d_y);
    }
}
