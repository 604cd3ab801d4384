// The references and cases for ModernBERT's own ops: RoPE and GeGLU.
#include "runtime/selfcheck/op_test.h"

#include <math.h>

enum { POSITION_COUNT = 7 };

static bool uses_bf16(const OpTest *test) {
    return test->device->is_gpu && test->spec.precision == PRECISION_BF16;
}

static int count_qkv_elements(const RopeOp *op) {
    return op->token_count * 3 * op->head_count * op->head_size;
}

// The kernel does not need cosines and sines, so the table is random.
static void rope_prepare(OpTest *test) {
    RopeOp *op = &test->spec.rope;
    g_autofree int32_t *positions = g_new0(int32_t, op->token_count + 1);
    for (int token = 0; token < op->token_count; token++) {
        positions[token] = 3 * token % POSITION_COUNT;
    }
    op->positions =
        op_test_add_constant(test, "positions", positions, op->token_count * sizeof *positions);
    op->rotations =
        op_test_add_random(test, "rotations", ROLE_INPUT, POSITION_COUNT * op->head_size, -1, 1);
    op->qkv = op_test_add_output(test, "qkv", count_qkv_elements(op), true);
}

static void rope_reference(OpTest *test) {
    const RopeOp *op = &test->spec.rope;
    const int32_t *positions = op_test_get_initial(test, op->positions);
    int half = op->head_size / 2;
    for (int token = 0; token < op->token_count; token++) {
        const double *rotation =
            op_test_get_reference(test, op->rotations) + positions[token] * op->head_size;
        double *row =
            op_test_get_reference(test, op->qkv) + token * 3 * op->head_count * op->head_size;
        for (int pair = 0; pair < 2 * op->head_count * half; pair++) {
            double *x = row + pair / half * op->head_size + pair % half;
            double cosine = rotation[pair % half];
            double sine = (op->is_inverse ? -1 : 1) * rotation[half + pair % half];
            double first = x[0];
            x[0] = first * cosine - x[half] * sine;
            x[half] = first * sine + x[half] * cosine;
        }
    }
}

static void rope_run(OpTest *test) {
    RopeOp op = test->spec.rope;
    op.is_bf16 = uses_bf16(test);
    if (op.is_bf16) {
        op.qkv = op_test_convert_to_bf16(test, op.qkv, count_qkv_elements(&op));
    }
    OP_TEST_RUN(test, rope, &op);
    if (op.is_bf16) {
        op_test_convert_to_fp32(test, test->spec.rope.qkv, op.qkv, count_qkv_elements(&op));
    }
}

static void geglu_prepare(OpTest *test) {
    GegluOp *op = &test->spec.geglu;
    int count = op->row_count * op->column_count;
    op->x = op_test_add_random(test, "x", ROLE_INPUT, 2 * count, -4, 4);
    op->y = op_test_add_output(test, "y", count, false);
    op->d_y = op_test_add_gradient(test, "d_y", op->y, false);
    op->d_x = op_test_add_gradient(test, "d_x", op->x, false);
}

static void geglu_reference(OpTest *test) {
    const GegluOp *op = &test->spec.geglu;
    const double *x = op_test_get_reference(test, op->x);
    const double *d_y = op_test_get_reference(test, op->d_y);
    double *y = op_test_get_reference(test, op->y);
    double *d_x = op_test_get_reference(test, op->d_x);
    for (int i = 0; i < op->row_count * op->column_count; i++) {
        int input = i + i / op->column_count * op->column_count;
        int gate = input + op->column_count;
        double cdf = 0.5 * erfc(-x[input] / G_SQRT2);
        double density = exp(-0.5 * x[input] * x[input]) / sqrt(2 * G_PI);
        y[i] = x[input] * cdf * x[gate];
        d_x[input] = d_y[i] * x[gate] * (cdf + x[input] * density);
        d_x[gate] = d_y[i] * x[input] * cdf;
    }
}

static void geglu_run(OpTest *test) {
    const GegluOp *base = &test->spec.geglu;
    int count = base->row_count * base->column_count;
    GegluOp op = *base;
    op.is_bf16 = uses_bf16(test);
    if (op.is_bf16) {
        op.x = op_test_convert_to_bf16(test, base->x, 2 * count);
        op.d_y = op_test_convert_to_bf16(test, base->d_y, count);
        op.y = op_test_alloc_bf16(test, count, 1);
        op.d_x = op_test_alloc_bf16(test, count, 2);
    }
    OP_TEST_RUN(test, geglu_forward, &op);
    OP_TEST_RUN(test, geglu_backward, &op);
    if (op.is_bf16) {
        op_test_convert_to_fp32(test, base->y, op.y, count);
        op_test_convert_to_fp32(test, base->d_x, op.d_x, 2 * count);
    }
}

static void add_shape_cases(GArray *cases, OpTestCase spec, int row_count, int head_count,
                            int head_size) {
    static const OpTestVTable rope = {rope_prepare, rope_reference, rope_run};
    static const OpTestVTable geglu = {geglu_prepare, geglu_reference, geglu_run};
    spec.vtable = &rope;
    spec.rope =
        (RopeOp){.token_count = row_count, .head_count = head_count, .head_size = head_size};
    op_cases_add(cases, spec, "rope %dx%dx%d", row_count, head_count, head_size);
    spec.rope.is_inverse = true;
    op_cases_add(cases, spec, "rope %dx%dx%d inverse", row_count, head_count, head_size);
    spec.vtable = &geglu;
    spec.geglu = (GegluOp){.row_count = row_count, .column_count = head_count * head_size + 8};
    op_cases_add(cases, spec, "geglu %dx%d", row_count, spec.geglu.column_count);
}

void op_cases_add_modernbert(GArray *cases) {
    for (Precision precision = PRECISION_FP32; precision <= PRECISION_BF16; precision++) {
        OpTestCase spec = {.precision = precision};
        add_shape_cases(cases, spec, 0, 1, 16);
        add_shape_cases(cases, spec, 1, 3, 16);
        add_shape_cases(cases, spec, 70, 12, 64);
        spec.quick = true;
        add_shape_cases(cases, spec, 11, 3, 32);
    }
}
