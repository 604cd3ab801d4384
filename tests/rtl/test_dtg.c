// The topology graph: which blocks drive which.
#include "base/random.h"
#include "tests/rtl/fixture.h"

TEST(test_dtg_edge_attributes) {
    const char *text = "module m;\n"
                       "assign s = 1;\n"
                       "always_ff @(posedge s) q <= 1;\n"
                       "always_ff @(posedge c or negedge s) if (!s) r <= 0;\n"
                       "always @(s) x = 1;\n"
                       "always_latch if (s) l = t[s];\n"
                       "assign y = q + l + y;\n"
                       "endmodule\n";
    assert_edges(
        build_design_from_text(BLOCK_KINDS_PAPER, text),
        "2>3 clock, 2>4 reset, 2>5 event, 2>6 predicate, 2>6 index, 3>7 sequential, 6>7 latch");
}

TEST(test_dtg_parallel_edge_per_signal) {
    const char *text = "module m;\n"
                       "assign {a, b} = 0;\n"
                       "assign y = a[0] + a[1] + b + b;\n"
                       "endmodule\n";
    assert_edges(build_design_from_text(BLOCK_KINDS_PAPER, text), "2>3, 2>3");
}

TEST(test_dtg_resolves_names_by_scope) {
    const char *text =
        "module m; logic x, i;\n"
        "assign x = 1, i = 1;\n"
        "if (A) begin : g logic x;\n"
        "  assign x = 2;\n"
        "  assign y = x; end\n"
        "assign z = g.x;\n"
        "always_comb begin logic x; x = 3; for (int i = 0; i < 2; i++) w[i] = x; end\n"
        "assign v = x;\n"
        "endmodule\n"
        "module other; assign u = x; endmodule\n";
    assert_edges(build_design_from_text(BLOCK_KINDS_PAPER, text), "2>8, 4>5, 4>6");
}

TEST(test_dtg_distinguishes_select_paths) {
    const char *text = "module m #(P = 0); localparam L = 1;\n"
                       "assign s.a.q = 1;\n"
                       "assign s.b.q = 1;\n"
                       "assign v[L:0] = 1;\n"
                       "assign v[2 +: 2] = 1;\n"
                       "assign y1 = s.a.q;\n"
                       "assign y2 = s;\n"
                       "assign y3 = v[L + 2];\n"
                       "assign y4 = v[P];\n"
                       "endmodule\n";
    assert_edges(build_design_from_text(BLOCK_KINDS_PAPER, text), "2>6, 2>7, 3>7, 4>9, 5>8, 5>9");
}

TEST(test_dtg_tracks_members_across_hierarchy) {
    const char *text =
        "module top; mid u(.m(s), .o(r));\n"
        "assign s.a = 1;\n"
        "assign s.b = 1;\n"
        "assign y = r.x;\n"
        "endmodule\n"
        "module mid(input t m, output t o); leaf u(m.a, o.x), v(.i(m.b), .o(o.y)); endmodule\n"
        "module leaf(input i, output o);\n"
        "assign o = i;\n"
        "endmodule\n";
    assert_edges(build_design_from_text(BLOCK_KINDS_PAPER, text), "2>8, 3>8, 8>4");
}

TEST(test_dtg_is_instance_sensitive) {
    const char *text = "module top; thru u(a, x), v(b, y);\n"
                       "assign a = 1;\n"
                       "assign b = 1;\n"
                       "assign p = x;\n"
                       "assign q = y;\n"
                       "endmodule\n"
                       "module thru(input i, output o); inner u(.*); endmodule\n"
                       "module inner(input i, output o); wire w = ~i; buf (o, w); endmodule\n";
    assert_edges(build_design_from_text(BLOCK_KINDS_PAPER, text), "2>4, 3>5");
}

TEST(test_dtg_empty_connection_overrides_wildcard) {
    const char *text = "module top; logic a, b; sub u(.a(), .*);\n"
                       "assign a = 1;\n"
                       "assign b = 1;\n"
                       "endmodule\n"
                       "module sub(input a, b); assign y = a + b; endmodule\n";
    assert_edges(build_design_from_text(BLOCK_KINDS_PAPER, text), "3>5");
}

