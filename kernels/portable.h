// The qualifiers of scalar functions that both the CPU and the CUDA kernels compile.
#pragma once

#ifdef __CUDACC__
#define HOST_DEVICE_INLINE static inline __host__ __device__
#else
#define HOST_DEVICE_INLINE static inline __attribute__((always_inline, unused))
#endif
