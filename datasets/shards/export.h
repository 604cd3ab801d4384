// Exports a dataset as text. Each function covers `split`, or all splits for SPLIT_COUNT.
#pragma once

#include "datasets/shards/dataset.h"

// The mining settings that determine a commit's snapshots and labels. NULL-terminated.
extern const char *const export_label_settings[];

// The lines that `rtlens import` reads, one for each request of `part`, or of either part for
// PART_COUNT. `default_settings` is config_to_json of the default mining settings.
Status export_json(FILE *stream, const char *directory, DatasetPart part, Split split,
                   const json_t *default_settings);

// TREC qrels: "REQUEST 0 BLOCK 1" for each relevant block.
void export_qrels(FILE *stream, const Dataset *dataset, Split split);

// BEIR's corpus.jsonl, queries.jsonl and qrels/{train,dev,test}.tsv. Replaces an earlier export,
// and fails rather than overwrite any other file.
Status export_beir(const char *directory, Dataset *dataset, Split split);
