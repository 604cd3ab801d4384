// The validation of RTLocating's stages. Candidates are ranked on the device, which is read once.
#pragma once

#include "trainer/locator/evidence_cache.h"

// Collective. Computes the MRR of the scores of `component` on `requests`, which is not empty. The
// embeddings must be ready. Only the router needs `evidence`.
Status validation_compute_mrr(double *mrr, Experiment *experiment, const RequestSet *requests,
                              ModelComponent component, EvidenceCache *evidence);
