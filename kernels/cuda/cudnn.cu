#include "kernels/cuda/cudnn.cuh"

#include "base/shared_library.h"

static bool cudnn_check(Cudnn *cudnn, const char *what, cudnnStatus_t status) {
    return status == CUDNN_STATUS_SUCCESS ||
           cuda_fail(cudnn->gpu, what, cudnn->cudnnGetErrorString(status));
}

#define CUDNN_CALL(cudnn, function, ...)                                                           \
    (!(cudnn)->gpu->failure[0] && cudnn_check(cudnn, #function, (cudnn)->function(__VA_ARGS__)))

static bool load_cudnn(Cudnn *cudnn) {
#define CUDNN_SYMBOL(name) {#name, &cudnn->name},
    const SharedSymbol symbols[] = {CUDNN_FUNCTIONS(CUDNN_SYMBOL)};
    const char *error = shared_library_load(CUDNN_LIBRARY, 0, symbols, std::size(symbols));
    return !error || cuda_fail(cudnn->gpu, "convolutions need cuDNN 9 on LD_LIBRARY_PATH", error);
}

Cudnn *get_cudnn(CudaState *gpu) {
    if (!gpu->cudnn) {
        Cudnn *cudnn = gpu->cudnn = new Cudnn();
        cudnn->gpu = gpu;
        if (load_cudnn(cudnn) && CUDNN_CALL(cudnn, cudnnCreate, &cudnn->handle)) {
            (void)CUDNN_CALL(cudnn, cudnnSetStream, cudnn->handle, gpu->stream);
        }
    }
    return gpu->failure[0] ? nullptr : gpu->cudnn;
}

static void destroy_descriptors(Cudnn *cudnn, size_t kept_count) {
    for (; cudnn->descriptors.size() > kept_count; cudnn->descriptors.pop_back()) {
        cudnn->cudnnBackendDestroyDescriptor(cudnn->descriptors.back());
    }
}

void cudnn_close(Cudnn *cudnn) {
    if (cudnn && cudnn->handle) {
        destroy_descriptors(cudnn, 0);
        cudnn->cudnnDestroy(cudnn->handle);
    }
    delete cudnn;
}

static Descriptor create_descriptor(Cudnn *cudnn, cudnnBackendDescriptorType_t type,
                                    std::initializer_list<Attribute> attributes = {}) {
    Descriptor descriptor = nullptr;
    if (CUDNN_CALL(cudnn, cudnnBackendCreateDescriptor, type, &descriptor)) {
        cudnn->descriptors.push_back(descriptor);
    }
    for (Attribute attribute : attributes) {
        (void)CUDNN_CALL(cudnn, cudnnBackendSetAttribute, descriptor, attribute.name,
                         attribute.type, attribute.count, attribute.elements);
    }
    return descriptor;
}

Descriptor cudnn_describe(Cudnn *cudnn, cudnnBackendDescriptorType_t type,
                          std::initializer_list<Attribute> attributes) {
    Descriptor descriptor = create_descriptor(cudnn, type, attributes);
    return CUDNN_CALL(cudnn, cudnnBackendFinalize, descriptor) ? descriptor : nullptr;
}

// Returns the attribute's element count.
static int64_t get_attribute(Cudnn *cudnn, Descriptor descriptor, Attribute attribute) {
    int64_t count = 0;
    bool found =
        CUDNN_CALL(cudnn, cudnnBackendGetAttribute, descriptor, attribute.name, attribute.type,
                   attribute.count, &count, const_cast<void *>(attribute.elements));
    return found ? count : 0;
}

static std::vector<Descriptor> query_heuristics(Cudnn *cudnn, Descriptor graph,
                                                cudnnBackendHeurMode_t mode) {
    Descriptor heuristics = cudnn_describe(
        cudnn, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR,
        {{CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, CUDNN_TYPE_BACKEND_DESCRIPTOR, &graph},
         {CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, &mode}});
    Attribute results = {CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, nullptr, 0};
    std::vector<Descriptor> configurations(get_attribute(cudnn, heuristics, results));
    for (Descriptor &configuration : configurations) {
        configuration = create_descriptor(cudnn, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
    }
    results.elements = configurations.data();
    results.count = static_cast<int64_t>(configurations.size());
    configurations.resize(std::min(get_attribute(cudnn, heuristics, results), results.count));
    return configurations;
}

// Every other numerical note indicates TF32, atomics, or an FFT or Winograd transform.
static bool is_deterministic_fp32(Cudnn *cudnn, Descriptor configuration) {
    Descriptor engine = create_descriptor(cudnn, CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    get_attribute(cudnn, configuration,
                  {CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, &engine});
    cudnnBackendNumericalNote_t key[CUDNN_NUMERICAL_NOTE_TYPE_COUNT] = {};
    int64_t count = get_attribute(cudnn, engine,
                                  {CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, key,
                                   CUDNN_NUMERICAL_NOTE_TYPE_COUNT});
    return count == 0 || (count == 1 && key[0] == CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP);
}

// NULL, with no failure, if the engine turns out not to support the operation.
static Descriptor try_plan(Cudnn *cudnn, Descriptor configuration) {
    Descriptor plan = create_descriptor(
        cudnn, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
        {{CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, CUDNN_TYPE_BACKEND_DESCRIPTOR, &configuration},
         {CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, &cudnn->handle}});
    return plan && cudnn->cudnnBackendFinalize(plan) == CUDNN_STATUS_SUCCESS ? plan : nullptr;
}

Descriptor cudnn_plan(Cudnn *cudnn, Descriptor operation) {
    Descriptor graph =
        cudnn_describe(cudnn, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR,
                       {{CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR, &operation},
                        {CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, &cudnn->handle}});
    for (cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
        for (Descriptor configuration : query_heuristics(cudnn, graph, mode)) {
            if (Descriptor plan = is_deterministic_fp32(cudnn, configuration)
                                      ? try_plan(cudnn, configuration)
                                      : nullptr) {
                return plan;
            }
        }
    }
    cuda_fail(cudnn->gpu, "cuDNN", "no deterministic fp32 engine supports this convolution");
    return nullptr;
}

void cudnn_execute(const KernelContext *context, Descriptor plan,
                   std::array<const void *, 3> tensors) {
    Cudnn *cudnn = get_cuda_state(context)->cudnn;
    cuda_flush(cudnn->gpu);
    int64_t bytes = 0;
    get_attribute(cudnn, plan,
                  {CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, &bytes});
    char *workspace = nullptr;
    if (!allocate_workspace(context, Array(&workspace, bytes + 1))) {
        return;
    }
    const int64_t ids[] = {0, 1, 2};
    size_t kept_count = cudnn->descriptors.size();
    Descriptor pack = cudnn_describe(
        cudnn, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR,
        {{CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, tensors.data(), 3},
         {CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, ids, 3},
         {CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, &workspace}});
    (void)CUDNN_CALL(cudnn, cudnnBackendExecute, cudnn->handle, plan, pack);
    destroy_descriptors(cudnn, kept_count);
}
