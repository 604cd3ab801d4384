// NCCL all-reduce on its own stream, synchronized with the compute stream by two events.
#include "runtime/distributed/nccl_collectives.h"

#include "base/shared_library.h"
#include "kernels/cuda/launch.cuh"
#include "runtime/distributed/nccl_api.h"

#include <atomic>
#include <cstring>
#include <mutex>
#include <thread>

namespace {

struct NcclComm {
#define NCCL_MEMBER(name) decltype(&::name) name;
    NCCL_FUNCTIONS(NCCL_MEMBER)

    CudaState *gpu;
    cudaStream_t stream;
    cudaEvent_t compute_done, all_reduce_done;
    ncclComm_t communicator;
    std::mutex lock; // NCCL lets one thread at a time use a communicator

    // A round spans the all-reduces between two calls of finish_all_reduces.
    bool round_is_open;
    std::atomic<int> unfinished_rounds;
    char async_error[200];
};

NcclComm *as_comm(void *comm) {
    return static_cast<NcclComm *>(comm);
}

const char *get_first_failure(const NcclComm *comm) {
    return comm->gpu->failure[0] ? comm->gpu->failure : nullptr;
}

template <size_t SIZE>
const char *format_error(char (&text)[SIZE], const NcclComm *comm, ncclResult_t result) {
    snprintf(text, SIZE, "%s; NCCL_DEBUG=WARN shows more", comm->ncclGetErrorString(result));
    return text;
}

// With NCCL_COMM_BLOCKING=0, a call may return before it has initialized the communicator or
// enqueued its kernel. It must complete before the communicator or the stream is used again.
ncclResult_t wait_for_call(NcclComm *comm, ncclResult_t result) {
    while (result == ncclInProgress) {
        std::this_thread::yield();
        ncclResult_t query_result = comm->ncclCommGetAsyncError(comm->communicator, &result);
        result = query_result == ncclSuccess ? result : query_result;
    }
    return result;
}

bool nccl_check(NcclComm *comm, const char *what, ncclResult_t result) {
    result = wait_for_call(comm, result);
    char cause[200];
    return result == ncclSuccess || cuda_fail(comm->gpu, what, format_error(cause, comm, result));
}

#define NCCL_CALL(comm, function, ...) nccl_check(comm, #function, (comm)->function(__VA_ARGS__))

bool load_nccl(NcclComm *comm) {
#define NCCL_SYMBOL(name) {#name, &comm->name},
    const SharedSymbol symbols[] = {NCCL_FUNCTIONS(NCCL_SYMBOL)};
    const char *error = shared_library_load("libnccl.so.2", 0, symbols, std::size(symbols));
    return !error || cuda_fail(comm->gpu, "several GPUs need NCCL 2 on LD_LIBRARY_PATH", error);
}

bool identify_gpu(BootstrapInfo *bootstrap, CudaState *gpu) {
    int ordinal = 0;
    cudaDeviceProp device;
    if (!CUDA_CALL(gpu, cudaGetDevice, &ordinal) ||
        !CUDA_CALL(gpu, cudaGetDeviceProperties, &device, ordinal)) {
        return false;
    }
    static_assert(sizeof bootstrap->gpu_uuid == sizeof device.uuid);
    memcpy(bootstrap->gpu_uuid, &device.uuid, sizeof bootstrap->gpu_uuid);
    return true;
}

// With the highest priority, an all-reduce need not wait for queued compute kernels.
bool create_stream(NcclComm *comm) {
    CudaState *gpu = comm->gpu;
    int lowest = 0;
    int highest = 0;
    return CUDA_CALL(gpu, cudaDeviceGetStreamPriorityRange, &lowest, &highest) &&
           CUDA_CALL(gpu, cudaStreamCreateWithPriority, &comm->stream, cudaStreamNonBlocking,
                     highest) &&
           CUDA_CALL(gpu, cudaEventCreateWithFlags, &comm->compute_done, cudaEventDisableTiming) &&
           CUDA_CALL(gpu, cudaEventCreateWithFlags, &comm->all_reduce_done, cudaEventDisableTiming);
}

const char *open_comm(void **out, BootstrapInfo *bootstrap, void *state, bool is_root) {
    NcclComm *comm = new NcclComm();
    *out = comm;
    comm->gpu = static_cast<CudaState *>(state);
    ncclUniqueId id;
    static_assert(sizeof bootstrap->unique_id == sizeof id);
    if (load_nccl(comm) && identify_gpu(bootstrap, comm->gpu) && create_stream(comm) && is_root &&
        NCCL_CALL(comm, ncclGetUniqueId, &id)) {
        memcpy(bootstrap->unique_id, &id, sizeof id);
    }
    return get_first_failure(comm);
}

const char *connect_comm(void *pointer, const BootstrapInfo *root, int rank, int size) {
    NcclComm *comm = as_comm(pointer);
    ncclUniqueId id;
    memcpy(&id, root->unique_id, sizeof id);
    NCCL_CALL(comm, ncclCommInitRank, &comm->communicator, size, id, rank);
    return get_first_failure(comm);
}

void close_comm(void *pointer) {
    NcclComm *comm = as_comm(pointer);
    if (comm->stream) {
        cudaStreamSynchronize(comm->stream);
    }
    if (comm->communicator) {
        comm->ncclCommDestroy(comm->communicator);
    }
    for (cudaEvent_t event : {comm->compute_done, comm->all_reduce_done}) {
        if (event) {
            cudaEventDestroy(event);
        }
    }
    if (comm->stream) {
        cudaStreamDestroy(comm->stream);
    }
    delete comm;
}

// A wait is for the event as last recorded, so one event serves every all-reduce.
bool order_streams(CudaState *gpu, cudaStream_t later, cudaStream_t earlier, cudaEvent_t event) {
    cuda_flush(gpu);
    return CUDA_CALL(gpu, cudaEventRecord, event, earlier) &&
           CUDA_CALL(gpu, cudaStreamWaitEvent, later, event, 0);
}

void start_all_reduce(void *pointer, float *values, size_t count) {
    NcclComm *comm = as_comm(pointer);
    if (!comm->round_is_open) {
        comm->round_is_open = true;
        comm->unfinished_rounds++;
    }
    if (!get_first_failure(comm) &&
        order_streams(comm->gpu, comm->stream, comm->gpu->stream, comm->compute_done)) {
        std::lock_guard<std::mutex> guard(comm->lock);
        NCCL_CALL(comm, ncclAllReduce, values, values, count, ncclFloat32, ncclSum,
                  comm->communicator, comm->stream);
    }
}

void end_round(void *comm) {
    as_comm(comm)->unfinished_rounds--;
}

// The stream itself reports the round's end. Asking CUDA from the watchdog thread could block
// behind the very call that hangs.
const char *finish_all_reduces(void *pointer) {
    NcclComm *comm = as_comm(pointer);
    if (comm->round_is_open &&
        order_streams(comm->gpu, comm->gpu->stream, comm->stream, comm->all_reduce_done)) {
        CUDA_CALL(comm->gpu, cudaLaunchHostFunc, comm->stream, end_round, comm);
    }
    comm->round_is_open = false;
    return get_first_failure(comm);
}

bool is_busy(void *comm) {
    return as_comm(comm)->unfinished_rounds > 0;
}

const char *get_async_error(void *pointer) {
    NcclComm *comm = as_comm(pointer);
    std::unique_lock<std::mutex> guard(comm->lock, std::try_to_lock);
    ncclResult_t error = ncclSuccess;
    ncclResult_t result = guard ? comm->ncclCommGetAsyncError(comm->communicator, &error) : error;
    result = result == ncclSuccess ? error : result;
    return result == ncclSuccess || result == ncclInProgress
               ? nullptr
               : format_error(comm->async_error, comm, result);
}

} // namespace

const CollectiveOps nccl_sums = {
    .open = open_comm,
    .connect = connect_comm,
    .close = close_comm,
    .start_all_reduce = start_all_reduce,
    .finish_all_reduce = finish_all_reduces,
    .is_busy = is_busy,
    .get_async_error = get_async_error,
};
