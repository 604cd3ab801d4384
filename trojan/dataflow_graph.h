// NOODLE's graph modality: a design's dataflow graph, with one node per signal and per block.
#pragma once

#include "trojan/circuit.h"

// Node features: a signal's width, port direction and storage, or a block's operator counts by
// category.
enum { DATAFLOW_NODE_FEATURE_COUNT = 18 };

typedef struct {
    GArray *nodes; // of float[DATAFLOW_NODE_FEATURE_COUNT]; never empty
    GArray *edges; // of Edge: signal to reading block, and block to driven signal
} DataflowGraph;

DataflowGraph dataflow_graph_new(const Circuit *circuit);
void dataflow_graph_clear(DataflowGraph *graph);
