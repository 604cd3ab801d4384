// References and cases for the row-wise ops: activations, LayerNorm and L2 normalization.
#include "runtime/selfcheck/op_test.h"

#include "kernels/dropout.h"

#include <math.h>

static void activation_prepare(OpTest *test) {
    ActivationOp *op = &test->spec.activation;
    op->x = op_test_add_random(test, "x", ROLE_INPUT, op->row_count * op->column_count, -6, 6);
    op->y = op_test_add_output(test, "y", op->row_count * op->column_count, false);
    op->d_y = op_test_add_gradient(test, "d_y", op->y, false);
    op->d_x = op_test_add_gradient(test, "d_x", op->x, false);
    op_test_init_dropout(test, &op->dropout, op->row_count);
}

static double compute_activation(double *derivative, Activation activation, double x) {
    if (activation == ACTIVATION_GELU) {
        double cdf = (1 + erf(x / sqrt(2))) / 2;
        *derivative = cdf + x * exp(-x * x / 2) / sqrt(2 * G_PI);
        return x * cdf;
    }
    if (activation == ACTIVATION_SIGMOID) {
        *derivative = 1 / (2 + 2 * cosh(x));
        return 1 / (1 + exp(-x));
    }
    if (activation == ACTIVATION_TANH) {
        *derivative = 1 / (cosh(x) * cosh(x));
        return tanh(x);
    }
    if (activation == ACTIVATION_IDENTITY || x > 0) {
        *derivative = 1;
        return x;
    }
    if (activation == ACTIVATION_ELU) {
        *derivative = exp(x);
        return expm1(x);
    }
    *derivative = activation == ACTIVATION_LEAKY_RELU ? 0.2 : 0;
    return *derivative * x;
}

static void activation_reference(OpTest *test) {
    const ActivationOp *op = &test->spec.activation;
    const double *x = op_test_get_reference(test, op->x);
    const double *d_y = op_test_get_reference(test, op->d_y);
    double *y = op_test_get_reference(test, op->y);
    double *d_x = op_test_get_reference(test, op->d_x);
    Dropout dropout = op_test_get_host_dropout(test, op->dropout);
    for (int i = 0; i < op->row_count * op->column_count; i++) {
        double dropout_scale = dropout_get_factor(dropout_make_row(dropout, i / op->column_count),
                                                  i % op->column_count);
        double derivative = 0;
        y[i] = dropout_scale * compute_activation(&derivative, op->activation, x[i]);
        d_x[i] = dropout_scale * derivative * d_y[i];
    }
}

// Variant 1 runs the backward pass in place.
static void activation_run(OpTest *test) {
    ActivationOp op = test->spec.activation;
    op.y_bf16 = op_test_alloc_bf16(test, op.row_count, op.column_count);
    OP_TEST_RUN(test, activation_forward, &op);
    op_test_widen_bf16(test, op.y, op.y_bf16, op.row_count, op.column_count);
    op.y = NULL;
    if (test->spec.variant) {
        device_upload(test->device, op.d_x, op_test_get_initial(test, op.d_y),
                      sizeof(float) * op.row_count * op.column_count);
        op.d_y = op.d_x;
    }
    OP_TEST_RUN(test, activation_backward, &op);
}

static void layer_norm_prepare(OpTest *test) {
    LayerNormOp *op = &test->spec.layer_norm;
    int variant = test->spec.variant;
    int count = op->row_count * op->column_count;
    float mean =
        variant == NORM_LARGE_MEAN ? 60 : 0; // defeats a variance computed as E[x^2] - E[x]^2
    op->epsilon = variant == NORM_PLAIN ? 1e-2f : 1e-12f;
    op->x = op_test_add_random(test, "x", ROLE_INPUT, count, mean - 2, mean + 2);
    op->weight = op_test_add_input(test, "gain", op->column_count);
    op->bias = op_test_add_input(test, "bias", op->column_count);
    op->y = op_test_add_output(test, "y", count, false);
    op_test_init_dropout(test, &op->dropout, op->row_count);
    if (variant == NORM_RESIDUAL || variant == NORM_INFERENCE || variant == NORM_PRE_NORM) {
        op->residual = op_test_add_input(test, "residual", count);
    }
    if (variant == NORM_INFERENCE) {
        return;
    }
    op->normalized = op_test_add_output(test, "normalised", count, false);
    op->rstd = op_test_add_output(test, "inverse_spread", op->row_count, false);
    op->d_y = op_test_add_gradient(test, "d_y", op->y, false);
    op->d_x = op_test_add_gradient(test, "d_x", op->x, false);
    op->d_weight = op_test_add_gradient(test, "d_gain", op->weight, true);
    op->d_bias = op_test_add_gradient(test, "d_bias", op->bias, true);
    if (op->residual) {
        op->d_residual = op_test_add_gradient(test, "d_residual", op->residual, false);
    }
    if (variant == NORM_PRE_NORM) {
        op->sum = op_test_add_output(test, "sum", count, false);
        op->d_sum = op_test_add_gradient(test, "d_sum", op->sum, false);
    }
}

