// Labels an imported request from the lines that it gives, instead of from a commit's diff.
#pragma once

#include "datasets/mining/commit.h"
#include "datasets/mining/import_line.h"

// Sets the snapshots and files of `change` to the design files in line->paths at line->revision.
// *sources lists those files; free it before closing the repository.
Status given_labels_read_snapshots(SourceTree **sources, IpChange *change, Repository *repository,
                                   const MiningRules *rules, const ImportLine *line);

// Whether `blocks`, an array of ImportRange objects, lists exactly the relevant blocks of `labels`.
bool given_labels_equal_blocks(const ChangeLabels *labels, json_t *blocks);
// Replaces the relevant blocks of `labels` with those that `blocks` overlap.
Status given_labels_set_blocks(ChangeLabels *labels, json_t *blocks);

// Replaces the hunks and the site labels of `change` with `hunks`, an array of ImportRange objects.
Status given_labels_set_hunks(IpChange *change, SourceTree *sources, json_t *hunks);
