// References and cases for the gradient norm and AdamW.
#include "runtime/selfcheck/op_test.h"

#include <math.h>

static void sum_squares_prepare(OpTest *test) {
    SumSquaresOp *op = &test->spec.sum_squares;
    op->x = op_test_add_input(test, "x", op->count);
    op->total = op_test_add_output(test, "total", 1, false);
}

static void sum_squares_reference(OpTest *test) {
    const SumSquaresOp *op = &test->spec.sum_squares;
    const double *x = op_test_get_reference(test, op->x);
    *op_test_get_reference(test, op->total) = reference_dot(x, x, (int)op->count);
}

static void sum_squares_run(OpTest *test) {
    OP_TEST_RUN(test, sum_squares, &test->spec.sum_squares);
}

// The hyperparameters are far larger than in training, so that each one affects the result.
static void adamw_prepare(OpTest *test) {
    AdamwOp *op = &test->spec.adamw;
    AdamwStep step = {
        .learning_rate = 0.25f, .bias_correction_1 = 0.488f, .bias_correction_2 = 0.271f};
    op->beta_1 = 0.8f;
    op->beta_2 = 0.9f;
    op->epsilon = 0.05f;
    op->weight_decay = 0.1f;
    op->step = op_test_add_constant(test, "step", &step, sizeof step);
    op->squared_norm = op_test_add_random(test, "squared_norm", ROLE_INPUT, 1, 8, 10);
    op->values = op_test_add_output(test, "values", op->count, true);
    op->gradients = op_test_add_output(test, "gradients", op->count, true);
    op->moments_1 = op_test_add_output(test, "moments_1", op->count, true);
    op->moments_2 = op_test_add_random(test, "moments_2", ROLE_INPUT_OUTPUT, op->count, 0, 2);
}

static void adamw_reference(OpTest *test) {
    const AdamwOp *op = &test->spec.adamw;
    const AdamwStep *step = op_test_get_initial(test, op->step);
    double *values = op_test_get_reference(test, op->values);
    double *gradients = op_test_get_reference(test, op->gradients);
    double *moments_1 = op_test_get_reference(test, op->moments_1);
    double *moments_2 = op_test_get_reference(test, op->moments_2);
    double norm = sqrt(*op_test_get_reference(test, op->squared_norm));
    double clip_scale = op->max_norm > 0 ? fmin(1, op->max_norm / (norm + 1e-6)) : 1;
    for (size_t i = 0; i < op->count; i++) {
        double gradient = clip_scale * gradients[i];
        moments_1[i] += (1.0 - op->beta_1) * (gradient - moments_1[i]);
        moments_2[i] += (1.0 - op->beta_2) * (gradient * gradient - moments_2[i]);
        double direction = moments_1[i] / step->bias_correction_1 /
                           (sqrt(moments_2[i] / step->bias_correction_2) + op->epsilon);
        values[i] -= step->learning_rate * (op->weight_decay * values[i] + direction);
        gradients[i] = 0;
    }
}

static void adamw_run(OpTest *test) {
    AdamwOp op = test->spec.adamw;
    op.bf16_values = op_test_alloc_bf16(test, (int)op.count, 1);
    OP_TEST_RUN(test, adamw, &op);
    op_test_widen_bf16(test, op.values, op.bf16_values, (int)op.count, 1);
}

static void add_size(GArray *cases, OpTestCase spec, size_t count, float max_norm) {
    static const OpTestVTable sum_squares = {sum_squares_prepare, sum_squares_reference,
                                             sum_squares_run};
    static const OpTestVTable adamw = {adamw_prepare, adamw_reference, adamw_run};
    spec.vtable = &sum_squares;
    spec.sum_squares = (SumSquaresOp){.count = count};
    if (spec.precision == PRECISION_FP32) { // it has no bf16 form
        op_cases_add(cases, spec, "sum_squares %zu", count);
    }
    spec.vtable = &adamw;
    spec.adamw = (AdamwOp){.count = count, .max_norm = max_norm};
    op_cases_add(cases, spec, "adamw %zu max_norm=%g", count, max_norm);
}

void op_cases_add_optimizer(GArray *cases) {
    add_size(cases, (OpTestCase){.quick = true}, 5003, 1);
    add_size(cases, (OpTestCase){.quick = true, .precision = PRECISION_BF16}, 77, 1);
    add_size(cases, (OpTestCase){0}, 0, 1);
    add_size(cases, (OpTestCase){0}, 1, 0);
    add_size(cases, (OpTestCase){.misaligned = true}, 256, 50);
    add_size(cases, (OpTestCase){0}, 300007, 1);
}
