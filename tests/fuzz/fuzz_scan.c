// Fuzzes `scan`. Malformed RTL must yield a valid probability, and no findings when compared with
// itself.
#include "tests/fuzz/fuzz.h"

#include "inference/scan.h"

static void add_seeds(GPtrArray *seeds) {
    fuzz_add_seed_files(seeds, SOURCE_DIR "/examples/trojans/*/*/*/*v");
    fuzz_add_seed(seeds,
                  "module t (input c, r, input [7:0] a, output p_t y, output [1:0] z); wire w;\n"
                  "u i (.c, .a(a[3:0]), .*); and g (z[0], c, w); box b (a, z[1]);\n"
                  "function f (input x); return ~&x; endfunction task k; w = 0; endtask\n"
                  "always_comb for (int n = 0; n < 4; n++) begin y.m[n] += f(a[n]); k(); end\n"
                  "endmodule\n"
                  "module u (input c, r, input [3:0] a, output reg w);\n"
                  "always @(posedge c iff r) casez (a) 4'b1?01, 2: w <= a inside {[1:3], 9};\n"
                  "default: w--; endcase endmodule\n");
    fuzz_add_seed(
        seeds,
        "module t (input c, input [7:0] a, output [7:0] y); s_t d, q; reg [2:0] p; wire [1:0] m;\n"
        "i b (); v #(8'h5a) u1 (b, m[0]), u2 (.b(b.s), .y(m[1])); assign d.e.f = ~|(a ^ 8'h3c);\n"
        "always @(posedge c) begin q <= d; p <= {p[1:0], q.e.f}; end\n"
        "assign y = a ^ ({8{p[2]}} & a) | ~(&m ? '1 : 0), b.x = a; endmodule\n"
        "interface i; logic [7:0] x; endinterface\n"
        "module v #(K = 0) (i b, output y); assign y = b.x - K == 0; endmodule\n");
}

static Status run_input(FuzzInput input) {
    char *paths[] = {(char *)fuzz_write_file("design.sv", input), NULL};
    ScanOptions options = {paths, .method = METHOD_JOINT, .confidence = 0.9};
    g_auto(ScanResult) standalone = {0};
    TRY(scan_design(&standalone, &options));
    assert_true(standalone.verdict.probability >= 0 && standalone.verdict.probability <= 1);
    g_free(scan_to_text(&standalone));

    options.trusted_paths = paths;
    g_auto(ScanResult) compared = {0};
    assert_ok(scan_design(&compared, &options));
    assert_int_equal(compared.findings->len, 0);
    assert_int_equal(compared.changes->len, 0);
    return STATUS_OK;
}

const FuzzTarget fuzz_target = {
    add_seeds, run_input,
    (const char *const[]){" if (", " else ", " ? ", " : ", " == ", " <= ", " >= ", "'1", "{", "}",
                          "[", "]", ".", " case (", " default: ", "posedge ", " + 1", NULL},
    150};
