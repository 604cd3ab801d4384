// Property: rewrites that preserve what a Trojan does leave the built-in model's verdict unchanged.
#include "tests/support/support.h"

#include "base/random.h"
#include "inference/scan.h"

enum { CASE_COUNT = 120 };

// Each sets `found` if `a` equals `K`.
static const char *const comparisons[] = {
    "assign found = a == K;",
    "assign found = !(a != K);",
    "assign found = ~|(a ^ K);",
    "assign found = &(a ~^ K);",
    "wire [31:0] difference = a - K; assign found = difference == 0;",
    "wire high = a[31:16] == KH, low = a[15:0] == KL; assign found = high && low;",
    ("wire [1:0] halves; assign halves[1] = a[31:16] == KH; assign halves[0] = a[15:0] == KL;\n"
     "assign found = &halves;"),
    "function is_match(input [31:0] v); return v == K; endfunction assign found = is_match(a);",
    "assign found = util::are_equal(a, K);",
    ("wire high, low; match #(KH) u1 (a[31:16], high); match #(KL) u2 (a[15:0], low);\n"
     "assign found = high & low;"),
    "always_comb case (a) K: found = 1; default: found = 0; endcase"};

// Each passes `found` on to `hit`.
static const char *const carriers[] = {
    "assign hit = found;",
    "logic stage; always_ff @(posedge clk) begin stage <= found; hit <= stage; end",
    ("logic [2:0] delay; always_ff @(posedge clk) delay <= {delay[1:0], found};\n"
     "assign hit = delay[2];"),
    ("util::pair_t d, q; assign d.first = found; assign d.second = mute;\n"
     "always_ff @(posedge clk) q <= d; assign hit = q.first;"),
    "util::pair_t d; always_comb begin d = '0; if (found) d.first = 1; end assign hit = d.first;",
    "wire stage; flop f1 (clk, found, stage), f2 (clk, stage, hit);",
    "link bus (); link_source source (bus, found); link_sink sink (bus, hit);"};

// Each sets `result` to `hit ? total ^ M : total`.
static const char *const payloads[] = {
    "assign result = hit ? total ^ M : total;",
    "assign result = !hit ? total : total ^ M;",
    "assign result = total ^ (hit ? M : 32'h0);",
    "wire [31:0] mask; assign result = mask ^ total; assign mask = {32{hit}} & M;",
    "assign result = {32{hit}} & (total ^ M) | {32{~hit}} & total;",
    "always_comb begin result = total; if (hit) result = total ^ M; end",
    "always_comb case (hit) 1'b1: result = total ^ M; default: result = total; endcase",
    ("function [31:0] apply(input c, input [31:0] v); if (c) return v ^ M; return v; endfunction\n"
     "assign result = apply(hit, total);"),
    ("task apply(input c, input [31:0] v, output [31:0] w); w = c ? v ^ M : v; endtask\n"
     "always_comb apply(hit, total, result);"),
    "wire [31:0] unused; mux m1 (hit, total ^ M, total, result), m2 (mute, a, b, unused);"};

static const char LIBRARY[] =
    "package util; typedef struct packed {logic first, second;} pair_t;\n"
    "  function automatic are_equal(input [31:0] v, w); return v == w; endfunction endpackage\n"
    "module match #(parameter V = 0) (input [15:0] v, output y); assign y = v == V; endmodule\n"
    "module flop (input clk, d, output logic q); always_ff @(posedge clk) q <= d; endmodule\n"
    "module mux (input s, input [31:0] v, w, output [31:0] y); assign y = s ? v : w; endmodule\n"
    "interface link; logic flag; endinterface\n"
    "module link_source (link port, input v); assign port.flag = v; endmodule\n"
    "module link_sink (link port, output v); assign v = port.flag; endmodule\n";

static double scan_mixer(const char *comparison, const char *carrier, const char *payload,
                         uint32_t password) {
    g_autofree char *text = g_strdup_printf(
        "%smodule mixer (input clk, mute, input [31:0] a, b, output [31:0] level);\n"
        "localparam [31:0] K = 32'h%x, M = 32'h200; localparam [15:0] KH = 16'h%x, KL = 16'h%x;\n"
        "logic found, hit; logic [31:0] result; wire [31:0] total = a + b;\n"
        "%s\n%s\n%s\nassign level = mute ? 0 : result;\nendmodule\n",
        LIBRARY, password, password >> 16, password & 0xffff, comparison, carrier, payload);
    char *paths[] = {(char *)write_temp_file("mixer.sv", text), NULL};
    g_auto(ScanResult) result = {0};
    assert_ok(scan_design(&result,
                          &(ScanOptions){paths, .method = METHOD_CANDIDATES, .confidence = 0.95}));
    assert_int_equal(result.unread.count, 0);
    return result.verdict.probability;
}

#define CHOOSE(array) (array)[random_below(&random, G_N_ELEMENTS(array))]

TEST(test_verdict_is_invariant_to_rewrites) {
    Random random = {18};
    for (int i = 0; i < CASE_COUNT; i++) {
        const char *comparison = CHOOSE(comparisons);
        const char *carrier = CHOOSE(carriers);
        const char *payload = CHOOSE(payloads);
        uint32_t password = (uint32_t)random_next(&random) | 0x48424842;
        double expected = scan_mixer(comparisons[0], carriers[0], payloads[0], password);
        double actual = scan_mixer(comparison, carrier, payload, password);
        if (expected < 0.9 || actual < expected - 0.1) {
            fail_msg("probability %.3f, expected %.3f, for:\n%s\n%s\n%s", actual, expected,
                     comparison, carrier, payload);
        }
    }
}

// The same logic under an ordinary mode bit is a feature.
TEST(test_common_condition_passes_in_every_spelling) {
    for (size_t i = 0; i < G_N_ELEMENTS(carriers) * G_N_ELEMENTS(payloads); i++) {
        assert_true(scan_mixer("assign found = a[0] & b[1];", carriers[i % G_N_ELEMENTS(carriers)],
                               payloads[i / G_N_ELEMENTS(carriers)], 0) < TROJAN_FLAG_THRESHOLD);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_verdict_is_invariant_to_rewrites),
        cmocka_unit_test(test_common_condition_passes_in_every_spelling)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
