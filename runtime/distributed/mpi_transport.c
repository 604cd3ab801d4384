// The Transport implementation for any MPI 3 library. MPI is passed only host memory.
#include "runtime/distributed/mpi_transport.h"

#include <math.h>
#include <mpi.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_SMALL_MESSAGE_BYTES = 1 << 16, // messages up to this size need little polling
    CHUNK_BYTES =
        1 << 22, // longer messages are split into chunks that fit a cache and MPI's int counts
    SUM_BLOCK_LENGTH = 1024,
};

static struct {
    RankTopology topology;
    MPI_Comm control_comm; // for control messages and all_ranks_agree, which may interleave with
                           // collectives
    float *receive_buffer; // [size, max slice length]
    int *slice_lengths;    // [size]: the length of the slice that each rank reduces
    int *slice_offsets;    // [size]
    int *send_counts;      // [size]
    int *receive_counts;   // [size]
    int *receive_offsets;  // [size]: the offset of each rank's contribution in `receive_buffer`
} world;

static const char *get_error_string(int code) {
    static thread_local char text[MPI_MAX_ERROR_STRING];
    int length = 0;
    MPI_Error_string(code, text, &length);
    return text;
}

#define MPI_TRY(call)                                                                              \
    do {                                                                                           \
        int code = (call);                                                                         \
        if (code != MPI_SUCCESS) {                                                                 \
            return get_error_string(code);                                                         \
        }                                                                                          \
    } while (0)

static size_t min_size(size_t a, size_t b) {
    return a < b ? a : b;
}

// MPI makes progress only while polled, but MPI_Wait would spin on a core that the kernels need.
// This busy-polls for `busy_seconds`, and then backs off.
static int poll_until(MPI_Request *request, double busy_seconds, double timeout_seconds) {
    for (double start = MPI_Wtime();;) {
        int done = 0;
        int code = MPI_Test(request, &done, MPI_STATUS_IGNORE);
        double elapsed_seconds = MPI_Wtime() - start;
        if (code != MPI_SUCCESS || done) {
            return code;
        }
        if (elapsed_seconds > timeout_seconds) {
            return MPI_ERR_PENDING;
        }
        if (elapsed_seconds < busy_seconds) {
            sched_yield();
        } else {
            usleep((useconds_t)fmin(elapsed_seconds * 1e6 / 32, 1000));
        }
    }
}

static int wait_for_request(MPI_Request *request, size_t bytes) {
    return poll_until(request, bytes > MAX_SMALL_MESSAGE_BYTES ? 1.0 : 200e-6, INFINITY);
}

static const char *run_barrier(void) {
    MPI_Request request;
    MPI_TRY(MPI_Ibarrier(MPI_COMM_WORLD, &request));
    MPI_TRY(wait_for_request(&request, 0));
    return NULL;
}

// A large transfer busy-polls, so it starts only after every rank has arrived.
static const char *run_barrier_if_needed(size_t bytes) {
    return bytes == 0 || bytes > MAX_SMALL_MESSAGE_BYTES ? run_barrier() : NULL;
}

static const char *all_reduce_or_chunk(char *bytes, size_t count) {
    MPI_Request request;
    MPI_TRY(MPI_Iallreduce(MPI_IN_PLACE, bytes, (int)count, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD,
                           &request));
    MPI_TRY(wait_for_request(&request, count));
    return NULL;
}

static const char *all_reduce_or(void *bytes, size_t count) {
    const char *error = run_barrier_if_needed(count);
    for (size_t done = 0; !error && done < count; done += CHUNK_BYTES) {
        error = all_reduce_or_chunk((char *)bytes + done, min_size(count - done, CHUNK_BYTES));
    }
    return error;
}

static void compute_slices(size_t count) {
    int self = world.topology.rank;
    size_t max_slice_length = (count + world.topology.size - 1) / world.topology.size;
    for (int rank = 0; rank < world.topology.size; rank++) {
        size_t start = min_size(max_slice_length * rank, count);
        world.slice_offsets[rank] = (int)start;
        world.slice_lengths[rank] = (int)min_size(max_slice_length, count - start);
        world.receive_offsets[rank] = (int)max_slice_length * rank;
    }
    for (int rank = 0; rank < world.topology.size; rank++) {
        world.send_counts[rank] = rank == self ? 0 : world.slice_lengths[rank];
        world.receive_counts[rank] = rank == self ? 0 : world.slice_lengths[self];
    }
}

static void sum_in_rank_order(float *own, size_t count) {
    for (size_t first = 0; first < count; first += SUM_BLOCK_LENGTH) {
        size_t length = min_size(count - first, SUM_BLOCK_LENGTH);
        float sums[SUM_BLOCK_LENGTH] = {0};
        for (int rank = 0; rank < world.topology.size; rank++) {
            const float *contribution = rank == world.topology.rank
                                            ? own
                                            : world.receive_buffer + world.receive_offsets[rank];
            for (size_t i = 0; i < length; i++) {
                sums[i] += contribution[first + i];
            }
        }
        memcpy(own + first, sums, length * sizeof *sums);
    }
}

