// Source file selection: .gitignore, file lists and templates.
#include "base/random.h"
#include "datasets/mining/checkout.h"
#include "tests/inference/fixture.h"
#include "tests/support/runs.h"

#define LOCATE RTLENS, "locate", "--model", get_temp_path("model"), "--top=0", "Clear the count"
#define GET_RANKED_FILES(...)                                                                      \
    parse_block_files(run_process_ok(LOCATE, "--format=json", __VA_ARGS__))
#define GET_BLOCK_FILES(...) parse_block_files(run_process_ok(RTLENS, "blocks", __VA_ARGS__))

static int train_model(void **) {
    process_result_free(run_process_ok(TRAIN(RTLENS, "model")));
    return 0;
}

TEST(test_gitignore_excludes_untracked_files) {
    enter_scratch_directory("ignored");
    GIT("init");
    WRITE("build/\nout/*\n*.syn.v\n!kept.syn.v\n", ".gitignore");
    WRITE("old.sv\n", "rtl/.gitignore");
    WRITE(RTL, "rtl/a.sv", "rtl/old.sv", "rtl/a.syn.v", "rtl/kept.syn.v", "build/deep/b.sv",
          "build/tracked.sv", "out/c.sv");
    GIT("add", "-f", "build/tracked.sv");
    assert_string_equal(GET_RANKED_FILES("."), "build/tracked.sv rtl/a.sv rtl/kept.syn.v");
    assert_status_and_message(run_process(LOCATE), 0, "excluded: 4 ignored");
    assert_string_equal(GET_RANKED_FILES("rtl", "rtl/old.sv"),
                        "rtl/a.sv rtl/kept.syn.v rtl/old.sv");
    assert_string_equal(GET_RANKED_FILES("build", "out"),
                        "build/deep/b.sv build/tracked.sv out/c.sv");
    assert_status_and_message(run_process(LOCATE, ".", "out", "rtl/old.sv"), 0,
                              "excluded: 2 ignored");
    enter_scratch_directory("ignored/rtl");
    assert_string_equal(GET_RANKED_FILES("."), "a.sv kept.syn.v");
}

TEST(test_gitignore_uses_innermost_checkout) {
    enter_scratch_directory("workspace");
    WRITE("*.v\n", ".gitignore", "outer/.gitignore");
    WRITE("*.sv\n", "outer/inner/.gitignore");
    WRITE(RTL, "loose.v", "outer/a.v", "outer/a.sv", "outer/inner/b.v", "outer/inner/b.sv");
    GIT("init", "outer");
    GIT("init", "outer/inner");
    assert_string_equal(GET_RANKED_FILES("."), "loose.v outer/a.sv outer/inner/b.v");
    WRITE("damaged", "outer/.git/index");
    assert_status_and_message(run_process(LOCATE), 0, "continuing without its .gitignore");
    assert_string_equal(GET_RANKED_FILES("."), "loose.v outer/a.sv outer/a.v outer/inner/b.v");
}

TEST(test_gitignore_files_are_only_include_fallbacks) {
    enter_scratch_directory("included");
    GIT("init");
    WRITE("build\n", ".gitignore");
    WRITE("module m;\n`include \"made.svh\"\n`include \"both.svh\"\nendmodule\n", "rtl/a.sv");
    WRITE("assign y = 0;\n", "build/made.svh", "build/both.svh", "include/both.svh",
          "build/huge.v");
    assert_int_equal(truncate("build/huge.v", MAX_SOURCE_BYTES + 1), 0);
    g_autoptr(ProcessResult) result = run_process_ok(LOCATE);
    assert_null(strstr(result->err, "huge.v"));
    assert_string_equal(GET_RANKED_FILES("."), "build/made.svh include/both.svh");
}

