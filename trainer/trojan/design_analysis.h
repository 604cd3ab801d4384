// Static analysis of a corpus's designs: the features and line labels that training reads.
#pragma once

#include "datasets/trojan_corpus/corpus.h"
#include "trojan/branches.h"
#include "trojan/candidate_features.h"
#include "trojan/dataflow_graph.h"

constexpr int MAX_TOKEN_KINDS = 512;

struct DesignAnalysis {
    Circuit *circuit;   // NULL for a clean design
    GArray *candidates; // of TrojanCandidate
    // Of float[CANDIDATE_FEATURE_COUNT]: one all-zero row, then the candidates' distinct rows.
    GArray *candidate_features;
    GArray *positive_features; // likewise, for candidates on Trojan lines; NULL for a clean design
    GHashTable *clean_lines;   // line hashes of its clean version; NULL if its family has none
    float branch_features[BRANCH_FEATURE_COUNT];
    DataflowGraph graph;                 // empty outside the Trojan set
    float token_counts[MAX_TOKEN_KINDS]; // by token kind, for the control baselines
};

// Analyzes `designs`, as corpus_list_designs orders them, and sets each one's `analysis`. *out owns
// the analyses, and the caller frees it, even on failure.
Status design_analyze_all(GPtrArray **out, GPtrArray *designs);

// Returns whether `cell` of the infected `design` is on a line that its clean version lacks.
bool design_is_trojan_cell(const LabeledDesign *design, uint32_t cell);
