// References and cases for the linear ops: matmul, column_sum, copy and gather.
#include "runtime/selfcheck/op_test.h"

enum { MATMUL_PLAIN, MATMUL_BIAS, MATMUL_ACCUMULATE, MATMUL_VARIANT_COUNT };

static void matmul_prepare(OpTest *test) {
    MatmulOp *op = &test->spec.matmul;
    op->accumulate = test->spec.variant == MATMUL_ACCUMULATE;
    op->a = op_test_add_input(test, "a", op->m * op->k);
    op->b = op_test_add_input(test, "b", op->k * op->n);
    op->bias = test->spec.variant == MATMUL_BIAS ? op_test_add_input(test, "bias", op->n) : NULL;
    op->c = op_test_add_output(test, "c", op->m * op->n, op->accumulate);
}

static void matmul_reference(OpTest *test) {
    const MatmulOp *op = &test->spec.matmul;
    const double *a = op_test_get_reference(test, op->a);
    const double *b = op_test_get_reference(test, op->b);
    const double *bias = op_test_get_reference(test, op->bias);
    double *c = op_test_get_reference(test, op->c);
    for (int i = 0; i < op->m; i++) {
        for (int j = 0; j < op->n; j++) {
            double sum = bias ? bias[j] : 0;
            for (int k = 0; k < op->k; k++) {
                sum += a[op->transpose_a ? k * op->m + i : i * op->k + k] *
                       b[op->transpose_b ? j * op->k + k : k * op->n + j];
            }
            c[i * op->n + j] += sum;
        }
    }
}

static void matmul_run(OpTest *test) {
    OP_TEST_RUN(test, matmul, &test->spec.matmul);
}

// On a GPU, the four rounds allocate the workspace, record the graph key, capture the graph and
// replay it. The test's own workspace would change address each round, so this uses the device's.
static void matmul_replay(OpTest *test) {
    const MatmulOp *op = &test->spec.matmul;
    for (int round = 0; round < 4; round++) {
        device_zero(test->device, op->c, sizeof(float) * op->m * op->n);
        device_set_graph_capture(test->device, true);
        DEVICE_RUN(test->device, matmul, op);
        device_set_graph_capture(test->device, false);
    }
}

static void add_matmul(GArray *cases, OpTestCase spec, bool replayed) {
    static const OpTestVTable direct = {matmul_prepare, matmul_reference, matmul_run};
    static const OpTestVTable replay = {matmul_prepare, matmul_reference, matmul_replay};
    static const char *const variants[] = {"", " bias", " accumulate"};
    const MatmulOp *op = &spec.matmul;
    spec.vtable = replayed ? &replay : &direct;
    op_cases_add(cases, spec, "matmul %dx%dx%d %c%c%s%s", op->m, op->n, op->k,
                 op->transpose_a ? 'T' : 'N', op->transpose_b ? 'T' : 'N', variants[spec.variant],
                 replayed ? " replayed" : "");
}

static void add_matmuls(GArray *cases, Precision precision) {
    static const MatmulOp shapes[] = {
        {.m = 37, .n = 24, .k = 56}, {.m = 13, .n = 7, .k = 19}, {.m = 1, .n = 33, .k = 5},
        {.m = 0, .n = 8, .k = 8},    {.m = 8, .n = 5, .k = 0},   {.m = 131, .n = 136, .k = 200},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
        for (int transposes = 0; transposes < 4; transposes++) {
            for (int variant = 0; variant < MATMUL_VARIANT_COUNT; variant++) {
                OpTestCase spec = {.matmul = shapes[i], .precision = precision, .variant = variant};
                spec.matmul.transpose_a = transposes & 1;
                spec.matmul.transpose_b = transposes & 2;
                spec.quick = i == 0;
                spec.misaligned = i == 1;
                // The first shape tests every combination, and the others a subset.
                if (i == 0 || variant == transposes % MATMUL_VARIANT_COUNT) {
                    add_matmul(cases, spec, false);
                }
                if (i == 0 && variant == MATMUL_BIAS) {
                    add_matmul(cases, spec, true);
                }
            }
        }
    }
}

static void column_sum_prepare(OpTest *test) {
    ColumnSumOp *op = &test->spec.column_sum;
    op->x = op_test_add_input(test, "x", op->row_count * op->column_count);
    op->sums = op_test_add_output(test, "sums", op->column_count, true);
}

static void column_sum_reference(OpTest *test) {
    const ColumnSumOp *op = &test->spec.column_sum;
    for (int row = 0; row < op->row_count; row++) {
        reference_axpy(op_test_get_reference(test, op->sums), 1,
                       op_test_get_reference(test, op->x) + row * op->column_count,
                       op->column_count);
    }
}

static void column_sum_run(OpTest *test) {
    OP_TEST_RUN(test, column_sum, &test->spec.column_sum);
}

static void copy_prepare(OpTest *test) {
    CopyOp *op = &test->spec.copy;
    op->x = op_test_add_input(test, "x", op->row_count * op->x_stride);
    bool reads_output = op->accumulate || op->y_stride > op->column_count;
    op->y = op_test_add_output(test, "y", op->row_count * op->y_stride, reads_output);
}

static void copy_reference(OpTest *test) {
    const CopyOp *op = &test->spec.copy;
    for (int row = 0; row < op->row_count; row++) {
        double *y = op_test_get_reference(test, op->y) + row * op->y_stride;
        if (!op->accumulate) {
            memset(y, 0, op->column_count * sizeof *y);
        }
        reference_axpy(y, op->scale, op_test_get_reference(test, op->x) + row * op->x_stride,
                       op->column_count);
    }
}

static void copy_run(OpTest *test) {
    OP_TEST_RUN(test, copy, &test->spec.copy);
}

