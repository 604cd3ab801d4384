// Block extraction: kinds, macros, includes, `ifdef branches, texts and token hashes.
#include "base/random.h"
#include "tests/rtl/fixture.h"

static const char all_kinds_source[] = "package p;\n"
                                       "  typedef enum {A, B} state_e;\n"
                                       "endpackage\n"
                                       "module m #(parameter W = 2,\n"
                                       "           parameter type T = bit) (input c);\n"
                                       "  localparam L = 1;\n"
                                       "  wire plain; logic started = 0; initial x = 1;\n"
                                       "  wire n = c;\n"
                                       "  for (genvar i = 0; i < 4; i++) assign a[i] = c;\n"
                                       "  if (W) always @* b = c;\n"
                                       "  else always_comb b = c;\n"
                                       "  case (W) 1: always_ff @(posedge c) d <= c;\n"
                                       "    default: always_latch if (c) d = n; endcase\n"
                                       "  sub u(c);\n"
                                       "  and (e, c, n);\n"
                                       "  function f(x); localparam K = 1;\n"
                                       "    return x; endfunction\n"
                                       "endmodule\n"
                                       "parameter G = 1;\n";

TEST(test_blocks_finds_all_kinds) {
    Design *design = build_design_from_text(ALL_KINDS, all_kinds_source);
    assert_string_equal(design->blocks[0].module, "p");
    assert_string_equal(design->blocks[1].module, "m");
    assert_string_equal(design->blocks[design->block_count - 1].module, "");
    assert_blocks(design, "2-2 typedef, 4-4 parameter, 5-5 parameter, 6-6 parameter, "
                          "8-8 net_assign, 9-9 assign, 10-10 always, 11-11 always_comb, "
                          "12-12 always_ff, 13-13 always_latch, 14-14 instance, 15-15 instance, "
                          "16-17 function, 19-19 parameter");
    assert_blocks(build_design_from_text(BLOCK_KINDS_PAPER, all_kinds_source),
                  "9-9 assign, 10-10 always, 11-11 always_comb, 12-12 always_ff, "
                  "13-13 always_latch");
}

TEST(test_blocks_text_is_source_text) {
    g_autoptr(Design) design = build_design_from_text(
        BLOCK_KINDS_PAPER, "\xEF\xBB\xBF`define PAIR(a) assign a = 0; assign a``2 = 1;\r\n"
                           "module m; /* before */ assign x = // 60\xB0\r\n"
                           "  y; // after\r\n"
                           "  `PAIR(z)\r\n"
                           "endmodule\r\n");
    assert_int_equal(design->block_count, 2);
    assert_string_equal(design->blocks[0].text, "assign x = // 60\uFFFD\n  y;");
    assert_string_equal(design->blocks[1].text, "`PAIR(z)");
}

static uint64_t compute_token_hash(const char *header, const char *body) {
    g_autofree char *text = g_strdup_printf("`include \"a.h\"\nmodule m;\n%s\nendmodule\n", body);
    g_autoptr(Design) design =
        build_design_from_files(0, BLOCK_KINDS_PAPER, FILES("a.sv", text, "a.h", header));
    assert_int_equal(design->block_count, 1);
    return design->blocks[0].token_hash;
}

TEST(test_comments_attach_leading_and_trailing) {
    const char *const cases[][3] = {
        {"module m;\n// one\n\n/* two */\r\nassign a = b; // three\nassign c = d;\nendmodule",
         "// one\n/* two */\n// three", ""},
        {"module m; // the module's\n// the wire's\nwire w;\nassign a = /* in */ b; assign c = d; "
         "//x\n"
         "endmodule",
         "", "//x"},
        {"module m #(\n  parameter A = 1, // long\n                   // story\n  // of B\n"
         "  parameter B = \"//\" // \xff\n);\nendmodule",
         "// long\n// story", "// of B\n// \uFFFD"},
        {"// Copyright\n// Use it freely\n\n// A word\ntypedef int a;\n// licence key\ntypedef int "
         "b;",
         "// A word", "// licence key"},
        {"`ifndef H\n`define H\n/* SPDX-License-Identifier: MIT */\ntypedef int a;\ntypedef int "
         "b;\n"
         "`endif",
         "", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Design) design = build_design_from_text(ALL_KINDS, cases[i][0]);
        assert_int_equal(design->block_count, 2);
        assert_string_equal(design->blocks[0].comment, cases[i][1]);
        assert_string_equal(design->blocks[1].comment, cases[i][2]);
    }
}

TEST(test_comments_truncate_at_utf8_boundary) {
    g_autoptr(GString) euros = g_string_new(NULL);
    for (int i = 0; i < 1000; i++) {
        g_string_append(euros, "\u20AC");
    }
    g_autofree char *text =
        g_strdup_printf("module m;\n// far %s near\nassign a = b; // next %s last\nendmodule",
                        euros->str, euros->str);
    g_autoptr(Design) design = build_design_from_text(ALL_KINDS, text);
    const char *comment = design->blocks[0].comment;
    assert_true(g_utf8_validate(comment, -1, NULL));
    assert_uint_in_range(strlen(comment), 2040, 2048);
    assert_contains(comment, " near\n// next ");
}

