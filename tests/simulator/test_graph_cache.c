// Small steps are padded to round sizes and replayed as graphs, and still equal the CPU's.
#include "tests/support/support.h"

#include "features/ranker/ranking_features.h"
#include "models/locator/feature_ranker.h"
#include "models/locator/local_encoder.h"
#include "models/text/text_encoder.h"
#include "runtime/backend_cpu.h"
#include "runtime/selfcheck/selfcheck.h"

#include <dlfcn.h>
#include <math.h>

enum { STEPS = 6, SIZE = 32, GRAPHS = 3, MAX_NODES = 11 };

typedef void Run(GArray *results, Device *device);

static void append_tensor(GArray *results, Tape *tape, Tensor tensor) {
    guint start = results->len;
    g_array_set_size(results, start + tensor_count_elements(&tensor));
    assert_ok(tape_read(&g_array_index(results, float, start), tape, &tensor));
}

static GArray *collect_results(const Backend *backend, Run *steps) {
    g_autoptr(Device) device = NULL;
    assert_ok(device_open_backend(&device, backend, 0));
    GArray *results = g_array_new(FALSE, FALSE, sizeof(float));
    steps(results, device);
    return results;
}

// Returns the back end, and in `launches` its graph launch counter, reset to 0.
static const Backend *load_simulator(int **launches) {
    void *library = dlopen(BUILD_DIR "/simulator/librtlens_cuda.so", RTLD_NOW);
    assert_non_null(library);
    *launches = dlsym(library, "simulated_graph_launches");
    **launches = 0;
    return dlsym(library, "rtlens_backend");
}

// The first step allocates as it goes, and the second is the first with a stable key.
static void assert_replayed_and_equal(Run *steps) {
    int *launches = NULL;
    g_autoptr(GArray) actual = collect_results(load_simulator(&launches), steps);
    g_autoptr(GArray) expected = collect_results(&cpu_backend, steps);
    assert_true(*launches >= STEPS - 2);
    for (guint i = 0; i < expected->len; i++) {
        float value = g_array_index(expected, float, i);
        assert_true(fabsf(g_array_index(actual, float, i) - value) <= 1e-4f * (1 + fabsf(value)));
    }
}

static void encode_requests(GArray *results, Device *device) {
    TextEncoderConfig shape = {.layer_count = 2,
                               .hidden_size = SIZE,
                               .head_count = 2,
                               .ffn_size = 64,
                               .vocabulary_size = 8,
                               .max_positions = 12,
                               .token_type_count = 1,
                               .max_tokens = 12,
                               .norm_epsilon = 1e-5};
    g_autoptr(TextEncoder) encoder = NULL;
    assert_ok(
        text_encoder_new(&encoder, device, shape, "[PAD]\n[UNK]\n[CLS]\n[SEP]\na\nb\n", "test"));
    parameters_initialize(encoder->parameters, (Random){1});
    g_autoptr(Tape) tape = tape_new(device);
    const char *const requests[STEPS] = {"a", "b a", "", "a a b b a", "b", "a b a b a b a"};
    for (int step = 0; step < STEPS; step++) {
        g_autoptr(TokenBatch) batch = token_batch_new();
        token_batch_add(batch, encoder, requests[step]);
        tape_begin(tape, false);
        append_tensor(results, tape, *text_encoder_forward(tape, encoder, batch, NULL));
    }
}

TEST(test_graph_cache_buckets_request_lengths) {
    assert_replayed_and_equal(encode_requests);
}

static Dfg make_random_dfg(Tape *tape, Random *random) {
    uint32_t count = 6 + random_below(random, MAX_NODES - 6);
    DfgNode *nodes = TAPE_ALLOC_HOST(tape, DfgNode, count);
    Edge *edges = TAPE_ALLOC_HOST(tape, Edge, count);
    for (uint32_t i = 0; i < count; i++) {
        nodes[i] = (DfgNode){random_below(random, 1000), i, i % NODE_CATEGORY_COUNT, i};
        edges[i] = (Edge){i, random_below(random, count), i % ROLE_COUNT, i % TIMING_COUNT};
    }
    return (Dfg){nodes, edges, count, count};
}

static void train_on_graphs(GArray *results, Device *device) {
    LocalEncoder encoder;
    assert_ok(local_encoder_new(&encoder, device, (LocalEncoderConfig){{1, SIZE, 2, 8, 0.2}, 300},
                                GRAPHS));
    g_autoptr(Parameters) parameters = encoder.parameters;
    parameters_initialize(parameters, (Random){1});
    assert_ok(parameters_set_trainable(parameters, true));
    g_autoptr(Tape) tape = tape_new(device);
    g_autoptr(Tape) loss_tape = tape_new(device);
    Tensor *losses = tape_make_constant(loss_tape, (float[]){0}, 1, 1);
    Random random = {2};
    for (int step = 0; step < STEPS; step++) {
        tape_begin(tape, true);
        Dfg dfgs[GRAPHS];
        for (int i = 0; i < GRAPHS; i++) {
            dfgs[i] = make_random_dfg(tape, &random);
        }
        tape->loss = losses->values;
        Tensor *logits =
            local_encoder_forward(tape, &encoder, dfgs, GRAPHS, (uint32_t[]){step, 7, 9});
        op_cross_entropy(tape, logits,
                         (ClassTargets){(int32_t[]){step % GRAPHS, 1, 2}, NULL, GRAPHS});
        tape_backward(tape);
    }
    append_tensor(results, tape, *losses);
    append_tensor(results, tape,
                  (Tensor){.values = parameters->gradients,
                           .row_count = 1,
                           .column_count = (int)parameters->element_count});
}

