// The router's evidence for each request. The encoders are frozen while the router trains, so the
// evidence is computed once, up to a budget of host memory, and on each use past it.
#pragma once

#include "trainer/locator/snapshot_batch.h"

typedef struct EvidenceCache EvidenceCache;

EvidenceCache *evidence_cache_new(Experiment *experiment, size_t budget_bytes);
void evidence_cache_free(EvidenceCache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EvidenceCache, evidence_cache_free)

// Collective. Caches the requests of `set`, in batches that depend only on `set`, so that a resumed
// run computes the same bytes.
Status evidence_cache_fill(EvidenceCache *cache, const RequestSet *set);

// Sets *evidence, which the caller frees, for snapshot_batch_route. It may begin the tape.
Status evidence_cache_gather(float **evidence, EvidenceCache *cache, const SnapshotBatch *batch);
