// Tests `train`, `classify`, `eval`, `sweep` and `report` on the example flows.
#include "base/file.h"
#include "models/netflow/netflow_model.h"
#include "reporting/runs.h"
#include "tests/support/runs.h"
#include "trainer/netflow/results.h"

#define CONFIG (SOURCE_DIR "/configs/paper/flows.yaml")
#define LABELED_CSV (SOURCE_DIR "/examples/flows/labelled.csv")
#define CAPTURE_CSV (SOURCE_DIR "/examples/flows/capture.csv")
#define TRAIN_FLOWS(data, name)                                                                    \
    RTLENS, "train", CONFIG, make_override("data", data),                                          \
        make_override("out", get_temp_path(name)), "device=cpu"

enum { LABEL_COLUMN = 22 };

static const char *get_paper_run(void) {
    if (!file_exists(get_run_path("paper", "results.json"))) {
        g_autoptr(ProcessResult) result = run_process_ok(TRAIN_FLOWS(LABELED_CSV, "paper"));
        assert_contains(
            result->err,
            "Flow ID, Source IP, Source Port, Destination IP, Destination Port, Timestamp\n");
        assert_contains(result->err, "as constant: URG Flag Count\n");
        assert_contains(result->err, "as copies: Fwd Header Length.1\n");
        assert_contains(result->out, "feature importance");
    }
    return get_temp_path("paper");
}

static GStrv read_lines(const char *path) {
    g_autofree char *text = NULL;
    assert_ok(file_read(&text, NULL, path));
    return g_strsplit(g_strchomp(text), "\n", -1);
}

// Returns a mask, indexed by CSV line number, of the test set of the run `name`.
static bool *read_test_line_mask(const char *name) {
    g_auto(GStrv) rows = read_lines(get_run_path(name, "predictions.csv"));
    bool *is_test = g_new0(bool, 1000);
    for (char **row = rows + 1; *row; row++) {
        is_test[g_ascii_strtoll(strchr(*row, ',') + 1, NULL, 10)] = true;
    }
    return is_test;
}

// Writes a copy of the example CSV. `edit` may modify each row's cells, and returns false to omit
// the row.
static const char *write_edited_example(const char *name,
                                        bool (*edit)(char **cells, bool is_test)) {
    get_paper_run();
    g_autofree bool *is_test = read_test_line_mask("paper");
    g_auto(GStrv) lines = read_lines(LABELED_CSV);
    g_autoptr(GString) text = g_string_new(lines[0]);
    for (int i = 1; lines[i]; i++) {
        g_auto(GStrv) cells = g_strsplit(lines[i], ",", -1);
        if (edit(cells, is_test[i + 1])) {
            g_autofree char *line = g_strjoinv(",", cells);
            g_string_append_printf(text, "\n%s", line);
        }
    }
    return write_temp_file(name, text->str);
}

static bool keep_test_rows(char **, bool is_test) {
    return is_test;
}

TEST(test_eval_reproduces_training_metrics) {
    const char *held_out = write_edited_example("held-out.csv", keep_test_rows);
    g_autoptr(json_t) trained = read_run_json("paper", "results.json");
    g_autoptr(ProcessResult) result =
        run_process_ok(RTLENS, "eval", get_paper_run(), make_override("data", held_out),
                       "device=cpu", "--format=json");
    g_autoptr(json_t) evaluated = json_loads(result->out, 0, NULL);
    assert_int_equal(report_get_number(trained, "test", "count"), 120);
    assert_int_equal(json_array_size(json_object_get(trained, "selection")), 3);
    for (NetflowKind kind = 0; kind < NETFLOW_KIND_COUNT; kind++) {
        const char *name = netflow_kind_names[kind];
        assert_true(report_get_number(trained, "models", name, "test", "auc") >
                    (kind == NETFLOW_ANOMALY ? 0.65 : 0.85));
        assert_true(report_get_number(trained, "models", name, "test", "brier") ==
                    report_get_number(evaluated, "models", name, "test", "brier"));
    }
}

// Negation keeps equal rows equal and distinct rows distinct, so the split does not change.
static bool corrupt_test_rows(char **cells, bool is_test) {
    for (int cell = 7; is_test && cell < LABEL_COLUMN; cell++) {
        g_autofree char *negated = g_strconcat("-", cells[cell], NULL);
        g_set_str(&cells[cell], g_ascii_isdigit(*cells[cell]) ? negated : cells[cell]);
    }
    return true;
}

TEST(test_train_ignores_test_rows) {
    process_result_free(run_process_ok(
        TRAIN_FLOWS(write_edited_example("spoilt.csv", corrupt_test_rows), "spoilt")));
    assert_true(run_files_equal("spoilt", "paper", "model.safetensors"));
    assert_false(run_files_equal("spoilt", "paper", "predictions.csv"));
}

