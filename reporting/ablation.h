// Ablation tables: the variants of a sweep against a reference row, and each factor's effect.
#pragma once

#include "reporting/document.h"
#include "reporting/scores.h"

// Adds the tables for each directory that holds several run groups. `reference` is the --reference
// argument, or NULL; `*is_reference_used` is set if it selects a row.
Status report_add_ablations(bool *is_reference_used, Document *document,
                            const DatasetScores *dataset_scores, const char *reference);
