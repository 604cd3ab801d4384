// The topology graph of wide signals: bits and members, within a module and across ports.
#include "base/random.h"
#include "rtl/graph/select_index.h"
#include "tests/rtl/fixture.h"

static SelectPath generate_path(Random *random) {
    SelectPath path = {0};
    for (uint32_t i = random_below(random, 4); i > 0; i--) {
        bool is_member = random_below(random, 2);
        int32_t low = (int32_t)random_below(random, 8);
        SelectStep step = {low, is_member ? low : low + (int32_t)random_below(random, 3)};
        select_path_add_step(&path, !is_member && low == 0 ? SELECT_ANY_INDEX : step, is_member);
    }
    return path;
}

TEST(test_select_index_matches_linear_scan) {
    for (uint64_t seed = 0; seed < 100; seed++) {
        Random random = {seed};
        SelectIndex index;
        SelectList list = SELECT_LIST_EMPTY;
        select_index_init(&index, sizeof(SelectEntry));
        for (uint64_t i = 0; i <= seed; i++) {
            select_index_add(&index, &list, &(SelectEntry){.path = generate_path(&random)});
        }
        for (int query = 0; query < 50; query++) {
            SelectPath path = generate_path(&random);
            g_autoptr(GArray) matches = ARRAY_NEW(uint32_t);
            select_index_find(matches, &index, &list, &path);
            int match_counts[100] = {0};
            for (guint i = 0; i < matches->len; i++) {
                match_counts[g_array_index(matches, uint32_t, i)]++;
            }
            for (uint64_t i = 0; i <= seed; i++) {
                int matched_count = 0;
                assert_int_equal(
                    match_counts[i],
                    select_path_overlaps(&matched_count, &path,
                                         &g_array_index(index.entries, SelectEntry, i).path));
            }
        }
        select_index_clear(&index);
    }
}

// In `child u...`, `s` is declared as `outer` and the port `p` as `inner`.
typedef struct {
    const char *outer, *instance, *inner;
    const char *written, *reached, *other; // `other` is in `p`, and `written` may not reach it
    bool is_separated;
} PortCase;

TEST(test_dtg_translates_indices_across_ports) {
    static const PortCase cases[] = {
        {"[7:0] s", "(s)", "[7:0] p", "s[2]", "p[2]", "p[3]", true},
        {"[8:1] s", "(s)", "[0:7] p", "s[1]", "p[7]", "p[1]", true},
        {"[W-1:0] s", "(s)", "[W-1:0] p", "s[3:2]", "p[2]", "p[1]", true},
        {"[15:0] s", "(s[15:8])", "[7:0] p", "s[9]", "p[1]", "p[2]", true},
        {"[0:15] s", "(s[4 +: 8])", "[7:0] p", "s[0:5]", "p[6]", "p[5]", true},
        {"[3:0][7:0] s", "(s[1])", "[7:0] p", "s[1][2]", "p[2]", "p[1]", true},
        {"[3:0][7:0] s", "(s)", "[3:0][7:0] p", "s[1][2]", "p[1][2]", "p[1][1]", true},
        {"[W-1:0] s[W]", "(s)", "[W-1:0] p[W]", "s[1]", "p[1]", "p[2]", true},
        {"s[4]", "(s)", "p[3:0]", "s[0]", "p[3]", "p[0]", true},
        {"[3:0] s, t", "({s, 2'b0, t[1], t[1]})", "[7:0] p", "s[1]", "p[5]", "p[4]", true},
        {"[3:0] s, t", "({t + 1, s[2:1], t})", "[0:9] p", "s[2]", "p[4]", "p[5]", true},
        {"[W-1:0] s, t", "({s[0], t})", "[8:0] p", "s[0]", "p[8]", "p[1]", false},
        {"[3:0][7:0] s", "(s)", "[31:0] p", "s[1]", "p[8]", "p[1]", false},
        {"[3:0][W-1:0] s", "(s)", "[3:0][W-1:0] p", "s[1]", "p[1]", "p[2]", false},
        {"[W+7:W] s", "(s)", "[7:0] p", "s[9]", "p[1]", "p[2]", false},
        {"signed [3:0] s", "(s)", "[7:0] p", "s[3]", "p[3]", "p[7]", false},
        {"[7:0] s", "[1:0] (s)", "[3:0] p", "s[5]", "p[1]", "p[2]", false},
    };
    for (const PortCase *item = cases; item < cases + G_N_ELEMENTS(cases); item++) {
        g_autofree char *text = g_strdup_printf(
            "module top #(W = 8); logic %s; child u%s; assign %s = 1; endmodule\n"
            "module child #(W = 8) (input logic %s); assign x = %s;\n"
            "assign y = %s; endmodule",
            item->outer, item->instance, item->written, item->inner, item->reached, item->other);
        assert_edges(build_design_from_text(BLOCK_KINDS_PAPER, text),
                     item->is_separated ? "1>2" : "1>2, 1>3");
    }
}

