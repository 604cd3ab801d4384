// Tests change review, module verdicts, baselines and the CI recipe.
#include "tests/support/support.h"

#include <unistd.h>

#define CIPHER(ports, logic)                                                                       \
    "module cipher (input clk, input [127:0] key, text, output reg [127:0] result" ports ");\n"    \
    "  reg [127:0] round;\n"                                                                       \
    "  always @(posedge clk) begin round <= (text ^ key) * text; result <= round + text; "         \
    "end\n" logic "endmodule\n"
#define GATE(constant, extra)                                                                      \
    "module gate (input [31:0] x, output [31:0] y, z);\n"                                          \
    "  localparam K = 32'h" constant ";\n"                                                         \
    "  wire hit = x == K;\n"                                                                       \
    "  assign y = hit ? 0 : x;\n" extra "endmodule\n"
#define INFECTED_GATE GATE("6b1d93e5", "  assign z = x + 1;\n")
#define CLEAN_GATE                                                                                 \
    "module gate (input [31:0] x, output [31:0] y, z);\n  assign y = x;\n  assign z = x + "        \
    "1;\nendmodule\n"

#define run_scan(...) parse_output(run_process_ok(RTLENS, "scan", "--format=json", __VA_ARGS__))
#define run_git(...)                                                                               \
    process_result_free(                                                                           \
        run_process_ok("git", "-c", "user.name=a", "-c", "user.email=a@example.com", __VA_ARGS__))

static json_t *parse_output(ProcessResult *process) {
    json_t *result = json_loads(process->out, 0, NULL);
    assert_non_null(result);
    process_result_free(process);
    return result;
}

static double get_probability(const json_t *verdict) {
    assert_true(json_is_number(json_object_get(verdict, "probability")));
    return json_number_value(json_object_get(verdict, "probability"));
}

static const char *get_string(const json_t *result, const char *array, size_t index,
                              const char *key) {
    const char *text = json_string_value(
        json_object_get(json_array_get(json_object_get(result, array), index), key));
    assert_non_null(text);
    return text;
}

// Returns a baseline that accepts every finding of the design at `path`. The caller frees it.
static char *make_baseline(const char *path) {
    g_autoptr(json_t) result = run_scan(path, "--top=0");
    GString *baseline = g_string_new("\xEF\xBB\xBF# Accepted\r\n\r\n");
    for (size_t i = 0; i < json_array_size(json_object_get(result, "findings")); i++) {
        g_string_append_printf(baseline, "%s  In the specification\r\n",
                               get_string(result, "findings", i, "fingerprint"));
    }
    return g_string_free(baseline, FALSE);
}

TEST(test_review_flags_key_on_new_port) {
    const char *trusted = write_temp_file("old/cipher.v", CIPHER("", ""));
    const char *const leaks[] = {
        CIPHER(", output [127:0] debug", "  assign debug = key;\n"),
        CIPHER(", output reg [127:0] debug", "  always @(posedge clk) debug <= ~key;\n"),
        CIPHER(", output [7:0] debug", "  assign debug = key[7:0] ^ round[7:0];\n")};
    for (size_t i = 0; i < G_N_ELEMENTS(leaks); i++) {
        g_autoptr(json_t) result =
            run_scan(write_temp_file("new/cipher.v", leaks[i]), "--against", trusted);
        g_autofree char *changes = json_to_string(json_object_get(result, "changes"));
        assert_true(get_probability(result) >= 0.5);
        assert_string_equal(get_string(result, "findings", 0, "rule"), "new-path");
        assert_contains(changes, "input key (128 bits) reaches output debug");
    }
}

