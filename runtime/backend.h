// The backend interface: memory management and kernels. The CUDA plugin exports one Backend as
// `rtlens_backend`, so this header depends only on kernels/kernels.h.
#pragma once

#include "kernels/kernels.h"

enum { BACKEND_VERSION = 3 };

typedef enum {
    PRECISION_FP32,
    PRECISION_BF16, // GEMM operands may be rounded to bf16; accumulators and tensors stay fp32
    PRECISION_AUTO, // bf16 on a GPU and fp32 on the CPU; never passed to a backend
} Precision;

// The record that ranks exchange before they connect.
typedef struct {
    char gpu_uuid[16];
    char unique_id[128]; // ncclUniqueId; set only on the root rank
} BootstrapInfo;

// All-reduce between the GPUs of several processes, overlapped with the kernels. Errors are
// returned as in Backend.
typedef struct {
    const char *(*open)(void **comm, BootstrapInfo *info, void *state, bool is_root);
    const char *(*connect)(void *comm, const BootstrapInfo *root_info, int rank, int size);
    void (*close)(void *comm);

    // Both are asynchronous. An all-reduce is ordered after the kernels submitted before
    // start_all_reduce; kernels submitted after finish_all_reduce are ordered after every
    // all-reduce.
    void (*start_all_reduce)(void *comm, float *values, size_t count);
    const char *(*finish_all_reduce)(void *comm);

    // Non-blocking, and callable from another thread once connected.
    bool (*is_busy)(void *comm);
    const char *(*get_async_error)(void *comm);
} CollectiveOps;

// `state` is the value that `open` set, and is also KernelContext.state. A function that returns a
// string returns NULL on success, or an error message that the backend owns.
typedef struct {
    int version;
    const char *(*count_devices)(int *count);
    const char *(*open)(void **state, int ordinal);
    void (*close)(void *state);
    const char *(*get_description)(void *state); // hardware and library versions; never NULL
    const Kernels *(*get_kernels)(void *state);
    void (*set_precision)(void *state, Precision precision); // the default is PRECISION_FP32

    void *(*allocate)(void *state, size_t bytes); // 256-byte aligned; NULL when out of memory
    void (*release)(void *state, void *memory);   // waits for work that may use `memory`

    // These are ordered with the kernels. `host` may be reused once `upload` returns, and is valid
    // once `download` returns.
    void (*zero)(void *state, void *memory, size_t bytes);
    void (*upload)(void *state, void *memory, const void *host, size_t bytes);
    void (*download)(void *state, void *host, const void *memory, size_t bytes);

    // Waits for all work, and returns the first error of any call since `open`.
    const char *(*synchronize)(void *state);

    // The remaining members are NULL on the CPU.

    // While `is_capturing`, launches and memsets are deferred, so that a repeated sequence can be
    // replayed as one CUDA graph. Any call that must be ordered after them ends the capture, as
    // does passing false.
    void (*set_graph_capture)(void *state, bool is_capturing);
    // An upload ordered before the deferred work, which must not have used `memory` yet.
    void (*upload_before_graph)(void *state, void *memory, const void *host, size_t bytes);

    // Only under the simulator: the bytes of device memory read and written since the first call.
    size_t (*count_traffic)(void);

    const CollectiveOps *collectives;
    size_t (*get_memory_size)(void *state); // the device's total, in bytes
} Backend;
