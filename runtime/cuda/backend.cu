// The CUDA back end: a GPU's stream, cuBLAS handle and memory. Only the opening thread may use it.
#include "runtime/backend.h"

#include "kernels/cuda/cudnn.cuh"
#include "kernels/cuda/side_stream.cuh"
#include "kernels/graph_limits.h"
#include "runtime/distributed/nccl_collectives.h"

#include <cstring>
#include <utility>

#ifndef COUNT_TRAFFIC // the simulator defines it
#define COUNT_TRAFFIC nullptr
#endif

namespace {

// Uploads are staged in a ring of pinned buffers; the host blocks only when the ring is full.
constexpr int STAGING_BUFFER_COUNT = 8;
constexpr size_t STAGING_BUFFER_BYTES = 8 << 20;

// A captured step's small uploads reach the device as one transfer into an inbox, from which one
// kernel distributes them. A transfer each would leave the GPU idle for longer than a small step.
constexpr size_t INBOX_BYTES = 2 << 20;

// nvcc 13.0 crashes on a std::vector of an unnamed struct, which CopySegment is.
struct Upload : CopySegment {};

struct Gpu : CudaState {
    GraphCache cached_graphs;
    char *staging;                               // [STAGING_BUFFER_COUNT, STAGING_BUFFER_BYTES]
    cudaEvent_t copy_done[STAGING_BUFFER_COUNT]; // recorded after each buffer's last copy
    int buffer_index;
    size_t buffer_used_bytes;
    char *inbox;                           // [INBOX_BYTES], on the device
    std::string coalesced_bytes;           // the inbox's next content
    std::vector<Upload> coalesced_uploads; // their sources point into the inbox
    size_t memory_bytes;
    char description[400];
};

Gpu *as_gpu(void *state) {
    return static_cast<Gpu *>(static_cast<CudaState *>(state));
}

// Holds the message of a failure that leaves no open device.
thread_local CudaState open_failure;

const char *count_devices(int *count) {
    open_failure = {};
    cudaError_t error = cudaGetDeviceCount(count);
    int driver = 0;
    if (error == cudaErrorInsufficientDriver && cudaDriverGetVersion(&driver) == cudaSuccess) {
        snprintf(open_failure.failure, sizeof open_failure.failure,
                 driver ? "this build needs a driver for CUDA %d, and this one is for %d.%d"
                        : "no NVIDIA driver was found (this build needs one for CUDA %d)",
                 CUDART_VERSION / 1000, driver / 1000, driver % 1000 / 10);
    }
    return cuda_check(&open_failure, "cudaGetDeviceCount", error) ? nullptr : open_failure.failure;
}

bool read_properties(Gpu *gpu, int ordinal) {
    cudaDeviceProp device;
    if (!CUDA_CALL(gpu, cudaGetDeviceProperties, &device, ordinal)) {
        return false;
    }
    gpu->sm_count = device.multiProcessorCount;
    gpu->memory_bytes = device.totalGlobalMem;
    snprintf(gpu->description, sizeof gpu->description, "cuda:%d %s (sm_%d%d, %.0f GiB)", ordinal,
             device.name, device.major, device.minor, device.totalGlobalMem / 1073741824.0);
    return device.major >= 8 ||
           cuda_fail(gpu, gpu->description, "compute capability 8.0 or later is needed");
}

bool describe_versions(Gpu *gpu) {
    int driver = 0;
    int blas = 0;
    if (!CUDA_CALL(gpu, cudaDriverGetVersion, &driver) ||
        !CUDA_CALL(gpu, cublasGetVersion, gpu->blas, &blas)) {
        return false;
    }
    size_t used = strlen(gpu->description);
    snprintf(gpu->description + used, sizeof gpu->description - used,
             ", CUDA %d.%d, driver for %d.%d, cuBLAS %d.%d.%d", CUDART_VERSION / 1000,
             CUDART_VERSION % 1000 / 10, driver / 1000, driver % 1000 / 10, blas / 10000,
             blas / 100 % 100, blas % 100);
    return true;
}

bool create_resources(Gpu *gpu) {
    for (cudaEvent_t &event : gpu->copy_done) {
        if (!CUDA_CALL(gpu, cudaEventCreateWithFlags, &event, cudaEventDisableTiming)) {
            return false;
        }
    }
    return cuda_create_blas_stream(gpu, &gpu->stream, &gpu->blas, &gpu->workspace) &&
           CUDA_CALL(gpu, cudaMallocHost, reinterpret_cast<void **>(&gpu->staging),
                     STAGING_BUFFER_COUNT * STAGING_BUFFER_BYTES) &&
           CUDA_CALL(gpu, cudaMalloc, reinterpret_cast<void **>(&gpu->inbox), INBOX_BYTES);
}

void close_gpu(void *state) {
    Gpu *gpu = as_gpu(state);
    if (gpu->stream) {
        cudaStreamSynchronize(gpu->stream);
    }
    for (const auto &[key, graph] : gpu->cached_graphs.graphs) {
        if (graph) {
            cudaGraphExecDestroy(graph);
        }
    }
    cudnn_close(gpu->cudnn);
    side_stream_free(gpu->side_stream);
    cuda_destroy_blas_stream(gpu->stream, gpu->blas, gpu->workspace);
    cudaFree(gpu->inbox);
    cudaFreeHost(gpu->staging);
    for (cudaEvent_t event : gpu->copy_done) {
        if (event) {
            cudaEventDestroy(event);
        }
    }

    delete gpu;
}

void issue_coalesced_uploads(Gpu *gpu);

const char *open_gpu(void **state, int ordinal) {
    Gpu *gpu = new Gpu();
    CudaState *shared = gpu;
    gpu->graph_cache = &gpu->cached_graphs;
    gpu->cached_graphs.issue_uploads = [gpu] { issue_coalesced_uploads(gpu); };
    if (read_properties(gpu, ordinal) && CUDA_CALL(gpu, cudaSetDevice, ordinal) &&
        create_resources(gpu) && describe_versions(gpu)) {
        *state = shared;
        return nullptr;
    }
    open_failure = *shared;
    close_gpu(shared);
    return open_failure.failure;
}

const char *describe_gpu(void *state) {
    return as_gpu(state)->description;
}

size_t get_memory_size(void *state) {
    return as_gpu(state)->memory_bytes;
}

const Kernels *get_kernels(void *) {
#define CUDA_MEMBER(name, Op) cuda_##name,
#define NO_MEMBER(name, Op) nullptr,
    static const Kernels table = {KERNEL_LIST(CUDA_MEMBER) CPU_KERNEL_LIST(NO_MEMBER)
                                      GPU_KERNEL_LIST(CUDA_MEMBER)};
    return &table;
}

void set_precision(void *state, Precision precision) {
    as_gpu(state)->bf16 = precision == PRECISION_BF16;
}

void *allocate_memory(void *state, size_t bytes) {
    void *memory = nullptr;
    cudaError_t error = cudaMalloc(&memory, bytes);
    if (error == cudaErrorMemoryAllocation) {
        cudaGetLastError(); // clears it: the caller reports a lack of memory
        return nullptr;
    }
    return cuda_check(as_gpu(state), "cudaMalloc", error) ? memory : nullptr;
}

const char *synchronize_stream(void *state) {
    Gpu *gpu = as_gpu(state);
    cuda_flush(gpu);
    CUDA_CALL(gpu, cudaStreamSynchronize, gpu->stream);
    return gpu->failure[0] ? gpu->failure : nullptr;
}

void free_memory(void *state, void *memory) {
    synchronize_stream(state);
    CUDA_CALL(as_gpu(state), cudaFree, memory);
}

void zero_memory(void *state, void *memory, size_t bytes) {
    cuda_zero(as_gpu(state), memory, bytes);
}

void set_capturing(void *state, bool is_capturing) {
    cuda_flush(as_gpu(state));
    as_gpu(state)->cached_graphs.is_capturing = is_capturing;
}

void advance_staging_buffer(Gpu *gpu) {
    CUDA_CALL(gpu, cudaEventRecord, gpu->copy_done[gpu->buffer_index], gpu->stream);
    gpu->buffer_index = (gpu->buffer_index + 1) % STAGING_BUFFER_COUNT;
    gpu->buffer_used_bytes = 0;
    CUDA_CALL(gpu, cudaEventSynchronize,
              gpu->copy_done[gpu->buffer_index]); // at once if never recorded
}

void upload_ahead(void *state, void *memory, const void *host, size_t bytes) {
    Gpu *gpu = as_gpu(state);
    for (size_t done = 0; done < bytes;) {
        if (gpu->buffer_used_bytes == STAGING_BUFFER_BYTES) {
            advance_staging_buffer(gpu);
        }
        size_t chunk_bytes = std::min(bytes - done, STAGING_BUFFER_BYTES - gpu->buffer_used_bytes);
        char *staged =
            gpu->staging + gpu->buffer_index * STAGING_BUFFER_BYTES + gpu->buffer_used_bytes;
        memcpy(staged, static_cast<const char *>(host) + done, chunk_bytes);
        CUDA_CALL(gpu, cudaMemcpyAsync, static_cast<char *>(memory) + done, staged, chunk_bytes,
                  cudaMemcpyHostToDevice, gpu->stream);
        gpu->buffer_used_bytes += divide_up(chunk_bytes, 256) * 256;
        done += chunk_bytes;
    }
}

void issue_coalesced_uploads(Gpu *gpu) {
    std::vector<Upload> &segments = gpu->coalesced_uploads;
    std::string &bytes = gpu->coalesced_bytes;
    if (segments.empty()) {
        return;
    }
    CopySegmentsOp op = {reinterpret_cast<const CopySegment *>(gpu->inbox + bytes.size()),
                         static_cast<int>(segments.size())};
    bytes.append(reinterpret_cast<const char *>(segments.data()),
                 segments.size() * sizeof(CopySegment));
    KernelContext context = {static_cast<CudaState *>(gpu), nullptr, nullptr};
    upload_ahead(context.state, gpu->inbox, bytes.data(), bytes.size());
    bool is_capturing = std::exchange(gpu->cached_graphs.is_capturing, false);
    cuda_copy_segments(&context, &op);
    gpu->cached_graphs.is_capturing = is_capturing;
    segments.clear();
    bytes.clear();
}

void upload_before_graph(void *state, void *memory, const void *host, size_t bytes) {
    Gpu *gpu = as_gpu(state);
    if (!gpu->cached_graphs.is_capturing || bytes > MAX_COALESCED_UPLOAD_BYTES) {
        upload_ahead(state, memory, host, bytes);
        return;
    }
    size_t padded_bytes = divide_up(bytes, sizeof(float4)) * sizeof(float4);
    size_t table_bytes = (gpu->coalesced_uploads.size() + 1) * sizeof(CopySegment);
    if (gpu->coalesced_bytes.size() + padded_bytes + table_bytes > INBOX_BYTES) {
        issue_coalesced_uploads(gpu);
    }
    gpu->coalesced_uploads.push_back(
        {{memory, gpu->inbox + gpu->coalesced_bytes.size(), static_cast<uint32_t>(bytes), 0}});
    gpu->coalesced_bytes.append(static_cast<const char *>(host), bytes);
    gpu->coalesced_bytes.append(padded_bytes - bytes, '\0');
}

void copy_to_device(void *state, void *memory, const void *host, size_t bytes) {
    cuda_flush(as_gpu(state));
    upload_ahead(state, memory, host, bytes);
}

void copy_to_host(void *state, void *host, const void *memory, size_t bytes) {
    Gpu *gpu = as_gpu(state);
    cuda_flush(gpu);
    CUDA_CALL(gpu, cudaMemcpyAsync, host, memory, bytes, cudaMemcpyDeviceToHost, gpu->stream);
    if (synchronize_stream(state)) {
        memset(host, 0, bytes);
    }
}

} // namespace

extern "C" __attribute__((visibility("default"))) const Backend rtlens_backend = {
    .version = BACKEND_VERSION,
    .count_devices = count_devices,
    .open = open_gpu,
    .close = close_gpu,
    .get_description = describe_gpu,
    .get_kernels = get_kernels,
    .set_precision = set_precision,
    .allocate = allocate_memory,
    .release = free_memory,
    .zero = zero_memory,
    .upload = copy_to_device,
    .download = copy_to_host,
    .synchronize = synchronize_stream,
    .set_graph_capture = set_capturing,
    .upload_before_graph = upload_before_graph,
    .count_traffic = COUNT_TRAFFIC,
    .collectives = &nccl_sums,
    .get_memory_size = get_memory_size,
};
