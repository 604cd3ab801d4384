// Collates several RankerInputs into the tensors and index lists of one step, shared by all
// ensemble members.
#pragma once

#include "features/ranker/ranker_input.h"
#include "models/common/graph_network.h"

// Valid until the next tape_begin. In a step that is captured as a CUDA graph, the tensors end in
// zero rows that belong to no request, so that their shapes recur.
typedef struct {
    int count;
    GraphBatch *graphs;
    DeviceGraph device_graph;
    const uint32_t *dropout_keys; // one per request, for training
    Tensor *features;             // [node_count, ranker_batch_count_features()]

    // The remaining members are set only for shortlists.
    Tensor *word_features;                       // [word_count, WORD_FEATURE_COUNT]
    Tensor *word_embeddings;                     // [word_count, embedding_size], or NULL
    const int32_t *word_offsets, *block_offsets; // [count + 1]
    int block_row_count;                         // block_offsets[count], plus padding
    RowGroups matches; // for each (block, MatchFeature) pair, the matching words
} RankerBatch;

// The kind shared by all inputs of a batch. It is passed explicitly because a batch may be empty.
typedef struct {
    bool is_shortlist;
    int embedding_size;
} RankerInputKind;

// `graphs` [count] are the edges of `inputs`, already packed, or NULL.
RankerBatch ranker_batch_new(Tape *tape, RankerInputKind input_kind, const RankerInput *inputs,
                             PackedGraph *const *graphs, int count, const uint32_t *dropout_keys);
void ranker_batch_clear(RankerBatch *batch);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RankerBatch, ranker_batch_clear)

// Returns the column count of RankerBatch.features.
int ranker_batch_count_features(RankerInputKind input_kind);