TEST(test_token_hash_depends_only_on_tokens) {
    uint64_t hash = compute_token_hash("`define K 1", "assign a = b & &c + `K;");
    assert_true(hash == compute_token_hash("`define K 2", "\n\n assign/*x*/a=b& &c // y\n+`K ;"));
    assert_true(hash == compute_token_hash("", "`ifdef X\nassign a = b & &c + `K;\n`endif"));
    assert_true(hash != compute_token_hash("`define K 1", "assign a = b && c + `K;"));
    assert_true(hash != compute_token_hash("`define K 1", "assign a = b & &c + 1;"));
    assert_true(hash != compute_token_hash("`define K 1", "assign a = c & &b + `K;"));
    assert_true(compute_token_hash("", "assign a = `ifdef X 1 `else 2 `endif;") !=
                compute_token_hash("", "assign a = `ifdef X 1 `else 3 `endif;"));
    assert_true(compute_token_hash("", "assign a = \"x y\";") !=
                compute_token_hash("", "assign a = \"x  y\";"));
}

static const char conditional_source[] = "module m;\n"
                                         "`ifdef A assign a = 1;\n"
                                         "`elsif B assign a = `B;\n"
                                         "`else assign a = 3; `endif\n"
                                         "endmodule\n";

TEST(test_ifdef_defines_select_branch) {
    assert_blocks(build_design_from_text(BLOCK_KINDS_PAPER, conditional_source),
                  "2-2 assign, 3-3 assign, 4-4 assign");
    g_autoptr(Frontend) frontend = frontend_new(
        &(FrontendOptions){.kinds = BLOCK_KINDS_PAPER, .defines = (char *[]){"B=2", NULL}});
    assert_blocks(build_design_with_frontend(frontend, FILES("a.sv", conditional_source)),
                  "3-3 assign");
}

TEST(test_ifdef_same_macro_is_consistent) {
    assert_blocks(build_design_from_text(BLOCK_KINDS_PAPER,
                                         "module m;\n"
                                         "`ifdef A always_ff @(posedge c) begin `endif\n"
                                         "`ifndef A always @* `endif\n"
                                         "  q = d;\n"
                                         "`ifdef A end `endif\n"
                                         "assign e = q;\n"
                                         "endmodule\n"),
                  "2-5 always_ff, 6-6 assign");
}

// Writes a line for each directive or block, and returns the number of blocks.
static uint32_t write_conditionals(GString *text, Random *random, int depth) {
    g_string_append(text, "assign a = b;\n");
    uint32_t block_count = 1;
    for (uint32_t remaining = depth ? random_below(random, 3) : 0; remaining > 0; remaining--) {
        const char *directive = random_below(random, 2) ? "ifdef" : "ifndef";
        for (uint32_t branch = random_below(random, 4) + 1; branch > 0; branch--) {
            g_string_append_printf(text, "`%s M%u\n", directive, random_below(random, 5));
            block_count += write_conditionals(text, random, depth - 1);
            directive = "elsif";
        }
        g_string_append(text, "`else\n");
        block_count += write_conditionals(text, random, depth - 1);
        g_string_append(text, "`endif\n");
    }
    return block_count;
}

TEST(test_ifdef_covers_each_branch_once) {
    for (uint64_t seed = 0; seed < 40; seed++) {
        g_autoptr(GString) text = g_string_new("module m;\n");
        uint32_t block_count = write_conditionals(text, &(Random){seed}, 3);
        g_string_append(text, "endmodule\n");
        g_autoptr(Design) design = build_design_from_text(BLOCK_KINDS_PAPER, text->str);
        assert_int_equal(design->block_count, block_count);
    }
}

TEST(test_macros_undefined_preserve_blocks) {
    assert_blocks(build_design_from_text(BLOCK_KINDS_PAPER,
                                         "module m;\n"
                                         "`CHECK(a,\n b)\n"
                                         "assign `OUT = {`HIGH, `F(a)} ? `A : `W'd0;\n"
                                         "always @(posedge `CLOCK or negedge r) `TRACE(a)\n"
                                         "always_comb case (a) `IDLE: `FAIL(1) endcase\n"
                                         "always_comb if (a) `FAIL(2) else b = `DELAY c;\n"
                                         "endmodule\n"),
                  "4-4 assign, 5-5 always, 6-6 always_comb, 7-7 always_comb");
}