// MPI_Allreduce's summation order may depend on the library and on rank placement. This is a
// reduce-scatter in rank order followed by an all-gather, which moves as few bytes as a ring
// all-reduce.
static const char *all_reduce_sum_chunk(float *values, size_t count) {
    compute_slices(count);
    MPI_Request request;
    MPI_TRY(MPI_Ialltoallv(values, world.send_counts, world.slice_offsets, MPI_FLOAT,
                           world.receive_buffer, world.receive_counts, world.receive_offsets,
                           MPI_FLOAT, MPI_COMM_WORLD, &request));
    MPI_TRY(wait_for_request(&request, count * sizeof *values));
    sum_in_rank_order(values + world.slice_offsets[world.topology.rank],
                      world.slice_lengths[world.topology.rank]);
    MPI_TRY(MPI_Iallgatherv(MPI_IN_PLACE, 0, MPI_FLOAT, values, world.slice_lengths,
                            world.slice_offsets, MPI_FLOAT, MPI_COMM_WORLD, &request));
    MPI_TRY(wait_for_request(&request, count * sizeof *values));
    return NULL;
}

static const char *all_reduce_sum(float *values, size_t count) {
    size_t chunk_length = CHUNK_BYTES / sizeof *values;
    const char *error = run_barrier_if_needed(count * sizeof *values);
    for (size_t done = 0; !error && done < count; done += chunk_length) {
        error = all_reduce_sum_chunk(values + done, min_size(count - done, chunk_length));
    }
    return error;
}

// A bit that differs between two ranks is set in both words after the OR.
static bool all_ranks_agree(uint64_t value, double timeout_seconds) {
    static uint64_t words[2]; // static, because MPI may still write here after the timeout
    words[0] = value;
    words[1] = ~value;
    MPI_Request request;
    return MPI_Iallreduce(MPI_IN_PLACE, words, 2, MPI_UINT64_T, MPI_BOR, world.control_comm,
                          &request) == MPI_SUCCESS &&
           poll_until(&request, 0, timeout_seconds) == MPI_SUCCESS && (words[0] & words[1]) == 0;
}

static void send_control_message(int rank, const uint8_t *message) {
    MPI_Request request;
    if (MPI_Isend(message, 1, MPI_BYTE, rank, 0, world.control_comm, &request) == MPI_SUCCESS) {
        MPI_Request_free(&request);
    }
}

static bool receive_control_message(int *rank, uint8_t *message) {
    int found = 0;
    MPI_Status status;
    if (MPI_Iprobe(MPI_ANY_SOURCE, 0, world.control_comm, &found, &status) != MPI_SUCCESS ||
        !found) {
        return false;
    }
    *rank = status.MPI_SOURCE;
    return MPI_Recv(message, 1, MPI_BYTE, *rank, 0, world.control_comm, MPI_STATUS_IGNORE) ==
           MPI_SUCCESS;
}

static const char *query_topology(RankTopology *topology) {
    MPI_Comm node;
    MPI_TRY(MPI_Comm_rank(MPI_COMM_WORLD, &topology->rank));
    MPI_TRY(MPI_Comm_size(MPI_COMM_WORLD, &topology->size));
    MPI_TRY(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
    MPI_TRY(MPI_Comm_rank(node, &topology->local_rank));
    MPI_TRY(MPI_Allreduce(&topology->rank, &topology->node, 1, MPI_INT, MPI_MIN, node));
    MPI_TRY(MPI_Comm_free(&node));
    return NULL;
}

static const char *allocate_buffers(size_t size) {
    world.receive_buffer = malloc(CHUNK_BYTES + size * sizeof(float));
    world.slice_lengths = calloc(5 * size, sizeof(int));
    if (!world.receive_buffer || !world.slice_lengths) {
        return "out of memory";
    }
    world.slice_offsets = world.slice_lengths + size;
    world.send_counts = world.slice_lengths + 2 * size;
    world.receive_counts = world.slice_lengths + 3 * size;
    world.receive_offsets = world.slice_lengths + 4 * size;
    return NULL;
}

static const char *open_world(RankTopology *topology) {
    int thread_level = 0;
    MPI_TRY(MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &thread_level));
    if (thread_level < MPI_THREAD_MULTIPLE) {
        return "this library does not support MPI_THREAD_MULTIPLE";
    }
    MPI_TRY(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    MPI_TRY(MPI_Comm_dup(MPI_COMM_WORLD, &world.control_comm));
    const char *error = query_topology(&world.topology);
    *topology = world.topology;
    return error ? error : allocate_buffers(topology->size);
}

static void close_world(void) {
    MPI_Comm_free(&world.control_comm);
    MPI_Finalize();
    free(world.receive_buffer);
    free(world.slice_lengths);
}

static void abort_world(int status) {
    MPI_Abort(MPI_COMM_WORLD, status);
}

const Transport rtlens_transport = {
    .version = TRANSPORT_VERSION,
    .open = open_world,
    .close = close_world,
    .abort = abort_world,
    .all_reduce_or = all_reduce_or,
    .all_reduce_sum = all_reduce_sum,
    .all_ranks_agree = all_ranks_agree,
    .send_control_message = send_control_message,
    .receive_control_message = receive_control_message,
};
