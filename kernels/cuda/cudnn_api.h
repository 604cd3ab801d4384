// The part of cuDNN 9's graph interface that is used, so that building needs no cudnn.h.
#pragma once

#include <cstdint>
#include <cuda_runtime.h>

#ifndef CUDNN_LIBRARY
#define CUDNN_LIBRARY "libcudnn.so.9"
#endif

#define CUDNN_FUNCTIONS(X)                                                                         \
    X(cudnnCreate)                                                                                 \
    X(cudnnDestroy)                                                                                \
    X(cudnnSetStream)                                                                              \
    X(cudnnGetErrorString)                                                                         \
    X(cudnnBackendCreateDescriptor)                                                                \
    X(cudnnBackendDestroyDescriptor)                                                               \
    X(cudnnBackendFinalize)                                                                        \
    X(cudnnBackendSetAttribute)                                                                    \
    X(cudnnBackendGetAttribute)                                                                    \
    X(cudnnBackendExecute)

#ifndef NVIDIA_LINKAGE // tests/runtime/nvidia_prototypes.cu overrides it
#define NVIDIA_LINKAGE "C"
#endif

extern NVIDIA_LINKAGE {

    enum cudnnStatus_t : int { CUDNN_STATUS_SUCCESS = 0, CUDNN_STATUS_BAD_PARAM = 2000 };
    enum cudnnDataType_t : int { CUDNN_DATA_FLOAT = 0 };
    enum cudnnConvolutionMode_t : int { CUDNN_CROSS_CORRELATION = 1 };
    enum cudnnBackendHeurMode_t : int { CUDNN_HEUR_MODE_FALLBACK = 2, CUDNN_HEUR_MODE_A = 3 };
    enum cudnnBackendNumericalNote_t : int {
        CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC = 4,
        CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP = 9,
        CUDNN_NUMERICAL_NOTE_TYPE_COUNT = 10,
    };

    enum cudnnBackendDescriptorType_t : int {
        CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR = 1,
        CUDNN_BACKEND_ENGINE_DESCRIPTOR = 2,
        CUDNN_BACKEND_ENGINECFG_DESCRIPTOR = 3,
        CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR = 4,
        CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR = 5,
        CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR = 10,
        CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR = 11,
        CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR = 12,
        CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR = 15,
        CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR = 16,
        CUDNN_BACKEND_TENSOR_DESCRIPTOR = 17,
    };

    enum cudnnBackendAttributeType_t : int {
        CUDNN_TYPE_HANDLE = 0,
        CUDNN_TYPE_DATA_TYPE = 1,
        CUDNN_TYPE_INT64 = 3,
        CUDNN_TYPE_FLOAT = 4,
        CUDNN_TYPE_VOID_PTR = 6,
        CUDNN_TYPE_CONVOLUTION_MODE = 7,
        CUDNN_TYPE_HEUR_MODE = 8,
        CUDNN_TYPE_NUMERICAL_NOTE = 11,
        CUDNN_TYPE_BACKEND_DESCRIPTOR = 15,
    };

    enum cudnnBackendAttributeName_t : int {
        CUDNN_ATTR_CONVOLUTION_COMP_TYPE = 100,
        CUDNN_ATTR_CONVOLUTION_CONV_MODE = 101,
        CUDNN_ATTR_CONVOLUTION_DILATIONS = 102,
        CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES = 103,
        CUDNN_ATTR_CONVOLUTION_POST_PADDINGS = 104,
        CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS = 105,
        CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS = 106,
        CUDNN_ATTR_ENGINEHEUR_MODE = 200,
        CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH = 201,
        CUDNN_ATTR_ENGINEHEUR_RESULTS = 202,
        CUDNN_ATTR_ENGINECFG_ENGINE = 300,
        CUDNN_ATTR_EXECUTION_PLAN_HANDLE = 400,
        CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG = 401,
        CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE = 402,
        CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA = 700,
        CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA = 701,
        CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC = 702,
        CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W = 703,
        CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X = 704,
        CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y = 705,
        CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA = 706,
        CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA = 707,
        CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC = 708,
        CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W = 709,
        CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX = 710,
        CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY = 711,
        CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA = 712,
        CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA = 713,
        CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC = 714,
        CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW = 715,
        CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X = 716,
        CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY = 717,
        CUDNN_ATTR_OPERATIONGRAPH_HANDLE = 800,
        CUDNN_ATTR_OPERATIONGRAPH_OPS = 801,
        CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT = 900,
        CUDNN_ATTR_TENSOR_DATA_TYPE = 901,
        CUDNN_ATTR_TENSOR_DIMENSIONS = 902,
        CUDNN_ATTR_TENSOR_STRIDES = 903,
        CUDNN_ATTR_TENSOR_UNIQUE_ID = 906,
        CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS = 1000,
        CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS = 1001,
        CUDNN_ATTR_VARIANT_PACK_WORKSPACE = 1003,
        CUDNN_ATTR_ENGINE_NUMERICAL_NOTE = 1303,
    };

    using cudnnHandle_t = struct cudnnContext *;
    using cudnnBackendDescriptor_t = struct cudnnDescriptor *;

    cudnnStatus_t cudnnCreate(cudnnHandle_t * handle);
    cudnnStatus_t cudnnDestroy(cudnnHandle_t handle);
    cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream);
    const char *cudnnGetErrorString(cudnnStatus_t status);
    cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type,
                                               cudnnBackendDescriptor_t * descriptor);
    cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor);
    cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor);
    cudnnStatus_t cudnnBackendSetAttribute(
        cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
        cudnnBackendAttributeType_t type, int64_t count, const void *elements);
    cudnnStatus_t cudnnBackendGetAttribute(
        cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
        cudnnBackendAttributeType_t type, int64_t capacity, int64_t *count, void *elements);
    cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan,
                                      cudnnBackendDescriptor_t variant_pack);
}