TEST(test_classify_accepts_unlabeled_flows) {
    static const char *const expected_labels[] = {"BENIGN", "BENIGN", "Trojan",
                                                  "BENIGN", "Trojan", "Trojan"};
    g_autoptr(ProcessResult) result = run_process_ok(
        RTLENS, "classify", get_paper_run(), CAPTURE_CSV, "--model=Hybrid", "--format=json");
    g_autoptr(json_t) flows = parse_json_lines(result->out);
    assert_int_equal(json_array_size(flows), G_N_ELEMENTS(expected_labels));
    for (size_t i = 0; i < G_N_ELEMENTS(expected_labels); i++) {
        const json_t *flow = json_array_get(flows, i);
        assert_string_equal(json_string_value(json_object_get(flow, "label")), expected_labels[i]);
        assert_int_equal(report_get_number(flow, "line"), i + 2);
        assert_int_equal(report_get_number(flow, "anomaly") > 0.5, i == 5); // the flood
    }
    g_autoptr(ProcessResult) piped = run_process_ok(
        "sh", "-c", "cat \"$2\" | \"$0\" classify \"$1\" -", RTLENS, get_paper_run(), CAPTURE_CSV);
    assert_contains(piped->out,
                    "file,line,flow_id,label,probability,anomaly\n\"/dev/stdin\",2,\"192.");
    g_autoptr(ProcessResult) missing_column = run_process(
        RTLENS, "classify", get_paper_run(), write_temp_file("other.csv", "a,b\n1,2\n"));
    assert_int_equal(missing_column->exit_status, 2);
    assert_contains(missing_column->err, "other.csv has no column '");
}

// Writes flows where Size > 300 is a Trojan. The flow IDs are too long to be distinct as doubles.
static const char *write_numbered_flows(void) {
    g_autoptr(GString) text = g_string_new("Flow ID,Size,Label\n");
    for (int i = 10; i < 50; i++) {
        g_string_append_printf(text, "%d0000000000000000%d,%d,%s\n", 1 + i / 30, i,
                               i > 30 ? 400 + i % 7 : i % 7, i > 30 ? "Trojan" : "Benign");
    }
    return write_temp_file("numbered.csv", text->str);
}

TEST(test_classify_prints_flow_ids_verbatim) {
    const char *flows = write_numbered_flows();
    process_result_free(run_process_ok(TRAIN_FLOWS(flows, "plain"), "models=tree"));
    g_autoptr(ProcessResult) plain =
        run_process_ok(RTLENS, "classify", get_temp_path("plain"), flows);
    assert_contains(plain->out, ",3,\"1000000000000000011\",\"Benign\"");

    process_result_free(
        run_process_ok(TRAIN_FLOWS(flows, "kept"), "models=tree", "features.keep=[Flow ID]"));
    g_autoptr(ProcessResult) kept =
        run_process_ok(RTLENS, "classify", get_temp_path("kept"), flows);
    assert_contains(kept->out, ",3,\"Benign\"");
}

TEST(test_inference_warns_about_suspect_input) {
    const char *flows = write_numbered_flows();
    process_result_free(run_process_ok(TRAIN_FLOWS(flows, "plain"), "models=tree"));
    g_autoptr(ProcessResult) empty =
        run_process_ok(RTLENS, "classify", get_temp_path("plain"),
                       write_temp_file("empty.csv", "Flow ID,Size\na,\nb,NaN\n"));
    assert_contains(empty->err, "dropped 2 rows with no feature value, the first on line 2");
    assert_string_equal(empty->out, "file,line,flow_id,label,probability\n");
    g_autoptr(ProcessResult) eval_result =
        run_process(RTLENS, "eval", get_temp_path("plain"), make_override("data", flows));
    assert_int_equal(eval_result->exit_status, 2);
    assert_contains(eval_result->err, "was trained on");
}

// Trains on flows that are sorted by class and numbered, and in which only UDP is a Trojan.
static const char *get_protocol_run(void) {
    g_autoptr(GString) text = g_string_new("Seq,Protocol,Tot Fwd Pkts,Label\n");
    for (int i = 0; i < 60; i++) {
        g_string_append_printf(text, "%d,%s,%d,%s\n", i,
                               i >= 30 ? "UDP"
                               : i % 2 ? "TCP"
                                       : "ICMP",
                               i % 7, i >= 30 ? "Trojan" : "Benign");
    }
    process_result_free(
        run_process_ok(TRAIN_FLOWS(write_temp_file("protocols.csv", text->str), "protocols"),
                       "models=tree", "features.top=all"));
    return get_temp_path("protocols");
}

TEST(test_classify_labels_only_flows) {
    g_autoptr(ProcessResult) result = run_process_ok(
        RTLENS, "classify", get_protocol_run(),
        write_temp_file("totals.csv", "Flow ID,Protocol,Total Fwd Packet\n,-,packets\na,UDP,5\n"
                                      "b,tcp,7\nTotal,,12\n"));
    assert_contains(result->out, ",3,\"a\",\"Trojan\"");
    assert_contains(result->err, "2 flows, by the model 'tree': 1 Benign, 1 Trojan");
    assert_contains(result->err, "dropped 1 row of units, the first on line 2");
    assert_contains(result->err, "dropped 1 row of totals, the first on line 5");
}