TEST(test_dtg_connects_interfaces) {
    const char *text =
        "interface bus_if; logic valid, ready, fire; modport m(output valid, input ready);\n"
        "assign fire = valid;\n"
        "endinterface\n"
        "module top; bus_if bus(), idle(); source u(bus.m); sink v(.bus); spy w(idle);\n"
        "assign f = bus.fire;\n"
        "endmodule\n"
        "module source(bus_if.m b);\n"
        "assign b.valid = b.ready;\n"
        "endmodule\n"
        "module sink(input c, bus_if bus);\n"
        "assign bus.ready = 1;\n"
        "assign seen = bus.valid;\n"
        "endmodule\n"
        "module spy(interface b); assign y = b.ready; endmodule\n";
    assert_edges(build_design_from_text(BLOCK_KINDS_PAPER, text), "2>5, 8>2, 8>12, 11>8");
}

TEST(test_dtg_resolves_hierarchical_names) {
    const char *text = "module top; sub u();\n"
                       "assign y = u.x;\n"
                       "endmodule\n"
                       "module sub; logic x; assign x = 1; endmodule\n";
    assert_edges(build_design_from_text(BLOCK_KINDS_PAPER, text), "4>2");
}

TEST(test_dtg_propagates_through_subroutines) {
    const char *text = "module m;\n"
                       "function f(x); return x & mask; endfunction\n"
                       "task t(input i, output o); o = i; side = i; endtask\n"
                       "assign mask = 1;\n"
                       "assign y = f(0);\n"
                       "always_comb t(0, result);\n"
                       "assign z = result;\n"
                       "assign w = side;\n"
                       "endmodule\n";
    assert_edges(build_design_from_text(BLOCK_KINDS_PAPER, text), "4>5, 6>7, 6>8");
}

TEST(test_dtg_propagates_through_black_boxes) {
    const char *text = "module m;\n"
                       "assign c = 1;\n"
                       "assign d.a = 1;\n"
                       "assign e = 1;\n"
                       "flop u(.clk_i(c), .d_i(d), .q_o(q));\n"
                       "cell_x v(e, n);\n"
                       "registers w(.status_i(d), .bus_i(bus), .control_o(control));\n"
                       "assign y1 = q.a;\n"
                       "assign y2 = q.b;\n"
                       "assign y3 = n;\n"
                       "assign y4 = control.go;\n"
                       "endmodule\n";
    assert_edges(build_design_from_text(BLOCK_KINDS_PAPER, text), "3>8 sequential, 4>10");
}

TEST(test_dtg_includes_selected_kinds) {
    const char *text = "package p; parameter W = 2;\n"
                       "typedef enum {Idle} state_e; endpackage\n"
                       "module m; import p::*;\n"
                       "wire n = Idle;\n"
                       "sub #(W) u(n, o);\n"
                       "assign y = o;\n"
                       "endmodule\n"
                       "module sub #(N = 1) (input i, output o);\n"
                       "assign o = i << N;\n"
                       "endmodule\n";
    assert_edges(build_design_from_text(ALL_KINDS, text), "1>5, 1>9, 2>4, 4>5, 4>9, 5>6, 8>9, 9>6");
}

TEST(test_dtg_cyclic_instantiation_terminates) {
    const char *text = "module a(input i, output o); b u(i.x, o.y), v(o, i);\n"
                       "assign i = 1;\n"
                       "endmodule\n"
                       "module b(input i, output o); a u(i, o); wire o = i;\n"
                       "assign y = i;\n"
                       "endmodule\n";
    assert_edges(build_design_from_text(BLOCK_KINDS_PAPER, text), "2>5");
}

TEST(test_dtg_prefers_nearest_module) {
    const char *sub = "module sub(input i); assign y = i; endmodule";
    const char *const *files =
        FILES("a/sub.sv", sub, "b/sub.sv", sub, "b/top.sv",
              "module top; sub u(x); assign x = 1; endmodule", "c/sub.sv", sub);
    assert_edges(build_design_from_files(0, BLOCK_KINDS_PAPER, files), "b/top.sv:1>b/sub.sv:1");
}

