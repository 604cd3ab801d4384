#include "models/locator/first_stage.h"

#include "features/ranking.h"

#include <string.h>

// Returns the part of `input` that the scores of `blocks` depend on: their in-neighborhoods of
// `hop_count` hops. Its first nodes are `blocks`.
static RankerInput extract_receptive_field(const RankerInput *input, const uint32_t *blocks,
                                           uint32_t block_count, int hop_count) {
    g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) edges = g_array_new(FALSE, FALSE, sizeof(Edge));
    g_autofree uint32_t *indices = g_new0(uint32_t, input->sizes.node_count); // in `nodes`, plus 1
    for (uint32_t i = 0; i < block_count; i++) {
        indices[blocks[i]] = g_array_append_val(nodes, blocks[i])->len;
    }
    for (uint32_t first = 0; hop_count > 0; hop_count--) {
        uint32_t end = nodes->len;
        for (uint32_t i = 0; i < input->sizes.edge_count; i++) {
            Edge edge = input->edges[i];
            if (indices[edge.to] > first && indices[edge.to] <= end) {
                if (!indices[edge.from]) {
                    indices[edge.from] = g_array_append_val(nodes, edge.from)->len;
                }
                edge.from = indices[edge.from] - 1;
                edge.to = indices[edge.to] - 1;
                g_array_append_val(edges, edge);
            }
        }
        first = end;
    }
    RankerInput field = ranker_input_new((RankerInputSizes){
        .node_count = nodes->len, .block_count = block_count, .edge_count = edges->len});
    for (guint i = 0; i < edges->len; i++) {
        field.edges[i] = g_array_index(edges, Edge, i);
    }
    for (size_t i = 0; i < nodes->len; i++) {
        size_t node = g_array_index(nodes, uint32_t, i);
        memcpy(field.features + i * RANKING_FEATURE_COUNT,
               input->features + node * RANKING_FEATURE_COUNT, RANKING_FEATURE_COUNT);
    }
    return field;
}

// The result borrows the weights of `ranker`.
static FeatureRanker select_members(const FeatureRanker *ranker, int first, int count) {
    FeatureRanker subset = *ranker;
    subset.config.ensemble_size = count;
    memcpy(subset.members, ranker->members + first, count * sizeof *subset.members);
    return subset;
}

Status first_stage_score_blocks(float *scores, Tape *tape, const FeatureRanker *ranker,
                                const RankerInput *input, uint32_t candidate_count) {
    uint32_t block_count = input->sizes.block_count;
    int member_count = ranker->config.ensemble_size;
    if (block_count <= MAX(MAX_UNPRUNED_BLOCKS, candidate_count) || member_count == 1) {
        return feature_ranker_score_blocks(scores, tape, ranker, input);
    }
    FeatureRanker first_member = select_members(ranker, 0, 1);
    TRY(feature_ranker_score_blocks(scores, tape, &first_member, input));
    g_autofree uint32_t *order = g_new(uint32_t, block_count);
    ranking_sort_indices(order, scores, block_count);

    g_auto(RankerInput) candidates =
        extract_receptive_field(input, order, candidate_count, ranker->config.graph.layer_count);
    FeatureRanker other_members = select_members(ranker, 1, member_count - 1);
    g_autofree float *other_means = g_new(float, candidate_count);
    TRY(feature_ranker_score_blocks(other_means, tape, &other_members, &candidates));
    for (uint32_t i = 0; i < candidate_count; i++) {
        scores[order[i]] =
            (scores[order[i]] + (float)(member_count - 1) * other_means[i]) / (float)member_count;
    }
    return STATUS_OK;
}
