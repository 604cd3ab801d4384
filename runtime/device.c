// Selects a backend, loading the CUDA plugin on demand, and owns the kernels' workspace.
#include "runtime/device.h"

#include "base/plugin.h"
#include "base/shared_library.h"
#include "runtime/backend_cpu.h"
#include "runtime/selfcheck/selfcheck.h"

static const Plugin cuda_plugin = {"librtlens_cuda.so", "rtlens_backend", BACKEND_VERSION, "nvcc",
                                   0};

const char *const device_choice_names[] = {"auto", "cpu", "cuda", NULL};
const char *const precision_names[] = {"fp32", "bf16", "auto", NULL};

static bool are_gpus_hidden(void) {
    return g_strcmp0(g_getenv("CUDA_VISIBLE_DEVICES"), "") == 0;
}

// Queries only the driver, which is fast and works in a build without CUDA. Any other driver error
// counts as a visible GPU, so that the error is reported to the user.
static bool is_gpu_visible(void) {
    enum { CUDA_ERROR_STUB_LIBRARY = 34, CUDA_ERROR_NO_DEVICE = 100 }; // CUresult, in cuda.h
    int (*cu_init)(unsigned flags) = NULL;
    const SharedSymbol symbol = {"cuInit", (void *)&cu_init};
    if (are_gpus_hidden() || shared_library_load("libcuda.so.1", 0, &symbol, 1) != NULL) {
        return false;
    }
    int result = cu_init(0);
    return result != CUDA_ERROR_STUB_LIBRARY && result != CUDA_ERROR_NO_DEVICE;
}

static Status check_backend_error(const char *message) {
    return message ? error_failed("%s", message) : STATUS_OK;
}

// The workspace grows during the first steps and is then reused.
static void *get_workspace(void *owner, size_t bytes) {
    Device *device = owner;
    if (!device->workspace || bytes > device->workspace_bytes) {
        device_release(device, device->workspace);
        device->workspace_bytes = bytes + bytes / 4;
        device->workspace = device_allocate(device, device->workspace_bytes);
    }
    return device->workspace;
}

Status device_open_backend(Device **out, const Backend *backend, int ordinal) {
    void *state = NULL;
    TRY(check_backend_error(backend->open(&state, ordinal)));
    Device *device = g_new0(Device, 1);
    device->backend = backend;
    device->kernels = backend->get_kernels(state);
    device->context =
        (KernelContext){.state = state, .get_workspace = get_workspace, .owner = device};
    device->is_gpu = backend != &cpu_backend;
    *out = device;
    return STATUS_OK;
}

static Status open_gpu(Device **out, int local_rank, bool run_selfcheck) {
    if (are_gpus_hidden()) {
        return error_failed("CUDA_VISIBLE_DEVICES is empty, which hides every GPU");
    }
    const void *symbol = NULL;
    TRY(plugin_load(&symbol, cuda_plugin));
    const Backend *backend = symbol;
    int gpu_count = 0;
    TRY(check_backend_error(backend->count_devices(&gpu_count)));
    // A launcher that binds each rank to a GPU makes only that GPU visible.
    int ordinal = gpu_count == 1 ? 0 : local_rank;
    if (ordinal >= gpu_count) {
        return error_failed("local rank %d has no GPU, as %d are visible; start no more ranks on a "
                            "node than it has GPUs",
                            local_rank, gpu_count);
    }
    g_autoptr(Device) device = NULL;
    TRY(device_open_backend(&device, backend, ordinal));
    if (run_selfcheck) {
        TRY(selfcheck_run_quick(device));
    }
    *out = g_steal_pointer(&device);
    return STATUS_OK;
}

static Status open_device(Device **out, DeviceChoice choice, int local_rank, bool run_selfcheck) {
    if (choice == DEVICE_CPU || (choice == DEVICE_AUTO && !is_gpu_visible())) {
        return device_open_backend(out, &cpu_backend, 0);
    }
    if (open_gpu(out, local_rank, run_selfcheck) != STATUS_OK) {
        return error_failed("cannot use a GPU: %s. To run on the CPU, give device=cpu "
                            "(--device cpu to a command that takes options)",
                            error_get_message());
    }
    return STATUS_OK;
}

Status device_open(Device **out, DeviceChoice choice, int local_rank) {
    return open_device(out, choice, local_rank, true);
}

Status device_open_unchecked(Device **out, DeviceChoice choice, int local_rank) {
    return open_device(out, choice, local_rank, false);
}

void device_close(Device *device) {
    if (device) {
        device_release(device, device->workspace);
        device->backend->close(device->context.state);
        g_free(device->deferred_error);
        g_free(device);
    }
}

const char *device_get_name(const Device *device) {
    return device->backend->get_description(device->context.state);
}

void device_set_precision(Device *device, Precision precision) {
    if (precision == PRECISION_AUTO) {
        precision = device->is_gpu ? PRECISION_BF16 : PRECISION_FP32;
    }
    device->precision = precision;
    device->backend->set_precision(device->context.state, precision);
}

void device_check_convolution(Device *device) {
    if (device->is_gpu && !device->convolution_is_checked) {
        device->convolution_is_checked = true;
        if (selfcheck_run(device, "convolution", NULL, NULL) != STATUS_OK) {
            device->deferred_error = g_strdup(error_get_message());
        }
    }
}

size_t device_get_resident_budget(const Device *device) {
    enum { HOST_BUDGET_BYTES = 256 << 20 };
    const Backend *backend = device->backend;
    return backend->get_memory_size ? backend->get_memory_size(device->context.state) / 4
                                    : HOST_BUDGET_BYTES;
}

void *device_allocate(Device *device, size_t bytes) {
    bytes = MAX(bytes, 1); // so that NULL always means failure
    void *memory = device->backend->allocate(device->context.state, bytes);
    if (!memory && !device->failed_allocation_bytes) {
        device->failed_allocation_bytes = bytes;
    }
    return memory;
}

void device_release(Device *device, void *memory) {
    if (memory) {
        device->backend->release(device->context.state, memory);
    }
}

// Like kernels, transfers are no-ops after a failed allocation, since `memory` may be NULL.
void device_zero(Device *device, void *memory, size_t bytes) {
    if (bytes && !device->failed_allocation_bytes) {
        device->backend->zero(device->context.state, memory, bytes);
    }
}

void device_upload(Device *device, void *memory, const void *host, size_t bytes) {
    if (bytes && !device->failed_allocation_bytes) {
        device->backend->upload(device->context.state, memory, host, bytes);
    }
}

void device_download(Device *device, void *host, const void *memory, size_t bytes) {
    if (bytes && device->failed_allocation_bytes) {
        memset(host, 0, bytes);
    } else if (bytes) {
        device->backend->download(device->context.state, host, memory, bytes);
    }
}

void device_set_graph_capture(Device *device, bool is_capturing) {
    if (device->backend->set_graph_capture) {
        device->backend->set_graph_capture(device->context.state, is_capturing);
    }
}

Status device_synchronize(Device *device) {
    TRY(check_backend_error(device->backend->synchronize(device->context.state)));
    TRY(check_backend_error(device->deferred_error));
    if (device->failed_allocation_bytes) {
        g_autofree char *size = g_format_size(device->failed_allocation_bytes);
        return error_failed("out of memory: cannot allocate %s on %s", size,
                            device_get_name(device));
    }
    return STATUS_OK;
}
