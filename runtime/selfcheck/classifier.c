// References and cases for the GRU cell and cross-entropy.
#include "runtime/selfcheck/op_test.h"

#include <math.h>

static void gru_prepare(OpTest *test) {
    GruOp *op = &test->spec.gru;
    size_t count = (size_t)op->row_count * op->column_count;
    op->input = op_test_add_input(test, "input", 3 * count);
    op->hidden = op_test_add_input(test, "hidden", 3 * count);
    op->state = op_test_add_input(test, "state", count);
    op->y = op_test_add_output(test, "y", count, false);
    op->d_y = op_test_add_gradient(test, "d_y", op->y, false);
    op->d_input = op_test_add_gradient(test, "d_input", op->input, false);
    op->d_hidden = op_test_add_gradient(test, "d_hidden", op->hidden, false);
    op->d_state = op_test_add_gradient(test, "d_state", op->state, false);
}

static void gru_reference(OpTest *test) {
    const GruOp *op = &test->spec.gru;
    const double *input = op_test_get_reference(test, op->input);
    const double *hidden = op_test_get_reference(test, op->hidden);
    double *d_input = op_test_get_reference(test, op->d_input);
    double *d_hidden = op_test_get_reference(test, op->d_hidden);
    for (int i = 0; i < op->row_count * op->column_count; i++) {
        int r = i + i / op->column_count * 2 * op->column_count;
        int z = r + op->column_count;
        int n = z + op->column_count;
        double reset = 1 / (1 + exp(-input[r] - hidden[r]));
        double update = 1 / (1 + exp(-input[z] - hidden[z]));
        double candidate = tanh(input[n] + reset * hidden[n]);
        double state = op_test_get_reference(test, op->state)[i];
        double d_y = op_test_get_reference(test, op->d_y)[i];
        op_test_get_reference(test, op->y)[i] = (1 - update) * candidate + update * state;
        op_test_get_reference(test, op->d_state)[i] = d_y * update;
        d_input[n] = d_y * (1 - update) * (1 - candidate * candidate);
        d_hidden[n] = d_input[n] * reset;
        d_input[z] = d_hidden[z] = d_y * (state - candidate) * update * (1 - update);
        d_input[r] = d_hidden[r] = d_hidden[n] * hidden[n] * (1 - reset);
    }
}

static void gru_run(OpTest *test) {
    GruOp op = test->spec.gru;
    OP_TEST_RUN(test, gru_forward, &op);
    op.y = NULL;
    OP_TEST_RUN(test, gru_backward, &op);
}

// Variant 1 has no weights, and logits that overflow a naive exp.
static void cross_entropy_prepare(OpTest *test) {
    CrossEntropyOp *op = &test->spec.cross_entropy;
    g_autofree int32_t *classes = g_new(int32_t, op->row_count + 1);
    for (int row = 0; row < op->row_count; row++) {
        classes[row] = (int32_t)random_below(&test->random, MAX(op->column_count, 2));
    }
    float limit = test->spec.variant ? 120 : 3;
    op->scale = OP_TEST_LOSS_WEIGHT;
    op->classes = op_test_add_constant(test, "classes", classes, op->row_count * sizeof *classes);
    op->weights = test->spec.variant
                      ? NULL
                      : op_test_add_random(test, "weights", ROLE_INPUT, op->row_count, 0, 2);
    op->logits = op_test_add_random(test, "logits", ROLE_INPUT, op->row_count * op->column_count,
                                    -limit, limit);
    op->losses = op_test_add_output(test, "losses", op->row_count, false);
    op->d_logits = op_test_add_gradient(test, "d_logits", op->logits, false);
}

static void cross_entropy_reference(OpTest *test) {
    const CrossEntropyOp *op = &test->spec.cross_entropy;
    int class_count = MAX(op->column_count, 2);
    for (int row = 0; row < op->row_count; row++) {
        g_autofree double *probabilities = g_new0(double, class_count);
        double *explicit_columns = probabilities + class_count - op->column_count;
        reference_axpy(explicit_columns, 1,
                       op_test_get_reference(test, op->logits) + row * op->column_count,
                       op->column_count);
        int target_class = ((const int32_t *)op_test_get_initial(test, op->classes))[row];
        double logit = probabilities[target_class];
        double weight = op->weights ? op_test_get_reference(test, op->weights)[row] : 1;
        op_test_get_reference(test, op->losses)[row] =
            weight * (reference_softmax(probabilities, class_count) - logit);
        probabilities[target_class] -= 1;
        reference_axpy(op_test_get_reference(test, op->d_logits) + row * op->column_count,
                       weight * op->scale, explicit_columns, op->column_count);
    }
}

static void cross_entropy_run(OpTest *test) {
    OP_TEST_RUN(test, cross_entropy, &test->spec.cross_entropy);
}

static void add_shape_cases(GArray *cases, OpTestCase spec, int row_count, int column_count) {
    static const OpTestVTable gru = {gru_prepare, gru_reference, gru_run};
    static const OpTestVTable loss = {cross_entropy_prepare, cross_entropy_reference,
                                      cross_entropy_run};
    spec.vtable = &gru;
    spec.gru = (GruOp){.row_count = row_count, .column_count = column_count};
    op_cases_add(cases, spec, "gru %dx%d", row_count, column_count);

    spec.vtable = &loss;
    spec.cross_entropy = (CrossEntropyOp){.row_count = row_count, .column_count = column_count};
    op_cases_add(cases, spec, "cross_entropy %dx%d weights", row_count, column_count);
    spec.variant = 1;
    spec.quick = false;
    op_cases_add(cases, spec, "cross_entropy %dx%d large", row_count, column_count);
}

void op_cases_add_classifier(GArray *cases) {
    add_shape_cases(cases, (OpTestCase){.quick = true}, 11, 45);
    add_shape_cases(cases, (OpTestCase){.quick = true}, 9, 1);
    add_shape_cases(cases, (OpTestCase){0}, 0, 16);
    add_shape_cases(cases, (OpTestCase){.misaligned = true}, 700, 2);
}
