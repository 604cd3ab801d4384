// A stratified sample of a dataset's requests, as CSV for the manual checks of the paper's Table 6.
#pragma once

#include "base/random.h"
#include "datasets/shards/dataset.h"

// In a structured request's "flags", this doubles its sampling probability.
#define FLAG_LOW_CONFIDENCE "low_confidence"

// Prints `sample_size` requests of `split` (or of all splits, for SPLIT_COUNT) as CSV.
Status audit_export(FILE *stream, Dataset *dataset, Split split, uint32_t sample_size,
                    Random random);
