// Recognition of columns by name and by value.
#include "base/random.h"
#include "datasets/tabular/column_leaks.h"
#include "datasets/tabular/flow_schema.h"
#include "tests/support/support.h"

#include <math.h>

enum { ROW_COUNT = 200 };

TEST(test_column_key_detects_leaks) {
    static const char *const leaking_names[] = {"",
                                                "Unnamed: 0",
                                                "No.",
                                                "Flow ID",
                                                " Source IP",
                                                "Src Port",
                                                "Destination",
                                                "dst_port",
                                                "id.resp_p",
                                                "L4_SRC_PORT",
                                                "sport",
                                                " Timestamp",
                                                "Attempted Category",
                                                "attack_cat",
                                                "Class",
                                                "Sub_Cat",
                                                "subcategory",
                                                "detailed-label"};
    static const char *const measurement_names[] = {
        "Protocol",  "Flow Duration",  "Idle Mean", "Total TCP Flow Time",
        "src_bytes", "dst_host_count", "Type",      "Length"};
    for (size_t i = 0; i < G_N_ELEMENTS(leaking_names) + G_N_ELEMENTS(measurement_names); i++) {
        bool is_leak = i < G_N_ELEMENTS(leaking_names);
        g_autofree char *key = column_make_key(
            is_leak ? leaking_names[i] : measurement_names[i - G_N_ELEMENTS(leaking_names)]);
        assert_int_equal(column_key_leaks_label(key), is_leak);
    }
}

static bool cells_leak_label(const char *name, const GPtrArray *texts) {
    Column *column = column_new(name, ORIGIN_CELLS);
    column->type = COLUMN_INFERRED;
    for (guint i = 0; i < texts->len; i++) {
        column_append_cell(column, (Cell){texts->pdata[i], (uint32_t)strlen(texts->pdata[i])});
    }
    assert_ok(column_infer_type(column));
    bool leaks_label = column_values_leak_label(column);
    column_free(column);
    return leaks_label;
}

TEST(test_column_values_detect_counters_and_timestamps) {
    GPtrArray *texts[16] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        texts[i] = g_ptr_array_new_with_free_func(g_free);
    }
    Random random = {5};
    for (int row = 0; row < ROW_COUNT; row++) {
        double noise = random_uniform(&random, 0, 1);
        const struct {
            const char *name;
            double value;
            bool expected_leak;
        } cases[] = {
            {"Size", row, true},
            {"x", 5000 - 3 * row, true},
            {"x", row % 70, true},                           // restarts in each capture
            {"x", row * 77 % 601, true},                     // shuffled and subsampled
            {"x", floor(row / 3.0) * 0.25, true},            // seconds into the capture
            {"x", 1.7e9 + noise * 1e5, true},                // unordered Unix time
            {"x", row % 3 ? 1.7e12 + noise * 1e8 : 0, true}, // 0 if absent
            {"x", 20170703 + (noise < 0.5 ? 0 : 100), true},
            {"x", 45000 + noise, true},
            {"x", noise, false},
            {"x", floor(noise * 1000), false},
            {"x", floor(noise * 4e9), false},                  // 32-bit counts
            {"x", noise < 0.5 ? 43690 : 42340, false},         // TCP window sizes
            {"x", noise + (row < 100 ? 0 : 5), false},         // sorted by class
            {"x", row < 100 ? 6 : 17, false},                  // sorted by protocol
            {"Flow Duration", floor(row * row / 90.0), false}, // sorted by this column
        };
        static_assert(G_N_ELEMENTS(cases) == G_N_ELEMENTS(texts));
        for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
            g_ptr_array_add(texts[i], g_strdup_printf("%.17g", cases[i].value));
            if (row == ROW_COUNT - 1) {
                assert_int_equal(cells_leak_label(cases[i].name, texts[i]), cases[i].expected_leak);
                g_ptr_array_unref(texts[i]);
            }
        }
    }
}