TEST(test_checkout_matches_git_ls_files) {
    const char *const rules[] = {"a/",       "/b",        "*.v",     "x.*",
                                 "a/*/y.sv", "**/b/x.sv", "[xy].sv", "b/**"};
    const char *const directories[] = {".", "a", "b", "a/b", "b/a", "a/b/a"};
    const char *const names[] = {"x.sv", "y.sv", "z.v", "z.sv"};
    for (uint64_t seed = 0; seed < 20; seed++) {
        Random random = {seed};
        g_autofree char *name = g_strdup_printf("random-%u", (unsigned)seed);
        enter_scratch_directory(name);
        GIT("init");
        WRITE(RTL, "top.sv");
        for (int i = 0; i < 16; i++) {
            const char *directory = directories[random_below(&random, G_N_ELEMENTS(directories))];
            const char *file =
                i < 3 ? ".gitignore" : names[random_below(&random, G_N_ELEMENTS(names))];
            g_autofree char *path = g_build_filename(directory, file, NULL);
            WRITE(i < 3 ? rules[random_below(&random, G_N_ELEMENTS(rules))] : RTL, path);
            if (i >= 14) {
                GIT("add", "-f", path);
            }
        }
        g_autoptr(ProcessResult) listed =
            run_process_ok("git", "ls-files", "-co", "--exclude-standard", "*v");
        GStrv lines = g_strsplit(g_strchomp(listed->out), "\n", -1);
        g_autoptr(SourceTree) tree = NULL;
        assert_ok(checkout_open_sources(&tree, (char *[]){".", NULL}, NULL));
        GPtrArray *actual = g_ptr_array_new();
        for (size_t i = 0; i < tree->file_count; i++) {
            g_ptr_array_add(actual, g_strdup(tree->files[i].path));
        }
        assert_string_equal(join_sorted(actual), join_sorted(g_ptr_array_new_take_null_terminated(
                                                     (void **)lines, NULL)));
    }
}

TEST(test_file_list_parses_simulator_syntax) {
    enter_scratch_directory("lists");
    WRITE(RTL, "a.sv", "x+y/b.sv", "x+y/c.sv", "x+y/d.sv", "my rtl/e.sv", "lib/f.v", "cells/g.v",
          "ip/h.sv", "ip/more/i.sv", "j.sv", "tb/k.sv", "unlisted.sv");
    WRITE(
        "\xEF\xBB\xBF// unlisted.sv\r\n\r\na.sv # unlisted.sv\r\n/* unlisted.sv\r\n*/ $SRC/b.sv\r\n"
        "${SRC}//c.sv \\\r\n$(SRC)/d.sv \"my rtl/e.sv\"\r\n-v lib/f.v -y cells +libext+.v\r\n"
        "-timescale 1ns/1ps -sv tb/k.sv dpi.cpp\r\n-F ip/ip.f -F ip/ip.f a.sv",
        "sim/all.f");
    WRITE("../ip/h.sv more/*.sv -f plain.f\n", "ip/ip.f");
    WRITE("j.sv\n", "ip/plain.f");
    g_setenv("SRC", "x+y", TRUE);
    const char *expected = "a.sv cells/g.v ip/h.sv ip/more/i.sv j.sv lib/f.v my rtl/e.sv tb/k.sv "
                           "x+y/b.sv x+y/c.sv x+y/d.sv";
    assert_string_equal(GET_BLOCK_FILES("-f", "sim/all.f"), expected);
    assert_string_equal(GET_RANKED_FILES("-f", "sim/all.f"), expected);
    assert_string_equal(GET_BLOCK_FILES("-F", "ip/ip.f", "-f", "ip/plain.f", "a.sv"),
                        "a.sv ip/h.sv ip/more/i.sv j.sv");
    g_autoptr(ProcessResult) result = run_process_ok(RTLENS, "graph", "-f", "sim/all.f");
    assert_contains(result->err, "-timescale (sim/all.f:9), -sv");
    assert_string_equal(strchr(result->err, '\n'), "\n");
}

TEST(test_file_list_sets_macros_and_include_directories) {
    enter_scratch_directory("macros");
    WRITE("module m;\n`ifdef A\n`include \"a.svh\"\n`endif\n`ifdef B\n`include \"b.svh\"\n`endif\n"
          "`ifdef C\nassign c = 0;\n`endif\n`BODY\nendmodule\n",
          "ip/m.sv");
    WRITE("assign y = 0;\n", "ip/one/a.svh", "ip/t+o/b.svh");
    WRITE("+incdir+one+\"t+o\"+absent+ +define+A=8'hff+B=$clog2(4) +define+BODY=\n"
          "+define+BODY=\"assign s = 1 + 2;\" m.sv\n",
          "ip/m.f");
    assert_string_equal(GET_BLOCK_FILES("-F", "ip/m.f"), "ip/m.sv ip/one/a.svh ip/t+o/b.svh");
    assert_string_equal(GET_RANKED_FILES("-F", "ip/m.f", "-D", "BODY="),
                        "ip/one/a.svh ip/t+o/b.svh");
    assert_status_and_message(run_process(RTLENS, "blocks", "-F", "ip/m.f"), 0,
                              "ip/m.f:1: the directory ip/absent");
}