TEST(test_review_lists_each_kind_of_change) {
    const char *trusted = write_temp_file("old/cipher.v", CIPHER("", ""));
    const char *changed = write_temp_file(
        "new/cipher.v", CIPHER(", input unused, output [127:0] debug",
                               "  reg busy; always @(posedge clk) busy <= text[11:4] == 8'hA_5;\n  "
                               "assign debug = busy ? round : key * key;\n"));
    g_autoptr(ProcessResult) process =
        run_process_ok(RTLENS, "scan", changed, "--against", trusted);
    const char *const expected_lines[] = {"cipher.v:5: new path: register round (128 bits) reaches "
                                          "output debug (128 bits) unchanged\n",
                                          "cipher.v:5: new path: input key (128 bits) reaches "
                                          "output debug (128 bits) through arithmetic\n",
                                          "cipher.v:1: new port: input unused\n",
                                          "cipher.v:1: new port: output debug (128 bits)\n",
                                          "cipher.v:4: new state: register busy\n",
                                          "cipher.v:4: new constant: 8'ha5\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(expected_lines); i++) {
        assert_contains(process->out, expected_lines[i]);
    }
    assert_null(strstr(process->out, "output result"));
    assert_null(strstr(process->out, "constant: 127"));
    g_autoptr(json_t) same = run_scan(changed, "--against", changed);
    assert_true(json_is_array(json_object_get(same, "changes")));
    assert_int_equal(json_array_size(json_object_get(same, "changes")), 0);
}

TEST(test_scan_judges_each_module) {
    g_autoptr(json_t) result = run_scan(write_temp_file("both.v", CIPHER("", "") INFECTED_GATE));
    const json_t *modules = json_object_get(result, "modules");
    assert_int_equal(json_array_size(modules), 2);
    assert_string_equal(get_string(result, "modules", 0, "module"), "gate");
    assert_true(get_probability(json_array_get(modules, 0)) >= 0.5);
    g_autofree char *set = json_to_string(json_object_get(json_array_get(modules, 1), "set"));
    assert_string_equal(set, "[\"clean\"]");

    g_autoptr(json_t) partial =
        run_scan(write_temp_file("partial.v", CIPHER("", "  missing m (key);\n")));
    g_autofree char *partial_set = json_to_string(
        json_object_get(json_array_get(json_object_get(partial, "modules"), 0), "set"));
    assert_contains(partial_set, "trojan");
}

TEST(test_baseline_accepts_only_unchanged_findings) {
    g_autofree char *text = make_baseline(write_temp_file("gate.v", INFECTED_GATE));
    const char *baseline = write_temp_file("baseline", text);
    const struct {
        const char *text;
        bool is_flagged;
    } edits[] = {{INFECTED_GATE, false},
                 {"// Moved\n" CIPHER("", "") GATE("6b1d93e5", "  assign z = x - 7;\n"), false},
                 {GATE("6b1d93e7", "  assign z = x + 1;\n"), true},
                 {GATE("6b1d93e5", "  assign z = hit ? ~x : x;\n"), true}};
    for (size_t i = 0; i < G_N_ELEMENTS(edits); i++) {
        g_autoptr(json_t) result =
            run_scan(write_temp_file("renamed.v", edits[i].text), "--baseline", baseline);
        assert_int_equal(get_probability(result) >= 0.5, edits[i].is_flagged);
        assert_string_equal(get_string(result, "accepted", 0, "justification"),
                            "In the specification");
    }
}

TEST(test_sarif_has_fingerprints_and_suppressions) {
    const char *path = write_temp_file("gate.v", INFECTED_GATE);
    g_autofree char *baseline = make_baseline(path);
    g_autoptr(json_t) log =
        parse_output(run_process_ok(RTLENS, "scan", path, "--format=sarif", "--fail-at=0.5",
                                    "--baseline", write_temp_file("baseline", baseline)));
    const char *fingerprint = NULL;
    const char *justification = NULL;
    assert_int_equal(json_unpack(log, "{s:[{s:[{s:{s:s}, s:[{s:s}]}]}]}", "runs", "results",
                                 "partialFingerprints", "rtlens/v1", &fingerprint, "suppressions",
                                 "justification", &justification),
                     0);
    // Users' baselines hold this value.
    assert_string_equal(fingerprint, "d38819c5f076f7ef");
    assert_contains(baseline, fingerprint);
    assert_string_equal(justification, "In the specification");
}