enum { GATHER_WEIGHTS = 1, GATHER_TARGETS = 2, GATHER_ACCUMULATE = 4, GATHER_VARIANT_COUNT = 8 };

// Groups cycle through empty, long and short, and one is much longer, like that of a frequent
// token.
static void gather_prepare(OpTest *test) {
    enum { SOURCE_ROW_COUNT = 23, MAX_GROUP_LENGTH = 301 };
    static const int lengths[] = {0, 37, 1, 3};
    GatherOp *op = &test->spec.gather;
    g_autofree int32_t *offsets = g_new0(int32_t, op->group_count + 1);
    for (int group = 0; group < op->group_count; group++) {
        offsets[group + 1] = offsets[group] + (group == 5 ? MAX_GROUP_LENGTH : lengths[group % 4]);
    }
    int count = offsets[op->group_count];
    g_autofree int32_t *sources = g_new(int32_t, count + 1);
    for (int i = 0; i < count; i++) {
        sources[i] = (int32_t)random_below(&test->random, SOURCE_ROW_COUNT);
    }
    int row_count = op->group_count;
    if (test->spec.variant & GATHER_TARGETS) {
        row_count += 9;
        g_autofree int32_t *targets = g_new(int32_t, row_count);
        for (int row = 0; row < row_count; row++) {
            targets[row] = row;
        }
        random_shuffle(&test->random, targets, row_count);
        op->targets =
            op_test_add_constant(test, "targets", targets, op->group_count * sizeof *targets);
    }
    op->accumulate = test->spec.variant & GATHER_ACCUMULATE;
    op->offsets =
        op_test_add_constant(test, "offsets", offsets, (op->group_count + 1) * sizeof *offsets);
    op->sources = op_test_add_constant(test, "sources", sources, count * sizeof *sources);
    op->weights =
        test->spec.variant & GATHER_WEIGHTS ? op_test_add_input(test, "weights", count) : NULL;
    op->x = op_test_add_input(test, "x", SOURCE_ROW_COUNT * op->column_count);
    op->y =
        op_test_add_output(test, "y", row_count * op->column_count, op->accumulate || op->targets);
}

static void gather_reference(OpTest *test) {
    const GatherOp *op = &test->spec.gather;
    const int32_t *targets = op_test_get_initial(test, op->targets);
    const int32_t *offsets = op_test_get_initial(test, op->offsets);
    const int32_t *sources = op_test_get_initial(test, op->sources);
    const double *weights = op_test_get_reference(test, op->weights);
    const double *x = op_test_get_reference(test, op->x);
    for (int group = 0; group < op->group_count; group++) {
        double *y = op_test_get_reference(test, op->y) +
                    (targets ? targets[group] : group) * op->column_count;
        if (!op->accumulate) {
            memset(y, 0, op->column_count * sizeof *y);
        }
        for (int j = offsets[group]; j < offsets[group + 1]; j++) {
            reference_axpy(y, weights ? weights[j] : 1, x + sources[j] * op->column_count,
                           op->column_count);
        }
    }
}

static void gather_run(OpTest *test) {
    OP_TEST_RUN(test, gather, &test->spec.gather);
}

static void add_shape_cases(GArray *cases, OpTestCase spec, int row_count, int column_count) {
    static const OpTestVTable column_sum = {column_sum_prepare, column_sum_reference,
                                            column_sum_run};
    static const OpTestVTable copy = {copy_prepare, copy_reference, copy_run};
    static const OpTestVTable gather = {gather_prepare, gather_reference, gather_run};
    spec.vtable = &column_sum;
    spec.column_sum = (ColumnSumOp){.row_count = row_count, .column_count = column_count};
    op_cases_add(cases, spec, "column_sum %dx%d", row_count, column_count);

    spec.vtable = &copy;
    for (int flags = 0; flags < 4; flags++) {
        bool strided = flags & 1;
        spec.copy =
            (CopyOp){.row_count = row_count, .column_count = column_count, .accumulate = flags & 2};
        spec.copy.scale = flags ? -0.75f : 1;
        spec.copy.x_stride = column_count + (strided ? 3 : 0);
        spec.copy.y_stride = column_count + (strided ? 8 : 0);
        op_cases_add(cases, spec, "copy %dx%d%s%s", row_count, column_count,
                     strided ? " strided" : "", spec.copy.accumulate ? " accumulate" : "");
    }

    spec.vtable = &gather;
    spec.gather = (GatherOp){.group_count = row_count, .column_count = column_count};
    for (spec.variant = 0; spec.variant < GATHER_VARIANT_COUNT; spec.variant++) {
        if (spec.quick || spec.variant == 0 || spec.variant == GATHER_VARIANT_COUNT - 1) {
            op_cases_add(cases, spec, "gather %dx%d%s%s%s", row_count, column_count,
                         spec.variant & GATHER_WEIGHTS ? " weights" : "",
                         spec.variant & GATHER_TARGETS ? " targets" : "",
                         spec.variant & GATHER_ACCUMULATE ? " accumulate" : "");
        }
    }
}

void op_cases_add_matrix(GArray *cases) {
    add_matmuls(cases, PRECISION_FP32);
    add_matmuls(cases, PRECISION_BF16);
    add_shape_cases(cases, (OpTestCase){.quick = true}, 11, 45);
    add_shape_cases(cases, (OpTestCase){0}, 0, 16);
    add_shape_cases(cases, (OpTestCase){0}, 1, 1);
    add_shape_cases(cases, (OpTestCase){.misaligned = true}, 70, 384);
    add_shape_cases(cases, (OpTestCase){0}, 9, 1536);
    add_shape_cases(cases, (OpTestCase){0}, 1201, 36);
}
