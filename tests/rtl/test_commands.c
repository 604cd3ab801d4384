// `rtlens blocks` and `rtlens graph`, on tests/inputs and on trees of files.
#include "base/file.h"
#include "tests/support/support.h"

#include <unistd.h>

#define INPUTS SOURCE_DIR "/tests/inputs"

static const char program[] = RTLENS;
static const char one_block[] = "module m; assign a = b; endmodule\n";

// Appends the block's path, relative to `directory`, and its first line.
static void append_location(GString *table, const json_t *block, const char *directory) {
    const char *file = json_string_value(json_object_get(block, "file"));
    g_string_append_printf(table, "%s\t%d", file + strlen(directory) + 1,
                           (int)json_integer_value(json_object_get(block, "first_line")));
}

// Formats the blocks as in expected.tsv. Frees `result`.
static char *format_block_table(ProcessResult *result, const char *directory) {
    g_autoptr(json_t) blocks = parse_json_lines(result->out);
    process_result_free(result);
    GString *table = g_string_new("");
    for (size_t i = 0; i < json_array_size(blocks); i++) {
        const json_t *block = json_array_get(blocks, i);
        append_location(table, block, directory);
        g_string_append_printf(table, "\t%d\t%s\n",
                               (int)json_integer_value(json_object_get(block, "last_line")),
                               json_string_value(json_object_get(block, "kind")));
    }
    return g_string_free(table, FALSE);
}

static void assert_has_edges(const char *directory, const char *expected) {
    g_autoptr(ProcessResult) result = run_process_ok(program, "graph", directory);
    g_autoptr(json_t) edges = parse_json_lines(result->out);
    g_autoptr(GString) table = g_string_new("\n");
    for (size_t i = 0; i < json_array_size(edges); i++) {
        append_location(table, json_object_get(json_array_get(edges, i), "from"), directory);
        g_string_append_c(table, '\t');
        append_location(table, json_object_get(json_array_get(edges, i), "to"), directory);
        g_string_append_c(table, '\n');
    }
    g_auto(GStrv) lines = g_strsplit(expected, "\n", -1);
    for (char **line = lines; *line && **line; line++) {
        g_autofree char *delimited_line = g_strdup_printf("\n%s\n", *line);
        assert_contains(table->str, delimited_line);
    }
}

static char *read_if_present(const char *directory, const char *name) {
    g_autofree char *path = g_build_filename(directory, name, NULL);
    char *text = NULL;
    return file_read(&text, NULL, path) == STATUS_OK ? text : NULL;
}

TEST(test_commands_match_expected_tables) {
    g_autoptr(GDir) inputs = g_dir_open(INPUTS, 0, NULL);
    int table_count = 0;
    for (const char *name; (name = g_dir_read_name(inputs));) {
        g_autofree char *directory = g_build_filename(INPUTS, name, NULL);
        g_autofree char *blocks = read_if_present(directory, "expected.tsv");
        g_autofree char *edges = read_if_present(directory, "edges.tsv");
        if (blocks) {
            g_autofree char *actual =
                format_block_table(run_process_ok(program, "blocks", directory), directory);
            assert_string_equal(actual, blocks);
        }
        if (edges) {
            assert_has_edges(directory, edges);
        }
        table_count += (blocks != NULL) + (edges != NULL);
    }
    assert_true(table_count >= 14);
}

