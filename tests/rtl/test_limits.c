// Pathological RTL: each case must terminate with a diagnostic, under memory and CPU time limits.
#include "tests/support/support.h"

#include <unistd.h>

// Sanitizers reserve more address space than any `ulimit -v` allows, and are several times slower.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define ULIMIT_SCRIPT "ulimit -t 120; exec \"$@\""
#else
#define ULIMIT_SCRIPT "ulimit -t 10; ulimit -v 2000000; exec \"$@\""
#endif
#define run_with_limits(...) run_process("sh", "-c", ULIMIT_SCRIPT, "sh", RTLENS, __VA_ARGS__)

// Text to repeat, in which # expands to the iteration index and ^ to the index plus one.
typedef struct {
    const char *text;
    int repeat_count;
} Repetition;

typedef struct {
    const char *message; // expected on stderr; NULL if the input is large but valid
    Repetition repetitions[6];
} LimitCase;

static const char *write_case(const char *name, const Repetition *repetitions) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (const Repetition *repetition = repetitions; repetition->text; repetition++) {
        for (int i = 0; i < MAX(repetition->repeat_count, 1); i++) {
            for (const char *c = repetition->text; *c; c++) {
                if (*c == '#' || *c == '^') {
                    g_string_append_printf(text, "%d", i + (*c == '^'));
                } else {
                    g_string_append_c(text, *c);
                }
            }
        }
    }
    return write_temp_file(name, text->str);
}

static void assert_case_results(const LimitCase *cases, size_t case_count, int expected_status) {
    const char *valid_path =
        write_temp_file("good.sv", "module g; assign a = 1; assign b = a; endmodule");
    for (size_t i = 0; i < case_count; i++) {
        g_autoptr(ProcessResult) result =
            run_with_limits("graph", write_case("bad.sv", cases[i].repetitions), valid_path);
        assert_contains(result->err, cases[i].message ? cases[i].message : "");
        assert_true(cases[i].message ? strstr(result->err, "bad.sv:") != NULL : !*result->err);
        assert_int_equal(result->exit_status, expected_status);
        assert_contains(result->out, expected_status == 0 ? "good.sv" : "");
    }
}

TEST(test_limits_macro_expansion_fails_one_file) {
    static const LimitCase cases[] = {
        {":43: macros or numbers expand past the limit",
         {{"`define A0 assign a = b;\n", 1},
          {"`define A^ `A# `A#\n", 40},
          {"module m;\n`A40\nendmodule", 1}}},
        {"expand past", {{"`define D(x) x x\n", 1}, {"`D(", 40}, {"a", 1}, {")", 40}}},
        {"expand past",
         {{"`define D(x) x``x\n`define E(x) `D(x)\n", 1}, {"`E(", 50}, {"a", 1}, {")", 50}}},
        {"expand past", {{"module m;", 1}, {"assign a = 16777215'd1;", 2000}}},
        {":3: a macro expands to itself", {{"`define A `B\n`define B `A\n`A", 1}}},
        {":2: a macro has the wrong number", {{"`define A(x) assign x = 1;\n`A(a, b)", 1}}},
        {"exceeds the limit of 65,536 digits",
         {{"module m; assign a = ", 1}, {"9999999999", 300000}, {";", 1}}},
    };
    assert_case_results(cases, G_N_ELEMENTS(cases), 0);
}

TEST(test_limits_nesting_does_not_overflow_stack) {
    const char *nesting_message = "nesting is too deep";
    const LimitCase cases[] = {
        {nesting_message, {{"module m;", 1}, {"if (c) assign a = b; else\n", 50000}}},
        {nesting_message, {{"module m;", 1}, {"for (genvar i = 0; i < 1; i++)\n", 50000}}},
        {nesting_message, {{"module m;", 1}, {"case (1) 1:\n", 50000}}},
        {nesting_message, {{"module m;", 1}, {"generate\n", 200000}}},
        {nesting_message, {{"interface i;\n", 50000}}},
        {nesting_message, {{"class c;\n", 50000}}},
        {nesting_message, {{"module m; always @(", 1}, {"posedge c# or ", 100000}}},
        {nesting_message, {{"`define A0 a\n", 1}, {"`define A^ `A#\n", 50000}, {"`A50000", 1}}},
        // These tokens come from one expansion, so the lexer does not allocate during the
        // recursion.
        {nesting_message, {{"`define A ", 1}, {"generate ", 200000}, {"\nmodule m; `A", 1}}},
        {nesting_message, {{"`define A ", 1}, {"begin ", 200000}, {"\nmodule m; `A", 1}}},
    };
    assert_case_results(cases, G_N_ELEMENTS(cases), 0);
}

