// The text stage's options for large batches and for fine-tuning, and the loop's schedules and log.
#include "tests/support/runs.h"

#include "models/text/pretrained.h"
#include "trainer/locator/gradient_cache.h"
#include "trainer/locator/stages.h"

#include <math.h>

#define TEXT_RUN(name) TRAIN(RTLENS, name), "model=text", "text.max_tokens=24", "splits=[]"
#define MODERNBERT SOURCE_DIR "/tests/golden/modernbert"

static void train(const char *const *arguments) {
    process_result_free(process_result_require_ok(run_process_argv(arguments), __FILE__, __LINE__));
}
#define TRAIN_TEXT(name, ...) train((const char *const[]){TEXT_RUN(name), __VA_ARGS__, NULL})

static double get_curve_value(const char *name, const char *key, size_t index) {
    g_autoptr(json_t) curve = read_run_curve(name, "text", key);
    assert_true(index < json_array_size(curve));
    return json_number_value(json_array_get(curve, index));
}

static TextEncoder *load_trainable_encoder(Device *device) {
    TextEncoderConfig config = {.max_tokens = 12, .dropout = 0.2};
    g_autoptr(Pretrained) pretrained = NULL;
    TextEncoder *encoder = NULL;
    assert_ok(pretrained_open(&pretrained, &config, MODERNBERT));
    assert_ok(text_encoder_new(&encoder, device, config, pretrained->vocabulary, "test"));
    assert_ok(pretrained_load_weights(encoder, pretrained));
    return encoder;
}

// Returns the gradient of MNRL over `pair_count` pairs; cached, unless `chunk_size` is 0.
static float *compute_gradient(size_t *arena_bytes, const TextEncoder *encoder, int pair_count,
                               int chunk_size) {
    g_autoptr(TokenBatch) tokens = token_batch_new();
    g_autoptr(GArray) positions = g_array_new(FALSE, FALSE, sizeof(int32_t));
    for (int32_t i = 0; i < 2 * pair_count; i++) {
        g_autofree char *text =
            g_strdup_printf("%d count %x of the lift's floors", i * 7919 % 1000, i);
        token_batch_add(tokens, encoder, text);
        g_array_append_val(positions, i);
    }
    g_autofree uint8_t *labels = g_malloc_n(pair_count, pair_count);
    for (int i = 0; i < pair_count * pair_count; i++) {
        labels[i] = i / pair_count == i % pair_count ? LABEL_POSITIVE : LABEL_NEGATIVE;
    }
    CachedBatch batch = {encoder,    tokens,
                         positions,  2 * pair_count,
                         chunk_size, {LOSS_CONTRASTIVE, 0.05, labels, pair_count},
                         {7}};
    assert_ok(parameters_set_trainable(encoder->parameters, true));
    g_autoptr(Tape) tape = tape_new(encoder->parameters->device);
    if (chunk_size > 0) {
        assert_ok(gradient_cache_run(tape, &(Communicator){.size = 1}, &batch));
    } else {
        tape_begin(tape, true);
        Tensor *vectors = text_encoder_forward(
            tape, encoder, tokens, stage_make_dropout_keys(tape, batch.random, positions));
        Tensor *queries = stage_slice_rows(tape, vectors, 0, pair_count);
        op_loss(
            tape,
            op_linear(tape, queries, stage_slice_rows(tape, vectors, pair_count, pair_count), NULL),
            batch.loss);
        tape_backward(tape);
    }
    *arena_bytes = arena_get_capacity(&tape->arena);
    return parameters_download(encoder->parameters, encoder->parameters->gradients);
}

static double compute_relative_error(const float *actual, const float *expected, size_t count) {
    double squared_error = 0;
    double squared_norm = 0;
    for (size_t i = 0; i < count; i++) {
        squared_error += pow(actual[i] - expected[i], 2);
        squared_norm += pow(expected[i], 2);
    }
    return sqrt(squared_error / squared_norm);
}

