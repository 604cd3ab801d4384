// References and cases for convolution and max-pooling.
#include "runtime/selfcheck/op_test.h"

// Variant 1 has no d_x, like a model's first layer.
static void convolution_prepare(OpTest *test) {
    ConvolutionOp *op = &test->spec.convolution;
    size_t row_count = (size_t)op->batch_size * op->length;
    op->x = op_test_add_input(test, "x", row_count * op->in_channels);
    op->weight = op_test_add_input(test, "weight",
                                   (size_t)op->out_channels * op->kernel_size * op->in_channels);
    op->bias = op_test_add_input(test, "bias", op->out_channels);
    op->y = op_test_add_output(test, "y", row_count * op->out_channels, false);
    op->d_y = op_test_add_gradient(test, "d_y", op->y, false);
    op->d_x = test->spec.variant ? NULL : op_test_add_gradient(test, "d_x", op->x, false);
    op->d_weight = op_test_add_gradient(test, "d_weight", op->weight, true);
}

static void accumulate_tap(OpTest *test, int row, int tap) {
    const ConvolutionOp *op = &test->spec.convolution;
    int x_offset = (row + tap - op->kernel_size / 2) * op->in_channels;
    const double *x = op_test_get_reference(test, op->x) + x_offset;
    const double *d_y = op_test_get_reference(test, op->d_y) + row * op->out_channels;
    double *y = op_test_get_reference(test, op->y) + row * op->out_channels;
    for (int output = 0; output < op->out_channels; output++) {
        int index = (output * op->kernel_size + tap) * op->in_channels;
        const double *weight = op_test_get_reference(test, op->weight) + index;
        y[output] += reference_dot(weight, x, op->in_channels);
        reference_axpy(op_test_get_reference(test, op->d_weight) + index, d_y[output], x,
                       op->in_channels);
        if (op->d_x) {
            reference_axpy(op_test_get_reference(test, op->d_x) + x_offset, d_y[output], weight,
                           op->in_channels);
        }
    }
}

static void convolution_reference(OpTest *test) {
    const ConvolutionOp *op = &test->spec.convolution;
    for (int row = 0; row < op->batch_size * op->length; row++) {
        reference_axpy(op_test_get_reference(test, op->y) + row * op->out_channels, 1,
                       op_test_get_reference(test, op->bias), op->out_channels);
        for (int tap = 0; tap < op->kernel_size; tap++) {
            int position = row % op->length + tap - op->kernel_size / 2;
            if (position >= 0 && position < op->length) {
                accumulate_tap(test, row, tap);
            }
        }
    }
}

static void convolution_run(OpTest *test) {
    ConvolutionOp op = test->spec.convolution;
    OP_TEST_RUN(test, convolution_forward, &op);
    op.bias = op.y = NULL;
    OP_TEST_RUN(test, convolution_backward, &op);
}

// In variant 1 all values are equal.
static void max_pool_prepare(OpTest *test) {
    static const int lengths[] = {2, 0, 1, 19};
    MaxPoolOp *op = &test->spec.max_pool;
    g_autofree int32_t *offsets = g_new0(int32_t, op->group_count + 1);
    for (int group = 0; group < op->group_count; group++) {
        offsets[group + 1] = offsets[group] + lengths[group % 4];
    }
    op->offsets =
        op_test_add_constant(test, "offsets", offsets, (op->group_count + 1) * sizeof *offsets);
    float limit = test->spec.variant ? 0 : 2;
    op->x = op_test_add_random(test, "x", ROLE_INPUT, offsets[op->group_count] * op->column_count,
                               -limit, limit);
    op->y = op_test_add_output(test, "y", op->group_count * op->column_count, false);
    op->d_y = op_test_add_gradient(test, "d_y", op->y, false);
    op->d_x = op_test_add_gradient(test, "d_x", op->x, false);
}

static void max_pool_reference(OpTest *test) {
    const MaxPoolOp *op = &test->spec.max_pool;
    const int32_t *offsets = op_test_get_initial(test, op->offsets);
    const double *x = op_test_get_reference(test, op->x);
    for (int i = 0; i < op->group_count * op->column_count; i++) {
        int group = i / op->column_count;
        int argmax = -1;
        for (int row = offsets[group]; row < offsets[group + 1]; row++) {
            int index = row * op->column_count + i % op->column_count;
            argmax = argmax < 0 || x[index] > x[argmax] ? index : argmax;
        }
        if (argmax >= 0) {
            op_test_get_reference(test, op->y)[i] = x[argmax];
            op_test_get_reference(test, op->d_x)[argmax] = op_test_get_reference(test, op->d_y)[i];
        }
    }
}

static void max_pool_run(OpTest *test) {
    MaxPoolOp op = test->spec.max_pool;
    OP_TEST_RUN(test, max_pool_forward, &op);
    op.y = NULL;
    OP_TEST_RUN(test, max_pool_backward, &op);
}

void op_cases_add_convolution(GArray *cases) {
    static const OpTestVTable convolution = {convolution_prepare, convolution_reference,
                                             convolution_run};
    static const OpTestVTable max_pool = {max_pool_prepare, max_pool_reference, max_pool_run};
    static const ConvolutionOp shapes[] = {
        {.batch_size = 5, .length = 7, .in_channels = 3, .out_channels = 6, .kernel_size = 3},
        {.batch_size = 70, .length = 20, .in_channels = 1, .out_channels = 32, .kernel_size = 3},
        {.batch_size = 37, .length = 10, .in_channels = 32, .out_channels = 64, .kernel_size = 3},
        {.batch_size = 0, .length = 4, .in_channels = 2, .out_channels = 2, .kernel_size = 1},
        {.batch_size = 3, .length = 2, .in_channels = 4, .out_channels = 1, .kernel_size = 5},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
        ConvolutionOp op = shapes[i];
        OpTestCase spec = {&max_pool, .quick = i == 0, .variant = i == 4, .misaligned = i == 1};
        spec.max_pool =
            (MaxPoolOp){.group_count = op.batch_size, .column_count = op.length * op.in_channels};
        op_cases_add(cases, spec, "max_pool %dx%d%s", op.batch_size, spec.max_pool.column_count,
                     spec.variant ? " ties" : "");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
        ConvolutionOp op = shapes[i];
        OpTestCase spec = {&convolution, .quick = i == 0, .variant = i == 1, .convolution = op};
        op_cases_add(cases, spec, "convolution %dx%dx%d outputs=%d width=%d", op.batch_size,
                     op.length, op.in_channels, op.out_channels, op.kernel_size);
    }
}