TEST(test_dtg_handles_exponential_hierarchy) {
    g_autoptr(GString) text = g_string_new("module top; m0 u(a, b); assign a = 1;\n"
                                           "assign y = b; endmodule\n");
    for (int i = 0; i < 60; i++) { // 2^60 instances
        g_string_append_printf(
            text, "module m%d(input i, output o); m%d u(i, w), v(w, o); endmodule\n", i, i + 1);
    }
    g_string_append(text, "module m60(input i, output o); buf (o, i); endmodule\n");
    assert_edges(build_design_from_text(BLOCK_KINDS_PAPER, text->str), "1>2");
}

// A random hierarchy and its elaboration. In each module, s0 and s1 are inputs, and s2 and s3 are
// outputs. Each item drives one signal: an assign or a buffer has one input, an instance two.
enum { MODULE_COUNT = 4, SIGNAL_COUNT = 8, ITEM_COUNT = 5, MAX_FLAT_NETS = 2048 };

typedef struct {
    int module; // index of the instantiated module; otherwise 0
    int block;  // block index of an assign; otherwise -1
    uint32_t from[2], to, output;
} Item;

typedef struct {
    Item items[MODULE_COUNT][ITEM_COUNT];
    int block_count;
    // The elaborated netlist; `block` is -1 unless the wire is an assign.
    struct {
        int from, to, block;
    } wires[MAX_FLAT_NETS * 2];
    int wire_count, net_count;
} Hierarchy;

static void write_item(GString *text, Hierarchy *hierarchy, int module, Item *item,
                       Random *random) {
    *item = (Item){.block = -1, .output = 2 + random_below(random, 2)};
    item->from[0] = random_below(random, SIGNAL_COUNT);
    item->from[1] = random_below(random, SIGNAL_COUNT);
    item->to = 2 + random_below(random, SIGNAL_COUNT - 2);
    uint32_t choice = random_below(random, 3);
    if (choice == 0) {
        item->block = hierarchy->block_count++;
        g_string_append_printf(text, "assign s%u = s%u;\n", item->to, item->from[0]);
    } else if (choice == 1 || module == MODULE_COUNT - 1) {
        g_string_append_printf(text, "buf (s%u, s%u);\n", item->to, item->from[0]);
    } else {
        item->module = module + 1 + (int)random_below(random, MODULE_COUNT - 1 - module);
        g_string_append_printf(text, "m%d u%zu(.s0(s%u), .s1(s%u), .s%u(s%u));\n", item->module,
                               text->len, item->from[0], item->from[1], item->output, item->to);
    }
}

static void add_wire(Hierarchy *hierarchy, uint32_t from, uint32_t to, int block) {
    hierarchy->wires[hierarchy->wire_count].from = (int)from;
    hierarchy->wires[hierarchy->wire_count].to = (int)to;
    hierarchy->wires[hierarchy->wire_count++].block = block;
}

// Instantiates `module` and returns the index of the instance's first net.
static int elaborate_module(Hierarchy *hierarchy, int module) {
    int base = hierarchy->net_count;
    hierarchy->net_count += SIGNAL_COUNT;
    for (const Item *item = hierarchy->items[module]; item < hierarchy->items[module] + ITEM_COUNT;
         item++) {
        if (item->module) {
            int inner = elaborate_module(hierarchy, item->module);
            add_wire(hierarchy, base + item->from[0], inner, -1);
            add_wire(hierarchy, base + item->from[1], inner + 1, -1);
            add_wire(hierarchy, inner + item->output, base + item->to, -1);
        } else {
            add_wire(hierarchy, base + item->from[0], base + item->to, item->block);
        }
    }
    return base;
}

// Returns a bitmask of the blocks reachable from `net`.
static uint32_t find_reachable_blocks(const Hierarchy *hierarchy, int net, bool *visited) {
    uint32_t readers = 0;
    visited[net] = true;
    for (int i = 0; i < hierarchy->wire_count; i++) {
        if (hierarchy->wires[i].from == net && hierarchy->wires[i].block >= 0) {
            readers |= 1U << hierarchy->wires[i].block;
        } else if (hierarchy->wires[i].from == net && !visited[hierarchy->wires[i].to]) {
            readers |= find_reachable_blocks(hierarchy, hierarchy->wires[i].to, visited);
        }
    }
    return readers;
}

