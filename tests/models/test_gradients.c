// End-to-end gradient checks against finite differences, which test how the ops are composed.
#include "tests/support/support.h"

#include "models/locator/locator.h"

#include <math.h>

enum { HIDDEN_SIZE = 16, BLOCK_COUNT = 6, REQUEST_COUNT = 2 };

typedef struct {
    Device *device;
    Tape *tape;
    Locator *locator;
    Random random;
    float inputs[VIEW_COUNT * BLOCK_COUNT * HIDDEN_SIZE];
} Fixture;

static const uint32_t dropout_keys[BLOCK_COUNT] = {11, 12, 13, 14, 15, 16};
static const uint8_t labels[REQUEST_COUNT * BLOCK_COUNT] = {2, 1, 1, 2, 0, 1, 1, 1, 2, 1, 1, 1};
static const Edge edges[] = {{0, 1, ROLE_DATA, TIMING_SEQUENTIAL},
                             {2, 1, ROLE_PREDICATE, 0},
                             {2, 1, ROLE_PREDICATE, 0},
                             {1, 0, ROLE_CLOCK, TIMING_LATCH},
                             {0, 2, ROLE_INDEX, 0},
                             {3, 2, ROLE_RESET, 1},
                             {5, 4, ROLE_DATA, 0},
                             {3, 4, ROLE_EVENT, 0}};

static Tensor *make_request_embeddings(Fixture *fixture) {
    return op_l2_normalize(fixture->tape, tape_make_constant(fixture->tape, fixture->inputs,
                                                             REQUEST_COUNT, HIDDEN_SIZE));
}

static Tensor *encode_texts(Tape *tape, const TextEncoder *encoder) {
    const char *texts[] = {"a b", "b c d", "c", "d a a", "a", "b b c d a"};
    g_autoptr(TokenBatch) batch = token_batch_new();
    for (int i = 0; i < BLOCK_COUNT; i++) {
        token_batch_add(batch, encoder, texts[i]);
    }
    return text_encoder_forward(tape, encoder, batch, dropout_keys);
}

static Tensor *compute_text_scores(Fixture *fixture) {
    Tensor *blocks = encode_texts(fixture->tape, fixture->locator->text);
    return op_linear(fixture->tape, make_request_embeddings(fixture), blocks, NULL);
}

static Tensor *encode_with_lora(Fixture *fixture) {
    const TextView *view = locator_get_text_view(fixture->locator);
    TextEncoder adapted = lora_adapter_apply(fixture->tape, &view->lora, view->encoder);
    return encode_texts(fixture->tape, &adapted);
}

static Tensor *compute_lora_scores(Fixture *fixture) {
    Tensor *blocks = encode_with_lora(fixture);
    Tensor *requests =
        tape_make_constant(fixture->tape, fixture->inputs, REQUEST_COUNT, blocks->column_count);
    return op_linear(fixture->tape, requests, blocks, NULL);
}

// Two shortlists, each of five blocks and a file.
static Tensor *compute_reranker_scores(Fixture *fixture) {
    const FeatureRanker *ranker = fixture->locator->cascade->reranker;
    g_auto(RankerInput) input = ranker_input_new(
        (RankerInputSizes){.node_count = BLOCK_COUNT,
                           .block_count = BLOCK_COUNT - 1,
                           .edge_count = G_N_ELEMENTS(edges),
                           .word_count = 3,
                           .text_bytes = 1,
                           .embedding_size = (uint32_t)ranker->input_kind.embedding_size});
    Random random = {4};
    for (uint8_t *byte = input.features; byte < (uint8_t *)input.cosines; byte++) {
        *byte = random_below(&random, 3) == 0 ? random_below(&random, FEATURE_SCALE) : 0;
    }
    memcpy(input.edges, edges, sizeof edges);
    memcpy(input.cosines, fixture->inputs,
           (size_t)((char *)input.memory + input.byte_count - (char *)input.cosines));
    g_auto(RankerBatch) batch =
        ranker_batch_new(fixture->tape, ranker->input_kind, (RankerInput[]){input, input}, NULL,
                         REQUEST_COUNT, dropout_keys);
    return op_reshape(fixture->tape, feature_ranker_forward(fixture->tape, ranker, 0, &batch),
                      REQUEST_COUNT, BLOCK_COUNT);
}