// Computes `normalized` for `row`, and returns its rstd.
static double layer_norm_row_forward(double *normalized, OpTest *test, int row,
                                     DropoutRow dropout) {
    const LayerNormOp *op = &test->spec.layer_norm;
    int column_count = op->column_count;
    const double *x = op_test_get_reference(test, op->x) + row * column_count;
    const double *residual = op_test_get_reference(test, op->residual);
    const double *weight = op_test_get_reference(test, op->weight);
    const double *bias = op_test_get_reference(test, op->bias);
    double *y = op_test_get_reference(test, op->y) + row * column_count;
    double mean = 0;
    for (int c = 0; c < column_count; c++) {
        normalized[c] = x[c] * dropout_get_factor(dropout, c);
        normalized[c] += residual ? residual[row * column_count + c] : 0;
        mean += normalized[c] / column_count;
    }
    if (op->sum) {
        reference_axpy(op_test_get_reference(test, op->sum) + row * column_count, 1, normalized,
                       column_count);
    }
    for (int c = 0; c < column_count; c++) {
        normalized[c] -= mean;
    }
    double stddev =
        sqrt(reference_dot(normalized, normalized, column_count) / column_count + op->epsilon);
    for (int c = 0; c < column_count; c++) {
        normalized[c] /= stddev;
        y[c] = weight[c] * normalized[c] + bias[c];
    }
    return 1 / stddev;
}

static void layer_norm_row_backward(OpTest *test, int row, DropoutRow dropout) {
    const LayerNormOp *op = &test->spec.layer_norm;
    int column_count = op->column_count;
    const double *normalized = op_test_get_reference(test, op->normalized) + row * column_count;
    const double *d_y = op_test_get_reference(test, op->d_y) + row * column_count;
    const double *weight = op_test_get_reference(test, op->weight);
    double *d_x = op_test_get_reference(test, op->d_x) + row * column_count;
    double *d_residual = op_test_get_reference(test, op->d_residual);
    const double *d_stream = op_test_get_reference(test, op->d_sum);
    double *d_weight = op_test_get_reference(test, op->d_weight);
    double rstd = op_test_get_reference(test, op->rstd)[row];
    double mean = reference_dot(d_y, weight, column_count) / column_count;
    double dnorm_norm_mean = 0;
    for (int c = 0; c < column_count; c++) {
        dnorm_norm_mean += d_y[c] * weight[c] * normalized[c] / column_count;
        d_weight[c] += d_y[c] * normalized[c];
    }
    reference_axpy(op_test_get_reference(test, op->d_bias), 1, d_y, column_count);
    for (int c = 0; c < column_count; c++) {
        double d_sum = rstd * (d_y[c] * weight[c] - mean - normalized[c] * dnorm_norm_mean);
        d_sum += d_stream ? d_stream[row * column_count + c] : 0;
        d_x[c] = d_sum * dropout_get_factor(dropout, c);
        if (d_residual) {
            d_residual[row * column_count + c] = d_sum;
        }
    }
}

static void layer_norm_reference(OpTest *test) {
    const LayerNormOp *op = &test->spec.layer_norm;
    g_autofree double *normalized = g_new0(double, op->column_count);
    for (int row = 0; row < op->row_count; row++) {
        DropoutRow dropout = dropout_make_row(op_test_get_host_dropout(test, op->dropout), row);
        double rstd = layer_norm_row_forward(normalized, test, row, dropout);
        if (op->normalized) {
            reference_axpy(op_test_get_reference(test, op->normalized) + row * op->column_count, 1,
                           normalized, op->column_count);
            op_test_get_reference(test, op->rstd)[row] = rstd;
            layer_norm_row_backward(test, row, dropout);
        }
    }
}

static void layer_norm_run(OpTest *test) {
    LayerNormOp op = test->spec.layer_norm;
    op.y_bf16 = op_test_alloc_bf16(test, op.row_count, op.column_count);
    OP_TEST_RUN(test, layer_norm_forward, &op);
    op_test_widen_bf16(test, op.y, op.y_bf16, op.row_count, op.column_count);
    op.x = op.residual = op.bias = op.y = NULL;
    if (op.normalized) {
        OP_TEST_RUN(test, layer_norm_backward, &op);
    }
}

