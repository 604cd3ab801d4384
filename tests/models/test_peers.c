// Parity with transformers, PyG and PyTorch, using the golden files from
// tests/peers/golden_models.py.
#include "tests/support/support.h"

#include "models/text/pretrained.h"
#include "models/text/sentence_export.h"
#include "trainer/optimizer.h"

#include <math.h>

enum { SKETCH_SIZE = 61 };
static constexpr double tolerance = 1e-4;
static double max_error; // of all comparisons so far

typedef struct {
    Device *device;
    Tape *tape;
    Safetensors *golden;
} Fixture;

#define GOLDEN(name) SOURCE_DIR "/tests/golden/" name ".safetensors"

static Fixture fixture_open(const char *path) {
    Fixture fixture = {0};
    assert_ok(device_open(&fixture.device, DEVICE_CPU, 0));
    assert_ok(safetensors_open(&fixture.golden, path));
    fixture.tape = tape_new(fixture.device);
    return fixture;
}

static void fixture_close(Fixture *fixture) {
    safetensors_close(fixture->golden);
    tape_free(fixture->tape);
    device_close(fixture->device);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fixture, fixture_close)

static size_t count_elements(TensorShape shape) {
    return (size_t)(shape.rank == 1 ? shape.sizes[0] : shape.sizes[0] * shape.sizes[1]);
}

static float *read_golden_tensor(size_t *count, const Fixture *fixture, const char *name) {
    TensorShape shape;
    assert_true(safetensors_find_shape(&shape, fixture->golden, name));
    *count = count_elements(shape);
    float *values = g_new(float, *count);
    assert_ok(safetensors_read(values, fixture->golden, name, shape));
    return values;
}

static double compute_l2_norm(const float *values, size_t count) {
    double sum_of_squares = 0;
    for (size_t i = 0; i < count; i++) {
        sum_of_squares += (double)values[i] * values[i];
    }
    return sqrt(sum_of_squares);
}

// Checks the L2 distance from the golden tensor `name`, relative to the norm of the golden tensor
// `scale`.
static void assert_near(const Fixture *fixture, const float *values, const char *name,
                        const char *scale) {
    size_t count = 0;
    g_autofree float *reference = read_golden_tensor(&count, fixture, scale);
    double reference_norm = compute_l2_norm(reference, count);
    g_autofree float *difference = read_golden_tensor(&count, fixture, name);
    for (size_t i = 0; i < count; i++) {
        difference[i] -= values[i];
    }
    double error = compute_l2_norm(difference, count) / reference_norm;
    max_error = fmax(max_error, error);
    if (!(error <= tolerance)) {
        fail_msg("%s has relative error %g, expected at most %g", name, error, tolerance);
    }
}

static void assert_matches(const Fixture *fixture, const float *values, const char *name) {
    assert_near(fixture, values, name, name);
}

typedef void (*TensorCheck)(const Fixture *fixture, NamedTensor tensor);

static guint check_each_tensor(const Fixture *fixture, const Parameters *parameters,
                               const float *flat, const char *prefix, TensorCheck check) {
    g_autoptr(GArray) tensors = g_array_new(FALSE, FALSE, sizeof(NamedTensor));
    g_autoptr(GStringChunk) names = g_string_chunk_new(256);
    parameters_list_tensors(tensors, names, parameters, flat, prefix);
    for (guint i = 0; i < tensors->len; i++) {
        check(fixture, g_array_index(tensors, NamedTensor, i));
    }
    return tensors->len;
}

static void check_full_tensor(const Fixture *fixture, NamedTensor tensor) {
    assert_matches(fixture, tensor.values, tensor.name);
}

static void check_sketch(const Fixture *fixture, NamedTensor tensor) {
    double sums[SKETCH_SIZE] = {0};
    for (uint64_t i = 0; i < count_elements(tensor.shape); i++) {
        sums[i % SKETCH_SIZE] +=
            (i * 2654435761U >> 16 & 1U) ? -tensor.values[i] : tensor.values[i];
    }
    float sketch[SKETCH_SIZE];
    for (int i = 0; i < SKETCH_SIZE; i++) {
        sketch[i] = (float)sums[i];
    }
    // Softmax is invariant to the key bias, so its gradient is only rounding error: scale it by the
    // query bias's gradient instead.
    g_autoptr(GString) scale = g_string_new(tensor.name);
    g_string_replace(scale, "key.bias", "query.bias", 1);
    assert_near(fixture, sketch, tensor.name, scale->str);
}