TEST(test_classify_reports_unseen_categories_and_missing_values) {
    g_autoptr(ProcessResult) result =
        run_process_ok(RTLENS, "classify", get_protocol_run(),
                       write_temp_file("unseen.csv", "Protocol,Tot Fwd Pkts\nudp,\n17,NaN\n"));
    assert_contains(result->err, "'Protocol' has a category unseen by the model in 1 row");
    assert_contains(result->err, "unseen.csv:3: '17'\n");
    assert_contains(result->err, "count as missing: 2, the first at ");
    assert_contains(result->err, "the column 'Tot Fwd Pkts' has no value in any row");
}

TEST(test_print_pads_by_display_width) {
    g_autoptr(json_t) results =
        json_pack("{s:[s, s, s], s:{s:i, s:[[i], [i], [i]]}}", "classes", "ee", "e\u0301e",
                  "\u6728", "test", "count", 0, "confusion", 0, 0, 0);
    g_autofree char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    netflow_results_print(stream, results);
    fclose(stream);
    for (size_t i = 0; i < 3; i++) {
        const char *name =
            json_string_value(json_array_get(json_object_get(results, "classes"), i));
        g_autofree char *row = g_strdup_printf("  %zu %s%26d", i, name, 0);
        assert_contains(text, row);
    }
}

TEST(test_split_keeps_groups_together) {
    process_result_free(run_process_ok(TRAIN_FLOWS(LABELED_CSV, "hosts"), "split.group=source_ip",
                                       "split.allow_duplicates=true", "models=tree"));
    g_autofree bool *is_test = read_test_line_mask("hosts");
    g_auto(GStrv) lines = read_lines(LABELED_CSV);
    g_autoptr(json_t) host_splits = json_object();
    int test_host_count = 0;
    for (int i = 1; lines[i]; i++) {
        g_auto(GStrv) cells = g_strsplit(lines[i], ",", -1);
        const json_t *host_split = json_object_get(host_splits, cells[1]);
        assert_true(!host_split || json_is_true(host_split) == is_test[i + 1]);
        test_host_count += !host_split && is_test[i + 1];
        json_object_set_new(host_splits, cells[1], json_boolean(is_test[i + 1]));
    }
    assert_int_in_range(test_host_count, 3, 5); // of 20
}

static bool split_trojans(char **cells, bool) {
    if (g_str_equal(cells[LABEL_COLUMN], "Trojan") && g_ascii_strtod(cells[12], NULL) > 400) {
        g_set_str(&cells[LABEL_COLUMN], "=<b>upload</b>");
    }
    return true;
}

TEST(test_sweep_reports_multiple_classes) {
    const char *data = write_edited_example("three.csv", split_trojans);
    g_autoptr(ProcessResult) sweep =
        run_process_ok(RTLENS, "sweep", CONFIG, make_override("data", data),
                       make_override("out", get_temp_path("sweep")), "device=cpu",
                       "models=[boosting,hybrid]", "seed=1,2", "--format=json");
    g_autoptr(json_t) rows = parse_json_lines(sweep->out);
    assert_true(report_get_number(json_array_get(rows, 1), "test_auc") > 0.9);
    process_result_free(
        run_process_ok(RTLENS, "report", get_temp_path("sweep"), "--out", get_temp_path("report")));
    g_autofree char *page = NULL;
    assert_ok(file_read(&page, NULL, get_temp_path("report/report.html")));
    assert_contains(page, "benign or not");
    assert_contains(page, "Anomaly detector");
    assert_contains(page, "&lt;b&gt;upload");
}

TEST(test_train_rejects_invalid_settings) {
    static const char *const cases[][2] = {{"models=[svm]", "not 'svm'"},
                                           {"models=[anomaly]", "must name a classifier"},
                                           {"features.top=0", "or 'all', not '0'"},
                                           {"split.validation=0", "disables model selection"},
                                           {"label.column=Verdict", "has no column 'Verdict'"},
                                           {"label.column=URG Flag Count", "two classes or more"},
                                           {"split.group=file", "enough groups"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(ProcessResult) result = run_process(TRAIN_FLOWS(LABELED_CSV, "bad"), cases[i][0]);
        assert_int_equal(result->exit_status, 2);
        assert_contains(result->err, cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_eval_reproduces_training_metrics),
        cmocka_unit_test(test_train_ignores_test_rows),
        cmocka_unit_test(test_classify_accepts_unlabeled_flows),
        cmocka_unit_test(test_classify_prints_flow_ids_verbatim),
        cmocka_unit_test(test_inference_warns_about_suspect_input),
        cmocka_unit_test(test_classify_labels_only_flows),
        cmocka_unit_test(test_classify_reports_unseen_categories_and_missing_values),
        cmocka_unit_test(test_print_pads_by_display_width),
        cmocka_unit_test(test_split_keeps_groups_together),
        cmocka_unit_test(test_sweep_reports_multiple_classes),
        cmocka_unit_test(test_train_rejects_invalid_settings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
