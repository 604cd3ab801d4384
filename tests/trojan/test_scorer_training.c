// Tests the Trojan generator, and `task: screener` end to end on a small repository.
#include "tests/support/runs.h"

#include "base/file.h"
#include "datasets/trojan_corpus/overlay_tree.h"
#include "models/trojan/screener.h"
#include "trojan/candidate_diff.h"
#include "trojan/generator/generator.h"

#define run_git(...)                                                                               \
    process_result_free(run_process_ok("git", "-C", get_temp_path("data/chip"), "-c",              \
                                       "user.name=a", "-c", "user.email=a@example.com",            \
                                       __VA_ARGS__))

// Returns a pipeline of `stage_count` stages. The caller frees it.
static char *make_host(bool has_ansi_ports, int stage_count) {
    GString *text =
        g_string_new(has_ansi_ports ? "module host (input clk, rst, valid, input [31:0] a, b, "
                                      "input [3:0] mode, output reg [31:0] y, output done);\n"
                                    : "module host (clk, rst, valid, a, b, mode, y, done);\n"
                                      "input clk, rst, valid; input [31:0] a, b; input [3:0] mode; "
                                      "output reg [31:0] y; output done;\n");
    g_string_append(text, "wire [31:0] s0 = a;\n");
    for (int i = 1; i <= stage_count; i++) {
        g_string_append_printf(text,
                               "reg [31:0] s%d;\nalways @(posedge clk)\n  if (rst) s%d <= 0;\n  "
                               "else if (mode == %d) s%d <= s%d + b;\n",
                               i, i, i % 16, i, i - 1);
    }
    g_string_append_printf(
        text, "always @(posedge clk) y <= s%d * b;\nassign done = valid & y[0];\nendmodule\n",
        stage_count);
    return g_string_free(text, FALSE);
}

TEST(test_generator_writes_every_class) {
    g_autoptr(Frontend) frontend = frontend_new(&(FrontendOptions){0});
    Random random = {7};
    for (int has_ansi_ports = 0; has_ansi_ports < 2; has_ansi_ports++) {
        g_autofree char *text = make_host(has_ansi_ports, 2);
        SourceTree *tree = NULL;
        g_autoptr(Circuit) clean = NULL;
        assert_ok(source_tree_from_disk(
            &tree, (char *[]){(char *)write_temp_file("host.v", text), NULL}, NULL, NULL));
        assert_ok(circuit_build(&clean, tree, frontend));
        g_autoptr(GArray) files = g_array_append_vals(ARRAY_NEW(SourceFile), tree->files, 1);
        g_autoptr(GArray) clean_candidates = trojan_find_candidates(clean);
        g_autoptr(TrustedVersion) trusted = trusted_version_new(clean, clean_candidates);
        g_autoptr(TrojanHost) host = trojan_host_new(clean);
        for (int i = 0; i < (int)TRIGGER_CLASS_COUNT * (int)ATTACK_CLASS_COUNT; i++) {
            TrojanClass trojan_class = {i / ATTACK_CLASS_COUNT, i % ATTACK_CLASS_COUNT};
            if (!trojan_class_is_valid(trojan_class)) {
                continue;
            }
            g_auto(TrojanVariant) variant = {0};
            g_autoptr(Circuit) circuit = NULL;
            assert_true(trojan_generate_variant(&variant, host, trojan_class, &random));
            assert_ok(circuit_build(&circuit,
                                    overlay_tree_new(tree, files, tree->files->path, variant.text),
                                    frontend));
            assert_null(((const LoadedFile *)circuit->files->pdata[0])->unit->diagnostic.message);
            g_autoptr(GArray) candidates = trojan_compare_candidates(circuit, trusted);
            candidates_remove_trusted(candidates, circuit, trusted);
            if (candidates->len == 0 && trojan_class.trigger != TRIGGER_ALWAYS_ON) {
                fail_msg("no new candidate in:\n%s", variant.text->str);
            }
        }
    }
}

static const char *create_data(void) {
    for (int stage_count = 20; stage_count < 24; stage_count++) {
        for (int has_ansi_ports = 0; has_ansi_ports < 2; has_ansi_ports++) {
            g_autofree char *text = make_host(has_ansi_ports, stage_count);
            write_temp_file(has_ansi_ports ? "data/chip/a/host.v" : "data/chip/b/host.v", text);
        }
        run_git("init", "-q");
        run_git("add", ".");
        run_git("commit", "-qm", "Add a stage");
    }
    return write_temp_file(
        "screener.yaml",
        "task: screener\nclasses: {validation: [history], test: [offset]}\nnetwork: {epochs: 40}\n"
        "hosts: {train: [chip@HEAD:a], validation: [chip@HEAD:b], test: ['chip@HEAD:{a,b}'], "
        "variants: 24}\n");
}

TEST(test_screener_task_trains_usable_model) {
    const char *config = create_data();
    const char *data = make_override("data", get_temp_path("data"));
    g_autoptr(ProcessResult) trained = run_process_ok(RTLENS, "train", config, data, "device=cpu",
                                                      make_override("out", get_temp_path("run")));
    assert_contains(trained->out, "held_out_classes");
    g_autoptr(json_t) results = read_run_json("run", "results.json");
    assert_true(json_number_value(json_object_get(json_object_get(results, "test"), "auc")) > 0.8);

    g_autofree char *text = NULL;
    assert_ok(file_read(&text, NULL, get_temp_path("run/predictions.jsonl")));
    g_autoptr(json_t) predictions = parse_json_lines(text);
    for (size_t i = 0; i < json_array_size(predictions); i++) {
        const char *split =
            json_string_value(json_object_get(json_array_get(predictions, i), "split"));
        const char *name =
            json_string_value(json_object_get(json_array_get(predictions, i), "design"));
        assert_true(!strstr(name, "/offset") || g_str_equal(split, "test"));
        assert_true(!strstr(name, " history/") || !g_str_equal(split, "train"));
    }

    g_autoptr(Device) device = NULL;
    g_autoptr(Screener) screener = NULL;
    assert_ok(device_open(&device, DEVICE_CPU, 0));
    assert_ok(screener_open(&screener, device, get_temp_path("run")));
    assert_true(screener->candidate_scorer.has_network);
    assert_int_equal(screener->change_calibration.scores[CLASS_CLEAN]->len, 3);
    for (int i = 0; i < SCORER_INPUT_SIZE * SCORER_HIDDEN_SIZE; i++) {
        assert_true(screener->candidate_scorer.network
                        .hidden_weights[i / SCORER_HIDDEN_SIZE][i % SCORER_HIDDEN_SIZE] >= 0);
    }
    process_result_free(
        run_process_ok(RTLENS, "report", get_temp_path("run"), "--out", get_temp_path("report")));

    const char *const cases[][2] = {{"classes.test=[magic]", "classes.test contains 'magic'"},
                                    {"hosts.test=[chip]", "NAME@REVISION:PATH"},
                                    {"hosts.test=[chip@HEAD:absent]", "absent"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(ProcessResult) process =
            run_process(RTLENS, "train", config, data, cases[i][0],
                        make_override("out", get_temp_path("failed")));
        assert_int_equal(process->exit_status, 2);
        assert_contains(process->err, cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_generator_writes_every_class),
                                       cmocka_unit_test(test_screener_task_trains_usable_model)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