TEST(test_diagnostics_report_file_and_line) {
    write_temp_file("faults/clean.sv", one_block);
    write_temp_file("faults/typo.sv", "module m;\n\nassign a = ;\nendmodule\n");
    write_temp_file("faults/comment.sv",
                    "module m; endmodule\n/* never closed\nmodule n; endmodule");
    write_temp_file("faults/open.sv", "module m;\n`ifdef A\nendmodule\n");
    write_temp_file("faults/outer.sv", "module m;\n`include \"inner.svh\"\nendmodule\n");
    write_temp_file("faults/inner.svh", "\n\n\nassign = 1;\n");
    assert_ok(file_write(get_temp_path("faults/wide.sv"), "\xFF\xFEm\0o\0d\0", 8));
    g_autoptr(ProcessResult) result =
        run_process_ok(program, "blocks", "-D", "B", get_temp_path("faults"));
    g_autoptr(ProcessResult) encrypted =
        run_process_ok(program, "blocks", INPUTS "/pragma-protect");
    g_autoptr(ProcessResult) incomplete =
        run_process_ok(program, "blocks", INPUTS "/missing-include");
    assert_contains(result->err, "typo.sv:3: syntax error");
    assert_contains(result->err, "comment.sv:3: unterminated block comment");
    assert_contains(result->err, "open.sv:2: unterminated `ifdef");
    assert_contains(result->err, "inner.svh:4: syntax error");
    assert_contains(result->err, "wide.sv:1: the file is encoded as UTF-16");
    assert_contains(encrypted->err, "meter.sv:3: encrypted");
    assert_contains(incomplete->err,
                    "lift.sv:1: cannot find the include \"site/lift_settings.svh\"");
    assert_null(strstr(result->err, "clean.sv")); // an input's name, not message text
}

TEST(test_diagnostics_cover_headers_and_branches) {
    write_temp_file("headers/sealed.inc",
                    "\n`protected\nQx(7\n`endprotected\n`include \"gone.h\"\n");
    write_temp_file("headers/m.sv", "module m;\n`include \"sealed.inc\"\nendmodule\n");
    write_temp_file("headers/open.sv", "module n;\n`ifdef A\n`endif\n`ifdef B\nendmodule\n");
    write_temp_file("headers/late.v",
                    "// a; `protected\nmodule p; `protected\nQx(7\n`endprotected\nendmodule\n");
    g_autoptr(ProcessResult) result = run_process_ok(program, "blocks", get_temp_path("headers"));
    assert_contains(result->err, "late.v:2: encrypted text");
    assert_contains(result->err, "sealed.inc:2: encrypted text");
    assert_contains(result->err, "sealed.inc:5: cannot find the include \"gone.h\"");
    assert_contains(result->err, "open.sv:4: unterminated `ifdef");
}

TEST(test_traversal_lists_sorted_unique_files) {
    const char *directory = get_temp_path("walk");
    write_temp_file("walk/z.V", one_block);
    write_temp_file("walk/deep/b.sv", one_block);
    write_temp_file("walk/.git/hidden.sv", one_block);
    write_temp_file("walk/notes.txt", one_block);
    write_temp_file("walk/empty.sv", "");
    assert_int_equal(symlink("..", get_temp_path("walk/deep/loop")), 0);
    assert_int_equal(symlink("deep/b.sv", get_temp_path("walk/alias.sv")), 0);
    assert_int_equal(symlink("nowhere", get_temp_path("walk/dangling.sv")), 0);
    ProcessResult *result = run_process_ok(program, "blocks", directory, directory);
    assert_contains(result->err, "dangling.sv");
    g_autofree char *actual = format_block_table(result, directory);
    assert_string_equal(actual, "deep/b.sv\t1\t1\tassign\nz.V\t1\t1\tassign\n");
}

static void assert_first_kind(ProcessResult *result, const char *kind) {
    g_autoptr(json_t) blocks = parse_json_lines(result->out);
    assert_string_equal(json_string_value(json_object_get(json_array_get(blocks, 0), "kind")),
                        kind);
    process_result_free(result);
}

TEST(test_include_search_order) {
    const char *tree = get_temp_path("order/tree");
    write_temp_file("order/tree/ip/rtl/m.sv", "`include \"k.inc\"\nmodule m; `K a = b; endmodule");
    write_temp_file("order/tree/another/k.inc", "`define K always_latch");
    write_temp_file("order/tree/ip/headers/k.inc", "`define K always");
    assert_first_kind(run_process_ok(program, "blocks", tree), "always");
    write_temp_file("order/given/k.inc", "`define K always_comb");
    assert_first_kind(run_process_ok(program, "blocks", "-I", get_temp_path("order/given"), tree),
                      "always_comb");
    write_temp_file("order/tree/ip/rtl/k.inc", "`define K assign");
    assert_first_kind(run_process_ok(program, "blocks", "-I", get_temp_path("order/given"), tree),
                      "assign");
}

