// The communicator: the processes (ranks) that train one model, with one device each. A single
// process is a communicator of size 1. Every rank must call the same collectives in the same order.
#pragma once

#include "base/json.h"
#include "runtime/device.h"

typedef struct CommState CommState;

typedef struct {
    int rank, size;
    int local_rank;   // index among the ranks on this node
    CommState *state; // NULL for size 1, unless opened with comm_open_with_mpi
} Communicator;

// Returns the rank count that the launcher reports, or 1 without a launcher.
int comm_get_launch_size(void);
// Connects the ranks that the launcher started. The job is aborted if a rank waits for the others
// longer than `timeout_seconds`.
Status comm_open(Communicator **out, double timeout_seconds);
// Like comm_open, but even a single process uses MPI, and NCCL on a GPU, so that they can be
// tested.
Status comm_open_with_mpi(Communicator **out, double timeout_seconds);
// Sets up comm_all_reduce between the ranks' devices. `device` must outlive `comm`.
Status comm_attach_device(Communicator *comm, Device *device);
// Call after this rank has failed: prints the error and aborts every rank, so that none blocks on
// this one. Returns, without doing either, only if every rank failed with the same error.
void comm_abort(Communicator *comm, Status status);
// Like comm_abort, for a failure that may precede comm_open. Returns `status`.
Status comm_abort_early(Status status);
// Collective. Afterward only the root prints errors, since all ranks have the same status.
void comm_close(Communicator *comm);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Communicator, comm_close)

// Only the root (rank 0) writes files.
static inline bool comm_is_root(const Communicator *comm) {
    return comm->rank == 0;
}

// Collective: an in-place all-reduce (sum) of the device memory `values`, ordered with the kernels.
Status comm_all_reduce(Communicator *comm, float *values, size_t count);
// The asynchronous form. Between the two calls, kernels that do not access `values` may run and
// more all-reduces may start, but no other collective.
void comm_all_reduce_start(Communicator *comm, float *values, size_t count);
Status comm_all_reduce_finish(Communicator *comm);

// Collective: an in-place all-reduce (bitwise OR) of `count` bytes of host memory. If one rank has
// a value and the others have zeros, every rank receives that value.
Status comm_all_reduce_or(Communicator *comm, void *bytes, size_t count);

// Collective: copies the root's `count` bytes of host memory to every other rank.
Status comm_broadcast(Communicator *comm, void *bytes, size_t count);

// Collective: returns once every rank has called it.
Status comm_barrier(Communicator *comm);

// Collective: replaces `text` with the concatenation of every rank's `text`, in
// rank order.
Status comm_all_gather(Communicator *comm, GString *text);

// Collective: fails on every rank unless each rank's `properties`, a JSON object, equals the
// root's. Takes ownership of `properties`.
Status comm_check_consistent(Communicator *comm, json_t *properties);

// Partitions `count` items so that the ranks' total `costs` are balanced, identically on every
// rank. Returns this rank's item indices in ascending order, as int32_t.
GArray *partition_by_cost(const Communicator *comm, const uint32_t *costs, int count);
