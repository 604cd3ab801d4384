// The MPI operations that a communicator needs. The MPI plugin exports one Transport as
// `rtlens_transport`, so only the plugin depends on a site's mpi.h.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { TRANSPORT_VERSION = 1 };

typedef struct {
    int rank, size;
    int local_rank;
    int node; // the lowest rank on this node
} RankTopology;

// A function that returns a string returns NULL on success, or an error message that the transport
// owns. None has a timeout unless stated. They sleep rather than spin during long waits.
typedef struct {
    int version;
    const char *(*open)(RankTopology *topology);
    void (*close)(void);       // waits for all ranks
    void (*abort)(int status); // terminates all ranks

    // In-place collectives on host memory. Only one thread may call them at a time.
    const char *(*all_reduce_or)(void *bytes, size_t count);
    const char *(*all_reduce_sum)(float *values, size_t count); // sums in rank order

    // Returns whether every rank calls this, once, within `timeout_seconds` and with the same
    // `value`.
    bool (*all_ranks_agree)(uint64_t value, double timeout_seconds);

    // Non-blocking one-byte point-to-point messages, which are not ordered with collectives.
    void (*send_control_message)(
        int rank,
        const uint8_t *message); // `message` must never be modified or freed
    bool (*receive_control_message)(int *rank, uint8_t *message);
} Transport;
