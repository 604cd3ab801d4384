// The private state of a communicator that uses MPI.
#pragma once

#include "runtime/distributed/communicator.h"
#include "runtime/distributed/watchdog.h"

struct CommState {
    const Transport *transport;
    RankTopology topology;
    Watchdog *watchdog;
    Device *device;

    // Between GPUs:
    const CollectiveOps *collectives;
    void *nccl_comm;

    // Between CPUs, a thread runs the all-reduce while the kernels run:
    GThreadPool *reduce_thread;
    GAsyncQueue *completed_requests;
    int pending_count;
};

// Converts the return value of a Transport function to a Status.
static inline Status comm_check_mpi_error(const char *error) {
    return error ? error_failed("MPI: %s", error) : STATUS_OK;
}

// Undoes comm_attach_device.
void comm_detach_device(CommState *state);