TEST(test_limits_oversized_graph_fails_one_file) {
    const char *size_message = "its connections exceed the size limit";
    const LimitCase cases[] = {
        {size_message, {{"module m;", 1}, {"assign x = a#; assign b# = x;", 20000}}},
        {size_message, {{"module m;", 1}, {"wire w^ = w#; assign w0 = a#;", 20000}}},
        {size_message, {{"module m;", 1}, {"import p#::*; assign a# = b#;", 20000}}},
        {size_message,
         {{"interface s;", 1},
          {"logic p#;", 9000},
          {"endinterface module m;", 1},
          {"s u#();", 9000}}},
    };
    assert_case_results(cases, G_N_ELEMENTS(cases), 0);
}

TEST(test_limits_wide_statements_take_linear_time) {
    static const LimitCase cases[] = {
        {NULL,
         {{"module s(", 1},
          {"input p#, ", 60000},
          {"z); endmodule module m; s u(", 1},
          {".p#, ", 60000},
          {".*); endmodule", 1}}},
        {NULL, {{"module m; assign a = $root", 1}, {".a", 300000}, {"; endmodule", 1}}},
        {"unterminated macro argument list", {{"`a(", 400000}, {"module", 1}}},
        {"file name is not a literal", {{"`include <", 100000}}},
    };
    assert_case_results(cases, G_N_ELEMENTS(cases), 0);
}

TEST(test_limits_nested_read_write_operands) {
    static const LimitCase cases[] = {
        {NULL,
         {{"module m; assign b = ", 1}, {"++(", 100}, {"a", 1}, {")", 100}, {"; endmodule", 1}}},
        {NULL, {{"module m; always ", 1}, {"a[", 100}, {"i", 1}, {"]++", 100}, {"; endmodule", 1}}},
        {NULL,
         {{"module m; function f(inout x); endfunction assign a = ", 1},
          {"f(", 100},
          {"b", 1},
          {")", 100},
          {"; endmodule", 1}}},
    };
    assert_case_results(cases, G_N_ELEMENTS(cases), 0);
}

TEST(test_limits_bound_exponential_includes) {
    for (int i = 0; i < 40; i++) {
        g_autofree char *name = g_strdup_printf("double/%d.h", i);
        g_autofree char *text =
            g_strdup_printf("`include \"%d.h\"\n`include \"%d.h\"\n", i + 1, i + 1);
        write_temp_file(name, text);
    }
    g_autoptr(ProcessResult) result =
        run_with_limits("blocks", write_temp_file("double/a.sv", "`include \"0.h\""));
    assert_int_equal(result->exit_status, 0);
    assert_contains(result->err,
                    "a.sv:1: includes exceed the limit of 64 levels or 4 MiB of repeated text");
}

TEST(test_limits_reject_unbounded_input) {
    g_autoptr(ProcessResult) source = run_with_limits("blocks", "/dev/zero");
    g_autoptr(ProcessResult) list = run_with_limits("blocks", "-f", "/dev/zero");
    assert_true(source->exit_status == 2 && list->exit_status == 2);
    assert_contains(source->err, "128 MiB for a source file");
    assert_contains(list->err, "16 MiB for a list");
    g_autoptr(ProcessResult) piped = run_process_ok(
        "sh", "-c", "echo 'module m; assign a = b; endmodule' | \"$0\" blocks /dev/stdin", RTLENS);
    assert_contains(piped->out, "\"module\":\"m\"");
}

