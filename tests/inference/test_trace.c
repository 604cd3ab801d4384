// `rtlens trace`, on small designs whose answers can be read off their text.
#include "tests/inference/fixture.h"

#define TRACE(...) list_steps(run_process_ok(RTLENS, "trace", "--format=json", __VA_ARGS__))
#define LOADS "--direction=loads"

static const char *get_string(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

// Takes ownership of `result`. Returns each step's "SIGNAL:LINE", followed by any end or edit.
static const char *list_steps(ProcessResult *result) {
    g_autoptr(json_t) steps = parse_json_lines(result->out);
    process_result_free(result);
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i);
        const char *note = get_string(step, json_object_get(step, "end") ? "end" : "edit");
        g_string_append_printf(text, "%s%s:%d%s%s", i ? " " : "", get_string(step, "signal"),
                               (int)json_integer_value(json_object_get(step, "line")),
                               note ? "=" : "", note ? note : "");
    }
    return g_intern_string(text->str);
}

static void write_design(const char *name, const char *text) {
    enter_scratch_directory(name);
    WRITE(text, "top.sv");
}

static const char two_registers[] = "module flop(input clk, rst_n, d, output logic q);\n"
                                    "  always_ff @(posedge clk or negedge rst_n)\n"
                                    "    if (!rst_n) q <= 0;\n"
                                    "    else q <= d;\n"
                                    "endmodule\n"
                                    "module top(input clk, rst_n, a, b, output y, z);\n"
                                    "  wire qa, qb;\n"
                                    "  flop u_a(.clk, .rst_n, .d(a), .q(qa));\n"
                                    "  flop u_b(clk, rst_n, b, qb);\n"
                                    "  assign y = ~qa;\n"
                                    "  assign z = ~qb;\n"
                                    "endmodule\n";

TEST(test_trace_keeps_instances_apart) {
    write_design("instances", two_registers);
    assert_string_equal(TRACE("y"), "y:10 qa:8 q:3 q:4 d:8 a:6=input");
    assert_string_equal(TRACE("y", "--depth=1"), "y:10");
    assert_string_equal(TRACE("b", LOADS), "b:9 d:4 q:9 qb:11 z:6=output");
    assert_string_equal(TRACE("flop.d"), "d:8 a:6=input d:9 b:6=input");
    assert_string_equal(TRACE("top.u_b.d"), "d:9 b:6=input");
    assert_string_equal(TRACE("u_b.d"), "d:9 b:6=input");
}

TEST(test_trace_prints_a_tree_and_blocks) {
    write_design("output", two_registers);
    g_autoptr(ProcessResult) text = run_process_ok(RTLENS, "trace", "z", "--depth=2", "top.sv");
    assert_string_equal(text->out, "top.sv:6: drivers of top.z\n"
                                   "  top.sv:11: z | assign z = ~qb;\n"
                                   "    top.sv:9: qb | flop u_b(clk, rst_n, b, qb);\n"
                                   "      top.sv:3: u_b.q (register) | if (!rst_n) q <= 0;\n"
                                   "      top.sv:4: u_b.q (register) | else q <= d;\n");
    g_autoptr(ProcessResult) json = run_process_ok(RTLENS, "trace", "z", "--format=json", "top.sv");
    g_autoptr(json_t) steps = parse_json_lines(json->out);
    g_autofree char *step = json_to_string(json_array_get(steps, 3));
    assert_contains(step, "\"depth\":2");
    assert_contains(step, "\"parent\":1");
    assert_contains(step, "\"timing\":\"sequential\"");
    assert_string_equal(get_string(json_object_get(json_array_get(steps, 3), "from"), "kind"),
                        "always_ff");
    assert_string_equal(get_string(json_object_get(json_array_get(steps, 3), "to"), "kind"),
                        "instance");
    assert_true(json_is_array(json_object_get(json_array_get(steps, 0), "unread")));
}

TEST(test_trace_leaves_out_clocks_and_resets) {
    write_design("clocks", "module top(input clk, rst, clear, d,\n"
                           "  output reg q);\n"
                           "  always @(posedge clk) if (rst || clear) q <= 0;\n"
                           "endmodule\n");
    assert_string_equal(TRACE("q"), "q:3 clear:1=input");
    assert_string_equal(TRACE("q", "--clocks"), "q:3 rst:1=input clear:1=input clk:1=input");
    assert_string_equal(TRACE("clk", LOADS), "clk:3 q:2=output");
}

