// A mock NCCL on the simulator, over MPI. An all-reduce reads its input as early as CUDA allows and
// writes its output as late, leaving NaNs there in between, so a missing event gives wrong results.
// With SIMULATED_NETWORK_ERROR set, it reports an asynchronous error after the first all-reduce.
// With NCCL_COMM_BLOCKING set, calls return ncclInProgress, and so do two of three status queries.
#include "runtime/distributed/nccl_api.h"

#include <atomic>
#include <cstdlib>
#include <memory>
#include <mpi.h>
#include <unistd.h>
#include <vector>

#define EXPORTED __attribute__((visibility("default")))

struct ncclComm {
    MPI_Comm ranks;
    std::atomic<bool> has_reduced;
    std::atomic<int> query_count;
};

namespace {

ncclUniqueId own_id;

struct PendingAllReduce {
    std::vector<float> values;
    MPI_Request request;
};

void wait_for_request(MPI_Request *request) {
    for (int done = 0; MPI_Test(request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;) {
        usleep(50);
    }
}

ncclResult_t get_call_result() {
    return getenv("NCCL_COMM_BLOCKING") ? ncclInProgress : ncclSuccess;
}

} // namespace

EXPORTED ncclResult_t ncclGetUniqueId(ncclUniqueId *id) {
    memset(&own_id, 1 + getpid() % 255, sizeof own_id);
    *id = own_id;
    return ncclSuccess;
}

EXPORTED ncclResult_t ncclCommInitRank(ncclComm_t *communicator, int size, ncclUniqueId id,
                                       int rank) {
    int world_rank = 0;
    int world_size = 0;
    ncclUniqueId root_id = own_id;
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    MPI_Bcast(&root_id, sizeof root_id, MPI_BYTE, 0, MPI_COMM_WORLD);
    if (rank != world_rank || size != world_size || !id.internal[0] ||
        memcmp(&id, &root_id, sizeof id) != 0) {
        return ncclInvalidArgument;
    }
    *communicator = new ncclComm();
    MPI_Comm_dup(MPI_COMM_WORLD, &(*communicator)->ranks);
    return get_call_result();
}

EXPORTED ncclResult_t ncclCommDestroy(ncclComm_t communicator) {
    MPI_Comm_free(&communicator->ranks);
    delete communicator;
    return ncclSuccess;
}

EXPORTED ncclResult_t ncclCommGetAsyncError(ncclComm_t communicator, ncclResult_t *error) {
    bool fails = communicator->has_reduced && getenv("SIMULATED_NETWORK_ERROR");
    *error = fails                             ? ncclRemoteError
             : ++communicator->query_count % 3 ? get_call_result()
                                               : ncclSuccess;
    return ncclSuccess;
}

EXPORTED ncclResult_t ncclAllReduce(const void *from, void *to, size_t count, ncclDataType_t type,
                                    ncclRedOp_t operation, ncclComm_t communicator,
                                    cudaStream_t stream) {
    size_t bytes = count * sizeof(float);
    if (type != ncclFloat32 || operation != ncclSum ||
        !simulator::require_device(from, bytes, "NCCL's input") ||
        !simulator::require_device(to, bytes, "NCCL's output")) {
        return ncclInvalidArgument;
    }
    auto pending = std::make_shared<PendingAllReduce>(std::vector<float>(count));
    simulator::enqueue(stream, [=] {
        memcpy(pending->values.data(), from, bytes);
        memset(to, 0xff, bytes);
    });
    cudaStreamSynchronize(stream);
    MPI_Iallreduce(MPI_IN_PLACE, pending->values.data(), static_cast<int>(count), MPI_FLOAT,
                   MPI_SUM, communicator->ranks, &pending->request);
    simulator::enqueue(stream, [=] {
        wait_for_request(&pending->request);
        memcpy(to, pending->values.data(), bytes);
    });
    communicator->has_reduced = true;
    return get_call_result();
}

EXPORTED const char *ncclGetErrorString(ncclResult_t result) {
    return result == ncclRemoteError ? "a simulated network error" : "invalid argument";
}
