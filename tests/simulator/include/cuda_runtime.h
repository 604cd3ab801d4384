// The part of CUDA's language and runtime that the kernels use, for g++ and the simulator.
#pragma once

#include "tests/simulator/simulator.h"

#include <cmath>
#include <cstring>
#include <ptx_model.h>
#include <tuple>

#define CUDART_VERSION 0
#define COUNT_TRAFFIC simulator::count_traffic

#define __host__
#define __device__
#define __global__
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// This fits `extern __shared__` alone; on a local array it is a compile error.
#define __shared__ __attribute__((visibility("hidden")))
#define __expf expf

struct alignas(16) float4 {
    float x, y, z, w;
};

inline float4 make_float4(float x, float y, float z, float w) {
    return {x, y, z, w};
}

inline int min(int a, int b) {
    return a < b ? a : b;
}

inline float __fdividef(float a, float b) {
    return a / b;
}

inline float __uint_as_float(uint32_t bits) {
    return std::bit_cast<float>(bits);
}

inline int __popc(unsigned bits) {
    return __builtin_popcount(bits);
}

inline int __ffs(int bits) {
    return __builtin_ffs(bits);
}

inline void __syncthreads(int line = __builtin_LINE()) {
    simulator::block_barrier(line);
}

inline void __syncwarp(unsigned mask = ~0U, int line = __builtin_LINE()) {
    simulator::warp_exchange(mask, 0, line);
}

inline float __shfl_sync(unsigned mask, float value, int lane, int line = __builtin_LINE()) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    memcpy(&value, simulator::warp_exchange(mask, bits, line) + lane % 32, sizeof value);
    return value;
}

inline int __shfl_sync(unsigned mask, int value, int lane, int line = __builtin_LINE()) {
    return static_cast<int>(simulator::warp_exchange(mask, value, line)[lane % 32]);
}

inline float __shfl_xor_sync(unsigned mask, float value, int flip, int line = __builtin_LINE()) {
    return __shfl_sync(mask, value, (threadIdx.x % 32) ^ flip, line);
}

inline unsigned __ballot_sync(unsigned mask, bool vote, int line = __builtin_LINE()) {
    const uint32_t *votes = simulator::warp_exchange(mask, vote, line);
    unsigned result = 0;
    for (int lane = 0; lane < 32; lane++) {
        result |= votes[lane] << lane;
    }
    return result;
}

enum cudaError_t {
    cudaSuccess,
    cudaErrorMemoryAllocation,
    cudaErrorInsufficientDriver,
    cudaErrorInvalidDevice,
    cudaErrorLaunchFailure, // any fault that the simulator found; its string says which
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };
enum cudaDeviceAttr { cudaDevAttrMultiProcessorCount };
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize };
enum cudaStreamCaptureMode { cudaStreamCaptureModeThreadLocal };
enum { cudaStreamNonBlocking = 1, cudaEventDisableTiming = 2 };

using cudaStream_t = simulator::Stream *;
using cudaEvent_t = struct SimulatedEvent *;
using cudaGraph_t = struct SimulatedGraph *;
using cudaGraphExec_t = cudaGraph_t;

struct cudaDeviceProp {
    char name[256];
    size_t totalGlobalMem;
    int major, minor, multiProcessorCount;
    char uuid[16];
};

struct cudaLaunchConfig_t {
    dim3 gridDim, blockDim;
    size_t dynamicSmemBytes;
    cudaStream_t stream;
};

const char *cudaGetErrorString(cudaError_t error);
cudaError_t cudaGetLastError();
cudaError_t cudaDriverGetVersion(int *version);
cudaError_t cudaGetDeviceCount(int *count);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int ordinal);
cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int ordinal);
cudaError_t cudaSetDevice(int ordinal);
cudaError_t cudaGetDevice(int *ordinal);
cudaError_t cudaMalloc(void **memory, size_t bytes);
cudaError_t cudaFree(void *memory);
cudaError_t cudaMallocHost(void **memory, size_t bytes);
cudaError_t cudaFreeHost(void *memory);
cudaError_t cudaMemsetAsync(void *memory, int byte, size_t bytes, cudaStream_t stream);
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags);
cudaError_t cudaDeviceGetStreamPriorityRange(int *lowest, int *highest);
cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority);
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags);
cudaError_t cudaLaunchHostFunc(cudaStream_t stream, void (*function)(void *), void *argument);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t cudaEventSynchronize(cudaEvent_t event);
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode);
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph);
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *ready, cudaGraph_t graph,
                                          unsigned long long flags);
cudaError_t cudaGraphLaunch(cudaGraphExec_t ready, cudaStream_t stream);
cudaError_t cudaGraphDestroy(cudaGraph_t graph);
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t ready);

template <typename Kernel>
cudaError_t cudaFuncSetAttribute(Kernel *kernel, cudaFuncAttribute, int bytes) {
    simulator::allow_shared_bytes(reinterpret_cast<const void *>(kernel), bytes);
    return cudaGetLastError();
}

template <typename... Parameters, typename... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *config, void (*kernel)(Parameters...),
                               Arguments &&...arguments) {
    auto check = [](auto value) {
        __builtin_clear_padding(&value); // stale bytes there may look like a pointer
        simulator::reject_host_pointers(&value, sizeof value);
    };
    (check(static_cast<Parameters>(arguments)), ...);
    simulator::launch(
        config->stream, {config->gridDim, config->blockDim, config->dynamicSmemBytes},
        reinterpret_cast<const void *>(kernel),
        [kernel, values = std::tuple<Parameters...>(arguments...)] { std::apply(kernel, values); });
    return cudaGetLastError();
}