TEST(test_include_is_confined_to_input_paths) {
    const char *secret = write_temp_file("home/tree-private/secret.h", "assign secret = 1;\n");
    const char *names[] = {secret, "../tree-private/secret.h", "link.h", "linked/secret.h",
                           "sub/../../tree-private/secret.h"};
    write_temp_file("home/tree/sub/inside.h", "assign inside = 1;\n");
    assert_int_equal(symlink(secret, get_temp_path("home/tree/link.h")), 0);
    assert_int_equal(symlink("../tree-private", get_temp_path("home/tree/linked")), 0);
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(names); i++) {
        g_autofree char *text = g_strdup_printf(
            "module m;\n`include \"%s\"\n`include \"sub/inside.h\"\nendmodule", names[i / 2]);
        const char *file = write_temp_file("home/tree/m.sv", text);
        const char *input_path = i % 2 ? file : get_temp_path("home/tree");
        g_autoptr(ProcessResult) confined = run_process_ok(RTLENS, "blocks", input_path);
        assert_contains(confined->err, "m.sv:2: cannot find the include");
        assert_contains(confined->out, "inside.h");
        assert_true(!strstr(confined->out, "secret") && !strstr(confined->out, "link"));
        g_autoptr(ProcessResult) permitted =
            run_process_ok(RTLENS, "blocks", input_path, "-I", get_temp_path("home/tree-private"));
        assert_string_equal(permitted->err, "");
    }
}

#define CONTROL_CHARACTERS "\033]0;x\a\302\2332J\b\177"

TEST(test_output_escapes_control_characters) {
    const char *directory = get_temp_path("controls");
    write_temp_file(
        "controls/a" CONTROL_CHARACTERS "\x9b.sv",
        "`include \"b" CONTROL_CHARACTERS ".h\"\nmodule m; // fifo " CONTROL_CHARACTERS "\n"
        "assign b = fifo /* " CONTROL_CHARACTERS " */; assign fifo = \"\033[H\";\nendmodule");
    const char *list = write_temp_file("controls/list.f", "-option\033[2J\302\233\n.");
    ProcessResult *results[] = {
        run_process_ok(RTLENS, "blocks", "-F", list), run_process_ok(RTLENS, "graph", directory),
        run_process_ok(RTLENS, "graph", "--format=dot", directory),
        run_process_ok(RTLENS, "locate", "--model=lite", "fifo", directory),
        run_process_ok(RTLENS, "locate", "--model=lite", "--format=json", "fifo", directory)};
    for (size_t i = 0; i < G_N_ELEMENTS(results); i++) {
        g_autofree char *output = g_strconcat(results[i]->out, results[i]->err, NULL);
        assert_contains(results[i]->out, "2J");
        assert_true(g_utf8_validate(output, -1, NULL));
        for (const char *c = output; *c; c = g_utf8_next_char(c)) {
            assert_true(*c == '\n' || !g_unichar_iscntrl(g_utf8_get_char(c)));
        }
        process_result_free(results[i]);
    }
}

TEST(test_limits_skip_large_encrypted_envelope) {
    static const LimitCase large_envelope = {
        "bad.sv:2: encrypted text",
        {{"module m;\n`pragma protect begin_protected\n", 1},
         {"QUJD/*QUJD/*QUJD/*QUJD/*QUJD/*QUJD/*QUJD/*QUJD/*\n", 250000},
         {"`pragma protect end_protected\nendmodule", 1}}};
    assert_case_results(&large_envelope, 1, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_limits_macro_expansion_fails_one_file),
        cmocka_unit_test(test_limits_nesting_does_not_overflow_stack),
        cmocka_unit_test(test_limits_oversized_graph_fails_one_file),
        cmocka_unit_test(test_limits_wide_statements_take_linear_time),
        cmocka_unit_test(test_limits_bound_exponential_includes),
        cmocka_unit_test(test_limits_reject_unbounded_input),
        cmocka_unit_test(test_include_is_confined_to_input_paths),
        cmocka_unit_test(test_output_escapes_control_characters),
        cmocka_unit_test(test_limits_skip_large_encrypted_envelope),
        cmocka_unit_test(test_limits_nested_read_write_operands),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
