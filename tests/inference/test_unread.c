// The record of what was not read, in `locate`, `blocks` and `scan`.
#include "tests/inference/fixture.h"

#define LOCATE RTLENS, "locate", "--model=lite", "--format=json", "Fix y"
#define SCAN RTLENS, "scan", "--fail-at=0.5"
#define ENCRYPTED(data) "`pragma protect begin_protected\n" data "\n`pragma protect end_protected\n"
#define PARENT(body) "module p(input a, output y);\n" body "\nendmodule\n"
#define FOUR_TIMES(text) text text text text

static const struct {
    const char *file, *text, *entries;
} gaps[] = {
    {"x.vhd", "entity x is end;", "language:x.vhd:0"},
    {"x.vg", RTL, "extension:x.vg:0"},
    {"x.v", ENCRYPTED("QUJD"), "encrypted:x.v:1"},
    {"x.v", "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
     "lfs-pointer:x.v:1"},
    {"x.v", PARENT("assign y = ) ;"), "syntax:x.v:2"},
    {"x.v", "`include \"absent.vh\"\n", "missing-include:x.v:1"},
    {"x.v", PARENT("`FLOP(y, a)"), "undefined-macro:x.v:2"},
    {"x.v", PARENT("assign y = a & `MASK;"), "undefined-macro:x.v:2"},
    {"x.v", PARENT("lock u(a, y);\nlock v(a, y);"), "missing-module:x.v:2"},
    {"x.v", PARENT("lock u(a, y);") "module lock(input a, output y); endmodule\n",
     "missing-module:x.v:0"},
    {"x.v", PARENT(FOUR_TIMES(FOUR_TIMES("not (y, a);\n")) "DFF_X1 r(.D(a), .Q(y));"),
     "netlist:x.v:2"},
};

// Takes ownership of `result`. Returns its entries as "CAUSE:FILE:LINE", sorted.
static const char *parse_unread(ProcessResult *result) {
    g_autoptr(json_t) lines = parse_json_lines(result->out);
    process_result_free(result);
    const json_t *entries = json_object_get(json_array_get(lines, 0), "unread");
    assert_true(json_is_array(entries));
    GPtrArray *words = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        assert_true(json_is_string(json_object_get(entry, "reason")));
        g_ptr_array_add(
            words, g_strdup_printf("%s:%s:%d", json_string_value(json_object_get(entry, "cause")),
                                   json_string_value(json_object_get(entry, "file")),
                                   (int)json_integer_value(json_object_get(entry, "line"))));
    }
    return join_sorted(words);
}

static void enter_design_with_gap(const char *prefix, size_t index) {
    g_autofree char *name = g_strdup_printf("%s-%zu", prefix, index);
    enter_scratch_directory(name);
    WRITE(RTL, "a.sv");
    WRITE(gaps[index].text, gaps[index].file);
}

TEST(test_unread_is_the_same_in_every_command) {
    for (size_t i = 0; i < G_N_ELEMENTS(gaps); i++) {
        enter_design_with_gap("commands", i);
        GIT("init");
        GIT("add", ".");
        GIT("commit", "-m", "Add a chip");
        assert_string_equal(parse_unread(run_process_ok(LOCATE)), gaps[i].entries);
        assert_string_equal(parse_unread(run_process_ok(LOCATE, "--rev=HEAD")), gaps[i].entries);
        assert_string_equal(parse_unread(run_process_ok(RTLENS, "scan", "--format=json", ".")),
                            gaps[i].entries);
        assert_status_and_message(run_process(RTLENS, "blocks", "."), 0, gaps[i].file);
    }
}

TEST(test_scan_fails_closed_unless_gaps_are_accepted) {
    for (size_t i = 0; i < G_N_ELEMENTS(gaps); i++) {
        enter_design_with_gap("trusted", i);
        g_autofree char *trusted = g_get_current_dir();
        enter_design_with_gap("scan", i);
        ProcessResult *failed = run_process(SCAN, ".", "--against=a.sv", "--allow-unread=other");
        assert_null(strstr(failed->out, "{clean}"));
        assert_contains(failed->out, "read only in part");
        assert_status_and_message(failed, 1, "--allow-unread");
        g_autoptr(ProcessResult) allowed = run_process_ok(SCAN, ".", "--allow-unread=x.*");
        assert_null(strstr(allowed->out, "{clean}"));
        process_result_free(run_process_ok(SCAN, ".", "--against", trusted));
    }
    g_autoptr(ProcessResult) complete = run_process_ok(SCAN, "a.sv");
    assert_contains(complete->out, "{clean}");
}

TEST(test_scan_rejects_gaps_that_differ_from_trusted) {
    const char *const cases[][2] = {{ENCRYPTED("QUJD"), ENCRYPTED("QUJE")},
                                    {PARENT("lock u(a, y);"), PARENT("leak u(a, y);")},
                                    {PARENT("`FLOP(y, (a))"), PARENT("`FLOP(y, (a) ^ 1)")}};
    enter_scratch_directory("changed");
    WRITE(RTL, "old/a.sv", "new/a.sv");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        WRITE(cases[i][0], "old/x.v");
        WRITE(cases[i][1], "new/x.v");
        assert_status_and_message(run_process(SCAN, "new", "--against=old"), 1, "--allow-unread");
    }
    WRITE(PARENT("wire w;\n`FLOP(y, (a)) leak u(a, y);"), "new/x.v");
    process_result_free(run_process_ok(SCAN, "new", "--against=old", "--allow-unread=leak"));
}

