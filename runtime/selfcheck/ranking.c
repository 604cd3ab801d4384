// References and cases for the router's mixture and the two ranking losses.
#include "runtime/selfcheck/op_test.h"

#include <math.h>

static void mixture_prepare(OpTest *test) {
    MixtureOp *op = &test->spec.mixture;
    op->logits = op_test_add_input(test, "logits", op->row_count * op->view_count);
    op->scores =
        op_test_add_input(test, "scores", op->row_count * op->view_count * op->column_count);
    op->y = op_test_add_output(test, "y", op->row_count * op->column_count, false);
    op->d_y = op_test_add_gradient(test, "d_y", op->y, false);
    op->d_logits = op_test_add_gradient(test, "d_logits", op->logits, false);
}

static void mixture_reference(OpTest *test) {
    const MixtureOp *op = &test->spec.mixture;
    for (int row = 0; row < op->row_count; row++) {
        const double *d_y = op_test_get_reference(test, op->d_y) + row * op->column_count;
        double *y = op_test_get_reference(test, op->y) + row * op->column_count;
        double *d_logits = op_test_get_reference(test, op->d_logits) + row * op->view_count;
        g_autofree double *weights =
            g_memdup2(op_test_get_reference(test, op->logits) + row * op->view_count,
                      op->view_count * sizeof(double));
        reference_softmax(weights, op->view_count);
        for (int view = 0; view < op->view_count; view++) {
            const double *scores = op_test_get_reference(test, op->scores) +
                                   (row * op->view_count + view) * op->column_count;
            reference_axpy(y, weights[view], scores, op->column_count);
            d_logits[view] = reference_dot(d_y, scores, op->column_count);
        }
        reference_softmax_backward(d_logits, weights, op->view_count);
    }
}

static void mixture_run(OpTest *test) {
    MixtureOp op = test->spec.mixture;
    OP_TEST_RUN(test, mixture_forward, &op);
    op.y = NULL;
    OP_TEST_RUN(test, mixture_backward, &op);
}

// Rows cycle through: one positive, several positives with ignored columns, no positive, no
// negative, all ignored.
static uint8_t sample_label(Random *random, const LossOp *op, int row, int column) {
    uint32_t draw = random_below(random, 8);
    switch (row % 5) {
    case 0:
        return column == row % op->column_count ? LABEL_POSITIVE : LABEL_NEGATIVE;
    case 1:
        return draw == 0 ? LABEL_POSITIVE : draw < 3 ? LABEL_IGNORED : LABEL_NEGATIVE;
    case 2:
        return draw < 4 ? LABEL_IGNORED : LABEL_NEGATIVE;
    case 3:
        return draw < 4 ? LABEL_IGNORED : LABEL_POSITIVE;
    default:
        return LABEL_IGNORED;
    }
}

static void loss_prepare(OpTest *test) {
    LossOp *op = &test->spec.loss;
    int count = op->row_count * op->column_count;
    g_autofree uint8_t *labels = g_new(uint8_t, count + 1);
    for (int i = 0; i < count; i++) {
        labels[i] = sample_label(&test->random, op, i / op->column_count, i % op->column_count);
    }
    op->weight = OP_TEST_LOSS_WEIGHT;
    op->labels = op_test_add_constant(test, "labels", labels, count);
    op->scores = op_test_add_input(test, "scores", count);
    op->losses = op_test_add_output(test, "losses", op->row_count, false);
    op->d_scores = op_test_add_gradient(test, "d_scores", op->scores, false);
}

typedef struct {
    const double *scores;
    const uint8_t *labels;
    double *d_scores;
    int positive_count, negative_count;
} LossRow;

// Returns one positive's term of its row's mean loss, and adds that term's gradient to
// row.d_scores.
typedef double PositiveLoss(const LossOp *op, LossRow row, int positive);

