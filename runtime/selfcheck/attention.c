// The reference and cases for packed attention.
#include "runtime/selfcheck/op_test.h"

#include "kernels/dropout.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    const char *name;
    float range;     // of qkv; a wide range overflows a softmax that does not subtract the maximum
    int lengths[10]; // zero-terminated
} Batch;

enum { BATCH_SHORT, BATCH_EDGES, BATCH_LONG, BATCH_SHARP, BATCH_EMPTY };
static const Batch batches[] = {
    [BATCH_SHORT] = {"short", 2, {5, 1, 70, 18}},
    [BATCH_EDGES] = {"tile edges", 2, {16, 17, 31, 32, 33, 64, 65, 2}},
    [BATCH_LONG] = {"long", 2, {3, 259}},
    [BATCH_SHARP] = {"sharp", 10, {75, 9}},
    [BATCH_EMPTY] = {"empty", 2, {0}},
};

static void attention_prepare(OpTest *test) {
    AttentionOp *op = &test->spec.attention;
    const Batch *batch = &batches[test->spec.variant];
    int32_t offsets[G_N_ELEMENTS(batch->lengths)] = {0};
    for (const int *length = batch->lengths; *length; length++) {
        op->token_count += *length;
        offsets[++op->sequence_count] = op->token_count;
        op->max_sequence_length = MAX(op->max_sequence_length, *length);
    }
    op->max_sequence_length +=
        test->spec.variant == BATCH_EDGES ? 70 : 0; // it is only an upper bound
    int count = op->token_count * op->head_count * op->head_size;
    op->offsets =
        op_test_add_constant(test, "offsets", offsets, (op->sequence_count + 1) * sizeof *offsets);
    op->qkv = op_test_add_random(test, "qkv", ROLE_INPUT, 3 * count, -batch->range, batch->range);
    op->y = op_test_add_output(test, "y", count, false);
    op->softmax_lse = op_test_add_output(test, "log_sums", op->token_count * op->head_count, false);
    op->d_y = op_test_add_gradient(test, "d_y", op->y, false);
    op->d_qkv = op_test_add_gradient(test, "d_qkv", op->qkv, false);
    op_test_init_dropout(test, &op->dropout, op->token_count);
}

// The reference for one head of one query, whose sequence is tokens [first, first + length).
static void compute_head_reference(OpTest *test, int token, int head, int first, int length) {
    const AttentionOp *op = &test->spec.attention;
    int head_size = op->head_size;
    int hidden_size = op->head_count * head_size;
    const double *qkv = op_test_get_reference(test, op->qkv) + head * head_size;
    double *d_qkv = op_test_get_reference(test, op->d_qkv) + head * head_size;
    double *y = op_test_get_reference(test, op->y) + token * hidden_size + head * head_size;
    const double *d_y =
        op_test_get_reference(test, op->d_y) + token * hidden_size + head * head_size;
    DropoutRow dropout = dropout_make_row(op_test_get_host_dropout(test, op->dropout), token);
    g_autofree double *weights = g_new0(double, length);
    g_autofree double *gradient = g_new0(double, length);
    int query = 3 * token * hidden_size;
    for (int j = 0; j < length; j++) {
        int key = (3 * (first + j) + 1) * hidden_size;
        weights[j] = reference_dot(qkv + query, qkv + key, head_size) / sqrt(head_size);
        if (op->window && abs(first + j - token) > op->window) {
            weights[j] = -INFINITY;
        }
    }
    op_test_get_reference(test, op->softmax_lse)[token * op->head_count + head] =
        reference_softmax(weights, length);
    for (int j = 0; j < length; j++) {
        int value = (3 * (first + j) + 2) * hidden_size;
        double dropout_scale = dropout_get_factor(dropout, head * 65536 + j);
        reference_axpy(y, dropout_scale * weights[j], qkv + value, head_size);
        reference_axpy(d_qkv + value, dropout_scale * weights[j], d_y, head_size);
        gradient[j] = dropout_scale * reference_dot(d_y, qkv + value, head_size);
    }
    reference_softmax_backward(gradient, weights, length);
    for (int j = 0; j < length; j++) {
        int key = (3 * (first + j) + 1) * hidden_size;
        reference_axpy(d_qkv + query, gradient[j] / sqrt(head_size), qkv + key, head_size);
        reference_axpy(d_qkv + key, gradient[j] / sqrt(head_size), qkv + query, head_size);
    }
}

static void attention_reference(OpTest *test) {
    const AttentionOp *op = &test->spec.attention;
    const int32_t *offsets = op_test_get_initial(test, op->offsets);
    for (int sequence = 0; sequence < op->sequence_count; sequence++) {
        int first = offsets[sequence];
        for (int token = first; token < offsets[sequence + 1]; token++) {
            for (int head = 0; head < op->head_count; head++) {
                compute_head_reference(test, token, head, first, offsets[sequence + 1] - first);
            }
        }
    }
}

static void attention_run(OpTest *test) {
    if (test->device->is_gpu && test->spec.precision == PRECISION_BF16) {
        op_test_run_flash_attention(test);
        return;
    }
    OP_TEST_RUN(test, attention_forward, &test->spec.attention);
    OP_TEST_RUN(test, attention_backward, &test->spec.attention);
}

static void add_case(GArray *cases, OpTestCase spec, int batch, int head_count, int head_size,
                     float rate) {
    static const OpTestVTable vtable = {attention_prepare, attention_reference, attention_run};
    spec.vtable = &vtable;
    spec.variant = batch;
    int window = spec.attention.window;
    spec.attention = (AttentionOp){
        .head_count = head_count, .head_size = head_size, .window = window, .dropout.rate = rate};
    g_autofree char *suffix = window ? g_strdup_printf(" window %d", window) : g_strdup("");
    op_cases_add(cases, spec, "attention %dx%d %s%s%s", head_count, head_size, batches[batch].name,
                 rate > 0 ? " dropout" : "", suffix);
}

void op_cases_add_attention(GArray *cases) {
    for (Precision precision = PRECISION_FP32; precision <= PRECISION_BF16; precision++) {
        OpTestCase plain = {.precision = precision};
        for (int head_size = 16; head_size <= 64; head_size *= 2) {
            add_case(cases, (OpTestCase){.precision = precision, .quick = true}, BATCH_SHORT, 2,
                     head_size, 0.25f);
            add_case(cases, plain, BATCH_EDGES, 1, head_size, 0);
        }
        add_case(cases, plain, BATCH_SHORT, 12, 32, 0);
        add_case(cases, plain, BATCH_LONG, 3, 32, 0.1f);
        add_case(cases, plain, BATCH_EMPTY, 2, 32, 0);
        OpTestCase local = {.precision = precision, .attention.window = 64};
        add_case(cases, local, BATCH_LONG, 1, 32, 0);
        local.attention.window = 1;
        add_case(cases, local, BATCH_EDGES, 1, 64, 0);
        local.attention.window = 5;
        local.quick = true;
        add_case(cases, local, BATCH_SHORT, 2, 16, 0.25f);
    }
    add_case(cases, (OpTestCase){0}, BATCH_SHARP, 2, 32, 0);
}
