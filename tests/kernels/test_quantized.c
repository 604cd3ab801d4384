// The int8 linear layer on each instruction set, against float64.
#include "tests/support/support.h"

#include "runtime/backend_cpu.h"
#include "runtime/layers.h"

#include <math.h>

typedef struct {
    int row_count, input_size, output_size;
    float *x, *weight, *bias;
} LinearCase;

static void linear_case_clear(LinearCase *spec) {
    g_free(spec->x);
    g_free(spec->weight);
    g_free(spec->bias);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LinearCase, linear_case_clear)

// Each row is a per-row scale times integers that include both limits, so quantization is exact.
static float *make_integer_rows(Random *random, int row_count, int column_count, int minimum,
                                int maximum) {
    float *values = g_new(float, (size_t)row_count *column_count + 1);
    for (int row = 0; row < row_count; row++) {
        float scale = random_uniform(random, 0.001f, 0.01f);
        for (int i = 0; i < column_count; i++) {
            int random_level = minimum + (int)random_below(random, maximum - minimum + 1);
            values[row * column_count + i] =
                scale * (float)(i == 0                  ? minimum
                                : i == column_count - 1 ? maximum
                                                        : random_level);
        }
    }
    return values;
}

static LinearCase make_random_case(Random *random) {
    LinearCase spec = {.row_count = (int)random_below(random, 110)};
    spec.input_size = 2 + (int)random_below(random, 200);
    spec.output_size = 1 + (int)random_below(random, 150);
    spec.x = make_integer_rows(random, spec.row_count, spec.input_size, -55, 200);
    spec.weight = make_integer_rows(random, spec.output_size, spec.input_size, -127, 127);
    spec.bias = make_integer_rows(random, 1, spec.output_size, -100, 100);
    return spec;
}

static float *run_quantized_linear(int variant, const LinearCase *spec, Activation activation) {
    g_autoptr(Device) device = NULL;
    assert_ok(device_open_backend(&device, &cpu_backend, variant));
    g_autoptr(Parameters) parameters = parameters_new(device);
    Linear linear = linear_new(parameters, "linear", spec->input_size, spec->output_size);
    assert_ok(parameters_allocate(parameters));
    size_t bytes = tensor_count_elements(linear.weight) * sizeof(float);
    device_upload(device, linear.weight->values, spec->weight, bytes);
    device_upload(device, linear.bias->values, spec->bias, spec->output_size * sizeof(float));
    parameters_quantize(parameters, linear.weight);
    device_zero(device, linear.weight->values, bytes); // proves that the int8 copy is used

    g_autoptr(Tape) tape = tape_new(device);
    tape_begin(tape, false);
    Tensor *x = tape_make_constant(tape, spec->x, spec->row_count, spec->input_size);
    Tensor *y = op_linear_activate(tape, x, linear.weight, linear.bias, activation);
    float *actual = g_new(float, tensor_count_elements(y) + 1);
    assert_ok(tape_read(actual, tape, y));
    return actual;
}

static double compute_reference(const LinearCase *spec, int row, int output) {
    double sum = spec->bias[output];
    for (int i = 0; i < spec->input_size; i++) {
        sum += (double)spec->x[row * spec->input_size + i] *
               spec->weight[output * spec->input_size + i];
    }
    return sum;
}

static int count_variants(void) {
    int count = 0;
    assert_null(cpu_backend.count_devices(&count));
    return count;
}

TEST(test_quantized_linear_is_exact_on_representable_values) {
    Random random = {7};
    for (int iteration = 0; iteration < 24 * count_variants(); iteration++) {
        g_auto(LinearCase) spec = make_random_case(&random);
        bool use_relu = random_below(&random, 2);
        g_autofree float *actual = run_quantized_linear(
            iteration % count_variants(), &spec, use_relu ? ACTIVATION_RELU : ACTIVATION_IDENTITY);
        for (int i = 0; i < spec.row_count * spec.output_size; i++) {
            double sum = compute_reference(&spec, i / spec.output_size, i % spec.output_size);
            assert_true(fabs(actual[i] - (use_relu ? fmax(sum, 0) : sum)) < 1e-4);
        }
    }
}

TEST(test_quantized_linear_handles_constant_and_nan_rows) {
    for (int variant = 0; variant < count_variants(); variant++) {
        float x[] = {3, 3, 3, 1, NAN, 2, 0, 0, 0};
        LinearCase spec = {3, 3, 1, x, (float[]){127, -1, 4}, (float[]){0.5f}};
        g_autofree float *actual = run_quantized_linear(variant, &spec, ACTIVATION_IDENTITY);
        assert_true(actual[0] == 390.5f && isnan(actual[1]) && actual[2] == 0.5f);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_quantized_linear_is_exact_on_representable_values),
        cmocka_unit_test(test_quantized_linear_handles_constant_and_nan_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
