// A block's data-flow graph: its nodes, their attributes, and the roles of its edges.
#include "rtl/syntax/operators.h"
#include "tests/rtl/fixture.h"

static uint32_t find_node(const Dfg *dfg, const char *name) {
    for (uint32_t i = 0; i < dfg->node_count; i++) {
        if (dfg->nodes[i].name_hash == (uint32_t)name_compute_hash(name, strlen(name))) {
            return i;
        }
    }
    support_fail(__FILE__, __LINE__, name);
}

// Returns the target of the first edge from `node` with `role`.
static uint32_t find_successor(const Dfg *dfg, uint32_t node, EdgeRole role) {
    for (uint32_t i = 0; i < dfg->edge_count; i++) {
        if (dfg->edges[i].from == node && dfg->edges[i].role == role) {
            return dfg->edges[i].to;
        }
    }
    support_fail(__FILE__, __LINE__, edge_role_names[role]);
}

// An edge's role and the operator type of its target.
typedef struct {
    EdgeRole role;
    Operator type;
} Hop;
#define HOPS(...) ((const Hop[]){__VA_ARGS__, {0, 0}})

static void assert_path(const Dfg *dfg, const char *from, const Hop *hops, const char *to) {
    uint32_t node = find_node(dfg, from);
    for (; hops->type; hops++) {
        node = find_successor(dfg, node, hops->role);
        assert_int_equal(dfg->nodes[node].operator_type, hops->type);
    }
    assert_int_equal(find_successor(dfg, node, ROLE_DATA), find_node(dfg, to));
}

TEST(test_dfg_register_edge_roles) {
    g_autoptr(Design) design =
        build_design_from_text(BLOCK_KINDS_PAPER, "module m; always @(negedge r or posedge c)\n"
                                                  "  if (!r) z <= 0; else if (e) q[i] <= s.f + 1;\n"
                                                  "endmodule");
    const Dfg *dfg = &design->blocks[0].dfg;
    const Hop assign = {ROLE_PREDICATE, OPERATOR_NONBLOCKING_ASSIGN};
    const Hop select = {ROLE_DATA, OPERATOR_BIT_SELECT};
    assert_path(dfg, "c",
                HOPS({ROLE_CLOCK, OPERATOR_POSEDGE}, {ROLE_CLOCK, OPERATOR_EVENT_CONTROL},
                     {ROLE_CLOCK, OPERATOR_IF}, assign),
                "z");
    assert_path(dfg, "r",
                HOPS({ROLE_DATA, OPERATOR_LOGICAL_NOT}, {ROLE_RESET, OPERATOR_IF}, assign), "z");
    assert_path(dfg, "e", HOPS({ROLE_PREDICATE, OPERATOR_IF}, assign, select), "q");
    assert_path(dfg, "i", HOPS({ROLE_INDEX, OPERATOR_BIT_SELECT}), "q");
    assert_path(dfg, "s",
                HOPS({ROLE_DATA, OPERATOR_MEMBER_ACCESS}, {ROLE_DATA, OPERATOR_ADD},
                     {ROLE_DATA, OPERATOR_NONBLOCKING_ASSIGN}, select),
                "q");
    assert_int_equal(dfg->nodes[find_successor(dfg, find_node(dfg, "r"), ROLE_RESET)].operator_type,
                     OPERATOR_NEGEDGE);
    for (uint32_t i = 0; i < dfg->edge_count; i++) {
        assert_int_equal(dfg->edges[i].timing, TIMING_SEQUENTIAL);
    }
}

TEST(test_dfg_guards_control_assignments) {
    g_autoptr(Design) design = build_design_from_text(
        BLOCK_KINDS_PAPER,
        "module m; always @(w) case (s) K: while (g) x = 1; default: y = 2; endcase endmodule");
    const Dfg *dfg = &design->blocks[0].dfg;
    const Hop item = {ROLE_PREDICATE, OPERATOR_CASE_ITEM};
    const Hop loop = {ROLE_PREDICATE, OPERATOR_LOOP};
    const Hop assign = {ROLE_PREDICATE, OPERATOR_ASSIGN};
    assert_path(dfg, "K", HOPS(item, loop, assign), "x");
    assert_path(dfg, "g", HOPS(loop, assign), "x");
    assert_path(
        dfg, "w",
        HOPS({ROLE_EVENT, OPERATOR_EVENT_CONTROL}, {ROLE_EVENT, OPERATOR_CASE}, item, loop, assign),
        "x");
}

TEST(test_dfg_deduplicates_subexpressions) {
    g_autoptr(Design) design = build_design_from_text(
        BLOCK_KINDS_PAPER,
        "module m; assign y = (a & b) | `ifdef X (a & b) `else c `endif; endmodule");
    // y, a, b, c; one &; and an | and an = for each branch.
    assert_int_equal(design->blocks[0].dfg.node_count, 9);
}

