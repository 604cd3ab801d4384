// Trains the boosted trees on a background thread, concurrently with the other models.
#pragma once

#include "models/netflow/booster.h"
#include "runtime/distributed/communicator.h"

typedef struct BoostingTrainer BoostingTrainer;

// Starts training one booster for each of the NULL-terminated `sample_sets`, in order. The samples
// must outlive the trainer.
BoostingTrainer *boosting_trainer_start(const Samples *const *sample_sets, BoosterSettings settings,
                                        int seed);
// Blocks until the next booster is trained or a stop signal arrives. The caller frees `*out`.
Status boosting_trainer_wait_next(Booster **out, BoostingTrainer *trainer, Communicator *comm);
// Cancels training at the next round and joins the thread.
void boosting_trainer_free(BoostingTrainer *trainer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BoostingTrainer, boosting_trainer_free)
