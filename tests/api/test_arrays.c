// Datasets as arrays, and GATv2 on the caller's memory. tests/python compares both with peers.
#include "tests/support/support.h"

#include "api/arrays.h"
#include "tests/support/example.h"

static const rtlens_array *find_array(const rtlens_arrays *arrays, const char *name) {
    size_t index = 0;
    while (!g_str_equal(rtlens_arrays_get(arrays, index)->name, name)) {
        assert_non_null(rtlens_arrays_get(arrays, ++index));
    }
    return rtlens_arrays_get(arrays, index);
}

TEST(test_dataset_offsets_cover_their_arrays) {
    for (int reads_sites = 0; reads_sites < 2; reads_sites++) {
        rtlens_dataset *dataset = NULL;
        assert_int_equal(rtlens_dataset_open(&dataset, get_example_dataset(), reads_sites),
                         RTLENS_OK);
        g_autoptr(rtlens_arrays) requests = NULL;
        g_autoptr(rtlens_arrays) snapshot = NULL;
        int64_t snapshot_count = (int64_t)rtlens_dataset_count_snapshots(dataset);
        assert_int_equal(rtlens_dataset_read_requests(&requests, dataset), RTLENS_OK);
        assert_int_equal(rtlens_dataset_read_snapshot(&snapshot, dataset, snapshot_count),
                         RTLENS_BAD_INPUT);
        assert_int_equal(rtlens_dataset_read_snapshot(&snapshot, dataset, snapshot_count - 1),
                         RTLENS_OK);
        rtlens_dataset_close(dataset);

        const int64_t *offsets = find_array(requests, "hunk_offsets")->data;
        size_t hunk_count = find_array(requests, "hunk_action")->shape[0];
        assert_int_equal(offsets[find_array(requests, "id")->shape[0]], hunk_count);
        assert_int_equal(hunk_count > 0, reads_sites);
        offsets = find_array(snapshot, "dfg_offsets")->data;
        assert_int_equal(offsets[find_array(snapshot, "text")->shape[0]],
                         find_array(snapshot, "dfg_width")->shape[0]);
        assert_contains(*(const char **)find_array(snapshot, "file")->data, ".sv");
    }
}

typedef rtlens_status Gatv2Function(const rtlens_gatv2_op *, void *, size_t *);

// The workspace is misaligned, and ends where its allocation does.
static void run_gatv2(Gatv2Function *function, const rtlens_gatv2_op *op) {
    size_t size = 0;
    assert_int_equal(function(op, NULL, &size), RTLENS_OK);
    g_autofree char *memory = g_malloc(size + 1);
    assert_int_equal(function(op, memory + 1, &(size_t){size - 1}), RTLENS_BAD_INPUT);
    assert_int_equal(function(op, memory + 1, &size), RTLENS_OK);
}

// With an attention of 0, a node's output is the mean over its edges and its self loop.
TEST(test_gatv2_averages_sources_without_attention) {
    enum { NODES = 2, SIZE = 16 };
    const int64_t edge_index[] = {0, 0, 1, /* targets */ 1, 1, 1};
    g_autoptr(rtlens_arrays) graph = NULL;
    assert_int_equal(rtlens_gatv2_group_edges(&graph, NODES, 1, edge_index, NULL, 3, true),
                     RTLENS_OK);
    assert_int_equal(*(int32_t *)find_array(graph, "by_source.neighbors")->data, 1);
    const float source[NODES * SIZE] = {[0] = 3, [SIZE] = 9};
    const float d_y[NODES * SIZE] = {[SIZE] = 3};
    const float zeros[NODES * SIZE] = {0};
    float outputs[7][NODES * SIZE] = {0};
    rtlens_gatv2_op op = {.size = sizeof op,
                          .node_count = NODES,
                          .type_count = 1,
                          .edge_count = 1,
                          .head_count = 1,
                          .head_size = SIZE,
                          .by_target = {find_array(graph, "by_target.offsets")->data,
                                        find_array(graph, "by_target.neighbors")->data,
                                        find_array(graph, "by_target.types")->data,
                                        find_array(graph, "by_target.log_counts")->data},
                          .source = source,
                          .target = zeros,
                          .loop = zeros,
                          .table = zeros,
                          .attention = zeros,
                          .y = outputs[0],
                          .softmax_lse = outputs[1],
                          .d_y = d_y,
                          .d_source = outputs[2],
                          .d_target = outputs[3],
                          .d_loop = outputs[4],
                          .d_table = outputs[5],
                          .d_attention = outputs[6]};
    run_gatv2(rtlens_gatv2_forward, &op);
    run_gatv2(rtlens_gatv2_backward, &op);
    assert_float_equal(op.y[0], 3, 1e-5);
    assert_float_equal(op.y[SIZE], 5, 1e-5);
    assert_float_equal(op.d_source[0], 2, 1e-5);
    assert_float_equal(op.d_source[SIZE], 1, 1e-5);

    op.head_size = SIZE + 1;
    assert_int_equal(rtlens_gatv2_forward(&op, NULL, &(size_t){0}), RTLENS_BAD_INPUT);
    assert_contains(rtlens_get_error_message(), "head_size is 17");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_dataset_offsets_cover_their_arrays),
        cmocka_unit_test(test_gatv2_averages_sources_without_attention),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