TEST(test_graph_cache_buckets_training_steps) {
    assert_replayed_and_equal(train_on_graphs);
}

// Returns a shortlist of `block_count` blocks in one file.
static RankerInput make_random_shortlist(Random *random, uint32_t block_count) {
    RankerInput input =
        ranker_input_new((RankerInputSizes){.node_count = block_count + 1,
                                            .block_count = block_count,
                                            .edge_count = block_count,
                                            .word_count = 2 + random_below(random, 5),
                                            .text_bytes = 1,
                                            .embedding_size = 8});
    for (uint8_t *byte = input.features; byte < (uint8_t *)input.block_indices; byte++) {
        *byte = (uint8_t)random_below(random, FEATURE_SCALE);
    }
    for (uint8_t *byte = input.rerank_features; byte < input.token_words; byte++) {
        *byte = (uint8_t)(random_below(random, 2) * random_below(random, FEATURE_SCALE));
    }
    for (uint32_t i = 0; i < 8 * input.sizes.word_count; i++) {
        input.word_embeddings[i] = (float)random_normal(random);
    }
    for (uint32_t i = 0; i < block_count; i++) {
        input.edges[i] = (Edge){i, random_below(random, block_count + 1),
                                i % RANKER_EDGE_ROLE_COUNT, i % TIMING_COUNT};
    }
    return input;
}

static void train_on_shortlists(GArray *results, Device *device) {
    g_autoptr(FeatureRanker) ranker = NULL;
    assert_ok(feature_ranker_new(
        &ranker, device, (FeatureRankerConfig){.graph = {1, SIZE, 2, 8, 0.2}, .ensemble_size = 1},
        (RankerInputKind){true, 8}));
    parameters_initialize(ranker->parameters, (Random){1});
    assert_ok(parameters_set_trainable(ranker->parameters, true));
    g_autoptr(Tape) tape = tape_new(device);
    Random random = {2};
    for (int step = 0; step < STEPS; step++) {
        g_auto(RankerInput) first = make_random_shortlist(&random, 3);
        g_auto(RankerInput) second = make_random_shortlist(&random, 2 + step);
        tape_begin(tape, true);
        g_auto(RankerBatch) batch =
            ranker_batch_new(tape, ranker->input_kind, (RankerInput[]){first, second}, NULL, 2,
                             (uint32_t[]){step, 7});
        uint8_t *labels = TAPE_ALLOC_HOST(tape, uint8_t, batch.features->row_count);
        memset(labels, LABEL_NEGATIVE, (size_t)graph_batch_count_nodes(batch.graphs));
        labels[step] = LABEL_POSITIVE;
        op_loss(tape, feature_ranker_forward(tape, ranker, 0, &batch),
                (RankingLoss){LOSS_CONTRASTIVE, 1, labels, 1});
        tape_backward(tape);
    }
    append_tensor(results, tape,
                  (Tensor){.values = ranker->parameters->gradients,
                           .row_count = 1,
                           .column_count = (int)ranker->parameters->element_count});
}

TEST(test_graph_cache_buckets_reranker_steps) {
    assert_replayed_and_equal(train_on_shortlists);
}

static void capture_memset(Device *device, void *memory, size_t bytes) {
    device_set_graph_capture(device, true);
    device_zero(device, memory, bytes);
    device_set_graph_capture(device, false);
}

TEST(test_graph_cache_evicts_unique_keys) {
    enum { UNIQUE_STEP_COUNT = 3000 };
    int *launches = NULL;
    g_autoptr(Device) device = NULL;
    assert_ok(device_open_backend(&device, load_simulator(&launches), 0));
    void *memory = device_allocate(device, UNIQUE_STEP_COUNT + 1);
    for (size_t bytes = 1; bytes <= UNIQUE_STEP_COUNT; bytes++) {
        capture_memset(device, memory, bytes);
    }
    for (int step = 0; step < STEPS; step++) {
        capture_memset(device, memory, UNIQUE_STEP_COUNT + 1);
    }
    device_release(device, memory);
    assert_ok(device_synchronize(device));
    assert_int_equal(*launches, STEPS - 1);
}

TEST(test_selfcheck_quick_replays_graph) {
    int *launches = NULL;
    g_autoptr(Device) device = NULL;
    assert_ok(device_open_backend(&device, load_simulator(&launches), 0));
    assert_ok(selfcheck_run_quick(device));
    assert_true(*launches > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_graph_cache_buckets_request_lengths),
        cmocka_unit_test(test_graph_cache_buckets_training_steps),
        cmocka_unit_test(test_graph_cache_buckets_reranker_steps),
        cmocka_unit_test(test_graph_cache_evicts_unique_keys),
        cmocka_unit_test(test_selfcheck_quick_replays_graph),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