TEST(test_gradient_cache_equals_uncached_gradient_in_less_memory) {
    enum { PAIR_COUNT = 250 };
    g_autoptr(Device) device = NULL;
    assert_ok(device_open(&device, DEVICE_CPU, 0));
    g_autoptr(TextEncoder) encoder = load_trainable_encoder(device);
    size_t uncached_bytes = 0;
    size_t cached_bytes = 0;
    g_autofree float *expected = compute_gradient(&uncached_bytes, encoder, PAIR_COUNT, 0);
    g_autofree float *actual = compute_gradient(&cached_bytes, encoder, PAIR_COUNT, 16);
    assert_true(compute_relative_error(actual, expected, encoder->parameters->element_count) <
                1e-5);
    assert_true(cached_bytes <= uncached_bytes / 2);
}

TEST(test_frozen_layers_keep_other_gradients) {
    g_autoptr(Device) device = NULL;
    assert_ok(device_open(&device, DEVICE_CPU, 0));
    g_autoptr(TextEncoder) encoder = load_trainable_encoder(device);
    const Parameters *parameters = encoder->parameters;
    size_t arena_bytes = 0;
    g_autofree float *expected = compute_gradient(&arena_bytes, encoder, 4, 0);
    assert_ok(text_encoder_freeze(encoder, 2));
    g_autofree float *actual = compute_gradient(&arena_bytes, encoder, 4, 0);
    for (guint i = 0; i < parameters->list->len; i++) {
        const Parameter *parameter = parameters->list->pdata[i];
        double error =
            compute_relative_error(actual + parameter->offset, expected + parameter->offset,
                                   tensor_count_elements(&parameter->tensor));
        assert_true(i < encoder->layers[2].first_parameter ? error == 1 : error < 1e-6);
    }
}

static bool has_equal_weights(const char *name, const char *other, const char *tensor) {
    g_autoptr(GPtrArray) views = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    for (int i = 0; i < 2; i++) {
        g_autoptr(Safetensors) file = NULL;
        TensorShape shape;
        assert_ok(safetensors_open(&file, get_run_path(i ? other : name, "model.safetensors")));
        assert_true(safetensors_find_shape(&shape, file, tensor));
        g_ptr_array_add(views, safetensors_get_view(file, tensor, shape));
    }
    return g_bytes_equal(views->pdata[0], views->pdata[1]);
}

TEST(test_frozen_layers_are_not_decayed) {
    TRAIN_TEXT("initial", "text.layers=2", "text.epochs=0");
    TRAIN_TEXT("frozen", "text.layers=2", "text.epochs=1", "text.frozen_layers=1",
               "text.weight_decay=1");
    assert_true(has_equal_weights("frozen", "initial", "text.embeddings.word_embeddings.weight"));
    assert_true(has_equal_weights("frozen", "initial", "text.encoder.layer.0.output.dense.weight"));
    assert_true(
        has_equal_weights("frozen", "initial", "text.encoder.layer.0.output.LayerNorm.bias"));
    assert_false(
        has_equal_weights("frozen", "initial", "text.encoder.layer.1.attention.self.query.weight"));
    assert_false(
        has_equal_weights("frozen", "initial", "text.encoder.layer.1.attention.self.query.bias"));
    g_autoptr(ProcessResult) result = run_process(TEXT_RUN("all-frozen"), "text.frozen_layers=1");
    assert_int_equal(result->exit_status, STATUS_BAD_INPUT);
    assert_contains(result->err, "text.frozen_layers (1) must be less");
}

TEST(test_mini_batch_keeps_training_curve) {
    TRAIN_TEXT("in-batch", "text.epochs=1");
    TRAIN_TEXT("hard", "text.epochs=1", "text.hard_negatives=3");
    TRAIN_TEXT("cached", "text.epochs=1", "text.hard_negatives=3", "text.mini_batch=7");
    assert_curve_near("cached", "hard", "text", "loss", 1e-4);
    assert_curve_near("cached", "hard", "text", "gradient_norm", 1e-4);
    // An untrained encoder's loss is about the log of the number of candidates.
    double increase = get_curve_value("hard", "loss", 0) - get_curve_value("in-batch", "loss", 0);
    assert_float_equal(increase, log(4), 0.5);
}

