#include "models/locator/ranker_batch.h"

#include "base/parallel.h"
#include "features/ranker/ranking_features.h"

#include <string.h>

// A larger step is not launch-bound.
static constexpr int MAX_CAPTURED_NODES = 1 << 16;

// These scale each input to about the magnitude that suits the initial weights.
static constexpr float cosine_scale = 8;
static constexpr float embedding_scale = 0.3f;
static constexpr float match_scale = 0.4f;

int ranker_batch_count_features(RankerInputKind input_kind) {
    return RANKING_FEATURE_COUNT + (input_kind.is_shortlist ? RERANK_FEATURE_COUNT : 0) +
           (input_kind.embedding_size > 0);
}

static float *dequantize_features(float *restrict values, const uint8_t *restrict bytes,
                                  size_t count) {
    for (size_t i = 0; i < count; i++) {
        values[i] = (float)bytes[i] / FEATURE_SCALE;
    }
    return values + count;
}

typedef struct {
    float *values; // [node_count, ranker_batch_count_features()]
    RankerInputKind input_kind;
    const RankerInput *inputs;
    const int32_t *first_nodes; // of each input
} NodeFeatureJob;

static void fill_node_features(const void *argument, Chunk chunk) {
    const NodeFeatureJob *job = argument;
    const RankerInput *input = &job->inputs[chunk.index];
    float *next = job->values + (size_t)job->first_nodes[chunk.index] *
                                    ranker_batch_count_features(job->input_kind);
    for (size_t node = 0; node < input->sizes.node_count; node++) {
        next = dequantize_features(next, input->features + node * RANKING_FEATURE_COUNT,
                                   RANKING_FEATURE_COUNT);
        if (job->input_kind.is_shortlist) {
            next = dequantize_features(next, input->rerank_features + node * RERANK_FEATURE_COUNT,
                                       RERANK_FEATURE_COUNT);
        }
        if (job->input_kind.embedding_size > 0) {
            *next++ = node < input->sizes.block_count ? input->cosines[node] * cosine_scale : 0;
        }
    }
}

static Tensor *build_node_features(Tape *tape, RankerInputKind input_kind,
                                   const RankerInput *inputs, const RankerBatch *batch,
                                   int node_count) {
    size_t column_count = ranker_batch_count_features(input_kind);
    const int32_t *first_nodes = (const int32_t *)batch->graphs->offsets->data;
    g_autofree float *values = g_new(float, node_count *column_count + 1);
    parallel_for(batch->count, 1, fill_node_features,
                 &(NodeFeatureJob){values, input_kind, inputs, first_nodes});
    memset(values + first_nodes[batch->count] * column_count, 0,
           (node_count - first_nodes[batch->count]) * column_count * sizeof *values);
    return tape_make_constant(tape, values, node_count, (int)column_count);
}

static void add_word_tensors(RankerBatch *batch, Tape *tape, const RankerInput *inputs,
                             size_t embedding_size) {
    int word_count = batch->word_offsets[batch->count];
    if (tape->is_capturing) {
        word_count = tape_begin_graph_capture(tape, word_count, INT_MAX);
    }
    float *features = TAPE_ALLOC_HOST(tape, float, (size_t)word_count *WORD_FEATURE_COUNT);
    float *embeddings = TAPE_ALLOC_HOST(tape, float, word_count *embedding_size);
    for (int i = 0; i < batch->count; i++) {
        size_t first = (size_t)batch->word_offsets[i];
        size_t count = inputs[i].sizes.word_count;
        dequantize_features(features + first * WORD_FEATURE_COUNT, inputs[i].word_features,
                            count * WORD_FEATURE_COUNT);
        for (size_t j = 0; j < count * embedding_size; j++) {
            embeddings[first * embedding_size + j] = inputs[i].word_embeddings[j] * embedding_scale;
        }
    }
    batch->word_features = tape_make_constant(tape, features, word_count, WORD_FEATURE_COUNT);
    batch->word_embeddings =
        embedding_size ? tape_make_constant(tape, embeddings, word_count, (int)embedding_size)
                       : NULL;
}

static void add_matches(RankerBatch *batch, Tape *tape, const RankerInput *inputs) {
    size_t max_entries = 0;
    for (int i = 0; i < batch->count; i++) {
        max_entries +=
            (size_t)inputs[i].sizes.block_count * MATCH_FEATURE_COUNT * inputs[i].sizes.word_count;
    }
    int group_count = batch->block_row_count * MATCH_FEATURE_COUNT;
    int32_t *offsets = TAPE_ALLOC_HOST(tape, int32_t, group_count + 1);
    int32_t *sources = TAPE_ALLOC_HOST(tape, int32_t, max_entries);
    float *weights = TAPE_ALLOC_HOST(tape, float, max_entries);
    int32_t entry_count = 0;
    for (int i = 0, group = 0; i < batch->count; i++) {
        const uint8_t *match = inputs[i].match_features;
        for (; group < batch->block_offsets[i + 1] * MATCH_FEATURE_COUNT;
             offsets[++group] = entry_count) {
            for (int32_t word = batch->word_offsets[i]; word < batch->word_offsets[i + 1]; word++) {
                sources[entry_count] =
                    word; // branchless: overwritten by the next word unless this one matches
                weights[entry_count] = (float)*match * match_scale / FEATURE_SCALE;
                entry_count += *match++ > 0;
            }
        }
    }
    for (int group = batch->block_offsets[batch->count] * MATCH_FEATURE_COUNT;
         group < group_count;) {
        offsets[++group] = entry_count;
    }
    batch->matches = (RowGroups){offsets, sources, weights, group_count};
}

RankerBatch ranker_batch_new(Tape *tape, RankerInputKind input_kind, const RankerInput *inputs,
                             PackedGraph *const *graphs, int count, const uint32_t *dropout_keys) {
    int32_t *word_offsets = TAPE_ALLOC_HOST(tape, int32_t, count + 1);
    int32_t *block_offsets = TAPE_ALLOC_HOST(tape, int32_t, count + 1);
    RankerBatch batch = {.count = count,
                         .graphs = graph_batch_new(),
                         .dropout_keys = dropout_keys,
                         .word_offsets = word_offsets,
                         .block_offsets = block_offsets};
    for (int i = 0; i < count; i++) {
        RankerInputSizes sizes = inputs[i].sizes;
        if (graphs) {
            graph_batch_add_packed(batch.graphs, g_atomic_rc_box_acquire(graphs[i]));
        } else {
            graph_batch_add(batch.graphs, sizes.node_count, inputs[i].edges, sizes.edge_count);
        }
        word_offsets[i + 1] = word_offsets[i] + (int32_t)sizes.word_count;
        block_offsets[i + 1] = block_offsets[i] + (int32_t)sizes.block_count;
    }
    int node_count =
        tape_begin_graph_capture(tape, graph_batch_count_nodes(batch.graphs), MAX_CAPTURED_NODES);
    batch.features = build_node_features(tape, input_kind, inputs, &batch, node_count);
    batch.device_graph = graph_batch_upload(tape, batch.graphs, node_count, RANKER_EDGE_ROLE_COUNT);
    if (input_kind.is_shortlist) {
        batch.block_row_count = tape->is_capturing ? node_count : block_offsets[count];
        add_word_tensors(&batch, tape, inputs, (size_t)input_kind.embedding_size);
        add_matches(&batch, tape, inputs);
    }
    return batch;
}

void ranker_batch_clear(RankerBatch *batch) {
    g_clear_pointer(&batch->graphs, graph_batch_free);
}