static float *reset_loss(Tape *tape) {
    tape->loss = tape_make_constant(tape, (float[]){0}, 1, 1)->values;
    return tape->loss;
}

static json_t *read_golden_json(const Fixture *fixture, const char *key) {
    return json_loads(safetensors_get_metadata(fixture->golden, key), 0, NULL);
}

static void check_token_ids(const Fixture *fixture, const TextEncoder *encoder) {
    g_autoptr(json_t) cases = read_golden_json(fixture, "token_ids");
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const char *text = json_string_value(json_array_get(json_array_get(cases, i), 0));
        const json_t *expected = json_array_get(json_array_get(cases, i), 1);
        g_autoptr(TokenBatch) batch = token_batch_new();
        bool is_equal = token_batch_add(batch, encoder, text) == (int)json_array_size(expected);
        for (guint j = 0; is_equal && j < batch->ids->len; j++) {
            is_equal = g_array_index(batch->ids, int32_t, j) ==
                       json_integer_value(json_array_get(expected, j));
        }
        if (!is_equal) {
            fail_msg("the token IDs of '%.200s' differ", text);
        }
    }
}

// The golden files of golden_sentence.py have "prompts", and follow the model's modules.
static TextEncoder *load_encoder(const Fixture *fixture, const char *model) {
    g_autoptr(json_t) prompts = read_golden_json(fixture, "prompts");
    TextEncoderConfig config = {.max_tokens = prompts ? 0 : 384};
    config.prompts[TEXT_QUERY] = g_intern_string(json_string_value(json_array_get(prompts, 0)));
    config.prompts[TEXT_DOCUMENT] = g_intern_string(json_string_value(json_array_get(prompts, 1)));
    g_autoptr(Pretrained) pretrained = NULL;
    TextEncoder *encoder = NULL;
    assert_ok(pretrained_open(&pretrained, &config, model));
    assert_ok(prompts ? pretrained_read_modules(&config, pretrained) : STATUS_OK);
    assert_ok(text_encoder_new(&encoder, fixture->device, config, pretrained->vocabulary, model));
    assert_ok(pretrained_load_weights(encoder, pretrained));
    encoder->skips_normalization = pretrained->skips_normalization;
    return encoder;
}

static void check_text_encoder(const char *model, const char *golden) {
    g_auto(Fixture) fixture = fixture_open(golden);
    g_autoptr(TextEncoder) encoder = load_encoder(&fixture, model);
    TextEncoderConfig config = encoder->config;
    check_token_ids(&fixture, encoder);

    enum { PAIR_COUNT = 4 };
    g_autoptr(json_t) list = read_golden_json(&fixture, "texts");
    g_autoptr(TokenBatch) batch = token_batch_new();
    const char *texts[2 * PAIR_COUNT];
    for (int i = 0; i < 2 * PAIR_COUNT; i++) {
        texts[i] = json_string_value(json_array_get(list, i));
        token_batch_add_as(batch, encoder, i < PAIR_COUNT ? TEXT_QUERY : TEXT_DOCUMENT, texts[i]);
    }
    g_autofree float *embedded = g_new(float, G_N_ELEMENTS(texts) * config.hidden_size);
    assert_ok(
        text_encoder_embed_as(embedded, fixture.tape, encoder, TEXT_QUERY, texts, PAIR_COUNT));
    assert_ok(text_encoder_embed_as(embedded + (size_t)PAIR_COUNT * config.hidden_size,
                                    fixture.tape, encoder, TEXT_DOCUMENT, texts + PAIR_COUNT,
                                    PAIR_COUNT));
    assert_matches(&fixture, embedded, "vectors");

    Tape *tape = fixture.tape;
    assert_ok(parameters_set_trainable(encoder->parameters, true));
    tape_begin(tape, true);
    const float *loss = reset_loss(tape);
    Tensor *outputs = text_encoder_forward(tape, encoder, batch, NULL);
    Tensor *vectors = encoder->skips_normalization ? op_l2_normalize(tape, outputs) : outputs;
    Tensor *requests = op_embedding(tape, vectors, (int32_t[]){0, 1, 2, 3}, PAIR_COUNT);
    Tensor *blocks = op_embedding(tape, vectors, (int32_t[]){5, 6, 7, 4}, PAIR_COUNT);
    uint8_t labels[PAIR_COUNT * PAIR_COUNT];
    for (int i = 0; i < PAIR_COUNT * PAIR_COUNT; i++) {
        labels[i] = i / PAIR_COUNT == i % PAIR_COUNT ? LABEL_POSITIVE : LABEL_NEGATIVE;
    }
    op_loss(tape, op_linear(tape, requests, blocks, NULL),
            (RankingLoss){LOSS_CONTRASTIVE, 0.05, labels, PAIR_COUNT});
    tape_backward(tape);
    assert_matches(&fixture, outputs->values, "vectors");
    assert_matches(&fixture, loss, "loss");
    const Parameters *parameters = encoder->parameters;
    assert_int_equal(
        check_each_tensor(&fixture, parameters, parameters->gradients, "", check_sketch),
        config.architecture == ARCHITECTURE_BERT ? 5 + 16 * config.layer_count
                                                 : 2 + 6 * config.layer_count);
}

