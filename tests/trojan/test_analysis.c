// Tests branch features and Trojan candidates on Verilog, against values derived from their
// definitions.
#include "tests/support/support.h"

#include "trojan/branches.h"
#include "trojan/candidates.h"

#include <math.h>

#define HEADER                                                                                     \
    "module m (input clk, rst, go, input [7:0] a, input [31:0] x, key, output reg [31:0] y);\n"

static Circuit *build_circuit(const char *text) {
    SourceTree *tree = NULL;
    Circuit *circuit = NULL;
    assert_ok(source_tree_from_disk(
        &tree, (char *[]){(char *)write_temp_file("design.sv", text), NULL}, NULL, NULL));
    g_autoptr(Frontend) frontend = frontend_new(&(FrontendOptions){0});
    assert_ok(circuit_build(&circuit, tree, frontend));
    return circuit;
}

// Returns the rarest trigger that has a `payload`, or the last candidate of any other `kind`;
// zeroed if there is none.
static TrojanCandidate find_candidate(const char *text, TrojanCandidateKind kind,
                                      PayloadKind payload) {
    g_autoptr(Circuit) circuit = build_circuit(text);
    g_autoptr(GArray) candidates = trojan_find_candidates(circuit);
    TrojanCandidate best = {0};
    for (guint i = 0; i < candidates->len; i++) {
        TrojanCandidate candidate = g_array_index(candidates, TrojanCandidate, i);
        bool is_rarer = candidate.rarity.match_bits + candidate.rarity.wait_bits >
                        best.rarity.match_bits + best.rarity.wait_bits;
        if (candidate.kind == kind &&
            (kind != CANDIDATE_TRIGGER || (candidate.impact.kind_counts[payload] && is_rarer))) {
            best = candidate;
        }
    }
    return best;
}

TEST(test_branches_match_trust_hub_probabilities) {
    g_autoptr(Circuit) circuit =
        build_circuit(HEADER "always @(posedge clk)\n"
                             "  if (rst) y <= 0;\n"
                             "  else if (a == 8'h3c) begin\n"
                             "    if (x[0] && x[1]) y <= x; else y <= key;\n"
                             "  end\nendmodule\n");
    g_autoptr(GArray) branch_array = branches_find(circuit);
    const Branch *branches = (const Branch *)branch_array->data;
    assert_int_equal(branch_array->len, 3);
    assert_float_equal(branches[0].probability, 8, 1e-6);
    assert_float_equal(branches[1].probability, 2, 1e-6);
    assert_float_equal(branches[1].effective_probability, 10, 1e-6);
    assert_float_equal(branches[1].relative_probability, log2(3), 1e-6);
    assert_float_equal(branches[1].width_ratio, -4, 1e-6);
    assert_float_equal(branches[2].probability, -log2(0.75), 1e-6);
    assert_float_equal(branches[2].relative_probability, 0, 1e-6);
}

TEST(test_trigger_is_independent_of_coding_style) {
    const char *const styles[] = {
        HEADER "always @* y = a == 8'hb7 ? 0 : x;\nendmodule\n",
        HEADER "always @* begin y = x; if (a == 8'hb7) y = 0; end\nendmodule\n",
        HEADER "always @(posedge clk) if (a != 8'hb7) y <= x; else y <= 0;\nendmodule\n",
        HEADER
        "wire t, u; assign t = a == 8'hb7; alias t = u; always @* y = u ? 0 : x;\nendmodule\n",
        HEADER
        "wire t, u; assign u = a == 8'hb7; tran (u, t); always @* y = t ? 0 : x;\nendmodule\n",
        HEADER "always @* if (a inside {8'hb7}) y = '0; else y = x;\nendmodule\n",
        HEADER
        "always @(posedge clk) begin if (go) y <= x; if (8'hb7 == a) y <= 0; end\nendmodule\n",
        HEADER
        "wire t; n u (.*); always @* y = t ? 0 : x;\nendmodule\n"
        "module n (input [7:0] a, output t); localparam K = 183; assign t = a == K; endmodule\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(styles); i++) {
        TrojanCandidate candidate = find_candidate(styles[i], CANDIDATE_TRIGGER, PAYLOAD_FORCES);
        assert_int_equal(candidate.nonessential_rarity.match_bits, 8);
        assert_int_equal(candidate.impact.loss_count, 0);
        assert_true(candidate.impact.overrides_output);
    }
}

TEST(test_rarity_accumulates_over_sequence) {
    TrojanCandidate candidate =
        find_candidate(HEADER "reg [1:0] s; reg [11:0] n; reg on;\n"
                              "always @(posedge clk)\n"
                              "  if (rst) begin s <= 0; n <= 0; on <= 0; end\n"
                              "  else case (s)\n"
                              "    0: if (a == 8'hb7) s <= 1;\n"
                              "    1: if (a == 8'h6d) s <= 2; else s <= 1;\n"
                              "    2: begin n <= n + 1; if (n == 1000) on <= 1; end\n"
                              "  endcase\n"
                              "always @* y = x ^ {32{on}};\nendmodule\n",
                       CANDIDATE_TRIGGER, PAYLOAD_ALTERS);
    assert_true(candidate.rarity.match_bits >= 16);
    assert_int_equal(candidate.nonessential_rarity.wait_bits, 10);
    assert_int_not_equal(candidate.impact.latch, 0);
}

