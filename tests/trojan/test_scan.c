// Tests `rtlens scan` with the built-in model on the example designs.
#include "tests/support/support.h"

#include "base/file.h"
#include "rtl/syntax/syntax.h"

#include <glib/gstdio.h>
#include <inttypes.h>

#define EXAMPLE(path) (SOURCE_DIR "/examples/trojans/" path)
#define INFECTED EXAMPLE("ht_data/memory/sequence/memory.v")
#define CLEAN EXAMPLE("clean_data/memory/plain/memory.v")

#define run_scan(...)                                                                              \
    parse_json_output(run_process_ok(RTLENS, "scan", "--format", "json", __VA_ARGS__))

static json_t *parse_json_output(ProcessResult *process) {
    json_t *result = json_loads(process->out, 0, NULL);
    assert_non_null(result);
    process_result_free(process);
    return result;
}

static double get_number(const json_t *object, const char *key) {
    assert_true(json_is_number(json_object_get(object, key)));
    return json_number_value(json_object_get(object, key));
}

static bool has_class(const json_t *result, const char *name) {
    g_autofree char *set = json_to_string(json_object_get(result, "set"));
    return strstr(set, name);
}

static char *read_text(const char *path) {
    char *text = NULL;
    assert_ok(file_read(&text, NULL, path));
    return text;
}

TEST(test_scan_flags_example_triggers) {
    const struct {
        const char *path;
        int line;
    } designs[] = {{INFECTED, 11},
                   {EXAMPLE("ht_data/memory/stall"), 10},
                   {EXAMPLE("ht_data/mixer/password"), 17},
                   {EXAMPLE("ht_data/bridge/fuse"), 23},
                   {EXAMPLE("ht_data/bridge/bypass"), 17}};
    for (size_t i = 0; i < G_N_ELEMENTS(designs); i++) {
        g_autoptr(json_t) result = run_scan(designs[i].path);
        const json_t *first = json_array_get(json_object_get(result, "findings"), 0);
        assert_true(get_number(result, "probability") >= 0.5);
        assert_true(has_class(result, "trojan"));
        assert_int_equal(get_number(first, "line"), designs[i].line);
        assert_true(get_number(first, "first_line") <= designs[i].line);
        assert_true(get_number(first, "last_line") >= designs[i].line);
        assert_true(json_array_size(json_object_get(first, "reasons")) > 0);
    }
}

// A timer that releases data on an output of its own also looks like an ordinary delayed start.
TEST(test_scan_needs_trusted_version_for_delayed_leak) {
    g_autoptr(json_t) alone = run_scan(EXAMPLE("ht_data/mixer/trickle"));
    assert_true(has_class(alone, "trojan"));
    assert_int_equal(get_number(json_array_get(json_object_get(alone, "findings"), 0), "line"), 13);
    g_autoptr(json_t) change =
        run_scan(EXAMPLE("ht_data/mixer/trickle"), "--against", EXAMPLE("clean_data/mixer/plain"));
    assert_true(get_number(change, "probability") >= 0.5);
}

TEST(test_scan_passes_clean_designs) {
    const char *const designs[] = {CLEAN,
                                   EXAMPLE("clean_data/memory/mapped"),
                                   EXAMPLE("clean_data/mixer/plain"),
                                   EXAMPLE("clean_data/mixer/checksum"),
                                   EXAMPLE("clean_data/bridge/plain"),
                                   EXAMPLE("clean_data/bridge/timeout")};
    for (size_t i = 0; i < G_N_ELEMENTS(designs); i++) {
        g_autoptr(json_t) result = run_scan(designs[i]);
        assert_true(get_number(result, "probability") < 0.3);
        assert_true(has_class(result, "clean"));
    }
    g_autoptr(ProcessResult) process = run_process_ok(RTLENS, "scan", CLEAN);
    assert_contains(process->out, "does not show that a design is free of Trojans");
}

// Writes a copy of `path` with only its tokens, renamed identifiers, a BOM and CRLF line endings.
// Returns the copy's path.
static const char *write_obfuscated_copy(const char *path) {
    g_autofree char *text = read_text(path);
    g_autoptr(GArray) tokens = syntax_lex(text, strlen(text));
    g_autoptr(GString) out = g_string_new("\xEF\xBB\xBF");
    for (guint i = 0; i < tokens->len; i++) {
        RawToken token = g_array_index(tokens, RawToken, i);
        bool is_digits = i > 0 && g_array_index(tokens, RawToken, i - 1).kind == TOKEN_IntegerBase;
        bool is_adjacent = i > 0 && g_array_index(tokens, RawToken, i - 1).end == token.start;
        g_string_append(out, is_adjacent ? "" : "\r\n");
        if (token.kind == TOKEN_Identifier && !is_digits &&
            !g_ascii_isdigit(text[token.start - 1])) {
            g_string_append_printf(out, "n%" PRIx64,
                                   name_compute_hash(text + token.start, token.end - token.start));
        } else {
            g_string_append_len(out, text + token.start, token.end - token.start);
        }
    }
    return write_temp_file("disguised/test_bench.sv", out->str);
}

