// Times kernels, and whole layers, on any device.
#pragma once

#include "base/json.h"
#include "runtime/device.h"

typedef struct {
    int repeat_count;   // timed samples, after warmup
    int sequence_count; // in the transformer's batch, of 10 to 384 tokens each
    int node_count, edge_count;
    int graph_count;  // disjoint graphs among which the nodes and edges are divided
    int hidden_size;  // the GATv2 layer's width
    bool skewed;      // a few nodes have most of the edges
    char *graph_path; // a safetensors file with "edges" [edges, 3], or NULL for random edges
    char *save_path;  // the file to record the inputs and outputs in, or NULL

    // For whole models:
    char *data_directory; // a mined dataset
    char *model;          // the text encoder
    int step_count;       // batches per timed sample
    bool int8;

    bool counts_traffic; // of device memory, in place of timing; needs the simulator
} BenchSettings;

// MiniLM's training batch, and the mean design graph of the paper's Table 8.
extern const BenchSettings bench_defaults;

// "all", then each benchmark's name; NULL-terminated.
extern const char *const bench_names[];

// Appends an object for each measurement of bench_names[benchmark_index] to the array `results`.
// After a failure, `results` holds those of the benchmarks that finished.
Status bench_run(json_t *results, Device *device, int benchmark_index, BenchSettings settings);

// Like bench_run, for a `benchmark` that is not in the table.
typedef struct Workload Workload;
typedef Status Benchmark(Workload *workload);
Status bench_run_one(json_t *results, Device *device, Benchmark *benchmark, BenchSettings settings);