TEST(test_rarity_excludes_required_counter) {
    TrojanCandidate candidate = find_candidate(
        HEADER "reg [15:0] n;\n"
               "always @(posedge clk) if (rst || n == 50000) n <= 0; else n <= n + 1;\n"
               "always @(posedge clk) if (n == 50000) y <= x;\nendmodule\n",
        CANDIDATE_TRIGGER, PAYLOAD_EXPOSES);
    assert_int_equal(candidate.rarity.wait_bits, 16);
    assert_int_equal(candidate.nonessential_rarity.wait_bits, 0);
    assert_true(candidate.impact.loss_count > 0);
}

TEST(test_circuit_isolates_shared_module_instances) {
    const char *text =
        HEADER "wire p, q; flop one (clk, x == 32'h6b1d93e5, p), two (clk, go, q);\n"
               "always @* y = q ? 0 : x;\nendmodule\n"
               "module flop (input clk, d, output reg q); always @(posedge clk) q <= d;\n"
               "endmodule\n";
    assert_int_equal(find_candidate(text, CANDIDATE_TRIGGER, PAYLOAD_FORCES).rarity.match_bits, 0);
}

// Doubling the instances at each level must not double the circuit.
TEST(test_circuit_bounds_inlining) {
    enum { LEVEL_COUNT = 60 };
    g_autoptr(GString) text =
        g_string_new("module m0 (input [7:0] a, output [7:0] y); m0 self (a, y); endmodule\n");
    for (int i = 1; i <= LEVEL_COUNT; i++) {
        g_string_append_printf(
            text,
            "module m%d (input [7:0] a, output [7:0] y); wire [7:0] w;\n"
            "  function [7:0] f(input [7:0] v); return g(v) + g(v + 1); endfunction\n"
            "  function [7:0] g(input [7:0] v); return f(v) + f(v + 2); endfunction\n"
            "  m%d one (%s, w), two (w, y); endmodule\n",
            i, i - 1, i % 10 ? "a" : "f(a)");
    }
    g_autoptr(Circuit) circuit = build_circuit(text->str);
    assert_uint_in_range(circuit->cells->len, LEVEL_COUNT, 500000);
}

#define XOR_ACCUMULATOR "reg [31:0] r; always @(posedge clk) r <= r ^ key;\n"

TEST(test_candidates_include_triggerless_structures) {
    assert_int_equal(
        find_candidate(HEADER XOR_ACCUMULATOR "always @* y = x;\nendmodule\n", CANDIDATE_SINK, 0)
            .bit_count,
        32);
    assert_int_equal(
        find_candidate(HEADER XOR_ACCUMULATOR "always @* y = r;\nendmodule\n", CANDIDATE_SINK, 0)
            .bit_count,
        0);
    assert_int_equal(find_candidate(HEADER "always @* y = {x[31:1], x[0] ^ go};\nendmodule\n",
                                    CANDIDATE_SPLICE, 0)
                         .bit_count,
                     32);
    assert_int_equal(find_candidate(HEADER "always @* y = {x[30:0], x[31] ^ x[6]};\nendmodule\n",
                                    CANDIDATE_SPLICE, 0)
                         .bit_count,
                     0);
    assert_int_equal(find_candidate(HEADER
                                    "always @(posedge clk) begin\n"
                                    "  y[0] <= key[0] ^ go; y[1] <= key[0] ^ go;\n"
                                    "  y[2] <= key[0] ^ go; y[3] <= key[0] ^ go;\nend\nendmodule\n",
                                    CANDIDATE_REPLICATED_XOR, 0)
                         .bit_count,
                     4);
}

// Every stage is a trigger whose fan-out includes all later stages, so unbounded propagation would
// be quadratic.
TEST(test_stuck_at_bounds_propagation) {
    enum { STAGE_COUNT = 20000 };
    g_autoptr(GString) text = g_string_new(HEADER "wire t0 = x == 32'h6b1d93e5;\n");
    for (int i = 1; i <= STAGE_COUNT; i++) {
        g_string_append_printf(text, "wire t%d = t%d && go;\n", i, i - 1);
    }
    g_string_append_printf(text, "always @* y = t%d ? 0 : x;\nendmodule\n", STAGE_COUNT);
    assert_int_equal(find_candidate(text->str, CANDIDATE_TRIGGER, PAYLOAD_FORCES).password_bits,
                     32);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_branches_match_trust_hub_probabilities),
        cmocka_unit_test(test_trigger_is_independent_of_coding_style),
        cmocka_unit_test(test_rarity_accumulates_over_sequence),
        cmocka_unit_test(test_rarity_excludes_required_counter),
        cmocka_unit_test(test_circuit_isolates_shared_module_instances),
        cmocka_unit_test(test_circuit_bounds_inlining),
        cmocka_unit_test(test_candidates_include_triggerless_structures),
        cmocka_unit_test(test_stuck_at_bounds_propagation)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
