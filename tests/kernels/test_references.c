// Tests the self-check itself: its references against finite differences, and its detection of
// injected faults.
#include "tests/support/support.h"

#include "runtime/selfcheck/op_test.h"

#include <math.h>

static int count_floats(const OpTestBuffer *buffer) {
    return (int)(buffer->bytes / sizeof(float));
}

// Returns the scalar whose gradient the case's backward pass computes.
static double compute_objective(OpTest *test) {
    op_test_run_reference(test);
    double sum = 0;
    for (guint i = 0; i < test->buffers->len; i++) {
        const OpTestBuffer *buffer = test->buffers->pdata[i];
        if (buffer->role == ROLE_OUTPUT && buffer->gradient) {
            sum +=
                reference_dot(buffer->reference, buffer->gradient->reference, count_floats(buffer));
        }
        for (int row = 0; g_str_equal(buffer->name, "losses") && row < count_floats(buffer);
             row++) {
            sum += OP_TEST_LOSS_WEIGHT * buffer->reference[row];
        }
    }
    return sum;
}

static void check_gradient(OpTest *test, const OpTestBuffer *input) {
    const double step = OP_TEST_QUANTUM / 16; // too small to cross a non-differentiable point
    int count = count_floats(input);
    g_autofree double *direction = g_new0(double, count);
    const float *initial_gradient = input->gradient->initial; // not NULL if the op accumulates
    double analytic = 0;
    op_test_run_reference(test);
    for (int i = 0; i < count; i++) {
        direction[i] = random_uniform(&test->random, -1, 1);
        analytic += direction[i] *
                    (input->gradient->reference[i] - (initial_gradient ? initial_gradient[i] : 0));
    }
    reference_axpy(input->reference, step, direction, count);
    double upper_objective = compute_objective(test);
    reference_axpy(input->reference, -2 * step, direction, count);
    double numeric = (upper_objective - compute_objective(test)) / (2 * step);
    reference_axpy(input->reference, step, direction, count);
    if (!(fabs(numeric - analytic) <= 1e-6 * fmax(1, fabs(analytic)))) {
        fail_msg("%s, %s: %.9g by finite differences, %.9g by the reference", test->spec.name,
                 input->name, numeric, analytic);
    }
}

TEST(test_reference_gradients_match_finite_differences) {
    g_autoptr(Device) device = NULL;
    assert_ok(device_open(&device, DEVICE_CPU, 0));
    g_autoptr(GArray) cases = op_cases_new(false);
    g_autoptr(GHashTable) checked = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < cases->len; i++) {
        const OpTestCase *spec = &g_array_index(cases, OpTestCase, i);
        // On a row of zeros, the derivative holds only within 1e-12 of the input.
        if (!spec->quick || strstr(spec->name, "zeros")) {
            continue;
        }
        g_autoptr(OpTest) test = NULL;
        assert_ok(op_test_new(&test, device, spec));
        for (guint j = 0; j < test->buffers->len; j++) {
            const OpTestBuffer *buffer = test->buffers->pdata[j];
            if (buffer->role == ROLE_INPUT && buffer->gradient) {
                check_gradient(test, buffer);
                g_hash_table_add(checked, (void *)buffer->gradient->name);
            }
        }
    }
    const char *const gradients[] = {"d_x",      "d_residual",  "d_gain",   "d_bias",
                                     "d_qkv",    "d_source",    "d_target", "d_loop",
                                     "d_table",  "d_attention", "d_logits", "d_scores",
                                     "d_weight", "d_input",     "d_hidden", "d_state"};
    for (size_t i = 0; i < G_N_ELEMENTS(gradients); i++) {
        assert_true(g_hash_table_contains(checked, gradients[i]));
    }
}

typedef enum {
    FAULT_NONE,
    FAULT_SMALL_ERROR,
    FAULT_NAN,
    FAULT_UNWRITTEN,
    FAULT_WRITE_BEFORE,
    FAULT_WRITE_AFTER,
    FAULT_WRITE_INPUT,
    FAULT_WORKSPACE_OVERRUN,
    FAULT_WORKSPACE_UNINITIALIZED,
    FAULT_COUNT,
} Fault;

static Fault fault;

static void faulty_sum_squares(const KernelContext *context, const SumSquaresOp *op) {
    float *workspace = context->get_workspace(context->owner, sizeof(float));
    double sum = fault == FAULT_WORKSPACE_UNINITIALIZED ? *workspace : 0;
    for (size_t i = 0; i < op->count; i++) {
        sum += op->x[i] * op->x[i];
    }
    if (fault != FAULT_UNWRITTEN) {
        *op->total = fault == FAULT_NAN ? NAN : sum * (fault == FAULT_SMALL_ERROR ? 1.001 : 1);
    }
    float *const invalid_addresses[FAULT_COUNT] = {[FAULT_WRITE_BEFORE] = op->total - 1,
                                                   [FAULT_WRITE_AFTER] = op->total + 1,
                                                   [FAULT_WRITE_INPUT] = (float *)op->x,
                                                   [FAULT_WORKSPACE_OVERRUN] = workspace + 1};
    if (invalid_addresses[fault]) {
        *invalid_addresses[fault] = 0;
    }
}

TEST(test_selfcheck_detects_each_fault) {
    g_autoptr(Device) device = NULL;
    assert_ok(device_open(&device, DEVICE_CPU, 0));
    Kernels kernels = *device->kernels;
    kernels.sum_squares = faulty_sum_squares;
    device->kernels = &kernels;
    assert_ok(selfcheck_run_quick(device));
    for (fault = FAULT_NONE + 1; fault < FAULT_COUNT; fault++) {
        assert_int_equal(selfcheck_run_quick(device), STATUS_FAILED);
        assert_contains(error_get_message(), "1 of ");
        assert_contains(error_get_message(), "sum_squares");
    }
}

#define NOOP_KERNEL(name, Op)                                                                      \
    static void noop_##name([[maybe_unused]] const KernelContext *context,                         \
                            [[maybe_unused]] const Op *op) {                                       \
    }
KERNEL_LIST(NOOP_KERNEL)

TEST(test_selfcheck_quick_covers_every_op) {
    g_autoptr(Device) device = NULL;
    assert_ok(device_open(&device, DEVICE_CPU, 0));
    const Kernels *original = device->kernels;
    Kernels kernels;
    device->kernels = &kernels;
#define CHECK_WITHOUT(name, Op)                                                                    \
    kernels = *original;                                                                           \
    kernels.name = noop_##name;                                                                    \
    assert_int_equal(selfcheck_run_quick(device), STATUS_FAILED);
    KERNEL_LIST(CHECK_WITHOUT)
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_reference_gradients_match_finite_differences),
        cmocka_unit_test(test_selfcheck_detects_each_fault),
        cmocka_unit_test(test_selfcheck_quick_covers_every_op),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
