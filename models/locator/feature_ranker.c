#include "models/locator/feature_ranker.h"

#include "features/ranker/ranking_features.h"
#include "features/ranking.h"
#include "models/locator/confidence.h"

#include <string.h>

static constexpr float prior_weight = 1.0f / 3;

static EnsembleMember member_new(const FeatureRanker *ranker, int index) {
    Parameters *parameters = ranker->parameters;
    GraphNetworkConfig config = ranker->config.graph;
    g_autofree char *prefix = g_strdup_printf("members.%d.", index);
    g_autofree char *hidden_name = g_strconcat(prefix, "hidden", NULL);
    g_autofree char *output_name = g_strconcat(prefix, "output", NULL);
    EnsembleMember member = {0};
    int input_size = ranker_batch_count_features(ranker->input_kind);
    if (ranker->input_kind.is_shortlist) {
        member.gates = word_gates_new(parameters, prefix, ranker->input_kind.embedding_size);
        input_size += GATED_FEATURE_COUNT;
    }
    member.network =
        graph_network_new(parameters, prefix, config, input_size, RANKER_EDGE_ROLE_COUNT);
    member.hidden = linear_new(parameters, hidden_name, config.hidden_size, config.hidden_size);
    member.output = parameters_add_matrix(parameters, output_name, "weight", 1, config.hidden_size,
                                          (Initializer){.stddev = 0.02f});
    return member;
}

Status feature_ranker_new(FeatureRanker **out, Device *device, FeatureRankerConfig config,
                          RankerInputKind input_kind) {
    g_autoptr(FeatureRanker) ranker = g_new0(FeatureRanker, 1);
    ranker->config = config;
    ranker->input_kind = input_kind;
    ranker->parameters = parameters_new(device);
    for (int i = 0; i < config.ensemble_size; i++) {
        ranker->members[i] = member_new(ranker, i);
    }
    ranker->confidence_weights = parameters_add_vector(ranker->parameters, "confidence", "weight",
                                                       CONFIDENCE_INPUT_COUNT, (Initializer){0});
    TRY(parameters_allocate(ranker->parameters));
    *out = g_steal_pointer(&ranker);
    return STATUS_OK;
}

void feature_ranker_free(FeatureRanker *ranker) {
    parameters_free(ranker->parameters);
    g_free(ranker);
}

Tensor *feature_ranker_forward(Tape *tape, const FeatureRanker *ranker, int member_index,
                               const RankerBatch *batch) {
    const EnsembleMember *member = &ranker->members[member_index];
    Tensor *h = batch->features;
    if (ranker->input_kind.is_shortlist) {
        h = op_concat(tape, (Tensor *[]){h, word_gates_forward(tape, &member->gates, batch), NULL});
    }
    h = graph_network_forward_on_graph(tape, &member->network, h, &batch->device_graph,
                                       batch->graphs, batch->dropout_keys);
    h = op_activate(tape, linear_apply(tape, member->hidden, h), ACTIVATION_GELU, (Dropout){0});
    return op_linear(tape, member->output, h, NULL);
}

Status feature_ranker_score_blocks(float *scores, Tape *tape, const FeatureRanker *ranker,
                                   const RankerInput *input) {
    return feature_ranker_score_on_graph(scores, tape, ranker, input, NULL);
}

PackedGraph *feature_ranker_pack_graph(const FeatureRanker *ranker, const Device *device,
                                       uint32_t id, const RankerInput *input) {
    return graph_network_pack(&ranker->members[0].network, device, id, input->sizes.node_count,
                              input->edges, input->sizes.edge_count);
}

Status feature_ranker_score_on_graph(float *scores, Tape *tape, const FeatureRanker *ranker,
                                     const RankerInput *input, PackedGraph *graph) {
    tape_begin(tape, false);
    g_auto(RankerBatch) batch =
        ranker_batch_new(tape, ranker->input_kind, input, graph ? &graph : NULL, 1, NULL);
    Tensor *sum = feature_ranker_forward(tape, ranker, 0, &batch);
    ArenaMark mark = tape->arena.position;
    for (int member_index = 1; member_index < ranker->config.ensemble_size; member_index++) {
        Tensor *member_scores = feature_ranker_forward(tape, ranker, member_index, &batch);
        sum = tape_reuse_buffer(tape, mark, sum, op_add(tape, sum, member_scores));
    }
    Tensor *mean = op_scale(tape, sum, 1.0f / (float)ranker->config.ensemble_size);
    float *node_scores = TAPE_ALLOC_HOST(tape, float, mean->column_count);
    TRY(tape_read(node_scores, tape, mean));
    memcpy(scores, node_scores, input->sizes.block_count * sizeof *scores);
    for (uint32_t i = 0; ranker->input_kind.is_shortlist && i < input->sizes.block_count; i++) {
        scores[i] += prior_weight * (input->prior_scores[i] - scores[i]);
    }
    return STATUS_OK;
}

Status feature_ranker_predict_confidence(double *confidence, Tape *tape,
                                         const FeatureRanker *ranker, const RankerInput *input,
                                         const float *scores) {
    float weights[CONFIDENCE_INPUT_COUNT];
    g_autofree uint32_t *order = g_new(uint32_t, input->sizes.block_count);
    TRY(tape_read(weights, tape, ranker->confidence_weights));
    ranking_sort_indices(order, scores, input->sizes.block_count);
    ConfidenceSample sample =
        confidence_make_sample(scores, order, input->sizes.block_count, input->features);
    *confidence = confidence_predict(weights, &sample);
    return STATUS_OK;
}