TEST(test_dtg_matches_elaborated_reference) {
    uint32_t edge_count = 0;
    for (uint64_t seed = 0; seed < 400; seed++) {
        Random random = {seed};
        g_autofree Hierarchy *hierarchy = g_new0(Hierarchy, 1);
        g_autoptr(GString) text = g_string_new("");
        for (int module = 0; module < MODULE_COUNT; module++) {
            g_string_append_printf(text, "module m%d(input s0, s1, output s2, s3);\n", module);
            for (int i = 0; i < ITEM_COUNT; i++) {
                write_item(text, hierarchy, module, &hierarchy->items[module][i], &random);
            }
            g_string_append(text, "endmodule\n");
        }
        for (int module = 0; module < MODULE_COUNT; module++) {
            elaborate_module(hierarchy, module);
        }
        uint32_t expected[MODULE_COUNT * ITEM_COUNT] = {0};
        for (int i = 0; i < hierarchy->wire_count; i++) {
            int block = hierarchy->wires[i].block;
            if (block >= 0) {
                bool visited[MAX_FLAT_NETS] = {0};
                expected[block] |=
                    find_reachable_blocks(hierarchy, hierarchy->wires[i].to, visited) &
                    ~(1U << block);
            }
        }
        g_autoptr(Design) design = build_design_from_text(BLOCK_KINDS_PAPER, text->str);
        uint32_t actual[MODULE_COUNT * ITEM_COUNT] = {0};
        for (uint32_t i = 0; i < design->edge_count; i++) {
            actual[design->edges[i].from] |= 1U << design->edges[i].to;
        }
        assert_memory_equal(actual, expected, sizeof actual);
        edge_count += design->edge_count;
    }
    assert_true(edge_count > 400);
}

TEST(test_dtg_ignores_labels_and_delays) {
    const char *text = "module m; assign a = 1;\n"
                       "always_comb copy: b = a;\n"
                       "always @* c <= #`DELAY b;\n"
                       "assign #`DELAY d = c;\n"
                       "function f(); done: return d; endfunction\n"
                       "assign e = f();\n"
                       "endmodule\n";
    assert_edges(build_design_from_text(BLOCK_KINDS_PAPER, text), "1>2, 2>3, 3>4, 4>6");
}

TEST(test_dtg_macro_default_is_not_include_guard) {
    const char *text = "module a; assign y = 1;\n`include \"body.h\"\nendmodule\n"
                       "module b; assign y = 2;\n`include \"body.h\"\nendmodule";
    const char *body = "`ifndef W\n`define W 8\n`endif\nassign x = y;\n`ifdef D\n`endif\n";
    assert_edges(build_design_from_files(0, BLOCK_KINDS_PAPER, FILES("a.sv", text, "body.h", body)),
                 "1>body.h:4, 4>body.h:4");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_dtg_edge_attributes),
        cmocka_unit_test(test_dtg_parallel_edge_per_signal),
        cmocka_unit_test(test_dtg_resolves_names_by_scope),
        cmocka_unit_test(test_dtg_distinguishes_select_paths),
        cmocka_unit_test(test_dtg_tracks_members_across_hierarchy),
        cmocka_unit_test(test_dtg_is_instance_sensitive),
        cmocka_unit_test(test_dtg_empty_connection_overrides_wildcard),
        cmocka_unit_test(test_dtg_connects_interfaces),
        cmocka_unit_test(test_dtg_resolves_hierarchical_names),
        cmocka_unit_test(test_dtg_propagates_through_subroutines),
        cmocka_unit_test(test_dtg_propagates_through_black_boxes),
        cmocka_unit_test(test_dtg_includes_selected_kinds),
        cmocka_unit_test(test_dtg_cyclic_instantiation_terminates),
        cmocka_unit_test(test_dtg_prefers_nearest_module),
        cmocka_unit_test(test_dtg_handles_exponential_hierarchy),
        cmocka_unit_test(test_dtg_matches_elaborated_reference),
        cmocka_unit_test(test_dtg_ignores_labels_and_delays),
        cmocka_unit_test(test_dtg_macro_default_is_not_include_guard),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
