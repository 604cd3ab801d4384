// NOODLE's tabular modality: Trust-Hub's code-branching features, aggregated over a design.
#pragma once

#include "trojan/circuit.h"

// The metrics of one branch. Probabilities are stored as -log2(p), in bits.
typedef struct {
    float probability;           // P: fraction of the condition's input values that take the branch
    float effective_probability; // Pe: P times the enclosing branch's Pe
    float relative_probability;  // RP: P divided by that of the most likely sibling branch
    float
        control_dependency; // 1 if the condition reads a signal that is itself assigned in a branch
    float width_ratio;      // log2(condition width / width of the widest assigned signal)
    float depth;
} Branch;

enum { BRANCH_METRIC_COUNT = sizeof(Branch) / sizeof(float), BRANCH_STATISTIC_COUNT = 4 };
enum { BRANCH_FEATURE_COUNT = BRANCH_METRIC_COUNT * BRANCH_STATISTIC_COUNT + 1 };

// Returns an array of Branch in source order. Clock and reset guards are not branches.
GArray *branches_find(const Circuit *circuit);

// Writes the mean, standard deviation, minimum and maximum of each metric, then log2(1 + branch
// count), to `features` [BRANCH_FEATURE_COUNT].
void branches_summarize(float *features, const GArray *branches);