TEST(test_options_filter_blocks) {
    const char *file = write_temp_file(
        "options.sv",
        "module m; `ifndef A sub u(); `else wire a = b; `endif assign c = d; endmodule");
    assert_first_kind(run_process_ok(program, "blocks", "--format", "json", file), "assign");
    assert_first_kind(run_process_ok(program, "blocks", "--kinds", "net_assign,instance", file),
                      "instance");
    assert_first_kind(
        run_process_ok(program, "blocks", "--kinds", "net_assign,instance", "-DA", file),
        "net_assign");
}

TEST(test_file_list_accepts_uppercase_options) {
    write_temp_file("capitals/headers/k.inc", "`define K always");
    write_temp_file(
        "capitals/rtl/m.sv",
        "`include \"k.inc\"\nmodule m; `ifndef A assign `else `K `endif a = b; endmodule");
    const char *list = write_temp_file("capitals/all.f", "-INCDIR headers -DEFINE A rtl/m.sv");
    assert_first_kind(run_process_ok(program, "blocks", "-F", list), "always");
}

static void assert_rejected(ProcessResult *result, const char *expected_message) {
    assert_int_equal(result->exit_status, 2);
    assert_contains(result->err, expected_message);
    assert_string_equal(result->out, "");
    process_result_free(result);
}

TEST(test_commands_reject_invalid_arguments) {
    const char *file = write_temp_file("good.sv", one_block);
    write_temp_file("prose/notes.txt", "");
    assert_rejected(run_process(program, "blocks"), "usage");
    assert_rejected(run_process(program, "blocks", file, get_temp_path("absent")),
                    "absent: No such file");
    assert_rejected(run_process(program, "graph", get_temp_path("prose")), "no RTL");
    assert_rejected(run_process(program, "blocks", "--kinds", "wire", file),
                    "unknown block kind 'wire'");
    assert_rejected(run_process(program, "blocks", "--format", "dot", file), "--format");
    assert_rejected(run_process(program, "blocks", "-D", "1 2", file), "NAME=VALUE");
    assert_rejected(run_process(program, "blocks", "-I", get_temp_path("absent"), file),
                    "include directory");
    const char *huge = write_temp_file("huge.sv", "");
    assert_int_equal(truncate(huge, 129 << 20), 0);
    assert_rejected(run_process(program, "blocks", huge), "128 MiB");
}

TEST(test_graph_escapes_names) {
    const char *file =
        write_temp_file("a\"b\\N&lt;.sv", "module \\m\"] ; assign a = 1;\n"
                                          "always_ff @(posedge a) b <= 1; endmodule");
    g_autoptr(ProcessResult) json = run_process_ok(program, "graph", file);
    g_autoptr(json_t) edges = parse_json_lines(json->out);
    const json_t *edge = json_array_get(edges, 0);
    assert_string_equal(json_string_value(json_object_get(json_object_get(edge, "to"), "file")),
                        file);
    assert_string_equal(json_string_value(json_object_get(edge, "role")), "clock");
    assert_string_equal(json_string_value(json_object_get(edge, "timing")), "combinational");

    g_autoptr(ProcessResult) dot = run_process_ok(program, "graph", "--format", "dot", file);
    assert_contains(dot->out, "b0 [label=\"assign in m\\\"]\\n");
    assert_contains(dot->out, "a\\\"b\\\\N&amp;lt;.sv:1-1\"];");
    assert_contains(dot->out, "b0 -> b1 [label=\"clock\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_commands_match_expected_tables),
        cmocka_unit_test(test_diagnostics_report_file_and_line),
        cmocka_unit_test(test_traversal_lists_sorted_unique_files),
        cmocka_unit_test(test_include_search_order),
        cmocka_unit_test(test_options_filter_blocks),
        cmocka_unit_test(test_commands_reject_invalid_arguments),
        cmocka_unit_test(test_graph_escapes_names),
        cmocka_unit_test(test_diagnostics_cover_headers_and_branches),
        cmocka_unit_test(test_file_list_accepts_uppercase_options),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
