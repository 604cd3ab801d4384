// All-reduce (sum) between the ranks' devices: NCCL between GPUs, and MPI between CPUs.
#include "runtime/distributed/communicator_state.h"

#include <string.h>

typedef struct {
    float *values;
    size_t count;
    char *error;
} AllReduceRequest;

static const char *all_reduce_on_host(CommState *state, float *values, size_t count) {
    watchdog_begin_wait(state->watchdog);
    const char *error = state->transport->all_reduce_sum(values, count);
    watchdog_end_wait(state->watchdog);
    return error;
}

static void run_all_reduce_request(gpointer task, gpointer user_data) {
    CommState *state = user_data;
    AllReduceRequest *request = task;
    request->error = g_strdup(all_reduce_on_host(state, request->values, request->count));
    g_async_queue_push(state->completed_requests, request);
}

static Status check_nccl_error(const char *error) {
    return error ? error_failed("%s", error) : STATUS_OK;
}

// A launcher may make only one GPU visible to each rank, so GPUs are compared by UUID. With
// NCCL_HOSTID, ranks may share a GPU as different hosts, and NCCL makes its own check.
static Status check_distinct_gpus(const BootstrapInfo *infos, int size) {
    for (int rank = 1; rank < size && !g_getenv("NCCL_HOSTID"); rank++) {
        for (int other_rank = 0; other_rank < rank; other_rank++) {
            if (memcmp(infos[rank].gpu_uuid, infos[other_rank].gpu_uuid, sizeof infos->gpu_uuid) ==
                0) {
                return error_failed("ranks %d and %d have the same GPU; start no more ranks on a "
                                    "node than it has GPUs, or give device=cpu",
                                    other_rank, rank);
            }
        }
    }
    return STATUS_OK;
}

static Status attach_gpu(Communicator *comm, Device *device) {
    CommState *state = comm->state;
    g_autofree BootstrapInfo *infos = g_new0(BootstrapInfo, comm->size);
    state->collectives = device->backend->collectives;
    TRY(check_nccl_error(state->collectives->open(&state->nccl_comm, &infos[comm->rank],
                                                  device->context.state, comm_is_root(comm))));
    TRY(comm_all_reduce_or(comm, infos, comm->size * sizeof *infos));
    TRY(check_distinct_gpus(infos, comm->size));

    watchdog_begin_wait(state->watchdog);
    const char *error =
        state->collectives->connect(state->nccl_comm, &infos[0], comm->rank, comm->size);
    watchdog_end_wait(state->watchdog);
    TRY(check_nccl_error(error));
    watchdog_set_nccl_comm(state->watchdog, state->collectives, state->nccl_comm);
    return STATUS_OK;
}

Status comm_attach_device(Communicator *comm, Device *device) {
    CommState *state = comm->state;
    if (!state) {
        return STATUS_OK;
    }
    state->device = device;
    TRY(comm_check_consistent(comm,
                              json_pack("{s:s, s:s}", "the version of rtlens", RTLENS_VERSION,
                                        "the kind of device", device->is_gpu ? "cuda" : "cpu")));
    if (device->is_gpu) {
        return attach_gpu(comm, device);
    }
    state->completed_requests = g_async_queue_new();
    state->reduce_thread = g_thread_pool_new(run_all_reduce_request, state, 1, TRUE, NULL);
    return STATUS_OK;
}

void comm_detach_device(CommState *state) {
    if (state->nccl_comm) {
        watchdog_set_nccl_comm(state->watchdog, NULL, NULL);
        state->collectives->close(g_steal_pointer(&state->nccl_comm));
    }
    if (state->reduce_thread) {
        g_thread_pool_free(g_steal_pointer(&state->reduce_thread), FALSE, TRUE);
        g_async_queue_unref(state->completed_requests);
    }
}

void comm_all_reduce_start(Communicator *comm, float *values, size_t count) {
    CommState *state = comm->state;
    if (!state || count == 0 || state->device->failed_allocation_bytes) {
        return;
    }
    if (state->nccl_comm) {
        watchdog_begin_wait(state->watchdog); // NCCL connects to its peers in its first calls
        state->collectives->start_all_reduce(state->nccl_comm, values, count);
        watchdog_end_wait(state->watchdog);
    } else {
        state->pending_count++;
        g_thread_pool_push(
            state->reduce_thread,
            g_memdup2(&(AllReduceRequest){values, count, NULL}, sizeof(AllReduceRequest)), NULL);
    }
}

Status comm_all_reduce_finish(Communicator *comm) {
    CommState *state = comm->state;
    if (!state) {
        return STATUS_OK;
    }
    Status status = state->nccl_comm
                        ? check_nccl_error(state->collectives->finish_all_reduce(state->nccl_comm))
                        : STATUS_OK;
    for (; state->pending_count > 0; state->pending_count--) {
        g_autofree AllReduceRequest *request = g_async_queue_pop(state->completed_requests);
        g_autofree char *error = request->error;
        status = status == STATUS_OK ? comm_check_mpi_error(error) : status;
    }
    return state->device->failed_allocation_bytes ? device_synchronize(state->device) : status;
}

Status comm_all_reduce(Communicator *comm, float *values, size_t count) {
    CommState *state = comm->state;
    if (state && state->reduce_thread && state->pending_count == 0 &&
        !state->device->failed_allocation_bytes) {
        return comm_check_mpi_error(
            all_reduce_on_host(state, values, count)); // avoids waking the thread
    }
    comm_all_reduce_start(comm, values, count);
    return comm_all_reduce_finish(comm);
}
