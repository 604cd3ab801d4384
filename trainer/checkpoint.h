// Checkpoints of a training stage, in progress or finished, in the safetensors format.
#pragma once

#include "trainer/optimizer.h"

// Batches, negatives and dropout all derive from the seed and `step`, so `step` determines both the
// RNG state and the position in the data.
typedef struct {
    int64_t step;         // completed optimizer steps
    int completed_epochs; // completed epochs, including their validation
    bool is_validated;    // whether the best_* members are set
    int best_epoch;       // 1-based; 0 is the initial weights
    double best_score;    // validation score of best_epoch
    float *best_values;   // host copy of best_epoch's weights, or NULL; owned
    double seconds;       // elapsed training time
    GString *history;     // metrics logged so far, as JSON Lines
} StageState;

void stage_state_clear(StageState *state);

// If `optimizer` is NULL, only the weights and `state` are written, which is the format of a
// finished stage.
Status checkpoint_write(const char *path, const Parameters *parameters, const Optimizer *optimizer,
                        const StageState *state);
Status checkpoint_read(StageState *state, Parameters *parameters, Optimizer *optimizer,
                       const char *path);