TEST(test_column_values_detect_dates) {
    static const struct {
        const char *texts[3];
        bool expected_leak;
    } cases[] = {{{"unknown", "2017-07-03", "2017-07-04"}, true},
                 {{"3 Jul 2017", "July 4, 2017", "05-Jul-17"}, true},
                 {{"TCP", "UDP", "TLSv1.2"}, false}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GPtrArray) texts =
            g_ptr_array_new_from_array((gpointer *)cases[i].texts, 3, NULL, NULL, NULL);
        assert_int_equal(cells_leak_label("x", texts), cases[i].expected_leak);
    }
}

static uint64_t identify_column(const char *name) {
    g_autofree char *key = column_make_key(name);
    return flow_schema_identify_column(key);
}

TEST(test_flow_schema_identifies_all_spellings) {
    // CIC-IDS2017, CSE-CIC-IDS2018, and CICFlowMeter 4.
    static const char *const columns[][3] = {
        {"Source IP", "Src IP", "src_ip"},
        {"Destination Port", "Dst Port", "dst_port"},
        {"Total Fwd Packets", "Tot Fwd Pkts", "Total Fwd Packet"},
        {"Total Backward Packets", "Tot Bwd Pkts", "Total Bwd packets"},
        {"Total Length of Fwd Packets", "TotLen Fwd Pkts", "Total Length of Fwd Packet"},
        {"Fwd Packet Length Std", "Fwd Pkt Len Std", "Fwd Packet Length Std"},
        {"Flow Bytes/s", "Flow Byts/s", "Flow Bytes/s"},
        {"Flow Packets/s", "Flow Pkts/s", "Flow Packets/s"},
        {"Fwd Packets/s", "Fwd Pkts/s", "Fwd Packets/s"},
        {"Bwd IAT Total", "Bwd IAT Tot", "Bwd IAT Total"},
        {"Bwd Header Length", "Bwd Header Len", "Bwd Header Length"},
        {"Min Packet Length", "Pkt Len Min", "Packet Length Min"},
        {"Packet Length Mean", "Pkt Len Mean", "Packet Length Mean"},
        {"Packet Length Variance", "Pkt Len Var", "Packet Length Variance"},
        {"SYN Flag Count", "SYN Flag Cnt", "SYN Flag Count"},
        {"CWE Flag Count", "CWE Flag Count", "CWR Flag Count"},
        {"Average Packet Size", "Pkt Size Avg", "Average Packet Size"},
        {"Avg Fwd Segment Size", "Fwd Seg Size Avg", "Fwd Segment Size Avg"},
        {"Fwd Avg Bytes/Bulk", "Fwd Byts/b Avg", "Fwd Bytes/Bulk Avg"},
        {"Bwd Avg Packets/Bulk", "Bwd Pkts/b Avg", "Bwd Packet/Bulk Avg"},
        {"Bwd Avg Bulk Rate", "Bwd Blk Rate Avg", "Bwd Bulk Rate Avg"},
        {"Subflow Fwd Packets", "Subflow Fwd Pkts", "Subflow Fwd Packets"},
        {"Subflow Fwd Bytes", "Subflow Fwd Byts", "Subflow Fwd Bytes"},
        {"Init_Win_bytes_forward", "Init Fwd Win Byts", "FWD Init Win Bytes"},
        {"Init_Win_bytes_backward", "Init Bwd Win Byts", "Bwd Init Win Bytes"},
        {"act_data_pkt_fwd", "Fwd Act Data Pkts", "Fwd Act Data Pkts"},
        {"min_seg_size_forward", "Fwd Seg Size Min", "Fwd Seg Size Min"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
        uint64_t id = identify_column(columns[i][0]);
        assert_int_not_equal(id, 0);
        assert_int_equal(identify_column(columns[i][1]), id);
        assert_int_equal(identify_column(columns[i][2]), id);
        for (size_t j = 0; j < i; j++) {
            assert_int_not_equal(identify_column(columns[j][0]), id);
        }
    }
    assert_int_equal(identify_column("sbytes"), 0);
    assert_int_equal(identify_column("Avg Bytes/Packet"), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_column_key_detects_leaks),
        cmocka_unit_test(test_column_values_detect_counters_and_timestamps),
        cmocka_unit_test(test_column_values_detect_dates),
        cmocka_unit_test(test_flow_schema_identifies_all_spellings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
