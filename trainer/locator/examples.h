// The training examples of RTLocating's stages: dataset indices, and costs for load balancing.
#pragma once

#include "trainer/locator/experiment.h"

// A request and one of its relevant blocks.
typedef struct {
    uint32_t request;
    uint32_t text_id, dfg_id;
    uint32_t text_token_count, request_token_count;
    uint32_t dfg_size; // node count + edge count
} TrainingPair;

typedef struct {
    RequestSet encoder_requests, router_requests, validation;
    TrainingPair *pairs; // of encoder_requests; the pairs of one request are contiguous
    uint32_t pair_count;
    uint64_t text_digest; // hash of the text stage's inputs, which exclude the graphs
} Examples;

// Collective.
Status examples_read(Examples **out, Experiment *experiment, double holdout_fraction,
                     char *const *holdout_ips);
void examples_free(Examples *examples);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Examples, examples_free)

// Returns the cost of `snapshot` in GLIDE, from its block and edge counts.
uint32_t examples_get_snapshot_cost(const Experiment *experiment, uint32_t snapshot);