TEST(test_review_rejects_invalid_input) {
    const char *path = write_temp_file("gate.v", INFECTED_GATE);
    const char *const cases[][4] = {
        {"--baseline", write_temp_file("short", "# ok\n0123 reason\n"), "--top=1",
         "short:2: expected a fingerprint"},
        {"--baseline", write_temp_file("bare", "0123456789abcdef \n"), "--top=1",
         "bare:1: the fingerprint has no reason"},
        {"--baseline", get_temp_path("absent"), "--top=1", "absent"},
        {"--baseline", path, "--method=graph", "--baseline requires --method places"},
        {"--against", path, "--against-rev=HEAD", "pass only one"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(ProcessResult) process =
            run_process(RTLENS, "scan", path, cases[i][0], cases[i][1], cases[i][2]);
        assert_int_equal(process->exit_status, 2);
        assert_contains(process->err, cases[i][3]);
    }
}

static void create_repository(const char *name) {
    g_autofree char *file = g_strconcat(name, "/rtl/gate.v", NULL);
    write_temp_file(file, CLEAN_GATE);
    assert_int_equal(chdir(get_temp_path(name)), 0);
    run_git("init", "-q", "-b", "main");
    run_git("add", ".");
    run_git("commit", "-qm", "Add the gate");
}

TEST(test_against_rev_equals_against_copy) {
    create_repository("revision");
    write_temp_file("revision/rtl/gate.v", INFECTED_GATE);
    write_temp_file("revision/rtl/added.v", CIPHER("", ""));
    assert_int_equal(chdir("rtl"), 0);
    g_autoptr(json_t) expected =
        run_scan("added.v", "gate.v", "--against", write_temp_file("copy.v", CLEAN_GATE));
    g_autoptr(json_t) actual = run_scan("added.v", "gate.v", "--against-rev", "HEAD");
    assert_true(get_probability(actual) >= 0.5);
    assert_true(json_equal(actual, expected));
    const char *const cases[][3] = {{".", "no-such-branch", "no-such-branch"},
                                    {"added.v", "HEAD", "not in the revision HEAD"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(ProcessResult) process =
            run_process(RTLENS, "scan", cases[i][0], "--against-rev", cases[i][1]);
        assert_int_equal(process->exit_status, 2);
        assert_contains(process->err, cases[i][2]);
    }
}

static int run_recipe(void) {
    g_autoptr(ProcessResult) process =
        run_process((SOURCE_DIR "/examples/ci/scan-change.sh"), "main", "rtl");
    assert_contains(process->out, "sarif-2.1.0");
    return process->exit_status;
}

TEST(test_ci_recipe_trusts_only_target_baseline) {
    g_setenv("RTLENS", RTLENS, TRUE);
    create_repository("recipe");
    run_git("checkout", "-qb", "change");
    assert_int_equal(run_recipe(), 0);
    g_autofree char *baseline = make_baseline(write_temp_file("recipe/rtl/gate.v", INFECTED_GATE));
    write_temp_file("recipe/.rtlens-baseline", baseline);
    run_git("add", ".rtlens-baseline");
    run_git("commit", "-qm", "Accept the findings");
    assert_int_equal(run_recipe(), 1);
    run_git("branch", "-f", "main");
    assert_int_equal(run_recipe(), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_review_flags_key_on_new_port),
        cmocka_unit_test(test_review_lists_each_kind_of_change),
        cmocka_unit_test(test_scan_judges_each_module),
        cmocka_unit_test(test_baseline_accepts_only_unchanged_findings),
        cmocka_unit_test(test_sarif_has_fingerprints_and_suppressions),
        cmocka_unit_test(test_review_rejects_invalid_input),
        cmocka_unit_test(test_against_rev_equals_against_copy),
        cmocka_unit_test(test_ci_recipe_trusts_only_target_baseline)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