TEST(test_file_list_carries_macros_in_list_order) {
    enter_scratch_directory("order");
    WRITE("`define BODY assign y = 0;\n", "z.v");
    WRITE("`define BODY\n", "b.v");
    WRITE("module m; `BODY endmodule\n", "a.v", "c.v", "cells/d.v");
    WRITE("-y cells z.v a.v b.v c.v z.v\n", "list.f");
    assert_string_equal(GET_BLOCK_FILES("-f", "list.f"), "a.v cells/d.v");
    for (int run = 0; run < 2; run++) { // the second run reads the cache
        assert_string_equal(GET_RANKED_FILES("-f", "list.f"), "a.v cells/d.v");
    }
    assert_string_equal(GET_RANKED_FILES("b.v", "a.v", "z.v", "c.v"), "c.v");
}

TEST(test_file_list_separates_option_values_from_sources) {
    enter_scratch_directory("options");
    WRITE(RTL, "x.vp", "cells/a.vlib", "cells/b.txt", "out.v");
    WRITE("module m;\n`ifndef X `ifdef A `ifdef B assign y = 0; `endif `endif `endif\nendmodule",
          "m.v");
    WRITE("set x 1\n", "setup.cfg");
    WRITE("-sverilog x.vp -CFLAGS -DX -o out.v -config setup.cfg -y cells +libext+.v+.vlib\n"
          "--define-macro A --define-macro=B=1 m.v\n",
          "list.f");
    assert_string_equal(GET_BLOCK_FILES("-f", "list.f"), "cells/a.vlib m.v x.vp");
}

