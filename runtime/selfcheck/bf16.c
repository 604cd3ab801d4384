// Cases for the kernels that only a GPU has. They wrap the fp32 cases of the same ops: operands are
// converted to bf16 on the device, and results back to fp32.
#include "runtime/selfcheck/op_test.h"

#include <math.h>

static uint16_t *alloc_bf16(OpTest *test, int count) {
    return op_test_alloc_bf16(test, count, 1);
}

uint16_t *op_test_convert_to_bf16(OpTest *test, const float *values, int count) {
    uint16_t *copy = alloc_bf16(test, count);
    OP_TEST_RUN(test, convert, (&(ConvertOp){(float *)values, copy, count, true}));
    return copy;
}

void op_test_convert_to_fp32(OpTest *test, float *values, uint16_t *copy, int count) {
    OP_TEST_RUN(test, convert, (&(ConvertOp){values, copy, count, false}));
}

static void add_bias_buffers(OpTest *test, int column_count) {
    test->x_bias = op_test_add_input(test, "x_bias", column_count);
    test->d_x_bias = op_test_add_output(test, "d_x_bias", column_count, true);
}

// Returns x - x_bias in bf16, to which the kernel adds x_bias again.
static uint16_t *subtract_bias(OpTest *test, const float *x, int row_count, int column_count) {
    int count = row_count * column_count;
    g_autofree float *values = g_memdup2(op_test_get_initial(test, x), count * sizeof(float));
    const float *bias = op_test_get_initial(test, test->x_bias);
    for (int i = 0; i < count; i++) {
        values[i] -= bias[i % column_count];
    }
    return op_test_convert_to_bf16(
        test, op_test_add_constant(test, "x", values, count * sizeof(float)), count);
}

static void add_bias_gradient(OpTest *test, const float *d_x, int row_count, int column_count) {
    for (int row = 0; row < row_count; row++) {
        reference_axpy(op_test_get_reference(test, test->d_x_bias), 1,
                       op_test_get_reference(test, d_x) + row * column_count, column_count);
    }
}

static void bias_gelu_prepare(OpTest *test) {
    op_test_activation.prepare(test);
    add_bias_buffers(test, test->spec.activation.column_count);
}

static void bias_gelu_reference(OpTest *test) {
    const ActivationOp *base = &test->spec.activation;
    op_test_activation.run_reference(test);
    add_bias_gradient(test, base->d_x, base->row_count, base->column_count);
}

static void bias_gelu_run(OpTest *test) {
    const ActivationOp *base = &test->spec.activation;
    int count = base->row_count * base->column_count;
    BiasGeluOp op = {.bias = test->x_bias,
                     .d_bias = test->d_x_bias,
                     .row_count = base->row_count,
                     .column_count = base->column_count};
    op.x = subtract_bias(test, base->x, op.row_count, op.column_count);
    op.d_y = op_test_convert_to_bf16(test, base->d_y, count);
    op.y = alloc_bf16(test, count);
    op.d_x = alloc_bf16(test, count);
    OP_TEST_RUN(test, bias_gelu_forward, &op);
    OP_TEST_RUN(test, bias_gelu_backward, &op);
    op_test_convert_to_fp32(test, base->y, op.y, count);
    op_test_convert_to_fp32(test, base->d_x, op.d_x, count);
}

static void residual_norm_prepare(OpTest *test) {
    op_test_layer_norm.prepare(test);
    add_bias_buffers(test, test->spec.layer_norm.column_count);
}

static void residual_norm_reference(OpTest *test) {
    const LayerNormOp *base = &test->spec.layer_norm;
    op_test_layer_norm.run_reference(test);
    add_bias_gradient(test, base->d_x, base->row_count, base->column_count);
}

static void residual_norm_run(OpTest *test) {
    const LayerNormOp *base = &test->spec.layer_norm;
    int count = base->row_count * base->column_count;
    ResidualNormOp op = {.x_bias = test->x_bias,
                         .weight = base->weight,
                         .bias = base->bias,
                         .d_x_bias = test->d_x_bias,
                         .d_weight = base->d_weight,
                         .d_bias = base->d_bias,
                         .rstd = base->rstd,
                         .row_count = base->row_count,
                         .column_count = base->column_count,
                         .epsilon = base->epsilon,
                         .dropout = base->dropout};
    op.x = subtract_bias(test, base->x, op.row_count, op.column_count);
    op.residual = op_test_convert_to_bf16(test, base->residual, count);
    op.d_y = op_test_convert_to_bf16(test, base->d_y, count);
    op.y = alloc_bf16(test, count);
    op.normalized = alloc_bf16(test, count);
    op.d_x = alloc_bf16(test, count);
    op.d_residual = alloc_bf16(test, count);
    if (base->sum) {
        op.stream = base->residual;
        op.sum = base->sum;
        op.d_sum = base->d_sum;
        op.d_stream = base->d_residual;
    }
    OP_TEST_RUN(test, residual_norm_forward, &op);
    OP_TEST_RUN(test, residual_norm_backward, &op);
    op_test_convert_to_fp32(test, base->y, op.y, count);
    op_test_convert_to_fp32(test, base->normalized, op.normalized, count);
    op_test_convert_to_fp32(test, base->d_x, op.d_x, count);
    if (!base->sum) {
        op_test_convert_to_fp32(test, base->d_residual, op.d_residual, count);
    }
}

