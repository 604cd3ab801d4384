// The part of NCCL 2's interface that is used, so that building needs no nccl.h.
#pragma once

#include <cuda_runtime.h>

#define NCCL_FUNCTIONS(X)                                                                          \
    X(ncclGetUniqueId)                                                                             \
    X(ncclCommInitRank)                                                                            \
    X(ncclCommDestroy)                                                                             \
    X(ncclCommGetAsyncError)                                                                       \
    X(ncclAllReduce)                                                                               \
    X(ncclGetErrorString)

#ifndef NVIDIA_LINKAGE // tests/runtime/nvidia_prototypes.cu overrides it
#define NVIDIA_LINKAGE "C"
#endif

extern NVIDIA_LINKAGE {

    enum ncclResult_t : int {
        ncclSuccess = 0,
        ncclInvalidArgument = 4,
        ncclRemoteError = 6,
        ncclInProgress = 7
    };
    enum ncclDataType_t : int { ncclFloat32 = 7 };
    enum ncclRedOp_t : int { ncclSum = 0 };

    using ncclComm_t = struct ncclComm *;
    struct ncclUniqueId {
        char internal[128];
    };

    ncclResult_t ncclGetUniqueId(ncclUniqueId * id);
    ncclResult_t ncclCommInitRank(ncclComm_t * communicator, int size, ncclUniqueId id, int rank);
    ncclResult_t ncclCommDestroy(ncclComm_t communicator);
    ncclResult_t ncclCommGetAsyncError(ncclComm_t communicator, ncclResult_t * error);
    ncclResult_t ncclAllReduce(const void *from, void *to, size_t count, ncclDataType_t type,
                               ncclRedOp_t operation, ncclComm_t communicator, cudaStream_t stream);
    const char *ncclGetErrorString(ncclResult_t result);
}
