// References and cases for the ops that assemble a batch and rank its candidates.
#include "runtime/selfcheck/op_test.h"

#include <string.h>

// Segment i covers a slot of `variant` floats. The slots cycle through a reversed copy, a copy in
// two unaligned parts, a fill, and a copy with an addend.
enum { SLOT_COPY, SLOT_UNALIGNED, SLOT_FILL, SLOT_ADDEND, SLOT_KIND_COUNT };
constexpr int32_t EXPONENT_ONE = 1 << 23; // adding it to a float's bits doubles the float
constexpr int32_t FLOAT_ONE = 0x3f800000; // the bits of 1.0f

static void segments_prepare(OpTest *test) {
    CopySegmentsOp *op = &test->spec.copy_segments;
    int slot_count = op->segment_count;
    uint32_t slot_size = (uint32_t)test->spec.variant;
    const float *x = op_test_add_input(test, "x", slot_count * slot_size);
    float *y = op_test_add_output(test, "y", slot_count * slot_size, false);
    g_autoptr(GArray) segments = g_array_new(FALSE, FALSE, sizeof(CopySegment));
    for (int slot = 0; slot < slot_count; slot++) {
        CopySegment segment = {y + slot * slot_size, x + (slot_count - 1 - slot) * slot_size,
                               slot_size * sizeof(float), 0};
        if (slot % SLOT_KIND_COUNT == SLOT_UNALIGNED) {
            uint32_t head_bytes = segment.byte_count / 2 | 1;
            CopySegment tail = {(char *)segment.destination + head_bytes,
                                (const char *)segment.source + head_bytes,
                                segment.byte_count - head_bytes, 0};
            g_array_append_val(segments, tail);
            segment.byte_count = head_bytes;
        } else if (slot % SLOT_KIND_COUNT == SLOT_FILL) {
            segment = (CopySegment){segment.destination, NULL, segment.byte_count, FLOAT_ONE};
        } else if (slot % SLOT_KIND_COUNT == SLOT_ADDEND) {
            segment.addend = EXPONENT_ONE;
        }
        g_array_append_val(segments, segment);
    }
    op->segment_count = (int)segments->len;
    op->segments =
        op_test_add_constant(test, "segments", segments->data, segments->len * sizeof(CopySegment));
}

static void segments_reference(OpTest *test) {
    const OpTestBuffer *x = test->buffers->pdata[0];
    const OpTestBuffer *y = test->buffers->pdata[1];
    size_t slot_size = (size_t)test->spec.variant;
    size_t slot_count = y->bytes / sizeof(float) / slot_size;
    for (size_t i = 0; i < slot_count * slot_size; i++) {
        size_t kind = i / slot_size % SLOT_KIND_COUNT;
        double source = x->reference[(slot_count - 1 - i / slot_size) * slot_size + i % slot_size];
        y->reference[i] = kind == SLOT_FILL ? 1 : kind == SLOT_ADDEND ? 2 * source : source;
    }
}

static void segments_run(OpTest *test) {
    OP_TEST_RUN(test, copy_segments, &test->spec.copy_segments);
}

// The scores take few distinct values, so that ties occur, and the first column is NaN.
static void rank_prepare(OpTest *test) {
    RankOp *op = &test->spec.rank;
    size_t score_count = (size_t)op->row_count * op->column_count;
    g_autofree float *scores = g_new(float, score_count);
    for (size_t i = 0; i < score_count; i++) {
        scores[i] =
            i % op->column_count ? (float)random_below(&test->random, 9) - 4 : __builtin_nanf("");
    }
    g_autofree RankQuery *queries = g_new(RankQuery, op->row_count);
    g_autoptr(GArray) relevant = g_array_new(FALSE, FALSE, sizeof(int32_t));
    for (int row = 0; row < op->row_count; row++) {
        int first = row % 2 * op->column_count / 3;
        int end = op->column_count - row % 3 * op->column_count / 4;
        int first_relevant = (int)relevant->len;
        for (int i = 0; i <= row % 4; i++) {
            int32_t column = row == 0 ? 0 : first + (int)random_below(&test->random, end - first);
            g_array_append_val(relevant, column);
        }
        queries[row] = (RankQuery){first, end, first_relevant, (int)relevant->len};
    }
    op->scores = op_test_add_constant(test, "scores", scores, score_count * sizeof *scores);
    op->queries = op_test_add_constant(test, "queries", queries, op->row_count * sizeof *queries);
    op->relevant =
        op_test_add_constant(test, "relevant", relevant->data, relevant->len * sizeof(int32_t));
    op->ranks = op_test_add_output(test, "ranks", op->row_count, false);
}

// Returns a key that decreases with the rank, for the scores of rank_prepare.
static double get_sort_key(const float *scores, int column) {
    return (column == 0 ? -100 : scores[column]) - column * 1e-6;
}

static void rank_reference(OpTest *test) {
    const RankOp *op = &test->spec.rank;
    const RankQuery *queries = op_test_get_initial(test, op->queries);
    const int32_t *relevant = op_test_get_initial(test, op->relevant);
    for (int row = 0; row < op->row_count; row++) {
        const float *scores =
            (const float *)op_test_get_initial(test, op->scores) + row * op->column_count;
        double best_key = -1000;
        for (int i = queries[row].first_relevant; i < queries[row].end_relevant; i++) {
            best_key = MAX(best_key, get_sort_key(scores, relevant[i]));
        }
        for (int column = queries[row].first_column; column < queries[row].end_column; column++) {
            op_test_get_reference(test, op->ranks)[row] += get_sort_key(scores, column) > best_key;
        }
    }
}

static void rank_run(OpTest *test) {
    OP_TEST_RUN(test, rank_relevant, &test->spec.rank);
}

static void add_shape_cases(GArray *cases, OpTestCase spec, int row_count, int column_count) {
    static const OpTestVTable segments = {segments_prepare, segments_reference, segments_run};
    static const OpTestVTable rank = {rank_prepare, rank_reference, rank_run};
    spec.vtable = &segments;
    spec.variant = column_count;
    spec.copy_segments = (CopySegmentsOp){.segment_count = row_count};
    op_cases_add(cases, spec, "copy_segments %dx%d", row_count, column_count);

    spec.vtable = &rank;
    spec.rank = (RankOp){.row_count = row_count, .column_count = column_count};
    op_cases_add(cases, spec, "rank_relevant %dx%d", row_count, column_count);
}

void op_cases_add_batching(GArray *cases) {
    add_shape_cases(cases, (OpTestCase){.quick = true}, 9, 45);
    add_shape_cases(cases, (OpTestCase){0}, 0, 16);
    add_shape_cases(cases, (OpTestCase){0}, 5, 1);
    add_shape_cases(cases, (OpTestCase){0}, 7, 2203);
}