void op_test_run_flash_attention(OpTest *test) {
    const AttentionOp *base = &test->spec.attention;
    int count = base->token_count * base->head_count * base->head_size;
    FlashAttentionOp op = {.base = *base};
    op.qkv = op_test_convert_to_bf16(test, base->qkv, 3 * count);
    op.d_y = op_test_convert_to_bf16(test, base->d_y, count);
    op.y = alloc_bf16(test, count);
    op.d_qkv = alloc_bf16(test, 3 * count);
    OP_TEST_RUN(test, flash_attention_forward, &op);
    OP_TEST_RUN(test, flash_attention_backward, &op);
    op_test_convert_to_fp32(test, base->y, op.y, count);
    op_test_convert_to_fp32(test, base->d_qkv, op.d_qkv, 3 * count);
}

// In variant 1 the layer has a bias, and its backward pass adds to d_x.
static void linear_prepare(OpTest *test) {
    LinearTestOp *op = &test->spec.linear;
    op->x = op_test_add_input(test, "x", op->row_count * op->input_size);
    op->weight = op_test_add_input(test, "weight", op->output_size * op->input_size);
    op->y = op_test_add_output(test, "y", op->row_count * op->output_size, false);
    op->d_y = op_test_add_gradient(test, "d_y", op->y, false);
    op->d_x = op_test_add_gradient(test, "d_x", op->x, test->spec.variant);
    op->d_weight = op_test_add_gradient(test, "d_weight", op->weight, true);
    if (test->spec.variant) {
        add_bias_buffers(test, op->output_size);
    }
}

static void linear_reference(OpTest *test) {
    const LinearTestOp *op = &test->spec.linear;
    int size = op->input_size;
    const double *x = op_test_get_reference(test, op->x);
    const double *weight = op_test_get_reference(test, op->weight);
    const double *bias = op_test_get_reference(test, test->x_bias);
    const double *d_y = op_test_get_reference(test, op->d_y);
    double *y = op_test_get_reference(test, op->y);
    double *d_x = op_test_get_reference(test, op->d_x);
    double *d_weight = op_test_get_reference(test, op->d_weight);
    for (int i = 0; i < op->row_count * op->output_size; i++) {
        int row = i / op->output_size;
        int column = i % op->output_size;
        y[i] =
            reference_dot(x + row * size, weight + column * size, size) + (bias ? bias[column] : 0);
        reference_axpy(d_x + row * size, d_y[i], weight + column * size, size);
        reference_axpy(d_weight + column * size, d_y[i], x + row * size, size);
    }
    if (bias) {
        add_bias_gradient(test, op->d_y, op->row_count, op->output_size);
    }
}

static void linear_run(OpTest *test) {
    const LinearTestOp *base = &test->spec.linear;
    int x_count = base->row_count * base->input_size;
    int y_count = base->row_count * base->output_size;
    Bf16LinearOp op = {.d_weight = base->d_weight,
                       .d_bias = test->d_x_bias,
                       .row_count = base->row_count,
                       .input_size = base->input_size,
                       .output_size = base->output_size,
                       .accumulate_d_x = test->spec.variant};
    op.x = op_test_convert_to_bf16(test, base->x, x_count);
    op.weight = op_test_convert_to_bf16(test, base->weight, op.output_size * op.input_size);
    op.bias = test->x_bias ? op_test_convert_to_bf16(test, test->x_bias, op.output_size) : NULL;
    op.d_y = op_test_convert_to_bf16(test, base->d_y, y_count);
    op.d_x = op_test_convert_to_bf16(test, base->d_x, x_count);
    op.y = alloc_bf16(test, y_count);
    OP_TEST_RUN(test, bf16_linear_forward, &op);
    OP_TEST_RUN(test, bf16_linear_backward, &op);
    op_test_convert_to_fp32(test, base->y, op.y, y_count);
    op_test_convert_to_fp32(test, base->d_x, op.d_x, x_count);
}

