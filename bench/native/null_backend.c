#include "bench/native/null_backend.h"

#include "base/parallel.h"
#include "kernels/graph_limits.h"

#include <glib.h>
#include <string.h>

enum { STAGING_BYTES = 8 << 20, ALIGNMENT = 256 };
constexpr uintptr_t FIRST_ADDRESS = (uintptr_t)1 << 60; // not a valid address on x86-64

typedef struct {
    NullCounters counters;
    uintptr_t next_address;
    bool has_outstanding_work;
    bool is_capturing;
    GString *key; // the deferred ops' names and arguments
    int deferred_count;
    bool has_coalesced_uploads; // one launch distributes them
    GHashTable *graphs;         // maps a key to whether it has been replayed
    char staging[STAGING_BYTES];
} NullDevice;

static void submit_op(NullDevice *device, const char *name, const void *op, size_t op_bytes) {
    device->has_outstanding_work = true;
    if (device->is_capturing) {
        g_string_append_len(g_string_append(device->key, name), op, (gssize)op_bytes);
        device->deferred_count++;
    } else {
        device->counters.launch_count++;
    }
}

#ifdef __clang__ // only lints and fuzzes this file, and lacks the builtin
#define CLEAR_PADDING(pointer) (void)(pointer)
#else
#define CLEAR_PADDING(pointer) __builtin_clear_padding(pointer)
#endif

#define DEFINE_KERNEL(name, Op)                                                                    \
    static void null_##name(const KernelContext *context, const Op *op) {                          \
        Op copy = *op;                                                                             \
        CLEAR_PADDING(&copy);                                                                      \
        submit_op(context->state, #name, &copy, sizeof copy);                                      \
    }
KERNEL_LIST(DEFINE_KERNEL)
GPU_KERNEL_LIST(DEFINE_KERNEL)

static gboolean is_seen_once(void *, void *is_replayed, void *) {
    return !is_replayed;
}

static void free_key(void *key) {
    g_string_free(key, TRUE);
}

// Mirrors cuda_flush.
static void flush_deferred(NullDevice *device) {
    if (device->deferred_count > 0) {
        bool is_cached = g_hash_table_contains(device->graphs, device->key);
        if (!is_cached && g_hash_table_size(device->graphs) == MAX_CACHED_GRAPHS &&
            g_hash_table_foreach_remove(device->graphs, is_seen_once, NULL) == 0) {
            g_hash_table_remove_all(device->graphs);
        }
        g_hash_table_insert(device->graphs, device->key, is_cached ? device : NULL);
        device->key = g_string_new(NULL);
        device->counters.launch_count += is_cached ? 1 : device->deferred_count;
    }
    device->counters.launch_count += device->has_coalesced_uploads;
    device->has_coalesced_uploads = false;
    device->is_capturing = false;
    device->deferred_count = 0;
}

static const char *null_count_devices(int *count) {
    *count = 1;
    return NULL;
}

static const char *null_open(void **state, int) {
    NullDevice *device = g_new0(NullDevice, 1);
    device->next_address = FIRST_ADDRESS;
    device->key = g_string_new(NULL);
    device->graphs =
        g_hash_table_new_full((GHashFunc)g_string_hash, (GEqualFunc)g_string_equal, free_key, NULL);
    *state = device;
    return NULL;
}

static void null_close(void *state) {
    NullDevice *device = state;
    g_hash_table_unref(device->graphs);
    free_key(device->key);
    g_free(device);
}

static const char *null_get_description(void *) {
    return "null";
}

static const Kernels *null_get_kernels(void *) {
#define NULL_MEMBER(name, Op) .name = null_##name,
    static const Kernels kernels = {KERNEL_LIST(NULL_MEMBER) GPU_KERNEL_LIST(NULL_MEMBER)};
    return &kernels;
}

static void null_set_precision(void *, Precision) {
}

static void *null_allocate(void *state, size_t bytes) {
    NullDevice *device = state;
    uintptr_t address = device->next_address;
    device->next_address += round_up(bytes, ALIGNMENT);
    return (void *)address; // NOLINT(performance-no-int-to-ptr): it is never dereferenced
}

static const char *null_synchronize(void *state) {
    NullDevice *device = state;
    flush_deferred(device);
    device->counters.blocking_read_count += device->has_outstanding_work;
    device->has_outstanding_work = false;
    return NULL;
}

static void null_release(void *state, void *) {
    null_synchronize(state);
}

static void null_zero(void *state, void *memory, size_t bytes) {
    const uintptr_t arguments[] = {(uintptr_t)memory, bytes};
    submit_op(state, "zero", arguments, sizeof arguments);
}

// Copies `host` once, as the CUDA backend does into pinned memory.
static void null_upload_before_graph(void *state, void *, const void *host, size_t bytes) {
    NullDevice *device = state;
    device->counters.uploaded_bytes += (int64_t)bytes;
    device->has_coalesced_uploads |= device->is_capturing && bytes <= MAX_COALESCED_UPLOAD_BYTES;
    for (size_t offset = 0; offset < bytes; offset += STAGING_BYTES) {
        memcpy(device->staging, (const char *)host + offset, MIN(bytes - offset, STAGING_BYTES));
    }
}

static void null_upload(void *state, void *memory, const void *host, size_t bytes) {
    flush_deferred(state);
    null_upload_before_graph(state, memory, host, bytes);
}

static void null_download(void *state, void *host, const void *, size_t bytes) {
    ((NullDevice *)state)->has_outstanding_work = true;
    null_synchronize(state);
    memset(host, 0, bytes);
}

static void null_set_graph_capture(void *state, bool is_capturing) {
    flush_deferred(state);
    ((NullDevice *)state)->is_capturing = is_capturing;
}

static size_t null_get_memory_size(void *) {
    return (size_t)80 << 30; // an H100's
}

const Backend null_backend = {
    .version = BACKEND_VERSION,
    .count_devices = null_count_devices,
    .open = null_open,
    .close = null_close,
    .get_description = null_get_description,
    .get_kernels = null_get_kernels,
    .set_precision = null_set_precision,
    .allocate = null_allocate,
    .release = null_release,
    .zero = null_zero,
    .upload = null_upload,
    .download = null_download,
    .synchronize = null_synchronize,
    .set_graph_capture = null_set_graph_capture,
    .upload_before_graph = null_upload_before_graph,
    .get_memory_size = null_get_memory_size,
};

NullCounters null_backend_get_counters(const void *state) {
    return ((const NullDevice *)state)->counters;
}