TEST(test_trace_separates_the_statements_of_a_block) {
    write_design("statements",
                 "module top(input s, t, a, b, input [3:0] v, output logic x, y, p);\n"
                 "  logic g;\n"
                 "  function automatic f(input i); return i & g; endfunction\n"
                 "  always_comb begin\n"
                 "    if (s) x = a;\n"
                 "    case (1'b1) t: ;\n"
                 "      default: y = f(b);\n"
                 "    endcase\n"
                 "    for (int i = 0; i < 4; i++) p ^= v[i];\n"
                 "  end\n"
                 "endmodule\n");
    assert_string_equal(TRACE("x"), "x:5 a:1=input s:1=input");
    assert_string_equal(TRACE("y"), "y:7 g:2=undriven b:1=input t:1=input");
    assert_string_equal(TRACE("top.p"), "p:9 v:1=input");
    assert_string_equal(TRACE("top.sv:5", "--depth=1"), "x:5");
    assert_string_equal(TRACE("top.sv:6"), "t:1=input");
    assert_string_equal(TRACE("./top.sv:2"), "g:2=undriven");
}

TEST(test_trace_follows_members_and_bits) {
    write_design("members",
                 "typedef struct packed { logic valid; logic [1:0] data; } req_t;\n"
                 "module buffer(input [2:0] i, output [2:0] o); assign o = i; endmodule\n"
                 "module top(input v, input [1:0] d, output req_t out, output [1:0] w);\n"
                 "  req_t req;\n"
                 "  assign req = '{valid: v, data: d};\n"
                 "  buffer u(.i(req), .o(out));\n"
                 "  assign w[0] = out.valid;\n"
                 "  assign w[1] = out.data[1];\n"
                 "endmodule\n");
    assert_string_equal(TRACE("w[0]", "--depth=0"),
                        "w[0]:7 out.valid:6 o.valid:2 i.valid:6 req.valid:5 v:3=input");
    assert_contains(TRACE("d[1]", LOADS), "out.data[1]:8");
    assert_null(strstr(TRACE("d[0]", LOADS), ":8"));
    assert_status_and_message(run_process(RTLENS, "trace", "req.ready"), 2,
                              "its struct does not have");
}

TEST(test_trace_follows_parameters_and_their_generate_branches) {
    write_design("parameters",
                 "package p; localparam Fast = 2; endpackage\n"
                 "module leaf #(parameter Mode = 0, Kind = \"A\")(input a, output y, z);\n"
                 "  if (Mode == 2) assign y = a;\n"
                 "  else assign y = 0;\n"
                 "  case (Kind) \"A\": assign z = 0;\n"
                 "    default: assign z = 1;\n"
                 "  endcase\n"
                 "endmodule\n"
                 "module top(input a, output y1, y2, y3);\n"
                 "  leaf #(.Mode(p::Fast), .Kind(\"LONG_NAME\")) u1(a, y1, );\n"
                 "  leaf u2(a, y2, );\n"
                 "  leaf #(.Mode(unknown::Value)) u3(a, y3, );\n"
                 "endmodule\n");
    assert_string_equal(TRACE("u1.Mode"), "Mode:10 Fast:1");
    assert_string_equal(TRACE("u2.Mode"), "Mode:2");
    assert_string_equal(TRACE("p::Fast", LOADS, "--depth=1"), "Fast:10 Mode:2=unused");
    assert_string_equal(TRACE("y1", "--depth=1"), "y1:10 y:3");
    assert_string_equal(TRACE("y2", "--depth=1"), "y2:11 y:4");
    assert_string_equal(TRACE("y3", "--depth=1"), "y3:12 y:3 y:4");
    assert_string_equal(TRACE("u1.z"), "z:6");
    assert_string_equal(TRACE("u2.z"), "z:5");
    assert_string_equal(TRACE("u2.a", LOADS), "a:2=inactive");
}

TEST(test_trace_keeps_branches_of_uncertain_parameters) {
    write_design("uncertain",
                 "module leaf #(P = 0, Q = 0)(output x, y, z);\n"
                 "`ifdef A localparam R = 1; `else localparam R = 0; `endif\n"
                 "  if (P) assign x = 1;\n"
                 "  if (Q) assign y = 1;\n"
                 "  if (!R) assign z = 1;\n"
                 "endmodule\n"
                 "module top #(T = 0)(); leaf #(.Q(T)) u(); defparam u.P = 1; endmodule\n");
    assert_string_equal(TRACE("x"), "x:3");
    assert_string_equal(TRACE("y"), "y:4");
    assert_string_equal(TRACE("z"), "z:5");
    assert_string_equal(TRACE("z", "-DA"), "z:1=inactive");
}

TEST(test_trace_follows_interfaces_and_hierarchical_names) {
    write_design("interfaces", "interface bus; logic req; modport m(output req); endinterface\n"
                               "module source(bus.m port); assign port.req = 1; endmodule\n"
                               "module sink(bus port); wire seen = port.req; endmodule\n"
                               "module top(output y);\n"
                               "  bus b1(), b2();\n"
                               "  source u_source(b1.m);\n"
                               "  sink u1(b1);\n"
                               "  sink u2(b2);\n"
                               "  assign y = u1.seen;\n"
                               "endmodule\n");
    assert_string_equal(TRACE("y"), "y:9 seen:3 port.req:7 b1.req:6 port.req:2");
    assert_string_equal(TRACE("u1.seen", LOADS, "--depth=1"), "seen:9");
    assert_string_equal(TRACE("u2.seen", LOADS), "seen:3=unused");
}

