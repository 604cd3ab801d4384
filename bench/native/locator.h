// Times RTLocating's components on batches sampled from a dataset, for `rtlens bench`.
#pragma once

#include "bench/native/workload.h"
#include "trainer/locator/experiment.h"

extern const char *const model_bench_names[]; // NULL-terminated
extern Benchmark *const model_benches[];

// The interface for implementing these benchmarks.

typedef struct {
    Workload *workload;
    Communicator single_rank_comm;
    Experiment *experiment; // with the paper's model, untrained
    GPtrArray *designs;     // owns the designs sampled so far
} ModelBench;

// Unless `load_text_model`, the text encoder is a tiny placeholder and nothing is downloaded.
Status model_bench_open(ModelBench *bench, Workload *workload, bool load_text_model);
void model_bench_clear(ModelBench *bench);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ModelBench, model_bench_clear)

// A random training request and its snapshot, which the ModelBench owns.
typedef struct {
    const Request *request;
    const Design *design;
    const Block *relevant_block; // chosen at random
} BenchSample;
Status model_bench_sample_request(BenchSample *sample, ModelBench *bench, DesignParts parts);

// Records a contrastive loss with in-batch negatives: block i is the positive for request i.
void model_bench_add_pair_loss(Tape *tape, Tensor *requests, Tensor *blocks, double temperature);

typedef struct {
    const char *name;
    Parameters *parameters;
    double *dropout; // the model's dropout rate, which the recorded step sets to 0
    // Records the loss of batch `index` on `tape`, after tape_begin. `keys` are the dropout keys.
    void (*forward)(const void *batches, Tape *tape, int index, const uint32_t *keys);
    const void *batches;
    double flop_count; // of the forward passes of all batches
} TrainingBench;

enum { MODEL_BENCH_KEY_COUNT = 64 };

// Times whole steps, with clipping and AdamW. Records the first batch's loss and gradients in fp32.
Status model_bench_time_training(ModelBench *bench, TrainingBench training);

Benchmark bench_text_step, bench_embed, bench_request, bench_local_steps, bench_glide_steps;