static const struct {
    const char *name;
    int x_count, y_count;
} probes[PTX_INSTRUCTION_COUNT] = {
    [PTX_MMA] = {"mma", 384, 128},
    [PTX_LDMATRIX] = {"ldmatrix", 256, 256},
    [PTX_LDMATRIX_TRANS] = {"ldmatrix.trans", 256, 256},
    [PTX_MOVMATRIX] = {"movmatrix", 64, 64},
    [PTX_CP_ASYNC] = {"cp.async", 128, 128},
    [PTX_EX2] = {"ex2", 32, 32},
};

static void probe_prepare(OpTest *test) {
    PtxProbeOp *op = &test->spec.ptx_probe;
    op->x = op_test_add_input(test, "x", probes[op->instruction].x_count);
    op->y = op_test_add_output(test, "y", probes[op->instruction].y_count, false);
}

static double compute_probe_output(PtxInstruction instruction, const double *x, int index) {
    double sum = 0;
    switch (instruction) {
    case PTX_MMA:
        for (int k = 0; k < 16; k++) {
            sum += x[index / 8 * 16 + k] * x[256 + 8 * k + index % 8];
        }
        return sum;
    case PTX_LDMATRIX:
        return x[index];
    case PTX_LDMATRIX_TRANS:
    case PTX_MOVMATRIX:
        return x[index / 64 * 64 + index % 8 * 8 + index / 8 % 8];
    case PTX_CP_ASYNC:
        return index / 4 % 2 ? 0 : x[index];
    default:
        return exp2(x[index]);
    }
}

static void probe_reference(OpTest *test) {
    const PtxProbeOp *op = &test->spec.ptx_probe;
    double *y = op_test_get_reference(test, op->y);
    for (int i = 0; i < probes[op->instruction].y_count; i++) {
        y[i] = compute_probe_output(op->instruction, op_test_get_reference(test, op->x), i);
    }
}

static void probe_run(OpTest *test) {
    OP_TEST_RUN(test, ptx_probe, &test->spec.ptx_probe);
}

static void add_shape_cases(GArray *cases, bool is_quick, int row_count, int column_count) {
    static const OpTestVTable bias_gelu = {bias_gelu_prepare, bias_gelu_reference, bias_gelu_run};
    static const OpTestVTable norm = {residual_norm_prepare, residual_norm_reference,
                                      residual_norm_run};
    static const OpTestVTable linear = {linear_prepare, linear_reference, linear_run};
    OpTestCase spec = {.vtable = &bias_gelu, .quick = is_quick, .precision = PRECISION_BF16};
    spec.activation = (ActivationOp){
        .row_count = row_count, .column_count = column_count, .activation = ACTIVATION_GELU};
    op_cases_add(cases, spec, "bias_gelu %dx%d", row_count, column_count);
    spec.vtable = &norm;
    spec.variant = NORM_RESIDUAL;
    spec.layer_norm = (LayerNormOp){.row_count = row_count, .column_count = column_count};
    spec.layer_norm.dropout.rate = row_count % 2 ? 0.25f : 0;
    op_cases_add(cases, spec, "residual_norm %dx%d", row_count, column_count);
    spec.variant = NORM_PRE_NORM;
    op_cases_add(cases, spec, "residual_norm %dx%d pre-norm", row_count, column_count);
    spec.vtable = &linear;
    spec.linear =
        (LinearTestOp){.row_count = row_count, .input_size = 24, .output_size = column_count};
    for (spec.variant = 0; spec.variant < 2; spec.variant++) {
        op_cases_add(cases, spec, "linear %dx24x%d%s", row_count, column_count,
                     spec.variant ? " bias" : "");
    }
}

void op_cases_add_gpu_only(GArray *cases) {
    static const OpTestVTable probe = {probe_prepare, probe_reference, probe_run};
    OpTestCase spec = {.vtable = &probe, .quick = true, .precision = PRECISION_BF16};
    for (PtxInstruction instruction = 0; instruction < PTX_INSTRUCTION_COUNT; instruction++) {
        spec.ptx_probe.instruction = instruction;
        op_cases_add(cases, spec, "ptx %s", probes[instruction].name);
    }
    add_shape_cases(cases, true, 37, 384);
    add_shape_cases(cases, false, 0, 16);
    add_shape_cases(cases, false, 1, 40);
    add_shape_cases(cases, false, 10, 768);
    add_shape_cases(cases, false, 19, RESIDUAL_NORM_MAX_COLUMNS);
    add_shape_cases(cases, false, 17001, 16); // more rows than a grid covers at once
}