// Without a learning rate, each batch has the same loss in both runs.
TEST(test_accumulation_averages_batches) {
    TRAIN_TEXT("single", "text.lr=0", "text.batch=8", "text.epochs=1");
    TRAIN_TEXT("triple", "text.lr=0", "text.batch=8", "text.epochs=1", "text.accumulate=3");
    g_autoptr(json_t) batch_losses = read_run_curve("single", "text", "loss");
    size_t batch_count = json_array_size(batch_losses);
    assert_true(batch_count > 3 && batch_count % 3 != 0);
    for (size_t first = 0; first < batch_count; first += 3) {
        size_t count = MIN(3, batch_count - first);
        double loss = 0;
        double norm = 0;
        for (size_t i = first; i < first + count; i++) {
            loss += get_curve_value("single", "loss", i) / (double)count;
            norm += get_curve_value("single", "gradient_norm", i) / (double)count;
        }
        assert_float_equal(get_curve_value("triple", "loss", first / 3), loss, 1e-5);
        double actual_norm = get_curve_value("triple", "gradient_norm", first / 3);
        assert_true(actual_norm <= norm * 1.0001 &&
                    actual_norm > 0.45 * norm); // the triangle inequality
    }
}

TEST(test_schedules_and_betas_take_effect) {
    TRAIN_TEXT("cosine", "text.schedule=cosine", "text.warmup=0");
    TRAIN_TEXT("constant", "text.schedule=constant", "text.warmup=0");
    g_autoptr(json_t) rates = read_run_curve("cosine", "text", "lr");
    for (size_t step = 0; step < json_array_size(rates); step++) {
        double progress = (double)step / (double)json_array_size(rates);
        assert_float_equal(get_curve_value("cosine", "lr", step),
                           3e-3 * (1 + cos(G_PI * progress)) / 2, 1e-9);
        assert_float_equal(get_curve_value("constant", "lr", step), 3e-3, 1e-9);
    }
    // After bias correction the first update does not depend on the betas; the second does.
    for (const char *const *beta = (const char *[]){"text.beta1=0.5", "text.beta2=0.5", NULL};
         *beta; beta++) {
        TRAIN_TEXT(*beta, "text.schedule=constant", "text.warmup=0", *beta);
        assert_float_equal(get_curve_value(*beta, "loss", 1),
                           get_curve_value("constant", "loss", 1), 1e-5);
        assert_true(fabs(get_curve_value(*beta, "loss", 3) -
                         get_curve_value("constant", "loss", 3)) > 1e-4);
    }
}

TEST(test_log_has_throughput) {
    g_autoptr(ProcessResult) result = run_process_ok(TRAIN(RTLENS, "logged"), SHORT_SCHEDULE);
    assert_true(g_regex_match_simple("text: [0-9.]+ ms/step, [0-9]+ tokens/s, [0-9]+% data wait",
                                     result->err, 0, 0));
    assert_true(g_regex_match_simple("glide: [0-9.]+ ms/step, [0-9]+ edges/s", result->err, 0, 0));
    double step_tokens = get_curve_value("logged", "tokens_per_second", 0) *
                         get_curve_value("logged", "step_seconds", 0);
    assert_true(step_tokens > 2 * 26 * 3 && step_tokens <= 2 * 26 * 24);
    assert_true(get_curve_value("logged", "data_wait_share", 0) <= 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_gradient_cache_equals_uncached_gradient_in_less_memory),
        cmocka_unit_test(test_frozen_layers_keep_other_gradients),
        cmocka_unit_test(test_frozen_layers_are_not_decayed),
        cmocka_unit_test(test_mini_batch_keeps_training_curve),
        cmocka_unit_test(test_accumulation_averages_batches),
        cmocka_unit_test(test_schedules_and_betas_take_effect),
        cmocka_unit_test(test_log_has_throughput),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