TEST(test_include_deduplicates_blocks) {
    const char *const *files =
        FILES("a.sv", "module a;\n`include \"body.svh\"\nassign y = x;\nendmodule", "b.sv",
              "module b;\n`include \"body.svh\"\n`include \"other.h\"\nendmodule", "body.svh",
              "\nassign x = 1;\n`ifdef R\nassign w = 1;\n`endif", "other.h", "assign z = 1;");
    Design *design = build_design_from_files(0, BLOCK_KINDS_PAPER, files);
    assert_string_equal(design->blocks[1].module, "a");
    assert_blocks(design,
                  "3-3 assign, body.svh:2-2 assign, body.svh:4-4 assign, other.h:1-1 assign");
    assert_edges(build_design_from_files(0, BLOCK_KINDS_PAPER, files), "body.svh:2>3");
}

TEST(test_include_inside_block) {
    const char *const *files = FILES(
        "a.sv", "module a;\nalways_comb\n`include \"rest.h\"\nendmodule", "rest.h", "\n\n\nx = y;");
    assert_blocks(build_design_from_files(0, BLOCK_KINDS_PAPER, files), "2-3 always_comb");
}

TEST(test_include_cycle_terminates) {
    const char *const *files =
        FILES("a.sv", "`include \"a.sv\"\n`include \"b.h\"\nmodule a; `TIE endmodule", "b.h",
              "`include \"a.sv\"\n`include \"b.h\"\n`define TIE assign x = 1;");
    assert_blocks(build_design_from_files(0, BLOCK_KINDS_PAPER, files), "3-3 assign");
}

TEST(test_parser_does_not_read_disk) {
    const char *path = write_temp_file("outside.svh", "assign leaked = 1;\n");
    g_autofree char *text = g_strdup_printf(
        "`define LOAD(f) `include f\nmodule m;\n`include \"%s\"\n`LOAD(\"%s\")\nendmodule", path,
        path);
    assert_blocks(build_design_from_files(-1, BLOCK_KINDS_PAPER, FILES("a.sv", text)), "");
}

TEST(test_parser_recovers_from_syntax_error) {
    assert_blocks(build_design_from_files(
                      1, BLOCK_KINDS_PAPER,
                      FILES("a.sv", "module m;\nassign a = b;\n) ] 3\nassign c = d;\nendmodule")),
                  "2-2 assign, 4-4 assign");
}

static char *make_nested_source(const char *start, const char *open, const char *middle,
                                const char *close) {
    GString *text = g_string_new("module m;\n");
    g_string_append(text, start);
    for (int i = 0; i < 20000; i++) {
        g_string_append(text, open);
    }
    g_string_append(text, middle);
    for (int i = 0; i < 20000; i++) {
        g_string_append(text, close);
    }
    return g_string_free(g_string_append(text, ";\nendmodule\n"), FALSE);
}

TEST(test_lexer_normalizes_line_endings) {
    assert_blocks(
        build_design_from_text(BLOCK_KINDS_PAPER, "module m; // c\rassign a =\rb;\rendmodule"),
        "2-3 assign");
    assert_blocks(
        build_design_from_text(BLOCK_KINDS_PAPER, "module m;\r\r\nassign a = b;\r\r\nendmodule"),
        "2-2 assign");
}

TEST(test_parser_handles_long_operator_chain) {
    g_autofree char *text = make_nested_source("assign a = 1;\nassign b = a", " + c", "", "");
    assert_edges(build_design_from_text(BLOCK_KINDS_PAPER, text), "2>3");
}

TEST(test_parser_reports_excessive_nesting) {
    const char *const cases[][4] = {
        {"assign a = ", "(", "b", ")"},      {"assign ", "{", "a", "}"},
        {"always ", "if (a) ", "b = c", ""}, {"", "if (A) begin ", "assign b = c;", " end"},
        {"", "if (A) ", "assign b = c", ""}, {"", "module n; ", "", "endmodule "},
        {"", "struct {", "bit b", ";} s"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text =
            make_nested_source(cases[i][0], cases[i][1], cases[i][2], cases[i][3]);
        design_free(build_design_from_files(1, ALL_KINDS, FILES("a.sv", text)));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_blocks_finds_all_kinds),
        cmocka_unit_test(test_blocks_text_is_source_text),
        cmocka_unit_test(test_comments_attach_leading_and_trailing),
        cmocka_unit_test(test_comments_truncate_at_utf8_boundary),
        cmocka_unit_test(test_token_hash_depends_only_on_tokens),
        cmocka_unit_test(test_ifdef_defines_select_branch),
        cmocka_unit_test(test_ifdef_same_macro_is_consistent),
        cmocka_unit_test(test_ifdef_covers_each_branch_once),
        cmocka_unit_test(test_macros_undefined_preserve_blocks),
        cmocka_unit_test(test_include_deduplicates_blocks),
        cmocka_unit_test(test_include_inside_block),
        cmocka_unit_test(test_include_cycle_terminates),
        cmocka_unit_test(test_parser_does_not_read_disk),
        cmocka_unit_test(test_parser_recovers_from_syntax_error),
        cmocka_unit_test(test_lexer_normalizes_line_endings),
        cmocka_unit_test(test_parser_handles_long_operator_chain),
        cmocka_unit_test(test_parser_reports_excessive_nesting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
