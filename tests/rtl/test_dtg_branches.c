// The topology graph across generate and `ifdef branches, stubs, aliases, switches and defparams.
#include "tests/rtl/fixture.h"

#define assert_text_edges(text, expected)                                                          \
    assert_edges(build_design_from_text(BLOCK_KINDS_PAPER, text), expected)

// Line 3 drives `t` and line 5 reads it, each between two of the `separators`.
static bool are_connected(const char *const *separators) {
    g_autofree char *text = g_strdup_printf(
        "module m #(P = 0, Q = 0); logic t;\n%s\nassign t = a;\n%s\nassign y = t;\n%s\nendmodule",
        separators[0], separators[1], separators[2]);
    g_autoptr(Design) design = build_design_from_text(BLOCK_KINDS_PAPER, text);
    assert_int_equal(design->block_count, 2);
    return design->edge_count > 0;
}

TEST(test_dtg_separates_exclusive_branches) {
    const char *const cases[][3] = {
        {"if (P)", "else", ""},
        {"if (P) begin : a", "end else if (Q) begin end else begin : b", "end"},
        {"if (P) begin if (Q)", "end else for (genvar i = 0; i < 2; i++)", ""},
        {"if (P)", "if (!(P))", ""},
        {"if (P == Q)", "if (P != Q)", ""},
        {"if (P == 1)", "if (P == 2'd2)", ""},
        {"case (P) 0, 1:", "default:", "endcase"},
        {"for (genvar i = 0; i < 2; i++) if (P)", "else", ""},
        {"`ifdef A", "`else", "`endif"},
        {"`ifdef A", "`elsif B\n`elsif C", "`endif"},
        {"`ifdef A\n`ifdef B", "`endif\n`endif\n`ifndef A", "`endif"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_false(are_connected(cases[i]));
    }
}

TEST(test_dtg_joins_branches_that_can_coexist) {
    const char *const cases[][3] = {
        {"if (P)", "if (Q) begin end else", ""},
        {"if (P == 1)", "if (P != 2)", ""},
        {"if (P) begin", "if (Q)", "end"},
        {"if (P)", "if (Q) begin localparam P = 0; if (!P)", "end"},
        {"case (P) 0:", "endcase case (P) 1: begin end 0:", "endcase"},
        {"for (genvar i = 0; i < 2; i++) if (i == 0)", "else", ""},
        {"for (genvar i = 0; i < 2; i++) begin localparam L = i; case (L) 0:", "1:", "endcase end"},
        {"`ifdef A", "`endif\n`ifndef B", "`endif"},
        {"`ifndef A\n`define A", "`endif\n`ifdef A", "`endif"},
        {"`ifdef A\n`undef A", "`endif\n`ifndef A", "`endif"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_true(are_connected(cases[i]));
    }
}

TEST(test_dtg_separates_branches_across_instances_and_nets) {
    assert_text_edges("module m #(P = 0); logic t, u;\n"
                      "if (P) begin source a(t);\n"
                      "  assign u = 1; end\n"
                      "else begin sink b(t), c(u); wire w = u;\n"
                      "  assign y = t + w; end\n"
                      "assign z = t + u;\n"
                      "endmodule\n"
                      "module source(output o); assign o = 1; endmodule\n"
                      "module sink(input i); assign y = i; endmodule\n",
                      "3>6, 8>6");
}

TEST(test_dtg_joins_generate_branches_of_different_instances) {
    const char *top = "module top; m #(0) a(.o(w)); m #(1) b(.i(w)); endmodule\n"
                      "module m #(P = 0) (input i, output o);\n";
    g_autofree char *generate =
        g_strconcat(top, "if (P) assign y = i;\nelse assign o = 1; endmodule", NULL);
    g_autofree char *ifdef =
        g_strconcat(top, "`ifdef A assign y = i;\n`else assign o = 1; `endif endmodule", NULL);
    assert_text_edges(generate, "4>3");
    assert_text_edges(ifdef, "");
}

TEST(test_dtg_separates_ifdef_branches_within_block) {
    assert_text_edges("module m;\n"
                      "always_comb begin `ifdef A t = 1; `else u = 1; `endif end\n"
                      "always_comb begin `ifdef A v = 1; `else v = 1; `endif end\n"
                      "`ifdef A assign x = u + v;\n"
                      "`else assign y = u + v; `endif\n"
                      "endmodule\n",
                      "2>5, 3>4, 3>5");
}

TEST(test_dtg_separates_includes_in_ifdef_branches) {
    const char *text = "module m;\n`ifdef A\n`include \"a.h\"\n`else\n`include "
                       "\"b.h\"\n`endif\nassign z = t;\nendmodule";
    assert_edges(build_design_from_files(
                     0, BLOCK_KINDS_PAPER,
                     FILES("a.sv", text, "a.h", "assign t = 1;", "b.h", "assign y = t;")),
                 "a.h:1>7");
}

TEST(test_dtg_resolves_name_shared_by_generate_branches) {
    assert_text_edges("module m #(P = 0);\n"
                      "if (P == 0) begin : stage logic v; assign v = 0; end\n"
                      "else if (P == 1) begin : stage logic v, w; assign v = w; end\n"
                      "else begin : stage logic v; assign v = 2; end\n"
                      "assign q = stage.v;\n"
                      "assign stage.w = 1;\n"
                      "sink u(stage.v); endmodule\n"
                      "module sink(input i); assign y = i; endmodule\n",
                      "2>5, 2>8, 3>5, 3>8, 4>5, 4>8, 6>3");
}

TEST(test_dtg_prefers_implementation_to_stub) {
    const char *stub = "(* blackbox *) module sub #(P = 0) (input i); endmodule";
    const char *real = "module sub(input i); assign y = i; endmodule";
    const char *top = "module top; sub u(x); assign x = 1; endmodule";
    assert_edges(
        build_design_from_files(0, BLOCK_KINDS_PAPER,
                                FILES("a/sub.sv", real, "b/sub.sv", stub, "b/top.sv", top)),
        "b/top.sv:1>a/sub.sv:1");
    assert_edges(
        build_design_from_files(0, BLOCK_KINDS_PAPER,
                                FILES("b/sub.sv", stub, "b/top.sv", top, "c/sub.sv", real)),
        "b/top.sv:1>c/sub.sv:1");
}

TEST(test_dtg_propagates_through_alias) {
    const char *text = "module m; wire [1:0] a, b, d; wire [0:1] c; wire e, f;\n"
                       "alias a = b = c;\n"
                       "alias {e, f} = d;\n"
                       "assign c[0] = 1;\n"
                       "assign a[0] = 1;\n"
                       "assign x = a[1];\n"
                       "assign y = c[1];\n"
                       "assign d = 1;\n"
                       "assign z = e;\n"
                       "endmodule\n";
    assert_text_edges(text, "4>6, 5>7, 8>9");
    assert_edges(build_design_from_text(ALL_KINDS, text), "2>6, 2>7, 3>9, 4>2, 5>2, 8>3");
}

TEST(test_dtg_propagates_through_switch_in_both_directions) {
    assert_text_edges("module m; tran (a, b); rtranif1 (c, d, enable);\n"
                      "assign a = 1, c = 1;\n"
                      "assign b = 1;\n"
                      "assign enable = 1;\n"
                      "assign w = a;\n"
                      "assign x = b;\n"
                      "assign y = d;\n"
                      "assign z = enable;\n"
                      "endmodule\n",
                      "2>5, 2>6, 2>7, 3>5, 3>6, 4>7, 4>8");
}

TEST(test_dtg_treats_defparam_as_override) {
    const char *text = "module top; localparam W = 2;\n"
                       "sub u();\n"
                       "defparam u.M = 1,\n"
                       "         u.N = W;\n"
                       "endmodule\n"
                       "module sub #(M = 1, N = 1); endmodule\n"
                       "module other; sub v(); assign y = v.N; endmodule\n";
    assert_blocks(build_design_from_text(1 << BLOCK_INSTANCE, text),
                  "2-2 instance, 3-4 instance, 7-7 instance");
    assert_edges(build_design_from_text(ALL_KINDS, text), "1>3, 3>7, 6>7");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_dtg_separates_exclusive_branches),
        cmocka_unit_test(test_dtg_joins_branches_that_can_coexist),
        cmocka_unit_test(test_dtg_separates_branches_across_instances_and_nets),
        cmocka_unit_test(test_dtg_joins_generate_branches_of_different_instances),
        cmocka_unit_test(test_dtg_separates_ifdef_branches_within_block),
        cmocka_unit_test(test_dtg_separates_includes_in_ifdef_branches),
        cmocka_unit_test(test_dtg_resolves_name_shared_by_generate_branches),
        cmocka_unit_test(test_dtg_prefers_implementation_to_stub),
        cmocka_unit_test(test_dtg_propagates_through_alias),
        cmocka_unit_test(test_dtg_propagates_through_switch_in_both_directions),
        cmocka_unit_test(test_dtg_treats_defparam_as_override),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
