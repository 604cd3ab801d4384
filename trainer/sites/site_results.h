// Summarizes the outcomes of a site evaluation, as JSON and as tables.
#pragma once

#include "base/json.h"
#include "datasets/shards/dataset.h"

// Adds the summary of `outcomes`, a non-empty array of SiteOutcome, to `results` under the name of
// `split`.
void site_results_add(json_t *results, Split split, const GArray *outcomes, bool has_block_model);
void site_results_print(FILE *stream, const json_t *results);

// Writes a JSON line per outcome: its request, its hunks and its sites.
Status site_results_write_predictions(const char *path, const GArray *outcomes);
