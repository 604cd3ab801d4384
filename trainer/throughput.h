// Measures a stage's step time, tokens and edges a second, and time spent waiting for data.
#pragma once

#include "base/json.h"
#include "runtime/distributed/communicator.h"
#include "runtime/tape.h"

// Sums over the measured intervals. Times are in microseconds.
typedef struct {
    int64_t step_count, token_count, edge_count, elapsed_time, wait_time;
} Throughput;

// Call these around an interval, with the number of steps completed so far.
void throughput_start(Throughput *throughput, const Tape *tape, int64_t step);
void throughput_stop(Throughput *throughput, const Tape *tape, int64_t step);

// Collective. Sets *total to the counts of all ranks, with the longest of their times.
Status throughput_reduce(Throughput *total, Throughput throughput, Communicator *group);
void throughput_add(Throughput *total, Throughput addend);

// These require at least one step.
json_t *throughput_to_json(Throughput throughput);
void throughput_append_text(GString *text, Throughput throughput);