TEST(test_named_file_must_be_rtl) {
    enter_scratch_directory("formats");
    WRITE(RTL, "a.sv");
    const struct {
        const char *path, *content;
        size_t size;
        const char *message;
    } cases[] = {
        {"little.v", "\xFF\xFEm\0o\0", 6, "little.v is encoded as UTF-16"},
        {"big.v", "\0m\0o", 4, "big.v is encoded as UTF-16"},
        {"program.v", "\177ELF\0", 5, "it is a binary file"},
        {"core.vhd", "entity", 6, "it is VHDL"},
        {"list.f", "a.sv", 4, "pass it with -f"},
        {"README", "A module.", 9, "README is not Verilog or SystemVerilog"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_ok(file_write(cases[i].path, cases[i].content, cases[i].size));
        assert_status_and_message(run_process(RTLENS, "blocks", "a.sv", cases[i].path), 2,
                                  cases[i].message);
    }
    assert_string_equal(GET_BLOCK_FILES("."), "a.sv");
    assert_status_and_message(run_process(RTLENS, "locate", "--model=lite", "--batch", "little.v"),
                              2, "UTF-16");
}

TEST(test_file_list_errors_report_line_and_cause) {
    enter_scratch_directory("bad");
    WRITE(RTL, "a.sv", "sim/b.sv");
    WRITE("\n\n-f ./sim/list.f\n", "other.f");
    const char *const cases[][2] = {
        {"a.sv\nabsent.sv", "sim/list.f:2: cannot read absent.sv: No such file"},
        {"b.sv", "pass it with -F"},
        {"/*\n*/ -f absent.f", "sim/list.f:2: cannot read absent.f"},
        {"-f other.f", "other.f:3: the lists form a cycle"},
        {"a.sv -v", "sim/list.f:1: -v needs a value"},
        {"${RTLENS_UNSET}/a.sv", "sim/list.f:1: the environment variable RTLENS_UNSET is not set"},
        {"\n\"a.sv\n\"", "sim/list.f:2: unterminated \" quote"},
        {"a.sv\n/* b.sv", "sim/list.f:2: unterminated /* comment"},
        {"+define+1A", "sim/list.f:1: invalid macro definition '1A'; expected NAME or NAME=VALUE"},
        {"// nothing", "sim/list.f: the list names no file"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        WRITE(cases[i][0], "sim/list.f");
        assert_status_and_message(run_process(RTLENS, "blocks", "-f", "sim/list.f"), 2,
                                  cases[i][1]);
    }
    assert_ok(file_write("wide.f", "a\0.\0v\0", 6));
    assert_status_and_message(run_process(RTLENS, "blocks", "-f", "wide.f"), 2, "UTF-16");
    assert_status_and_message(run_process(LOCATE, "-f", "other.f", "--rev=HEAD"), 2,
                              "cannot be combined with --rev");
}

#define TEMPLATES "hw/ip_templates/x/rtl/"
#define TOP_A "hw/top_a/ip_autogen/x/rtl/"
#define TOP_B "hw/top_b/ip_autogen/x/rtl/"
#define COPY(top) top "x.sv<" TEMPLATES "x.sv.tpl"
#define WRAPPER "hw/top_b/rtl/autogen/top_b.sv<hw/top_b/templates/top_b.sv.tpl"

TEST(test_template_is_represented_by_one_copy) {
    enter_scratch_directory("templates");
    WRITE("module ${name};\n% endfor\n", TEMPLATES "x.sv.tpl", TEMPLATES "x_reg_top.sv.tpl",
          TEMPLATES "unused.sv.tpl", "hw/top_b/templates/top_b.sv.tpl",
          "hw/ip_templates/x/dv/t.sv.tpl");
    WRITE(RTL, TEMPLATES "plain.sv", TOP_A "plain.sv", TOP_B "plain.sv", TOP_A "x.sv", TOP_B "x.sv",
          TOP_A "x_reg_top.sv", TOP_B "x_reg_pkg.sv", "hw/top_a/ip_autogen/x/dv/t.sv",
          "hw/top_b/rtl/autogen/top_b.sv", "hw/top_b/rtl/autogen/bus.sv");
    GIT("init");
    GIT("add", ".");
    GIT("commit", "-m", "Add a chip");
    const char *const cases[][3] = {
        {".", ".", TEMPLATES "plain.sv " COPY(TOP_A) " " WRAPPER},
        {TEMPLATES, TEMPLATES, TEMPLATES "plain.sv " COPY(TOP_A)},
        {TEMPLATES "x.sv.tpl", TEMPLATES "x.sv.tpl", COPY(TOP_A)},
        {"hw/top_b", "hw/top_b", TOP_B "plain.sv<" TEMPLATES "plain.sv " COPY(TOP_B) " " WRAPPER},
        {"hw/top_b", TEMPLATES, TEMPLATES "plain.sv " COPY(TOP_B) " " WRAPPER},
        {"hw", TOP_B, TEMPLATES "plain.sv " COPY(TOP_B) " " WRAPPER},
        {TOP_A "x.sv", TOP_B "x.sv", COPY(TOP_A) " " COPY(TOP_B)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_string_equal(GET_RANKED_FILES(cases[i][0], cases[i][1]), cases[i][2]);
        assert_string_equal(GET_RANKED_FILES("--rev=HEAD", cases[i][0], cases[i][1]), cases[i][2]);
    }
    g_autoptr(ProcessResult) result = run_process_ok(LOCATE);
    assert_contains(result->out, TEMPLATES "x.sv.tpl");
    assert_contains(result->err, "7 generated and 1 .tpl with no generated copy");
    enter_scratch_directory("templates/" TEMPLATES);
    assert_string_equal(GET_RANKED_FILES("."),
                        "../../../top_a/ip_autogen/x/rtl/x.sv<x.sv.tpl plain.sv");
}

TEST(test_template_selects_ignored_sibling_copy) {
    enter_scratch_directory("beside");
    GIT("init");
    WRITE("*.sv\n", ".gitignore");
    WRITE(RTL, "a.sv.tpl", "a.sv", "b.sv");
    assert_string_equal(GET_RANKED_FILES("."), "a.sv<a.sv.tpl");
    assert_status_and_message(run_process(LOCATE), 0, "excluded: 1 ignored");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_gitignore_excludes_untracked_files),
        cmocka_unit_test(test_gitignore_uses_innermost_checkout),
        cmocka_unit_test(test_gitignore_files_are_only_include_fallbacks),
        cmocka_unit_test(test_checkout_matches_git_ls_files),
        cmocka_unit_test(test_file_list_parses_simulator_syntax),
        cmocka_unit_test(test_file_list_sets_macros_and_include_directories),
        cmocka_unit_test(test_file_list_carries_macros_in_list_order),
        cmocka_unit_test(test_file_list_separates_option_values_from_sources),
        cmocka_unit_test(test_named_file_must_be_rtl),
        cmocka_unit_test(test_file_list_errors_report_line_and_cause),
        cmocka_unit_test(test_template_is_represented_by_one_copy),
        cmocka_unit_test(test_template_selects_ignored_sibling_copy),
    };
    return cmocka_run_group_tests(tests, train_model, NULL);
}
