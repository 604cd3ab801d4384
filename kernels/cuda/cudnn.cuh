// cuDNN, loaded when first needed: building descriptors, choosing an engine, running a plan.
#pragma once

#include "kernels/cuda/cudnn_api.h"
#include "kernels/cuda/launch.cuh"

#include <array>
#include <map>
#include <vector>

using Descriptor = cudnnBackendDescriptor_t;

struct Attribute {
    cudnnBackendAttributeName_t name;
    cudnnBackendAttributeType_t type;
    const void *elements;
    int64_t count = 1;
};

// After a failure, which `gpu` records, every call is a no-op.
struct Cudnn {
#define CUDNN_MEMBER(name) decltype(&::name) name;
    CUDNN_FUNCTIONS(CUDNN_MEMBER)

    CudaState *gpu;
    cudnnHandle_t handle;
    std::vector<Descriptor> descriptors;            // all that must be destroyed
    std::map<std::array<int, 6>, Descriptor> plans; // by their op's kind and shape
};

Cudnn *get_cudnn(CudaState *gpu); // or NULL
void cudnn_close(Cudnn *cudnn);

Descriptor cudnn_describe(Cudnn *cudnn, cudnnBackendDescriptorType_t type,
                          std::initializer_list<Attribute> attributes);
// With the best engine that is deterministic and strictly fp32.
Descriptor cudnn_plan(Cudnn *cudnn, Descriptor operation);
// The tensors have the ids 0, 1 and 2.
void cudnn_execute(const KernelContext *context, Descriptor plan,
                   std::array<const void *, 3> tensors);