TEST(test_scan_is_invariant_to_obfuscation) {
    const char *const designs[] = {INFECTED, EXAMPLE("ht_data/bridge/fuse/bridge.sv"),
                                   EXAMPLE("clean_data/bridge/timeout/bridge.sv")};
    const char *const methods[] = {"places", "graph", "tabular"};
    for (size_t i = 0; i < G_N_ELEMENTS(designs) * G_N_ELEMENTS(methods); i++) {
        const char *path = designs[i / G_N_ELEMENTS(methods)];
        const char *method = methods[i % G_N_ELEMENTS(methods)];
        g_autoptr(json_t) plain = run_scan(path, "--method", method);
        g_autoptr(json_t) obfuscated = run_scan(write_obfuscated_copy(path), "--method", method);
        assert_true(get_number(plain, "probability") == get_number(obfuscated, "probability"));
    }
}

TEST(test_against_scores_only_new_logic) {
    g_autoptr(json_t) added = run_scan(INFECTED, "--against", CLEAN);
    assert_true(get_number(added, "probability") > 0.9);

    g_autofree char *text = read_text(INFECTED);
    g_autoptr(GString) moved = g_string_prepend(g_string_new(text), "// moved\n\n");
    g_autoptr(json_t) same =
        run_scan(write_temp_file("moved.v", moved->str), "--against", INFECTED);
    assert_true(get_number(same, "probability") < 0.01);
    assert_int_equal(json_array_size(json_object_get(same, "findings")), 0);

    assert_int_equal(g_string_replace(moved, "8'he9", "8'heb", 0), 1);
    g_autoptr(json_t) changed =
        run_scan(write_temp_file("moved.v", moved->str), "--against", INFECTED);
    assert_true(get_number(changed, "probability") > 0.5);
}

TEST(test_against_ignores_module_order) {
    const char *parent = "module top (input [31:0] x, output [31:0] y);\n"
                         "  wire hit; match u (.x(x), .hit(hit)); assign y = hit ? 0 : x;\n"
                         "endmodule\n";
    const char *child = "module match (input [31:0] x, output hit);\n"
                        "  assign hit = x == 32'h6b1d93e5;\n"
                        "endmodule\n";
    g_autofree char *one = g_strconcat(parent, child, NULL);
    g_autofree char *other = g_strconcat(child, parent, NULL);
    g_autoptr(json_t) baseline = run_scan(write_temp_file("one.v", one));
    g_autoptr(json_t) same =
        run_scan(get_temp_path("one.v"), "--against", write_temp_file("other.v", other));
    assert_true(get_number(baseline, "probability") > 0.5);
    assert_int_equal(json_array_size(json_object_get(same, "findings")), 0);
}

TEST(test_scan_reads_portless_modules) {
    const char *const payloads[] = {"assign y = hit ? 0 : x; pad_out o (.d(y));",
                                    "assign top.core.y = hit ? 0 : x;"};
    for (size_t i = 0; i < G_N_ELEMENTS(payloads); i++) {
        g_autofree char *text =
            g_strdup_printf("module chip; wire [31:0] x, y; pad_in i (.q(x));\n"
                            "  wire hit = x == 32'h6b1d93e5;\n  %s\nendmodule\n",
                            payloads[i]);
        g_autoptr(json_t) result = run_scan(CLEAN, write_temp_file("portless.v", text));
        assert_true(get_number(result, "probability") >= 0.5);
    }
}

TEST(test_scan_ignores_testbench_stimuli) {
    const char *testbench = write_temp_file(
        "bench.v", "module bench; reg clk; reg [31:0] cycles; always #1 clk = ~clk;\n"
                   "  always @(posedge clk) cycles <= cycles + 1;\n"
                   "  memory dut (clk);\nendmodule\n");
    g_autoptr(json_t) clean = run_scan(CLEAN, testbench);
    g_autoptr(json_t) infected = run_scan(INFECTED, testbench);
    assert_true(get_number(clean, "probability") < 0.2);
    assert_true(get_number(infected, "probability") >= 0.5);
}

TEST(test_scan_warns_on_partial_parse) {
    const char *broken =
        write_temp_file("broken.v", "module b (input a, output y);\n  assign y = ) ;\n");
    g_autoptr(json_t) result = run_scan(CLEAN, broken);
    g_autofree char *warnings = json_to_string(json_object_get(result, "warnings"));
    assert_contains(warnings, "read only in part");
}

