// Macros across files: named files in order, directories, cache keys and inactive branches.
#include "base/random.h"
#include "rtl/source/skipped_sources.h"
#include "tests/rtl/fixture.h"

typedef enum { UNORDERED, ORDERED } FileOrder;

static Frontend *create_frontend(const char *define) {
    return frontend_new(&(FrontendOptions){.kinds = BLOCK_KINDS_PAPER,
                                           .defines = (char *[]){(char *)define, NULL}});
}

static Design *build_design(Frontend *frontend, FileOrder order, const char *const *files) {
    MemoryTree memory;
    memory_tree_init(&memory, files);
    for (size_t i = 0; order == ORDERED && i < memory.tree.file_count; i++) {
        source_tree_add_named_file(&memory.tree, memory.design_files[i]);
    }
    Design *design = NULL;
    assert_ok(frontend_build_design(&design, frontend, &memory.tree, DESIGN_ALL_PARTS));
    g_clear_pointer(&memory.tree.named_files, g_array_unref);
    return design;
}

// `define` may be NULL. Asserts that no file has a syntax error.
static Design *build_valid_design(FileOrder order, const char *define, const char *const *files) {
    g_autoptr(Frontend) frontend = create_frontend(define);
    Design *design = build_design(frontend, order, files);
    assert_int_equal(frontend_get_partial_file_count(frontend), 0);
    return design;
}

#define CALLER "module m; `BLOCK endmodule"
#define TESTER "module m;\n`ifdef X assign a = 1;\n`else assign a = 0; `endif\nendmodule"

TEST(test_macros_carry_between_named_files) {
    assert_blocks(build_valid_design(ORDERED, NULL,
                                     FILES("1.v", "`define BLOCK assign a = b;", "2.v", CALLER,
                                           "3.v", "`define BLOCK always a = b;", "4.v", CALLER)),
                  "2.v:1-1 assign, 4.v:1-1 always");
    assert_blocks(build_valid_design(ORDERED, "D",
                                     FILES("1.v", TESTER, "2.v", "`define X", "3.v", TESTER, "4.v",
                                           "`undef X", "5.v", TESTER)),
                  "1.v:3-3 assign, 3.v:2-2 assign, 5.v:3-3 assign");
    assert_blocks(build_valid_design(ORDERED, "X", FILES("1.v", "`undefineall", "2.v", TESTER)),
                  "2.v:3-3 assign");
}

TEST(test_macros_import_indirect_references) {
    const char *const cases[][2] = {
        {"`define BLOCK `INNER", NULL},
        {"`define CALL(x) `IN``x\n`define BLOCK `CALL(NER)", NULL},
        {"`define CALL(x) `x\n`define BLOCK `CALL(INNER)", NULL},
        {"`define BLOCK `ifdef INNER assign c = d; `endif", NULL},
        {"", "BLOCK=`INNER"},
    };
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(cases); i++) {
        assert_blocks(build_valid_design(i % 2, cases[i / 2][1],
                                         FILES("1.v", "`define INNER assign a = \\\n b; /* \n */",
                                               "2.v", cases[i / 2][0], "a.sv", CALLER)),
                      "1-1 assign");
    }
}

TEST(test_macros_in_directory_need_one_definition) {
    const char *assign = "`define BLOCK assign a = b;";
    assert_blocks(build_valid_design(UNORDERED, NULL,
                                     FILES("a.sv", CALLER, "b.v", assign, "c.v",
                                           "`define BLOCK assign a=b; // equal tokens")),
                  "1-1 assign");
    assert_blocks(build_valid_design(
                      UNORDERED, NULL,
                      FILES("a.sv", CALLER, "b.v", assign, "c.v", "`define BLOCK always a = b;")),
                  "");
    const char *alternatives =
        "`ifdef X\n`define BLOCK assign a = b;\n`else\n`define BLOCK always a = b;\n`endif";
    assert_blocks(build_valid_design(UNORDERED, NULL, FILES("a.sv", CALLER, "b.v", alternatives)),
                  "1-1 always");
    assert_blocks(
        build_valid_design(UNORDERED, NULL,
                           FILES("a.sv", CALLER, "b.v", alternatives, "c.v", "`define X")),
        "1-1 assign");
}

