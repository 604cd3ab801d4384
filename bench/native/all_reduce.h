// Verifies and times the all-reduce between ranks.
#pragma once

#include "runtime/distributed/communicator.h"

// Collective. Appends an object for each size to the array `results`.
Status bench_all_reduce(json_t *results, Communicator *comm, Device *device);
