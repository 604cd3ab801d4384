// The text encoder with bf16 storage on the simulator, against fp32 on the CPU.
#include "tests/support/support.h"

#include "models/text/text_encoder.h"
#include "runtime/backend_cpu.h"

#include <dlfcn.h>
#include <math.h>

enum { STEP_COUNT = 4, TEXT_COUNT = 3 };

static TextEncoder *make_encoder(Device *device, TextArchitecture architecture,
                                 int frozen_layer_count) {
    TextEncoderConfig config = {.layer_count = 2 + frozen_layer_count,
                                .hidden_size = 64,
                                .head_count = 2,
                                .ffn_size = 136,
                                .vocabulary_size = 8,
                                .max_positions = 12,
                                .token_type_count = 2,
                                .max_tokens = 12,
                                .norm_epsilon = 1e-5,
                                .dropout = 0.2,
                                .architecture = architecture,
                                .pooling =
                                    architecture == ARCHITECTURE_BERT ? POOLING_MEAN : POOLING_CLS,
                                .global_interval = 2,
                                .local_window = 2,
                                .global_rope_theta = 100,
                                .local_rope_theta = 10};
    TextEncoder *encoder = NULL;
    device_set_precision(device, PRECISION_AUTO);
    assert_ok(
        text_encoder_new(&encoder, device, config, "[PAD]\n[UNK]\n[CLS]\n[SEP]\na\nb\n", "test"));
    assert_ok(text_encoder_freeze(encoder, frozen_layer_count));
    assert_ok(parameters_set_trainable(encoder->parameters, true));
    return encoder;
}

// Sums the gradients of steps with different weights, of which the last are replayed as graphs.
static float *compute_gradients(const TextEncoder *encoder) {
    static const char *const texts[TEXT_COUNT] = {"a b b a b", "b", "b a a a b a a"};
    g_autoptr(Tape) tape = tape_new(encoder->parameters->device);
    g_autoptr(TokenBatch) batch = token_batch_new();
    for (int i = 0; i < TEXT_COUNT; i++) {
        token_batch_add(batch, encoder, texts[i]);
    }
    for (uint32_t step = 0; step < STEP_COUNT; step++) {
        parameters_initialize(encoder->parameters, (Random){step});
        tape_begin(tape, true);
        tape->loss = tape_make_constant(tape, &(float){0}, 1, 1)->values;
        Tensor *logits = text_encoder_forward(tape, encoder, batch, (uint32_t[]){step, 7, 9});
        op_cross_entropy(tape, logits, (ClassTargets){(int32_t[]){5, 1, 40}, NULL, TEXT_COUNT});
        tape_backward(tape);
    }
    float *gradients = parameters_download(encoder->parameters, encoder->parameters->gradients);
    assert_ok(device_synchronize(tape->device));
    return gradients;
}

static void check_gradients(TextArchitecture architecture, int frozen_layer_count) {
    void *library = dlopen(BUILD_DIR "/simulator/librtlens_cuda.so", RTLD_NOW);
    assert_non_null(library);
    g_autoptr(Device) gpu = NULL;
    g_autoptr(Device) cpu = NULL;
    assert_ok(device_open_backend(&gpu, dlsym(library, "rtlens_backend"), 0));
    assert_ok(device_open_backend(&cpu, &cpu_backend, 0));
    g_autoptr(TextEncoder) bf16_encoder = make_encoder(gpu, architecture, frozen_layer_count);
    g_autoptr(TextEncoder) fp32_encoder = make_encoder(cpu, architecture, frozen_layer_count);
    g_autofree float *actual = compute_gradients(bf16_encoder);
    g_autofree float *expected = compute_gradients(fp32_encoder);
    assert_non_null(bf16_encoder->parameters->bf16_values);
    assert_true(*(int *)dlsym(library, "simulated_graph_launches") > 0);

    const GPtrArray *parameters = fp32_encoder->parameters->list;
    for (guint i = fp32_encoder->parameters->frozen_count; i < parameters->len; i++) {
        const Parameter *parameter = parameters->pdata[i];
        double squared_error = 0;
        double squared_norm = 0;
        for (size_t j = 0; j < tensor_count_elements(&parameter->tensor); j++) {
            squared_error +=
                pow(actual[parameter->offset + j] - expected[parameter->offset + j], 2);
            squared_norm += pow(expected[parameter->offset + j], 2);
        }
        double relative_error = sqrt(squared_error / squared_norm);
        if (!(relative_error <= 0.02)) {
            fail_msg("%s: the gradient's relative error is %g", parameter->names[0],
                     relative_error);
        }
    }
}

TEST(test_bf16_encoder_gradients_match_fp32) {
    check_gradients(ARCHITECTURE_BERT, 0);
}

TEST(test_bf16_modernbert_gradients_match_fp32) {
    check_gradients(ARCHITECTURE_MODERNBERT, 0);
    check_gradients(ARCHITECTURE_MODERNBERT, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_bf16_encoder_gradients_match_fp32),
        cmocka_unit_test(test_bf16_modernbert_gradients_match_fp32),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
