// A model's evaluation results on a dataset: results.json, the accompanying files and the text
// table.
#pragma once

#include "trainer/locator/rankers.h"

typedef struct {
    unsigned splits;   // bit mask: 1 << Split
    RankerSet rankers; // rankers that the model does not support are skipped
    // If not NULL, rank 0 writes SPLIT.run, SPLIT.qrels, ranks.jsonl and cost.json in this
    // directory.
    const char *directory;
} ResultsOptions;

// Collective. The embeddings of options.splits must be ready.
Status results_compute(json_t **out, Experiment *experiment, ResultsOptions options);

void results_print_table(FILE *stream, const json_t *results);
