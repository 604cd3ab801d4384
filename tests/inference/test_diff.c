// `rtlens locate --diff`.
#include "tests/inference/fixture.h"

#define LOCATE_DIFF RTLENS, "locate", "--format=json", "--diff=../change.diff"
#define HEADER "--- a/rtl/counter.sv\n+++ b/rtl/counter.sv\n"
#define COUNTER(header, extra_port)                                                                \
    "module counter " header "(\n  input  logic clk,\n" extra_port "  input  logic enable,\n"      \
    "  output logic [7:0] count\n);\n\n  always_ff @(posedge clk) begin\n"                         \
    "    if (enable) count <= count + 1;\n  end\n\nendmodule\n"

static const char port_diff[] = HEADER "@@ -2,2 +2,3 @@\n"
                                       "   input  logic clk,\n"
                                       "+  input  logic clear,\n"
                                       "   input  logic enable,\n";

static void write_design(const char *name, const char *counter, const char *diff) {
    enter_scratch_directory(name);
    WRITE(diff, "../change.diff");
    WRITE(counter, "rtl/counter.sv");
    WRITE("module top (input logic clk, input logic run, output logic [7:0] ticks);\n\n"
          "  counter u_counter (\n    .clk(clk),\n    .enable(run),\n    .count(ticks)\n  "
          ");\n\nendmodule\n",
          "rtl/top.sv");
    WRITE("module other (input logic x, output logic y);\n  assign y = x;\nendmodule\n",
          "rtl/other.sv");
}

// Whether the first site contains `line` of `file`.
static bool has_site(const char *file, int line) {
    g_autoptr(ProcessResult) result = run_process_ok(LOCATE_DIFF, "--top=1");
    g_autoptr(json_t) lines = parse_json_lines(result->out);
    const json_t *sites = json_object_get(json_array_get(lines, 0), "sites");
    for (size_t i = 0; i < json_array_size(sites); i++) {
        const json_t *site = json_array_get(sites, i);
        if (g_str_has_suffix(json_string_value(json_object_get(site, "file")), file) &&
            json_integer_value(json_object_get(site, "first_line")) <= line &&
            json_integer_value(json_object_get(site, "last_line")) >= line) {
            return true;
        }
    }
    return false;
}

TEST(test_diff_finds_instance_of_edited_port_list) {
    write_design("unapplied", COUNTER("", ""), port_diff);
    assert_true(has_site("top.sv", 6));
    g_autoptr(ProcessResult) text =
        run_process_ok(RTLENS, "locate", "--diff", "../change.diff", "rtl");
    assert_contains(text->out, "rtl/top.sv:");
}

TEST(test_diff_accepts_applied_and_moved_hunks) {
    write_design(
        "applied", "// moved\r\n" COUNTER("import p::*;\r\n", "  input  logic clear,\r\n"),
        "\xEF\xBB\xBF"
        "diff --git a b\r\n" HEADER "@@ -2,2 +2,3 @@\r\n   input  logic clk,\r\n+  input  logic "
        "clear,\r\n   input  logic enable,\r\n"
        "--- a/gone.sv\n+++ b/gone.sv\n@@ -1 +1 @@\n-a\n+b\n\\ No newline at end of file\n");
    assert_true(has_site("top.sv", 6));
    g_autoptr(ProcessResult) result = run_process_ok(LOCATE_DIFF);
    assert_contains(result->out, "\"file\":\"b/gone.sv\"");
}

TEST(test_diff_finds_reader_of_widened_signal) {
    g_autoptr(GString) text = g_string_new("module counter;\n  logic [3:0] level;\n");
    for (int i = 0; i < 90; i++) {
        g_string_append_printf(
            text, i == 50 ? "  assign full = level == 4'hf;\n" : "  assign out%d = in%d;\n", i, i);
    }
    write_design("widened", g_string_append(text, "endmodule\n")->str,
                 HEADER "@@ -2 +2 @@\n-  logic [3:0] level;\n+  logic [4:0] level;\n");
    assert_true(has_site("counter.sv", 53));
}

TEST(test_diff_rejects_bad_input) {
    const char *const cases[][2] = {
        {"Add a port\n", "has no hunk"},
        {"@@ -1 +1 @@\n-a\n+b\n", "line 1 of the diff: expected"},
        {HEADER "@@ -1,2 +1 @@\n-a\n", "line counts of its header, on line 3"},
        {HEADER "@@ -1 +1 @@\n-a\n+b\n", "neither before nor after"},
        {HEADER "@@ -5,0 +6 @@\n+// A comment.\n", "changes no code"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        write_design("errors", COUNTER("", ""), cases[i][0]);
        assert_status_and_message(run_process(LOCATE_DIFF), 2, cases[i][1]);
    }
    assert_status_and_message(run_process(LOCATE_DIFF, "--model=lite"), 2, "cannot be combined");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_diff_finds_instance_of_edited_port_list),
        cmocka_unit_test(test_diff_accepts_applied_and_moved_hunks),
        cmocka_unit_test(test_diff_finds_reader_of_widened_signal),
        cmocka_unit_test(test_diff_rejects_bad_input),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