static const char package[] = "package p;\n"
                              "  parameter int Depth = 1 << 4;\n"
                              "  localparam Bits = $clog2(Depth + 1);\n"
                              "  typedef enum logic [2:0] {Idle = 3, Busy} state_e;\n"
                              "  typedef struct packed {\n"
                              "    state_e state; struct packed {bit [Bits-1:0] q;} [1:0] lane;\n"
                              "  } status_t;\n"
                              "  typedef union packed {byte a; bit [7:0] b;} either_t;\n"
                              "  function automatic shortint half(int x); endfunction\n"
                              "  localparam Loop = Loop + 1, Huge = 2 ** 70, Bad = 1 / 0;\n"
                              "endpackage\n";

// Returns the node of `expression` in `assign y = expression`.
static DfgNode build_expression_node(const char *expression) {
    g_autofree char *text = g_strdup_printf(
        "module m import p::*; #(W = 6, parameter type T = bit [8:0])\n"
        "  (input [W-1:0] a, b, output status_t status, inout wire pad);\n"
        "  wire [0:3][7:0] bytes; logic [3:0] memory [Depth]; T t; p::state_e [1:0] states;\n"
        "  either_t either; missing_t lost; bit [Loop:0] loop; bit [Huge:0] huge; bit [Bad:0] "
        "bad;\n"
        "  bit [Busy:0] busy; bit [$bits(status_t) + (W > 4 ? 1 : 2) - 1:0] sized;\n"
        "  assign y = %s;\n"
        "endmodule",
        expression);
    g_autoptr(Design) design =
        build_design_from_files(0, BLOCK_KINDS_PAPER, FILES("a.sv", text, "p.sv", package));
    const Dfg *dfg = &design->blocks[0].dfg;
    return dfg->nodes[dfg->edges[dfg->edge_count - 1].from];
}

TEST(test_dfg_folds_widths) {
    const struct {
        const char *expression;
        uint32_t width;
    } cases[] = {
        {"a", 6},
        {"b", 6},
        {"pad", 1},
        {"t", 9},
        {"bytes", 32},
        {"bytes[i]", 8},
        {"bytes[1][2]", 1},
        {"bytes[1:2]", 16},
        {"a[i +: W / 2]", 3},
        {"memory[i]", 4},
        {"memory", 64},
        {"states", 6},
        {"status", 13},
        {"status.lane", 10},
        {"status.lane[0].q", 5},
        {"either", 8},
        {"Busy", 3},
        {"busy", 5},
        {"sized", 14},
        {"p::Bits", 32},
        {"12'hFFF", 12},
        {"a + t", 9},
        {"a == t", 1},
        {"a << t", 6},
        {"&a", 1},
        {"t ? a : '0", 6},
        {"{a, pad, 2'b0}", 9},
        {"{W{a}}", 36},
        {"W'(t)", 6},
        {"state_e'(a)", 3},
        {"byte'(a)", 8},
        {"half(a)", 16},
        {"lost", 0},
        {"{a, lost}", 0},
        {"loop", 0},
        {"huge", 0},
        {"bad", 0},
        {"undeclared", 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        uint32_t width = build_expression_node(cases[i].expression).width;
        if (width != cases[i].width) {
            fail_msg("%s has width %u; expected %u", cases[i].expression, width, cases[i].width);
        }
    }
}

TEST(test_dfg_assigns_each_category) {
    const char *const expressions[NODE_CATEGORY_COUNT] = {
        "undeclared", "b", "status", "pad", "bytes", "t", "Depth", "p::Idle", "'1", "~a"};
    for (int category = 0; category < NODE_CATEGORY_COUNT; category++) {
        assert_int_equal(build_expression_node(expressions[category]).category, category);
    }
}

TEST(test_dfg_resolves_non_ansi_ports) {
    g_autoptr(Design) design = build_design_from_text(
        BLOCK_KINDS_PAPER,
        "module m(q, d); output q; reg [4:0] q; input [2:0] d; always @* q = d; endmodule");
    const Dfg *dfg = &design->blocks[0].dfg;
    assert_int_equal(dfg->nodes[find_node(dfg, "q")].category, NODE_OUTPUT);
    assert_int_equal(dfg->nodes[find_node(dfg, "q")].width, 5);
    assert_int_equal(dfg->nodes[find_node(dfg, "d")].category, NODE_INPUT);
    assert_int_equal(dfg->nodes[find_node(dfg, "d")].width, 3);
}

TEST(test_dfg_empty_block_has_one_node) {
    g_autoptr(Design) design =
        build_design_from_text(BLOCK_KINDS_PAPER, "module m; always_comb begin end endmodule");
    assert_int_equal(design->blocks[0].dfg.node_count, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_dfg_register_edge_roles),
        cmocka_unit_test(test_dfg_guards_control_assignments),
        cmocka_unit_test(test_dfg_deduplicates_subexpressions),
        cmocka_unit_test(test_dfg_folds_widths),
        cmocka_unit_test(test_dfg_assigns_each_category),
        cmocka_unit_test(test_dfg_resolves_non_ansi_ports),
        cmocka_unit_test(test_dfg_empty_block_has_one_node),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