TEST(test_trace_reads_generated_files_and_reports_missing_modules) {
    write_design("selection", "module top(input a, output y); wire n;\n"
                              "  top_reg_top u_reg(.i(n), .o(y));\n"
                              "  sram u_sram(.d_i(a), .q_o(n));\n"
                              "endmodule\n");
    WRITE("module top_reg_top(input i, output o); assign o = i; endmodule\n",
          "vendor/top_reg_top.sv");
    WRITE("module tb; wire y; endmodule\n", "vendor/dv/bench.sv");
    assert_string_equal(TRACE("y"), "y:2 o:1 i:2 n:3 u_sram:3 a:1=input");
    g_autoptr(ProcessResult) result = run_process_ok(RTLENS, "trace", "y", "--format=json");
    assert_contains(result->out, "\"inferred\":true");
    assert_contains(result->out, "\"cause\":\"missing-module\"");
}

TEST(test_trace_lists_port_chain) {
    write_design("chain", "module leaf(); endmodule\n"
                          "module middle(); leaf u_leaf(); endmodule\n"
                          "module other(); endmodule\n"
                          "module top();\n"
                          "  middle u_1();\n"
                          "  middle u_2();\n"
                          "  other u_other();\n"
                          "endmodule\n"
                          "module island(); endmodule\n");
    assert_string_equal(
        TRACE("leaf", "--to=other"),
        ":1=output :2=connection :2=output :5=connection :4=wire :7=connection :3=input");
    assert_string_equal(TRACE("top.u_2", "--to=top.u_1"),
                        ":2=output :6=connection :4=wire :5=connection :2=input");
    g_autoptr(ProcessResult) text = run_process_ok(RTLENS, "trace", "top", "--to=u_2", "top.sv");
    assert_contains(text->out, "top.sv:2: add an input to middle | module middle();");
    assert_contains(text->out, "also instantiated at top.sv:5\n");
    assert_status_and_message(run_process(RTLENS, "trace", "leaf", "--to=island"), 2,
                              "contains both");
}

TEST(test_trace_reports_included_lines_and_windows_files) {
    write_design("includes", "\xEF\xBB\xBFmodule top(input a, output logic x, y);\r\n"
                             "  always_comb begin\r\n"
                             "`include \"body.svh\"\r\n"
                             "    y = x; // \x1b[31m\r\n"
                             "  end\r\n"
                             "endmodule\r\n");
    WRITE("\n\n\n\n\n\nx = a;\n", "body.svh");
    g_autoptr(ProcessResult) text = run_process_ok(RTLENS, "trace", "y", "--depth=2", "top.sv");
    assert_contains(text->out, "top.sv:4: y | y = x; // ?[31m\n    body.svh:7: x | x = a;\n");
}

TEST(test_trace_rejects_bad_names) {
    write_design("errors", two_registers);
    const char *const cases[][2] = {{"missing", "no signal or parameter is named 'missing'"},
                                    {"u_a", "is a module or an instance"},
                                    {"a+b", "is not a name"},
                                    {"", "is not a name"},
                                    {"top.sv:99", "top.sv:99: the line has no signal"},
                                    {"other.sv:1", "not among the design's files"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_status_and_message(run_process(RTLENS, "trace", cases[i][0]), 2, cases[i][1]);
    }
    assert_status_and_message(run_process(RTLENS, "trace", "y", "--depth=-1"), 2, "0 or more");
}

TEST(test_trace_ends_on_recursive_instantiation) {
    write_design("recursion", "module r(input a, output y); r u(.a, .y); endmodule\n");
    assert_contains(TRACE("r.a", LOADS, "--depth=0"), "a:1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_trace_keeps_instances_apart),
        cmocka_unit_test(test_trace_prints_a_tree_and_blocks),
        cmocka_unit_test(test_trace_leaves_out_clocks_and_resets),
        cmocka_unit_test(test_trace_separates_the_statements_of_a_block),
        cmocka_unit_test(test_trace_follows_members_and_bits),
        cmocka_unit_test(test_trace_follows_parameters_and_their_generate_branches),
        cmocka_unit_test(test_trace_keeps_branches_of_uncertain_parameters),
        cmocka_unit_test(test_trace_follows_interfaces_and_hierarchical_names),
        cmocka_unit_test(test_trace_reads_generated_files_and_reports_missing_modules),
        cmocka_unit_test(test_trace_lists_port_chain),
        cmocka_unit_test(test_trace_reports_included_lines_and_windows_files),
        cmocka_unit_test(test_trace_rejects_bad_names),
        cmocka_unit_test(test_trace_ends_on_recursive_instantiation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
