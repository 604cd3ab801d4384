// RTLocating's four training stages, and the helpers that the cascade stages share with them.
#pragma once

#include "trainer/batches.h"
#include "trainer/locator/evidence_cache.h"
#include "trainer/locator/examples.h"
#include "trainer/locator/settings.h"
#include "trainer/loop.h"
#include "trainer/prefetch.h"

typedef struct {
    ModelComponent component;
    Experiment *experiment;
    const Examples *examples;
    const StageSettings *settings;
    Batches *batches; // items are pairs in the text and local stages, and snapshots in the others
    Prefetcher *prefetcher;
    EvidenceCache *evidence; // only in the router's stage
    Random epoch_random;
} LocatorStage;

// Collective. Trains `component`; the embeddings of the components before it must be ready.
Status stage_train(Experiment *experiment, const Examples *examples, ModelComponent component,
                   const StageSettings *settings, const LoopContext *context);

// A stage's step. `prepare` receives a LocatorStage, and reads this rank's shard of a batch on a
// worker thread. `forward` is then as in Stage.
typedef struct {
    PrepareFunction *prepare;
    GDestroyNotify free_batch;
    Status (*forward)(const LocatorStage *stage, Tape *tape, void *batch, Random random);
} StageFunctions;
extern const StageFunctions stage_text, stage_local, stage_glide, stage_router;

// Returns the dropout key of the example at `position` in the global batch of a step.
uint32_t stage_get_dropout_key(Random step_random, uint32_t position);
// Returns the keys of `positions`, an array of int32_t.
const uint32_t *stage_make_dropout_keys(Tape *tape, Random step_random, const GArray *positions);

// Collective. All-gathers `local_rows`, whose indices in the global batch are `positions`, into
// *all_rows [count, columns].
Status stage_all_gather_rows(Tensor **all_rows, Tape *tape, Communicator *group, Tensor *local_rows,
                             const GArray *positions, int count);
Tensor *stage_slice_rows(Tape *tape, Tensor *x, int first, int count);
// op_loss for `scores` that are replicated on every rank; only rank 0 reports the loss value.
void stage_compute_replicated_loss(Tape *tape, const Communicator *group, Tensor *scores,
                                   RankingLoss loss);
