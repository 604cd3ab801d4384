// Training examples for the site ranker: a request's targets, and a sample of its other candidates.
#pragma once

#include "base/random.h"
#include "features/sites/site_input.h"
#include "trainer/sites/site_corpus.h"

typedef struct {
    SiteInput *input;
    // [row_count]: minus the log of each row's probability of being sampled. Adding it to the
    // logits makes the softmax's denominator an unbiased estimate of that over all candidates.
    float *corrections;
    int32_t *targets; // [target_count]: row * TOUCH_COUNT + touch
    float *weights;   // [target_count]: shares of the request's hunks
    uint32_t target_count;
} SiteExample;

typedef struct {
    Split split;
    uint32_t max_requests;   // per project; 0 means all
    double variant_fraction; // of the requests: those that also get a second wording
    Random random;
    double addition_ratio; // generated add-only examples per real example
} SiteExampleOptions;

// Sets *out to an array of SiteExample, which frees its elements.
Status site_examples_build(GArray **out, const SiteCorpus *corpus, SiteExampleOptions options);