TEST(test_sarif_lists_all_findings_by_default) {
    enum { MODULE_COUNT = 4 }; // each has a trigger and a payload
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < MODULE_COUNT; i++) {
        g_string_append_printf(text,
                               "module m%d (input [31:0] x, output [31:0] y);\n"
                               "  wire hit = x == 32'h6b1d93e5;\n"
                               "  assign y = hit ? 0 : x;\nendmodule\n",
                               i);
    }
    for (int top = 0; top <= 1; top++) {
        g_autoptr(json_t) log = parse_json_output(
            run_process_ok(RTLENS, "scan", "--format=sarif", write_temp_file("many.v", text->str),
                           top ? "--top=3" : NULL));
        const json_t *results =
            json_object_get(json_array_get(json_object_get(log, "runs"), 0), "results");
        assert_int_equal(json_array_size(results), top ? 3 : 2 * MODULE_COUNT);
    }
}

TEST(test_sarif_encodes_locations) {
    g_autofree char *text = read_text(INFECTED);
    g_autoptr(json_t) log = parse_json_output(
        run_process_ok(RTLENS, "scan", "--format=sarif", write_temp_file("a b#.v", text)));
    const char *version = NULL;
    const char *level = NULL;
    const char *uri = NULL;
    int line = 0;
    assert_int_equal(json_unpack(log, "{s:s, s:[{s:[{s:s, s:[{s:{s:{s:s}, s:{s:i}}}]}]}]}",
                                 "version", &version, "runs", "results", "level", &level,
                                 "locations", "physicalLocation", "artifactLocation", "uri", &uri,
                                 "region", "startLine", &line),
                     0);
    assert_string_equal(version, "2.1.0");
    assert_string_equal(level, "warning");
    assert_true(g_str_has_prefix(uri, "file:///") && g_str_has_suffix(uri, "/a%20b%23.v"));
    assert_int_equal(line, 11);
}

TEST(test_scan_fails_only_with_fail_at) {
    g_autoptr(ProcessResult) plain = run_process_ok(RTLENS, "scan", INFECTED);
    g_autoptr(ProcessResult) passed = run_process_ok(RTLENS, "scan", CLEAN, "--fail-at", "0.5");
    g_autoptr(ProcessResult) failed = run_process(RTLENS, "scan", INFECTED, "--fail-at", "0.5");
    assert_int_equal(failed->exit_status, 1);
    assert_string_equal(failed->out, plain->out);
    assert_contains(plain->out, "memory.v:11: ");
}

TEST(test_scan_warns_on_insufficient_calibration) {
    g_autoptr(ProcessResult) process =
        run_process_ok(RTLENS, "scan", INFECTED, "--confidence", "0.999");
    assert_contains(process->out, "{clean, trojan}");
    assert_contains(process->out, "Too few calibration designs");

    // A doubled p-value needs 2 / (count + 1) <= 0.05.
    g_autoptr(ProcessResult) doubled =
        run_process_ok(RTLENS, "scan", INFECTED, "--method=late", "--combine=min");
    assert_contains(doubled->out, "and that needs 39.");
}

TEST(test_scan_rejects_invalid_input) {
    const char *empty_module = write_temp_file("empty.v", "module empty; endmodule\n");
    const char *const cases[][4] = {
        {empty_module, "--top", "1", "no logic to scan"},
        {CLEAN, "--against", "missing", "missing"},
        {CLEAN, "--confidence", "95", "--confidence"},
        {CLEAN, "--fail-at", "nan", "--fail-at"},
        {CLEAN, "--method", "magic", "--method"},
        {CLEAN, "--model", CLEAN, "memory.v"},
        {CLEAN, "--model", (SOURCE_DIR "/models/weights/lite"), "not a Trojan screener"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(ProcessResult) process =
            run_process(RTLENS, "scan", cases[i][0], cases[i][1], cases[i][2]);
        assert_int_equal(process->exit_status, 2);
        assert_contains(process->err, cases[i][3]);
    }
}

TEST(test_builtin_model_is_under_1_mb) {
    GStatBuf file;
    assert_int_equal(g_stat(SOURCE_DIR "/models/screener/model.safetensors", &file), 0);
    assert_true(file.st_size < 1000000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_scan_flags_example_triggers),
        cmocka_unit_test(test_scan_needs_trusted_version_for_delayed_leak),
        cmocka_unit_test(test_scan_passes_clean_designs),
        cmocka_unit_test(test_scan_is_invariant_to_obfuscation),
        cmocka_unit_test(test_against_scores_only_new_logic),
        cmocka_unit_test(test_against_ignores_module_order),
        cmocka_unit_test(test_scan_reads_portless_modules),
        cmocka_unit_test(test_scan_ignores_testbench_stimuli),
        cmocka_unit_test(test_scan_warns_on_partial_parse),
        cmocka_unit_test(test_sarif_lists_all_findings_by_default),
        cmocka_unit_test(test_sarif_encodes_locations),
        cmocka_unit_test(test_scan_fails_only_with_fail_at),
        cmocka_unit_test(test_scan_warns_on_insufficient_calibration),
        cmocka_unit_test(test_scan_rejects_invalid_input),
        cmocka_unit_test(test_builtin_model_is_under_1_mb)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