TEST(test_unread_summary_is_short) {
    enter_scratch_directory("summary");
    for (int i = 0; i < 30; i++) {
        g_autofree char *name = g_strdup_printf("m%d.sv", i);
        WRITE("`include \"absent.vh\"\n" PARENT("assign y = ) ;"), name);
    }
    g_autoptr(ProcessResult) result = run_process_ok(RTLENS, "graph", ".");
    g_auto(GStrv) lines = g_strsplit(g_strchomp(result->err), "\n", -1);
    assert_int_equal(g_strv_length(lines), 3);
    assert_contains(lines[1], "1 missing include: m0.sv:1: ");
    assert_contains(lines[2], "30 files with a syntax error");
}

TEST(test_unread_omits_sources_that_are_read_or_excluded) {
    enter_scratch_directory("omitted");
    WRITE(PARENT("`include \"body.svi\""), "a.sv");
    WRITE("assign y = a;\n", "body.svi", "tb/t.vhd", "x.vhd");
    WRITE(RTL, "named.vg");
    WRITE("a.sv x.vhd\n", "list.f");
    assert_string_equal(parse_unread(run_process_ok(LOCATE, ".", "named.vg")), "language:x.vhd:0");
    assert_string_equal(parse_unread(run_process_ok(LOCATE, "-f", "list.f")), "language:x.vhd:0");
    assert_status_and_message(run_process(SCAN, "-f", "list.f"), 1, "x.vhd: VHDL");
    assert_status_and_message(run_process(RTLENS, "blocks", "tb"), 2, "tb/t.vhd: VHDL");
}

TEST(test_unread_reports_submodules) {
    enter_scratch_directory("submodule");
    WRITE(RTL, "a.sv");
    GIT("init");
    GIT("add", ".");
    GIT("update-index", "--add", "--cacheinfo",
        "160000,1111111111111111111111111111111111111111,ip/timer");
    GIT("commit", "-m", "Add a chip");
    assert_ok(file_make_directory("ip/timer"));
    assert_ok(file_make_directory("ip/empty"));
    const char *expected = "submodule:ip/timer:0";
    assert_string_equal(parse_unread(run_process_ok(LOCATE)), expected);
    assert_string_equal(parse_unread(run_process_ok(LOCATE, "--rev=HEAD")), expected);
    assert_status_and_message(run_process(SCAN, "."), 1, "git submodule update");
}

TEST(test_sarif_reports_gaps_relative_to_the_repository) {
    enter_scratch_directory("sarif");
    GIT("init");
    WRITE(PARENT("lock u(a, y);"), "hw/a b.sv");
    enter_scratch_directory("sarif/hw");
    for (int i = 0; i < 2; i++) {
        g_autoptr(ProcessResult) result =
            run_process(SCAN, "--format=sarif", i ? "." : get_temp_path("sarif/hw"));
        g_autoptr(json_t) log = json_loads(result->out, 0, NULL);
        int is_successful = 1;
        const char *uri = NULL;
        assert_int_equal(json_unpack(log, "{s:[{s:[{s:b, s:[{s:[{s:{s:{s:s}}}]}]}]}]}", "runs",
                                     "invocations", "executionSuccessful", &is_successful,
                                     "toolExecutionNotifications", "locations", "physicalLocation",
                                     "artifactLocation", "uri", &uri),
                         0);
        assert_false(is_successful);
        assert_string_equal(uri, "hw/a%20b.sv");
    }
}

TEST(test_scan_treats_lone_stub_as_black_box) {
    enter_scratch_directory("stub");
    WRITE("module p(input [31:0] x, output [31:0] y); wire hit; wire [31:0] d;\n"
          "assign hit = x == 32'h6b1d93e5;\nassign d = hit ? 0 : x;\nsink u(.d_i(d), .q_o(y));\n"
          "endmodule\n",
          "a.sv");
    WRITE("(* blackbox *) module sink(input [31:0] d_i, output [31:0] q_o); endmodule\n",
          "stub.sv");
    double probabilities[2];
    for (int i = 0; i < 2; i++) {
        g_autoptr(ProcessResult) result =
            run_process_ok(RTLENS, "scan", "--format=json", i ? "." : "a.sv");
        g_autoptr(json_t) report = json_loads(result->out, 0, NULL);
        probabilities[i] = json_number_value(json_object_get(report, "probability"));
    }
    assert_true(probabilities[0] > 0.5);
    assert_true(probabilities[1] == probabilities[0]);
}

TEST(test_scan_continues_after_file_past_limit) {
    enter_scratch_directory("limit");
    g_autoptr(GString) text = g_string_new("module deep(output y);\n");
    for (int i = 0; i < 5000; i++) {
        g_string_append(text, "if (1) ");
    }
    WRITE(g_string_append(text, "assign y = 0; endmodule\n")->str, "deep.sv");
    WRITE(RTL, "a.sv");
    assert_string_equal(parse_unread(run_process_ok(RTLENS, "scan", "--format=json", ".")),
                        "limit:deep.sv:2");
    assert_status_and_message(run_process(SCAN, "."), 1, "--allow-unread");
    g_autoptr(ProcessResult) infected = run_process_ok(
        RTLENS, "scan", "deep.sv", (SOURCE_DIR "/examples/trojans/ht_data/memory/sequence"));
    assert_contains(infected->out, "rare-trigger");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_unread_is_the_same_in_every_command),
        cmocka_unit_test(test_scan_fails_closed_unless_gaps_are_accepted),
        cmocka_unit_test(test_scan_rejects_gaps_that_differ_from_trusted),
        cmocka_unit_test(test_scan_treats_lone_stub_as_black_box),
        cmocka_unit_test(test_scan_continues_after_file_past_limit),
        cmocka_unit_test(test_unread_summary_is_short),
        cmocka_unit_test(test_unread_omits_sources_that_are_read_or_excluded),
        cmocka_unit_test(test_unread_reports_submodules),
        cmocka_unit_test(test_sarif_reports_gaps_relative_to_the_repository),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