static Tensor *compute_local_scores(Fixture *fixture) {
    static const DfgNode nodes[] = {{7, 8, NODE_INPUT, 0},    {0, 0, NODE_OPERATOR, 3},
                                    {9, 1, NODE_VARIABLE, 0}, {0, 32, NODE_CONSTANT, 0},
                                    {7, 0, NODE_UNKNOWN, 0},  {4, 5, NODE_OUTPUT, 0}};
    const Dfg dfgs[BLOCK_COUNT] = {{nodes, edges, 1, 0},     {nodes, edges, 3, 3},
                                   {nodes + 1, edges, 3, 5}, {nodes + 2, edges, 4, 6},
                                   {nodes, edges, 6, 8},     {nodes + 4, edges, 2, 1}};
    Tensor *blocks = local_encoder_forward(fixture->tape, &fixture->locator->local, dfgs,
                                           BLOCK_COUNT, dropout_keys);
    return op_linear(fixture->tape, make_request_embeddings(fixture), blocks, NULL);
}

static Tensor *compute_glide_scores(Fixture *fixture) {
    const Glide *glide = &fixture->locator->glide;
    g_autoptr(GraphBatch) batch = graph_batch_new();
    graph_batch_add(batch, BLOCK_COUNT, edges, G_N_ELEMENTS(edges));
    Tensor *blocks =
        glide_embed_blocks(fixture->tape, glide, fixture->inputs,
                           fixture->inputs + BLOCK_COUNT * HIDDEN_SIZE, batch, dropout_keys);
    Tensor *requests = glide_embed_requests(fixture->tape, glide, make_request_embeddings(fixture));
    return op_linear(fixture->tape, requests, blocks, NULL);
}

static Tensor *compute_router_scores(Fixture *fixture) {
    Tensor *evidence =
        tape_make_constant(fixture->tape, fixture->inputs, REQUEST_COUNT, VIEW_COUNT * BLOCK_COUNT);
    return router_forward(fixture->tape, &fixture->locator->router,
                          make_request_embeddings(fixture), evidence, dropout_keys);
}

static double compute_loss(Fixture *fixture, ModelComponent component) {
    static Tensor *(*const score_functions[])(Fixture *) = {compute_text_scores,
                                                            compute_local_scores,
                                                            compute_glide_scores,
                                                            compute_router_scores,
                                                            [COMPONENT_LORA] = compute_lora_scores,
                                                            compute_reranker_scores};
    Tape *tape = fixture->tape;
    tape_begin(tape, true);
    tape->loss = tape_make_constant(tape, (float[]){0}, 1, 1)->values;
    op_loss(tape, score_functions[component](fixture),
            (RankingLoss){LOSS_CONTRASTIVE, 0.2, labels, REQUEST_COUNT});
    return *tape->loss;
}

// The directional derivative along the analytic gradient must equal the gradient's norm.
static void check_parameter(Fixture *fixture, ModelComponent component,
                            const Parameter *parameter) {
    const Tensor *tensor = &parameter->tensor;
    size_t count = tensor_count_elements(tensor);
    double sum_of_squares = 0;
    for (size_t i = 0; i < count; i++) {
        sum_of_squares += (double)tensor->gradients[i] * tensor->gradients[i];
    }
    double gradient_norm = sqrt(sum_of_squares);
    if (!(gradient_norm > 1e-5)) {
        fail_msg("%s.%s has a zero gradient", model_component_names[component],
                 parameter->names[0]);
    }
    const double step = 4e-3;
    g_autofree float *original = g_memdup2(tensor->values, count * sizeof(float));
    double losses[2];
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < count; i++) {
            double delta = (side ? step : -step) * tensor->gradients[i] / gradient_norm;
            tensor->values[i] = original[i] + (float)delta;
        }
        losses[side] = compute_loss(fixture, component);
    }
    memcpy(tensor->values, original, count * sizeof(float));
    double derivative = (losses[1] - losses[0]) / (2 * step);
    if (!(fabs(derivative - gradient_norm) < 0.02 * gradient_norm + 2e-4)) {
        fail_msg("%s.%s: the finite difference is %g, expected the gradient norm %g",
                 model_component_names[component], parameter->names[0], derivative, gradient_norm);
    }
}