TEST(test_gatv2_matches_pyg) {
    enum {
        NODE_COUNT = 23,
        TYPE_COUNT = 5,
        HIDDEN_SIZE = 32,
        HEAD_COUNT = 2,
        EDGE_SIZE = 8,
        EDGE_COUNT = 300
    };
    g_auto(Fixture) fixture = fixture_open(GOLDEN("gatv2"));
    g_autoptr(Parameters) parameters = parameters_new(fixture.device);
    Gatv2 layer = gatv2_new(parameters, "layer", HIDDEN_SIZE, HEAD_COUNT, EDGE_SIZE);
    Tensor *x =
        parameters_add_matrix(parameters, "input", "x", NODE_COUNT, HIDDEN_SIZE, (Initializer){0});
    Tensor *types = parameters_add_matrix(parameters, "input", "types", TYPE_COUNT, EDGE_SIZE,
                                          (Initializer){0});
    assert_ok(parameters_allocate(parameters));
    assert_ok(parameters_set_trainable(parameters, true));
    assert_ok(parameters_read(parameters->values, parameters, fixture.golden, ""));

    size_t count = 0;
    g_autofree float *table = read_golden_tensor(&count, &fixture, "edges");
    g_autofree float *d_y = read_golden_tensor(&count, &fixture, "d_y");
    TypedEdge edges[EDGE_COUNT];
    for (int i = 0; i < EDGE_COUNT; i++) {
        edges[i] =
            (TypedEdge){(int)table[i], (int)table[EDGE_COUNT + i], (int)table[2 * EDGE_COUNT + i]};
    }
    g_autoptr(Graph) graph = graph_new(NODE_COUNT, TYPE_COUNT, edges, EDGE_COUNT);
    assert_true(graph->edge_count <
                EDGE_COUNT - 20); // so duplicate edges and self loops are covered

    tape_begin(fixture.tape, true);
    DeviceGraph device_graph = op_upload_graph(fixture.tape, graph);
    Tensor *y = gatv2_apply(fixture.tape, &layer, x, types, &device_graph);
    y->gradients = tape_make_constant(fixture.tape, d_y, NODE_COUNT, HIDDEN_SIZE)->values;
    tape_backward(fixture.tape);
    assert_matches(&fixture, y->values, "y");
    assert_int_equal(check_each_tensor(&fixture, parameters, parameters->gradients, "gradient.",
                                       check_full_tensor),
                     8);
}