// In variant 1 the input is all zeros.
static void l2_normalize_prepare(OpTest *test) {
    L2NormalizeOp *op = &test->spec.l2_normalize;
    float limit = test->spec.variant ? 0 : 2;
    op->x =
        op_test_add_random(test, "x", ROLE_INPUT, op->row_count * op->column_count, -limit, limit);
    op->y = op_test_add_output(test, "y", op->row_count * op->column_count, false);
    op->d_y = op_test_add_gradient(test, "d_y", op->y, false);
    op->d_x = op_test_add_gradient(test, "d_x", op->x, false);
}

static void l2_normalize_reference(OpTest *test) {
    const L2NormalizeOp *op = &test->spec.l2_normalize;
    int column_count = op->column_count;
    for (int row = 0; row < op->row_count; row++) {
        const double *x = op_test_get_reference(test, op->x) + row * column_count;
        const double *d_y = op_test_get_reference(test, op->d_y) + row * column_count;
        double *y = op_test_get_reference(test, op->y) + row * column_count;
        double *d_x = op_test_get_reference(test, op->d_x) + row * column_count;
        double norm = fmax(sqrt(reference_dot(x, x, column_count)), 1e-12);
        reference_axpy(y, 1 / norm, x, column_count);
        reference_axpy(d_x, 1 / norm, d_y, column_count);
        reference_axpy(d_x, -reference_dot(d_y, y, column_count) / norm, y, column_count);
    }
}

static void l2_normalize_run(OpTest *test) {
    L2NormalizeOp op = test->spec.l2_normalize;
    OP_TEST_RUN(test, l2_normalize_forward, &op);
    op.y = NULL;
    OP_TEST_RUN(test, l2_normalize_backward, &op);
}

const OpTestVTable op_test_activation = {activation_prepare, activation_reference, activation_run};
const OpTestVTable op_test_layer_norm = {layer_norm_prepare, layer_norm_reference, layer_norm_run};

static void add_shape_cases(GArray *cases, OpTestCase spec, int row_count, int column_count) {

    static const OpTestVTable l2_normalize = {l2_normalize_prepare, l2_normalize_reference,
                                              l2_normalize_run};
    static const char *const activations[] = {"identity",   "gelu",    "relu", "elu",
                                              "leaky relu", "sigmoid", "tanh"};
    static const char *const norms[] = {"", " residual", " inference", " far from zero",
                                        " pre-norm"};
    for (int kind = 0; kind <= ACTIVATION_TANH; kind++) {
        for (int use_dropout = 0; use_dropout < 2; use_dropout++) {
            Dropout dropout = {.rate = use_dropout ? 0.25f : 0};
            const char *suffix = use_dropout ? " dropout" : "";
            if (!spec.quick && use_dropout != kind % 2) {
                continue; // only the quick shape tests every combination
            }
            spec.vtable = &op_test_activation;
            spec.variant = kind / 2 % 2 != use_dropout;
            spec.activation = (ActivationOp){.row_count = row_count,
                                             .column_count = column_count,
                                             .activation = kind,
                                             .dropout = dropout};
            op_cases_add(cases, spec, "activation %dx%d %s%s%s", row_count, column_count,
                         activations[kind], suffix, spec.variant ? " in place" : "");
            if (kind > NORM_PRE_NORM) {
                continue;
            }
            spec.vtable = &op_test_layer_norm;
            spec.variant = kind;
            spec.layer_norm = (LayerNormOp){
                .row_count = row_count, .column_count = column_count, .dropout = dropout};
            op_cases_add(cases, spec, "layer_norm %dx%d%s%s", row_count, column_count, norms[kind],
                         suffix);
        }
    }
    spec.vtable = &l2_normalize;
    spec.l2_normalize = (L2NormalizeOp){.row_count = row_count, .column_count = column_count};
    for (spec.variant = 0; spec.variant <= spec.quick; spec.variant++) {
        op_cases_add(cases, spec, "normalise %dx%d%s", row_count, column_count,
                     spec.variant ? " zeros" : "");
    }
}

void op_cases_add_rowwise(GArray *cases) {
    add_shape_cases(cases, (OpTestCase){.quick = true}, 11, 45);
    add_shape_cases(cases, (OpTestCase){.quick = true, .precision = PRECISION_BF16}, 5, 40);
    add_shape_cases(cases, (OpTestCase){0}, 0, 16);
    add_shape_cases(cases, (OpTestCase){0}, 1, 7);
    add_shape_cases(cases, (OpTestCase){.misaligned = true}, 70, 384);
    add_shape_cases(cases, (OpTestCase){0}, 9, 1536);
    add_shape_cases(cases, (OpTestCase){0}, 3301,
                    12); // more rows than a large GPU's grid covers at once
}