static void check_component(Fixture *fixture, ModelComponent component) {
    Parameters *parameters = locator_get_parameters(fixture->locator, component);
    parameters_initialize(parameters, random_fork(fixture->random, component));
    for (size_t i = 0; i < parameters->element_count; i++) {
        parameters->values[i] +=
            random_normal(&fixture->random) / 5; // some layers are zero-initialized
    }
    assert_ok(parameters_set_trainable(parameters, true));
    compute_loss(fixture, component);
    tape_backward(fixture->tape);
    for (guint i = 0; i < parameters->list->len; i++) {
        const Parameter *parameter = parameters->list->pdata[i];
        if (!g_str_has_prefix(parameter->names[0], "confidence")) { // fitted after training
            check_parameter(fixture, component, parameter);
        }
    }
}

static Fixture fixture_open(void) {
    Fixture fixture = {.random = {3}};
    assert_ok(device_open(&fixture.device, DEVICE_CPU, 0));
    fixture.tape = tape_new(fixture.device);
    for (size_t i = 0; i < G_N_ELEMENTS(fixture.inputs); i++) {
        fixture.inputs[i] = random_normal(&fixture.random) / 4;
    }
    return fixture;
}

static void fixture_close(Fixture *fixture) {
    tape_free(fixture->tape);
    locator_free(fixture->locator);
    device_close(fixture->device);
}

TEST(test_rtlocating_gradients_match_finite_differences) {
    LocatorConfig config;
    assert_ok(locator_config_parse(&config, "text.layers=2\ntext.hidden=16\ntext.heads=1\n"
                                            "text.feed_forward=32\ntext.vocabulary=256\n"
                                            "local.hidden=32\nlocal.heads=2\nlocal.name_buckets=5\n"
                                            "glide.hidden=32\nglide.heads=2\nglide.projection=8\n"
                                            "router.hidden=8"));
    Fixture fixture = fixture_open();
    assert_ok(locator_new(&fixture.locator, fixture.device, &config,
                          "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\na\nb\nc\nd\n", "the test"));
    for (ModelComponent component = 0; component <= COMPONENT_ROUTER; component++) {
        check_component(&fixture, component);
    }
    fixture_close(&fixture);
}

TEST(test_cascade_gradients_and_lora_merge_are_correct) {
    LocatorConfig config;
    assert_ok(locator_config_parse(
        &config, "model=signals\nreranker.members=1\nupdate.rank=2\ntext.max_tokens=16"));
    Fixture fixture = fixture_open();
    assert_ok(locator_new_cascade(&fixture.locator, fixture.device, &config,
                                  SOURCE_DIR "/tests/golden/roberta"));
    check_component(&fixture, COMPONENT_RERANKER);
    check_component(&fixture, COMPONENT_LORA);

    TextView *view = fixture.locator->cascade->text;
    tape_begin(fixture.tape, false);
    const Tensor *base = encode_texts(fixture.tape, view->encoder);
    const Tensor *applied = encode_with_lora(&fixture);
    assert_ok(lora_adapter_merge(view->encoder, &view->lora));
    const Tensor *merged = encode_texts(fixture.tape, view->encoder);
    assert_true(fabsf(applied->values[0] - base->values[0]) > 1e-3f);
    for (size_t i = 0; i < tensor_count_elements(merged); i++) {
        assert_true(fabsf(merged->values[i] - applied->values[i]) < 1e-5f);
    }
    fixture_close(&fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_rtlocating_gradients_match_finite_differences),
        cmocka_unit_test(test_cascade_gradients_and_lora_merge_are_correct),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
