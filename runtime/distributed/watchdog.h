// A thread that aborts the job when this rank has waited too long for the others, wherever the rank
// is blocked.
#pragma once

#include "base/error.h"
#include "runtime/backend.h"
#include "runtime/distributed/mpi_transport.h"

typedef struct Watchdog Watchdog;

Watchdog *watchdog_start(double timeout_seconds);
void watchdog_stop(Watchdog *watchdog);

// With a `transport`, the watchdog names the unresponsive ranks and aborts all ranks; with NULL it
// only exits this process.
void watchdog_set_transport(Watchdog *watchdog, const Transport *transport, RankTopology topology);
// Also monitors the GPU all-reduces on `nccl_comm`. NULL stops that.
void watchdog_set_nccl_comm(Watchdog *watchdog, const CollectiveOps *collectives, void *nccl_comm);

// Call these around any wait for other ranks, from any thread.
void watchdog_begin_wait(Watchdog *watchdog);
void watchdog_end_wait(Watchdog *watchdog);

// Prints `message` and aborts every rank.
[[noreturn]] void watchdog_abort_job(Watchdog *watchdog, Status status, const char *message);
