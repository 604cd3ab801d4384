// The training loop of every task: steps, validation, early stopping, checkpointing and resuming.
#pragma once

#include "trainer/batches.h"
#include "trainer/metrics_log.h"
#include "trainer/optimizer.h"

// A training stage. Its callbacks are collective and receive `state`.
typedef struct {
    const char *name;
    Parameters *parameters;
    Schedule schedule;
    int steps_per_epoch; // its batches, of which an optimizer step may accumulate several
    void *state;
    // Builds the epoch's batches, as a function of `random` only.
    void (*build_epoch_batches)(void *state, Random random);
    // Begins the tape and records this rank's part of the loss of batch `batch_index`.
    Status (*forward)(void *state, Tape *tape, int batch_index, Random random);
    // Computes a validation score; higher is better. If NULL, the last weights are kept instead of
    // the best.
    Status (*validate)(double *score, void *state);
} Stage;

// The execution environment of a stage.
typedef struct {
    Tape *tape;
    Communicator *group;
    MetricsLog *log;
    // The stage's directory, locked by the caller. If NULL, training writes no files or log
    // messages, which suits models that are cheaper to retrain than to resume.
    const char *directory;
    Random random;
    double checkpoint_seconds;
    BatchSizing batch_sizing;
    bool
        is_fine_tuning; // validates the initial weights as epoch 0, and keeps them if they are best
    bool has_backward_in_forward; // the stage's `forward` runs backward passes itself
} LoopContext;

// Collective. Sets *finished if loop_run would only load the final weights, and so needs no
// examples.
Status loop_has_finished(bool *finished, const LoopContext *context);

// Collective. Trains from the current parameter values, resumes from the checkpoint in
// context->directory, or loads the final weights if the stage has finished.
Status loop_run(const Stage *stage, const LoopContext *context);
