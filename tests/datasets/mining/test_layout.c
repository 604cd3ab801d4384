// Which files are mined, and as which IP.
#include "datasets/mining/layout.h"
#include "rtl/design/paths.h"
#include "tests/support/support.h"

TEST(test_path_classify_by_name) {
    const char *cases[][2] = {
        {"rtl/uart.sv", "design"},
        {"rtl/self_test.v", "design"},
        {"otbn/rtl/otbn_tbl.sv", "design"},
        {"latest/simd/alu.v", "design"},
        {"vendor.sv", "design"},
        {"ip/DV/env/a.sv", "testbench"},
        {"TB_top.SV", "testbench"},
        {"rtl/uart_tb.v", "testbench"},
        {"vendor/x/tb/a.sv", "vendored"},
        {"top/ip_autogen/a/rtl/a.sv", "generated"},
        {"rtl/a_reg_top.sv", "generated"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_string_equal(path_class_names[path_classify(cases[i][0])], cases[i][1]);
    }
}

static bool is_reachable(const Layout *layout, const char *path, const char *ip) {
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        g_autofree char *directory = g_strndup(path, slash - path);
        if (!layout_should_enter(layout, directory, ip)) {
            return false;
        }
    }
    return true;
}

TEST(test_layout_assigns_files_to_ips) {
    const char *cases[][3] = {
        {"paths=[]", "cpu.v", "top"},
        {"paths=[]", "rtl/alu/add.sv", "top"},
        {"paths=[]", "design/ifu/fetch.sv", "top"},
        {"paths=[]", "hw/uart/RTL/deep/rtl/tx.sv", "uart"},
        {"paths=[]", "cores/spi/hdl/spi.v", "spi"},
        {"paths=[]", "uart/rtl/tx.sv.tpl", "(none)"},
        {"paths=[]", "uart/dv/rtl/tx.sv", "(none)"},
        {"skip=[vendored]", "uart/dv/rtl/tx.sv", "dv"},
        {"paths=[design/*]", "design/ifu/fetch.sv", "ifu"},
        {"paths=[design/*]", "design/core.sv", "(none)"},
        {"paths=[design/*]", "design/tb/a.sv", "(none)"},
        {"paths=[./rtl/]", "rtl/a.sv", "top"},
        {"paths=[rtl]", "syn/rtl/a.sv", "(none)"},
        {"paths=[vendor/cpu]", "vendor/cpu/rtl/a.sv", "cpu"},
        {"exclude=[old]", "old/rtl/a.sv", "(none)"},
        {"exclude=['*/fpga/']", "a/rtl/fpga/pll.sv", "(none)"},
        {"exclude=['*_syn.v']", "a/rtl/a_syn.v", "(none)"},
        {"aliases=[top=ibex]", "rtl/a.sv", "ibex"},
        {"aliases=[top=ibex]", "a.sv", "ibex"},
        {"aliases=[serial=uart]", "serial/rtl/a.sv", "uart"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(MiningSettings) settings = {0};
        g_autoptr(Layout) layout = NULL;
        assert_ok(
            config_load(&settings, mining_fields, NULL, (char *[]){(char *)cases[i][0], NULL}));
        assert_ok(layout_new(&layout, &settings));
        const char *path = cases[i][1];
        g_autofree char *ip =
            is_reachable(layout, path, NULL) ? layout_find_ip(layout, path) : NULL;
        assert_string_equal(ip ? ip : "(none)", cases[i][2]);
        assert_true(!ip || is_reachable(layout, path, ip));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_path_classify_by_name),
        cmocka_unit_test(test_layout_assigns_files_to_ips),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