TEST(test_macros_in_directory_select_branches) {
    const char *const cases[][2] = {{"`define X", "2-2 assign"},
                                    {"`ifndef X\n`define X\n`endif", "2-2 assign"},
                                    {"`ifdef Y\n`define X\n`endif", "3-3 assign"},
                                    {"`define X\n`undef X", "3-3 assign"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_blocks(build_valid_design(UNORDERED, "D", FILES("a.sv", TESTER, "b.v", cases[i][0])),
                      cases[i][1]);
    }
}

TEST(test_macros_guarded_header_declares_in_each_file) {
    const char *text = "`include \"w.h\"\nmodule m(output [W:1] a); assign a = b; endmodule";
    for (FileOrder order = UNORDERED; order <= ORDERED; order++) {
        g_autoptr(Design) design =
            build_valid_design(order, "D",
                               FILES("1.v", text, "2.v", text, "w.h",
                                     "`ifndef G\n`define G\nparameter W = 5;\n`endif"));
        assert_int_equal(design->blocks[1].dfg.nodes[0].width, 5);
    }
}

TEST(test_macros_come_from_excluded_files) {
    MemoryTree memory;
    memory_tree_init(&memory, FILES("0.v", "`define BLOCK assign a = b;", "a.sv", CALLER));
    source_tree_exclude(&memory.tree, (char *[]){"0.v", NULL});
    g_autoptr(Frontend) frontend = create_frontend(NULL);
    Design *design = NULL;
    assert_ok(frontend_build_design(&design, frontend, &memory.tree, 0));
    g_array_unref(memory.tree.excluded_files);
    assert_blocks(design, "1-1 assign");
}

TEST(test_macros_cache_key_covers_only_imports) {
    const char *const versions[] = {"`define BLOCK `INNER\n`define INNER assign a = b;",
                                    "`define BLOCK `INNER\n`define INNER assign a = b;\n`define U",
                                    "`define BLOCK `INNER\n`define INNER always a = b;"};
    g_autoptr(Frontend) frontend = create_frontend(NULL);
    Design *designs[3];
    for (size_t i = 0; i < G_N_ELEMENTS(versions); i++) {
        designs[i] = build_design(frontend, UNORDERED, FILES("a.sv", CALLER, "b.v", versions[i]));
    }
    assert_ptr_equal(designs[0]->blocks[0].text, designs[1]->blocks[0].text);
    assert_blocks(designs[0], "1-1 assign");
    assert_blocks(designs[1], "1-1 assign");
    assert_blocks(designs[2], "1-1 always");
}

// Writes one directive or call per line. Every call is of a defined macro.
static void write_random_directives(GString *text, Random *random, int depth) {
    for (uint32_t remaining = 1 + random_below(random, 4); remaining > 0; remaining--) {
        uint32_t first = random_below(random, 4);
        uint32_t second = random_below(random, 4);
        uint32_t choice = random_below(random, depth ? 7 : 4);
        if (choice < 2) {
            g_string_append_printf(text, "`define M%u %s a = b;\n", first,
                                   choice ? "assign" : "always");
        } else if (choice == 2) {
            g_string_append_printf(text, "`undef M%u\n", first);
        } else if (choice == 3) {
            g_string_append_printf(text, "`ifdef M%u module m; `M%u endmodule `endif\n", first,
                                   first);
        } else {
            g_string_append_printf(text, "`%s M%u\n", choice % 2 ? "ifdef" : "ifndef", first);
            write_random_directives(text, random, depth - 1);
            g_string_append_printf(text, "`elsif (M%u %s !M%u)\n", second,
                                   (const char *[]){"&&", "||", "->"}[choice - 4],
                                   random_below(random, 4));
            write_random_directives(text, random, depth - 1);
            g_string_append(text, "`else\n");
            write_random_directives(text, random, depth - 1);
            g_string_append(text, "`endif\n");
        }
    }
}

// slang carries the macros through the concatenation, so it is the reference.
TEST(test_macros_named_files_equal_concatenation) {
    enum { FILE_COUNT = 6 };
    g_autoptr(Frontend) frontend = create_frontend("M0=always_comb a = b;");
    uint32_t block_count = 0;
    for (uint64_t seed = 0; seed < 100; seed++) {
        Random random = {seed};
        g_autoptr(GPtrArray) files = g_ptr_array_new_null_terminated(0, g_free, TRUE);
        g_autoptr(GString) concatenation = g_string_new(NULL);
        for (int i = 0; i < FILE_COUNT; i++) {
            GString *text = g_string_new(NULL); // padded, so that line numbers agree
            for (const char *c = concatenation->str; (c = strchr(c, '\n')); c++) {
                g_string_append_c(text, '\n');
            }
            size_t padding = text->len;
            write_random_directives(text, &random, 2);
            g_string_append(concatenation, text->str + padding);
            g_ptr_array_add(files, g_strdup_printf("%d.v", i));
            g_ptr_array_add(files, g_string_free(text, FALSE));
        }
        g_autoptr(Design) expected =
            build_design(frontend, ORDERED, FILES("a.sv", concatenation->str));
        g_autoptr(Design) actual =
            build_design(frontend, ORDERED, (const char *const *)files->pdata);
        assert_int_equal(actual->block_count, expected->block_count);
        for (uint32_t i = 0; i < expected->block_count; i++) {
            assert_int_equal(actual->blocks[i].first_line, expected->blocks[i].first_line);
            assert_int_equal(actual->blocks[i].kind, expected->blocks[i].kind);
        }
        block_count += expected->block_count;
    }
    assert_true(block_count > 100);
}

TEST(test_ifdef_inactive_branch_is_no_syntax_error) {
    const char *const cases[][2] = {
        {"`ifdef X\n`else\n!!! unsupported: a = b !!!\n`endif\nassign a = b;", "6-6 assign"},
        {"`ifdef Y\nERROR Y is unsupported\n`endif\nassign a = b;", "5-5 assign"},
        {"`ifdef Y\n`else\n`include \"v.h\"\n`endif\nassign a = `V;", "6-6 assign"},
        {"`ifdef Y\n`define W 1\n`endif\n`ifdef W assign a = `W; `endif", "5-5 assign"},
        {"assign a = 0;\n"
         "always `ifdef P @(posedge c) begin `endif `ifdef N @(negedge c) begin `endif\n"
         "q = d; `ifdef P end `elsif N end `endif",
         "2-2 assign, 3-4 always"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text =
            g_strdup_printf("`include \"x.h\" module m;\n%s\nendmodule", cases[i][0]);
        assert_blocks(
            build_valid_design(UNORDERED, NULL,
                               FILES("a.sv", text, "x.h", "`define X", "v.h", "`define V 1")),
            cases[i][1]);
    }
}

TEST(test_ifdef_expression_skips_inactive_directives) {
    assert_blocks(
        build_valid_design(
            ORDERED, "D",
            FILES("a.sv", "`ifdef (D && Y) `define X\n`endif `ifdef (!Y) " TESTER " `endif")),
        "4-4 assign");
}

TEST(test_ifdef_broken_logic_is_syntax_error) {
    assert_blocks(build_design_from_files(
                      1, BLOCK_KINDS_PAPER,
                      FILES("a.sv", "module m;\n`ifdef Y\nassign a = b; ) ]\n`endif\nendmodule")),
                  "3-3 assign");
}

TEST(test_include_missing_in_inactive_branch_is_no_gap) {
    const char *const *files = FILES("a.sv", "`ifdef X\n`include \"absent.h\"\n`endif");
    g_autoptr(Design) inactive = build_valid_design(ORDERED, "D", files);
    g_autoptr(Design) active = build_valid_design(ORDERED, "X", files);
    assert_int_equal(inactive->unread.count, 0);
    assert_int_equal(active->unread.count, 1);
}

TEST(test_include_of_macro_needs_one_string) {
    const struct {
        const char *header, *define, *expected_file;
    } cases[] = {{"`define BODY \"1.h\" // comment", NULL, "1.h"},
                 {"`define BODY \"1.h\"", "BODY=\"2.h\"", "2.h"},
                 {"`define BODY \"1.h\"\n`define BODY \"2.h\"", NULL, NULL},
                 {"`define BODY \"1.h\" x", NULL, NULL},
                 {"`define BODY", NULL, NULL},
                 {"", NULL, NULL}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Design) design = build_valid_design(
            UNORDERED, cases[i].define,
            FILES("a.sv", "`include \"0.h\"\nmodule m;\n`include `BODY\nendmodule", "0.h",
                  cases[i].header, "1.h", "assign a = 1;", "2.h", "assign a = 2;"));
        assert_int_equal(design->block_count, cases[i].expected_file != NULL);
        assert_int_equal(design->unread.count, cases[i].expected_file == NULL);
        if (cases[i].expected_file) {
            assert_string_equal(design->blocks[0].file, cases[i].expected_file);
        } else {
            assert_int_equal(design->unread.entries[0].cause, UNREAD_INCLUDE);
        }
    }
}

#define WITH_DEFINER(text)                                                                         \
    ("`define MAKE(name, body) `define name body\n`define DROP(name) `undef name\n" text)

TEST(test_macros_that_calls_define_reach_other_files) {
    const char *call = WITH_DEFINER("`MAKE(BLOCK, assign a = b;)\n");
    for (FileOrder order = UNORDERED; order <= ORDERED; order++) {
        assert_blocks(build_valid_design(order, NULL, FILES("1.v", call, "a.sv", CALLER)),
                      "1-1 assign");
        assert_blocks(build_valid_design(order, NULL,
                                         FILES("1.v", WITH_DEFINER(""), "2.v",
                                               "`MAKE(INNER, always a = b;)\n", "3.v",
                                               "`MAKE(BLOCK, `INNER)\n", "a.sv", CALLER)),
                      "1-1 always");
    }
    assert_blocks(build_valid_design(ORDERED, "D",
                                     FILES("1.v", WITH_DEFINER("`MAKE(X, 1)\n"), "2.v", TESTER,
                                           "3.v", "`DROP(X)\n", "4.v", TESTER)),
                  "2.v:2-2 assign, 4.v:3-3 assign");
    assert_blocks(build_valid_design(
                      ORDERED, NULL,
                      FILES("1.v", WITH_DEFINER("`ifdef Y\n`MAKE(BLOCK, assign a = b;)\n`endif\n"),
                            "a.sv", CALLER)),
                  "");
    assert_blocks(
        build_valid_design(ORDERED, NULL,
                           FILES("1.v", WITH_DEFINER("`MAKE(BLOCK, assign a = b;)\n`undef BLOCK\n"),
                                 "a.sv", CALLER)),
        "");
    assert_edges(
        build_valid_design(
            ORDERED, NULL,
            FILES("a.sv",
                  WITH_DEFINER(
                      "`MAKE(VALUE, b)\nmodule m; assign b = 1;\nassign a = `VALUE; endmodule"))),
        "4>5");
}

TEST(test_macros_report_unknown_values) {
    const struct {
        const char *define, *body;
        size_t gap_count;
    } cases[] = {
        {NULL, "assign a = `V; assign b = `V + 1;", 1},
        {NULL, "wire [`V-1:0] a;", 1},
        {"V=1", "assign a = `V;", 0},
        {NULL, "assign a = `__LINE__;", 0},
        {"D", "`ifdef X assign a = `V; `endif", 0},
        {NULL, "`ifdef V assign a = `V; `endif", 0},
        {NULL, "`ifndef V assign a = 0; `else assign a = `V; `endif", 0},
        {NULL, "`ifndef V assign a = `V; `endif", 1},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strdup_printf("module m; %s endmodule", cases[i].body);
        g_autoptr(Design) design =
            build_valid_design(UNORDERED, cases[i].define, FILES("a.sv", text));
        assert_int_equal(design->unread.count, cases[i].gap_count);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_macros_carry_between_named_files),
        cmocka_unit_test(test_macros_import_indirect_references),
        cmocka_unit_test(test_macros_in_directory_need_one_definition),
        cmocka_unit_test(test_macros_in_directory_select_branches),
        cmocka_unit_test(test_macros_guarded_header_declares_in_each_file),
        cmocka_unit_test(test_macros_come_from_excluded_files),
        cmocka_unit_test(test_macros_cache_key_covers_only_imports),
        cmocka_unit_test(test_macros_named_files_equal_concatenation),
        cmocka_unit_test(test_ifdef_inactive_branch_is_no_syntax_error),
        cmocka_unit_test(test_ifdef_expression_skips_inactive_directives),
        cmocka_unit_test(test_ifdef_broken_logic_is_syntax_error),
        cmocka_unit_test(test_include_of_macro_needs_one_string),
        cmocka_unit_test(test_include_missing_in_inactive_branch_is_no_gap),
        cmocka_unit_test(test_macros_that_calls_define_reach_other_files),
        cmocka_unit_test(test_macros_report_unknown_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
