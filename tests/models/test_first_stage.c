// Pruning the first stage must give its candidates the whole ensemble's scores.
#include "tests/support/support.h"

#include "base/random.h"
#include "models/locator/first_stage.h"

#include <math.h>

enum { NODE_COUNT = MAX_UNPRUNED_BLOCKS + 100, CANDIDATE_COUNT = 50 };

static RankerInput make_random_input(Random *random) {
    RankerInput input = ranker_input_new((RankerInputSizes){
        .node_count = NODE_COUNT, .block_count = NODE_COUNT - 10, .edge_count = 2 * NODE_COUNT});
    for (uint32_t i = 0; i < input.sizes.edge_count; i++) {
        input.edges[i] = (Edge){.from = random_below(random, NODE_COUNT),
                                .to = random_below(random, NODE_COUNT),
                                .role = i % 2 ? ROLE_DATA : ROLE_PREDICATE};
    }
    for (size_t i = 0; i < (size_t)NODE_COUNT * RANKING_FEATURE_COUNT; i++) {
        input.features[i] = (uint8_t)random_below(random, 256);
    }
    return input;
}

TEST(test_first_stage_candidates_get_ensemble_mean) {
    g_autoptr(Device) device = NULL;
    assert_ok(device_open(&device, DEVICE_CPU, 0));
    g_autoptr(Tape) tape = tape_new(device);
    FeatureRankerConfig config = {
        .graph = {.layer_count = 2, .hidden_size = 16, .head_count = 1, .edge_size = 16},
        .ensemble_size = 3};
    g_autoptr(FeatureRanker) ranker = NULL;
    assert_ok(feature_ranker_new(&ranker, device, config, (RankerInputKind){0}));
    Random random = {7};
    parameters_initialize(ranker->parameters, random);
    g_auto(RankerInput) input = make_random_input(&random);

    static float pruned[NODE_COUNT], means[NODE_COUNT], first_scores[NODE_COUNT];
    assert_ok(first_stage_score_blocks(pruned, tape, ranker, &input, CANDIDATE_COUNT));
    assert_ok(feature_ranker_score_blocks(means, tape, ranker, &input));
    ranker->config.ensemble_size = 1;
    assert_ok(feature_ranker_score_blocks(first_scores, tape, ranker, &input));
    int candidate_count = 0;
    float min_candidate_score = INFINITY;
    float max_other_score = -INFINITY;
    for (uint32_t i = 0; i < input.sizes.block_count; i++) {
        if (pruned[i] == first_scores[i]) {
            max_other_score = fmaxf(max_other_score, first_scores[i]);
        } else {
            assert_true(fabsf(pruned[i] - means[i]) < 1e-6f);
            min_candidate_score = fminf(min_candidate_score, first_scores[i]);
            candidate_count++;
        }
    }
    assert_int_equal(candidate_count, CANDIDATE_COUNT);
    assert_true(min_candidate_score >= max_other_score);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_first_stage_candidates_get_ensemble_mean),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
