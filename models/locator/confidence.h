// Estimates the probability that the feature ranker's top k contain a relevant block: a logistic
// regression on their softmax mass and on their absolute match scores, to which a softmax is
// invariant.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { CONFIDENCE_TOP_K = 5 };
enum { CONFIDENCE_INPUT_COUNT = 5 };

typedef struct {
    float inputs[CONFIDENCE_INPUT_COUNT];
    float label; // for fitting: 1 if the top k contained a relevant block, otherwise 0
} ConfidenceSample;

// `order` sorts the blocks by `scores`; `features` are the ranking features that `scores` were
// computed from.
ConfidenceSample confidence_make_sample(const float *scores, const uint32_t *order,
                                        uint32_t block_count, const uint8_t *features);

// If `weights` [CONFIDENCE_INPUT_COUNT] are all 0, returns the softmax mass of the top k.
double confidence_predict(const float *weights, const ConfidenceSample *sample);

// Fits `weights` to `samples` [count]. An L2 penalty toward the initial `weights` limits the change
// when there are few samples.
void confidence_fit(float *weights, const ConfidenceSample *samples, size_t count);