TEST(test_adamw_training_matches_pytorch) {
    enum { ROW_COUNT = 5, INPUT_SIZE = 6, OUTPUT_SIZE = 9, STEP_COUNT = 10 };
    g_auto(Fixture) fixture = fixture_open(GOLDEN("optimiser"));
    g_autoptr(Parameters) parameters = parameters_new(fixture.device);
    Linear layer = linear_new(parameters, "layer", INPUT_SIZE, OUTPUT_SIZE);
    assert_ok(parameters_allocate(parameters));
    assert_ok(parameters_read(parameters->values, parameters, fixture.golden, ""));
    size_t count = 0;
    g_autofree float *x = read_golden_tensor(&count, &fixture, "x");
    g_autofree float *label_values = read_golden_tensor(&count, &fixture, "labels");
    uint8_t labels[ROW_COUNT * OUTPUT_SIZE];
    for (int i = 0; i < ROW_COUNT * OUTPUT_SIZE; i++) {
        labels[i] = (uint8_t)label_values[i];
    }

    g_autoptr(Communicator) communicator = NULL;
    g_autoptr(Optimizer) optimizer = NULL;
    Schedule schedule = {.learning_rate = 0.05,
                         .warmup_fraction = 0.25,
                         .weight_decay = 0.3,
                         .max_gradient_norm = 2.5};
    assert_ok(comm_open(&communicator, 60));
    assert_ok(optimizer_new(&optimizer, parameters, communicator, schedule, STEP_COUNT));
    float losses[STEP_COUNT];
    for (int step = 0; step < STEP_COUNT; step++) {
        Tape *tape = fixture.tape;
        tape_begin(tape, true);
        const float *loss = reset_loss(tape);
        Tensor *scores =
            linear_apply(tape, layer, tape_make_constant(tape, x, ROW_COUNT, INPUT_SIZE));
        op_loss(tape, scores, (RankingLoss){LOSS_CONTRASTIVE, 0.2, labels, ROW_COUNT});
        op_loss(tape, scores, (RankingLoss){LOSS_MARGIN, 0.5, labels, ROW_COUNT});
        assert_ok(optimizer_step(optimizer, tape, step, tape_alloc_floats(tape, 1)));
        losses[step] = *loss;
    }
    assert_matches(&fixture, losses, "losses");
    assert_int_equal(
        check_each_tensor(&fixture, parameters, parameters->values, "trained.", check_full_tensor),
        2);
}

TEST(test_minilm_matches_transformers) {
    check_text_encoder("sentence-transformers/all-MiniLM-L6-v2", GOLDEN("minilm"));
}

TEST(test_roberta_matches_transformers) {
    check_text_encoder(SOURCE_DIR "/tests/golden/roberta", GOLDEN("roberta"));
}

TEST(test_modernbert_matches_sentence_transformers) {
    check_text_encoder(SOURCE_DIR "/tests/golden/modernbert", GOLDEN("modernbert"));
}

TEST(test_sharded_bert_matches_sentence_transformers) {
    check_text_encoder(SOURCE_DIR "/tests/golden/bert", GOLDEN("bert"));
}

TEST(test_exported_encoders_match_sentence_transformers) {
    const char *const names[] = {"modernbert", "bert", "roberta"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *model = g_strconcat(SOURCE_DIR "/tests/golden/", names[i], NULL);
        g_autofree char *golden = g_strconcat(model, ".safetensors", NULL);
        assert_ok(sentence_export_encoder(get_temp_path(names[i]), model));
        check_text_encoder(get_temp_path(names[i]), golden);
    }
}

static void test_custom_model_matches_transformers(void **state) {
    char **argv = *state;
    check_text_encoder(argv[1], argv[2]);
    printf("largest relative error: %.1e\n", max_error);
}

// With a model and its golden file from golden_sentence.py or golden_roberta.py as arguments,
// checks only that model.
int main(int argc, char **argv) {
    if (argc == 3) {
        const struct CMUnitTest custom_model_tests[] = {
            cmocka_unit_test_prestate(test_custom_model_matches_transformers, argv)};
        return cmocka_run_group_tests(custom_model_tests, NULL, NULL);
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_minilm_matches_transformers),
        cmocka_unit_test(test_roberta_matches_transformers),
        cmocka_unit_test(test_modernbert_matches_sentence_transformers),
        cmocka_unit_test(test_sharded_bert_matches_sentence_transformers),
        cmocka_unit_test(test_exported_encoders_match_sentence_transformers),
        cmocka_unit_test(test_gatv2_matches_pyg),
        cmocka_unit_test(test_adamw_training_matches_pytorch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