static double compute_contrastive_term(const LossOp *op, LossRow row, int positive) {
    g_autofree double *probabilities = g_new0(double, op->column_count);
    for (int c = 0; c < op->column_count; c++) {
        bool is_in_softmax = c == positive || row.labels[c] == LABEL_NEGATIVE;
        probabilities[c] = is_in_softmax ? row.scores[c] / op->parameter : -INFINITY;
    }
    double loss =
        reference_softmax(probabilities, op->column_count) - row.scores[positive] / op->parameter;
    probabilities[positive] -= 1;
    reference_axpy(row.d_scores, (double)op->weight / op->parameter / row.positive_count,
                   probabilities, op->column_count);
    return loss / row.positive_count;
}

static double compute_margin_term(const LossOp *op, LossRow row, int positive) {
    double pair_count = (double)row.positive_count * row.negative_count;
    double loss = 0;
    for (int c = 0; c < op->column_count; c++) {
        double hinge = op->parameter - row.scores[positive] + row.scores[c];
        if (row.labels[c] == LABEL_NEGATIVE && hinge > 0) {
            loss += hinge / pair_count;
            row.d_scores[c] += op->weight / pair_count;
            row.d_scores[positive] -= op->weight / pair_count;
        }
    }
    return loss;
}

static void loss_reference(OpTest *test, PositiveLoss *positive_loss) {
    const LossOp *op = &test->spec.loss;
    for (int r = 0; r < op->row_count; r++) {
        LossRow row = {
            .scores = op_test_get_reference(test, op->scores) + r * op->column_count,
            .labels = (const uint8_t *)op_test_get_initial(test, op->labels) + r * op->column_count,
            .d_scores = op_test_get_reference(test, op->d_scores) + r * op->column_count};
        for (int c = 0; c < op->column_count; c++) {
            row.positive_count += row.labels[c] == LABEL_POSITIVE;
            row.negative_count += row.labels[c] == LABEL_NEGATIVE;
        }
        for (int c = 0; c < op->column_count && row.negative_count; c++) {
            if (row.labels[c] == LABEL_POSITIVE) {
                op_test_get_reference(test, op->losses)[r] += positive_loss(op, row, c);
            }
        }
    }
}

static void contrastive_reference(OpTest *test) {
    loss_reference(test, compute_contrastive_term);
}

static void margin_reference(OpTest *test) {
    loss_reference(test, compute_margin_term);
}

static void contrastive_run(OpTest *test) {
    OP_TEST_RUN(test, contrastive_loss, &test->spec.loss);
}

static void margin_run(OpTest *test) {
    OP_TEST_RUN(test, margin_loss, &test->spec.loss);
}

static void add_shape_cases(GArray *cases, OpTestCase spec, int row_count, int column_count,
                            int view_count) {
    static const OpTestVTable mixture = {mixture_prepare, mixture_reference, mixture_run};
    static const OpTestVTable contrastive_loss = {loss_prepare, contrastive_reference,
                                                  contrastive_run};
    static const OpTestVTable margin_loss = {loss_prepare, margin_reference, margin_run};
    spec.vtable = &mixture;
    spec.mixture =
        (MixtureOp){.row_count = row_count, .column_count = column_count, .view_count = view_count};
    op_cases_add(cases, spec, "mixture %dx%d views=%d", row_count, column_count, view_count);

    spec.vtable = &margin_loss;
    spec.loss = (LossOp){
        .row_count = row_count, .column_count = column_count, .parameter = 0.5f + OP_TEST_QUANTUM};
    op_cases_add(cases, spec, "margin_loss %dx%d", row_count, column_count);

    spec.vtable = &contrastive_loss;
    const float temperatures[] = {0.7f, 0.02f}; // the second overflows a naive exp
    for (size_t i = 0; i < G_N_ELEMENTS(temperatures); i++) {
        spec.loss.parameter = temperatures[i];
        op_cases_add(cases, spec, "contrastive_loss %dx%d temperature=%g", row_count, column_count,
                     temperatures[i]);
    }
}

void op_cases_add_ranking(GArray *cases) {
    add_shape_cases(cases, (OpTestCase){.quick = true}, 11, 45, 3);
    add_shape_cases(cases, (OpTestCase){0}, 0, 16, 3);
    add_shape_cases(cases, (OpTestCase){0}, 5, 1, 1);
    add_shape_cases(cases, (OpTestCase){.misaligned = true}, 64, 64, 2);
    add_shape_cases(cases, (OpTestCase){0}, 7, 1203, 8);
}
