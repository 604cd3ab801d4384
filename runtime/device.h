// An open CPU or GPU: its memory, its kernels and their workspace.
#pragma once

#include "base/error.h"
#include "runtime/backend.h"

typedef enum { DEVICE_AUTO, DEVICE_CPU, DEVICE_CUDA } DeviceChoice;
extern const char *const device_choice_names[]; // NULL-terminated
extern const char *const precision_names[];     // NULL-terminated

typedef struct {
    const Backend *backend;
    const Kernels *kernels;
    KernelContext context;
    bool is_gpu;
    Precision precision;
    bool convolution_is_checked;
    char *deferred_error;           // from a self-check run during a step, or NULL
    size_t failed_allocation_bytes; // size of the first failed allocation, or 0
    void *workspace;
    size_t workspace_bytes;
} Device;

// DEVICE_AUTO selects a GPU if one is visible, and fails if that GPU is unusable. A GPU must first
// pass the quick self-check. `local_rank` selects among the node's GPUs.
Status device_open(Device **out, DeviceChoice choice, int local_rank);
// Like device_open without the self-check, for `rtlens selfcheck`.
Status device_open_unchecked(Device **out, DeviceChoice choice, int local_rank);
// Opens device `ordinal` of `backend` without the self-check.
Status device_open_backend(Device **out, const Backend *backend, int ordinal);
void device_close(Device *device);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Device, device_close)

const char *device_get_name(const Device *device);
void device_set_precision(Device *device, Precision precision);
// Call before a convolution. GPU convolutions load cuDNN, so their self-check is deferred to the
// first such call.
void device_check_convolution(Device *device);

// Returns how many bytes a job may use to keep its inputs in the device's memory.
size_t device_get_resident_budget(const Device *device);

// Returns NULL when out of memory, which device_synchronize then reports.
void *device_allocate(Device *device, size_t bytes);
void device_release(Device *device, void *memory); // `memory` may be NULL
void device_zero(Device *device, void *memory, size_t bytes);
void device_upload(Device *device, void *memory, const void *host, size_t bytes);
void device_download(Device *device, void *host, const void *memory, size_t bytes);

// See Backend.set_graph_capture. A no-op on the CPU.
void device_set_graph_capture(Device *device, bool is_capturing);

// Waits for all work, and reports any failure since the device was opened.
Status device_synchronize(Device *device);

// DEVICE_RUN(device, matmul, &op) runs a kernel, unless an allocation has failed.
#define DEVICE_RUN(device, kernel, ...)                                                            \
    ((device)->failed_allocation_bytes                                                             \
         ? (void)0                                                                                 \
         : (device)->kernels->kernel(&(device)->context, __VA_ARGS__))
