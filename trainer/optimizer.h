// The AdamW optimizer, with gradient clipping, linear warmup and a choice of decay.
#pragma once

#include "runtime/distributed/communicator.h"
#include "runtime/parameters.h"
#include "runtime/tape.h"

typedef enum { DECAY_LINEAR, DECAY_COSINE, DECAY_NONE } LearningRateDecay; // to 0, after warmup
extern const char *const learning_rate_decay_names[];

// The hyperparameters of one stage. SCHEDULE_FIELDS_AT maps them to config keys.
typedef struct {
    int epoch_count;
    int batch_size; // global batch size, across all ranks
    int patience;   // early stopping: epochs without a better validation score; 0 disables it
    double learning_rate;
    double warmup_fraction; // fraction of the total steps
    double weight_decay;
    double max_gradient_norm; // maximum gradient norm; 0 disables clipping
    int decay;                // LearningRateDecay
    double beta_1, beta_2;    // 0 selects the default
    int accumulation_count;   // batches per optimizer step; 0 means 1
} Schedule;

typedef struct {
    Parameters *parameters;
    Communicator *group;
    Schedule schedule;
    int64_t total_steps;
    float *first_moments, *second_moments; // on the device, in the layout of the parameters
    bool has_earlier_passes; // a step has backward passes before that of optimizer_step
    int batch_count;         // whose gradients the next step averages; 0 means 1
} Optimizer;

// `parameters` are trainable for the lifetime of the optimizer.
Status optimizer_new(Optimizer **out, Parameters *parameters, Communicator *group,
                     Schedule schedule, int64_t total_steps);
void optimizer_free(Optimizer *optimizer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Optimizer, optimizer_free)

// Returns the learning rate at the 0-based `step`.
double optimizer_get_learning_rate(const Optimizer *optimizer, int64_t step);

// Collective. Runs the backward pass, all-reduces the gradients and updates the parameters.
// `squared_norm` is a device pointer that receives the squared gradient norm before clipping.
Status optimizer_step(Optimizer *optimizer, Tape *tape, int64_t step, float *squared_norm);