TEST(test_dtg_translates_indices_out_of_instance) {
    const char *text = "module child(output [3:0] p); assign p[1] = 1; endmodule\n"
                       "module top; wire [7:0] s; child u(s[7:4]); assign x = s[5];\n"
                       "assign y = s[1] + s[4]; endmodule\n";
    assert_edges(build_design_from_text(BLOCK_KINDS_PAPER, text), "1>2");
    text = "module child(output [3:0] p); assign p[2] = 1; endmodule\n"
           "module top; wire [2:0] s; wire t; child u({s, t}); assign x = s[1];\n"
           "assign y = s[2] + t; endmodule\n";
    assert_edges(build_design_from_text(BLOCK_KINDS_PAPER, text), "1>2");
}

// Appends `pattern` `count` times, with the iteration index in place of each #.
static void append_repeated(GString *text, const char *pattern, int count) {
    g_auto(GStrv) parts = g_strsplit(pattern, "#", -1);
    for (int i = 0; i < count; i++) {
        g_autofree char *index = g_strdup_printf("%d", i);
        g_autofree char *item = g_strjoinv(index, parts);
        g_string_append(text, item);
    }
}

// Comparing each driver with each reader would exceed the work budget.
TEST(test_dtg_wide_signals_fit_work_budget) {
    enum { WIDTH = 10000 };
    static const char *const cases[][4] = {
        {"module m; wire [9999:0] b;", "assign b[#] = 1;\n", "", "assign y# = b[#];\n"},
        {"module m; wire [9999:0] b; c u(b);", "assign b[#] = 1;\n",
         "endmodule module c(input [9999:0] p);", "assign y# = p[#];\n"},
        {"module m; t b; c u(b);", "assign b.m# = 1;\n", "endmodule module c(input t p);",
         "assign y# = p.m#;\n"},
        {"module c(input i, output o); buf (o, i); endmodule module m;",
         "assign a[#] = 1; c u#(a[#], b[#]);\n", "", "assign y# = b[#];\n"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) text = g_string_new(cases[i][0]);
        append_repeated(text, cases[i][1], WIDTH);
        g_string_append(text, cases[i][2]);
        append_repeated(text, cases[i][3], WIDTH);
        g_autoptr(Design) design =
            build_design_from_text(BLOCK_KINDS_PAPER, g_string_append(text, "endmodule")->str);
        assert_int_equal(design->edge_count, WIDTH);
        for (uint32_t j = 0; j < design->edge_count; j++) {
            assert_int_equal(design->edges[j].to, design->edges[j].from + WIDTH);
        }
    }
}

TEST(test_dtg_limit_costs_only_its_file) {
    enum { DRIVER_COUNT = 3000 };
    g_autoptr(GString) fan = g_string_new("module fan(input i, output o); assign o = i;");
    append_repeated(fan, "assign bus = d#; assign y# = bus;", DRIVER_COUNT);
    const char *before = "module a; assign x = 1;\nassign y = x; endmodule";
    const char *after = "module c; fan u(.i(x)); assign x = 1; endmodule";
    g_autoptr(Design) design = build_design_from_files(
        0, BLOCK_KINDS_PAPER,
        FILES("a.sv", before, "b.sv", g_string_append(fan, "endmodule")->str, "c.sv", after));
    assert_int_equal(design->block_count, 2 * DRIVER_COUNT + 4);
    assert_int_equal(design->unread.count, 1);
    assert_int_equal(design->unread.entries[0].cause, UNREAD_LIMIT);
    assert_string_equal(design->unread.entries[0].file, "b.sv");
    assert_edges(g_steal_pointer(&design), "1>2, c.sv:1>b.sv:1");
}

TEST(test_dtg_joins_members_of_a_union) {
    assert_edges(build_design_from_text(BLOCK_KINDS_PAPER,
                                        "module m; union packed { logic [1:0] raw, view; } u; "
                                        "struct packed { logic raw, view; } s;\n"
                                        "assign u.raw = 0;\nassign x = u.view[0];\nassign s.raw = "
                                        "0;\nassign y = s.view; endmodule"),
                 "2>3");
}

TEST(test_dtg_treats_constant_with_ifdef_variants_as_any_index) {
    assert_edges(build_design_from_text(
                     BLOCK_KINDS_PAPER,
                     "module m; `ifdef A localparam I = 0; `else localparam I = 1; `endif\n"
                     "assign v[0] = 0;\nassign v[1] = 0;\nassign y = v[I]; endmodule"),
                 "2>4, 3>4");
}

TEST(test_dtg_reports_hierarchy_that_is_too_deep) {
    g_autoptr(GString) text = g_string_new("module top; assign a = 1; m0 u(a); endmodule\n");
    for (int i = 0; i < 130; i++) {
        g_string_append_printf(text, "module m%d(input a); m%d u(a); endmodule\n", i, i + 1);
    }
    g_autoptr(Design) design = build_design_from_text(BLOCK_KINDS_PAPER, text->str);
    assert_int_equal(design->unread.count, 1);
    assert_contains(design->unread.entries->reason, "128 levels");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_select_index_matches_linear_scan),
        cmocka_unit_test(test_dtg_translates_indices_across_ports),
        cmocka_unit_test(test_dtg_translates_indices_out_of_instance),
        cmocka_unit_test(test_dtg_wide_signals_fit_work_budget),
        cmocka_unit_test(test_dtg_limit_costs_only_its_file),
        cmocka_unit_test(test_dtg_joins_members_of_a_union),
        cmocka_unit_test(test_dtg_treats_constant_with_ifdef_variants_as_any_index),
        cmocka_unit_test(test_dtg_reports_hierarchy_that_is_too_deep),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
