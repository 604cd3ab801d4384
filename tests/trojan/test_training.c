// Tests `task: noodle`: splits, GANs, and an end-to-end run on the example designs.
#include "tests/support/runs.h"

#include "base/file.h"
#include "models/trojan/gan.h"
#include "reporting/runs.h"
#include "trainer/job.h"
#include "trainer/trojan/fit.h"

#include <math.h>

#define EXAMPLES (SOURCE_DIR "/examples/trojans")
#define DEMO(name)                                                                                 \
    RTLENS, "train", (SOURCE_DIR "/configs/trojans-demo.yaml"), make_override("data", EXAMPLES),   \
        make_override("out", get_temp_path(name))

// Lists a set with two Trojan families, and a host that contains only copies of their Trojans.
static GPtrArray *list_set_with_copies(void) {
    for (int i = 0; i < 6; i++) {
        const char *const names[] = {"clean_data/AES/AES-",  "clean_data/DES/DES-",
                                     "clean_data/SPI/SPI-",  "ht_data/AES/AES-T",
                                     "ht_data/PIC/PIC16-T",  "ht_data/DES/DES-AES-T",
                                     "ht_data/DES/DES-PIC-T"};
        for (size_t j = 0; j < G_N_ELEMENTS(names); j++) {
            g_autofree char *path = g_strdup_printf("set/rtl/%s%d/top.v", names[j], i);
            write_temp_file(path, "");
        }
    }
    GPtrArray *designs = NULL;
    assert_ok(corpus_list_designs(&designs, (CorpusSources){get_temp_path("set"), .root = ""}));
    return designs;
}

static guint find_split_index(const GPtrArray *splits, const char *name) {
    for (guint i = 0; i < splits->len; i++) {
        const GPtrArray *split = splits->pdata[i];
        for (guint j = 0; j < split->len; j++) {
            if (g_str_equal(((const LabeledDesign *)split->pdata[j])->name, name)) {
                return i;
            }
        }
    }
    fail_msg("design %s is in no split", name);
    return 0;
}

TEST(test_splits_keep_trojan_copies_together) {
    g_autoptr(GPtrArray) designs = list_set_with_copies();
    for (uint64_t seed = 0; seed <= 20; seed++) {
        g_autoptr(GPtrArray) splits =
            seed ? split_by_fractions(designs, (double[]){0.5, 0.25, 0.25}, 3, (Random){seed})
                 : split_by_family(designs);
        g_autoptr(GPtrArray) merged = split_merge_except(splits, splits->len);
        assert_int_equal(merged->len, designs->len);
        assert_int_equal(splits->len, seed ? 3 : 2);
        assert_int_equal(split_count_infected(splits->pdata[0]), 12);
        assert_int_equal(find_split_index(splits, "DES-AES-T3"),
                         find_split_index(splits, "AES-T3"));
        assert_int_equal(find_split_index(splits, "DES-PIC-T3"),
                         find_split_index(splits, "PIC16-T3"));
    }
}

TEST(test_corpus_excludes_held_out_overlap) {
    const char *const files[] = {"ips/a/rtl/a.v", "ips/ab/rtl/ab.v", "ips/c/rtl/c.v",
                                 "ips/d/rtl/d.v"};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        write_temp_file(files[i], "");
    }
    g_autoptr(GPtrArray) designs = NULL;
    assert_ok(corpus_list_designs(
        &designs, (CorpusSources){EXAMPLES, get_temp_path("ips"), (char *[]){"*/rtl", NULL},
                                  (char *[]){"a", "./c/rtl/", "d/rtl/d.v", NULL}}));
    g_autoptr(GPtrArray) training_designs = split_select_role(designs, DESIGN_EXTRA);
    assert_int_equal(training_designs->len, 1);
    assert_string_equal(((const LabeledDesign *)training_designs->pdata[0])->name, "ab/rtl");
}

// Class 0 is centered at (-3, -6) and class 1 at (3, 6), both along the line y = 2x.
TEST(test_gans_model_class_distributions) {
    enum { REAL_COUNT = 120 };
    Random random = {5};
    g_auto(Samples) real = samples_new(REAL_COUNT, 2, CLASS_COUNT);
    for (int i = 0; i < REAL_COUNT; i++) {
        real.classes[i] = i % 2;
        samples_get_row(&real, i)[0] = (i % 2 ? 3.0f : -3.0f) + 0.5f * random_normal(&random);
        samples_get_row(&real, i)[1] =
            2 * samples_get_row(&real, i)[0] + 0.1f * random_normal(&random);
    }
    NoodleSettings settings = {0};
    assert_ok(config_load(&settings, noodle_fields, NULL, NULL));
    Job job;
    assert_ok(job_start(&job, DEVICE_CPU, PRECISION_FP32, 600));
    Tape *tape = tape_new(job.device);
    g_auto(Samples) synthetic = {0};
    assert_ok(fit_gans(&synthetic, &real, &settings,
                       &(LoopContext){tape, job.group, .checkpoint_seconds = 600}));
    tape_free(tape);
    assert_ok(job_finish(&job, STATUS_OK));
    config_clear(&settings, noodle_fields);

    assert_int_equal(synthetic.row_count, 500 - REAL_COUNT);
    double mean_offset = 0;
    double variance = 0;
    double mean_residual = 0;
    for (int i = 0; i < synthetic.row_count; i++) {
        const float *row = samples_get_row(&synthetic, i);
        double deviation = row[0] - (synthetic.classes[i] ? 3.0 : -3.0);
        mean_offset += deviation / synthetic.row_count;
        variance += deviation * deviation / synthetic.row_count;
        mean_residual += fabsf(row[1] - 2 * row[0]) / (double)synthetic.row_count;
    }
    assert_double_equal(mean_offset, 0, 0.3);
    assert_double_equal(sqrt(variance), 0.5, 0.25);
    assert_true(mean_residual < 0.4); // independent columns would give 1.1

    g_auto(Scaler) scaler = scaler_new(2, false);
    scaler_fit(&scaler, &real);
    float row[] = {3.2f, NAN};
    gan_impute_row(row, &synthetic, &scaler);
    assert_float_equal(row[0], 3.2f, 0);
    assert_float_equal(row[1], 6.4f, 0.7f);
}

TEST(test_demo_runs_end_to_end) {
    g_autoptr(ProcessResult) trained = run_process_ok(DEMO("demo"));
    assert_contains(trained->out, "Size alone (control)");
    assert_contains(trained->out, "too few calibration designs");
    g_autoptr(json_t) results = read_run_json("demo", "results.json");
    assert_int_equal(report_get_number(results, "random", "infected"), 6);
    assert_int_equal(
        json_array_size(json_object_get(json_object_get(results, "families"), "folds")), 3);
    assert_true(report_get_number(results, "families", "methods", "places", "auc") > 0.9);
    assert_true(report_get_number(results, "families", "located") > 0.9);

    // The saved model is usable, and training with the same seed is byte-identical.
    g_autoptr(ProcessResult) scanned =
        run_process_ok(RTLENS, "scan", "--model", get_temp_path("demo"), "--method=late",
                       "--combine=fisher", (SOURCE_DIR "/examples/trojans/ht_data/mixer/password"));
    assert_contains(scanned->out, "mixer.v:17: ");
    const char *const leakage_warning = "was trained on";
    g_autoptr(ProcessResult) evaluated =
        run_process_ok(RTLENS, "eval", get_temp_path("demo"), make_override("data", EXAMPLES));
    assert_contains(evaluated->err, leakage_warning);
    g_autoptr(ProcessResult) evaluated_builtin =
        run_process_ok(RTLENS, "eval", (SOURCE_DIR "/models/screener"),
                       make_override("data", EXAMPLES), "device=cpu");
    assert_null(strstr(evaluated_builtin->err, leakage_warning));
    g_autoptr(ProcessResult) retrained = run_process_ok(DEMO("again"));
    assert_true(run_files_equal("demo", "again", "model.safetensors"));
    assert_true(run_files_equal("demo", "again", "results.json"));

    g_autoptr(ProcessResult) reported =
        run_process_ok(RTLENS, "report", get_temp_path("demo"), "--out", get_temp_path("report"));
    const char *const figures[] = {"brier", "roc", "calibration", "sharpness", "radar"};
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++) {
        g_autofree char *name = g_strdup_printf("report/figures/trojans-random-%s.svg", figures[i]);
        assert_true(file_exists(get_temp_path(name)));
    }
}

TEST(test_eval_matches_scan) {
    g_autoptr(ProcessResult) process = run_process_ok(
        RTLENS, "eval", (SOURCE_DIR "/models/screener"), make_override("data", EXAMPLES),
        make_override("out", get_temp_path("assessed")), "device=cpu");
    assert_contains(process->out, "6 clean and 6 infected designs");
    g_autoptr(json_t) results = read_run_json("assessed", "results.json");
    assert_true(report_get_number(results, "assessed", "methods", "places", "auc") > 0.9);
    assert_true(report_get_number(results, "assessed", "located") == 1);

    g_autofree char *text = NULL;
    assert_ok(file_read(&text, NULL, get_run_path("assessed", "predictions.jsonl")));
    g_autoptr(json_t) designs = parse_json_lines(text);
    g_autoptr(ProcessResult) scanned =
        run_process_ok(RTLENS, "scan", "--format=json", "--method=joint",
                       (SOURCE_DIR "/examples/trojans/ht_data/mixer/trickle"));
    g_autoptr(json_t) scan_result = json_loads(scanned->out, 0, NULL);
    assert_double_equal(report_get_number(json_array_get(designs, 11), "joint"),
                        report_get_number(scan_result, "probability"), 1e-6);
}

TEST(test_training_imputes_missing_modality) {
    g_autoptr(ProcessResult) trained =
        run_process_ok(DEMO("missing"), "missing=0.4", "split.families=false");
    g_autoptr(json_t) results = read_run_json("missing", "results.json");
    assert_true(isfinite(report_get_number(results, "random", "methods", "early", "brier")));
}

TEST(test_training_rejects_invalid_settings) {
    const char *const cases[][2] = {
        {"split.folds=1", "split.folds"},
        {"split.folds=50", "split.folds"},
        {"encoder.heads=2", "multiple of 16"},
        {"places.decays=[much]", "places.decays"},
        {make_override("data", get_temp_path("none")), "clean_data/FAMILY/DESIGN"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = g_strdup_printf("bad%zu", i);
        g_autoptr(ProcessResult) process = run_process(DEMO(name), cases[i][0]);
        assert_int_equal(process->exit_status, 2);
        assert_contains(process->err, cases[i][1]);
    }
}

TEST(test_paper_config_loads) {
    NoodleSettings settings = {0};
    assert_ok(config_load(&settings, noodle_fields, SOURCE_DIR "/configs/paper/noodle.yaml", NULL));
    assert_ok(noodle_settings_check(&settings));
    config_clear(&settings, noodle_fields);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_splits_keep_trojan_copies_together),
                                       cmocka_unit_test(test_corpus_excludes_held_out_overlap),
                                       cmocka_unit_test(test_gans_model_class_distributions),
                                       cmocka_unit_test(test_demo_runs_end_to_end),
                                       cmocka_unit_test(test_eval_matches_scan),
                                       cmocka_unit_test(test_training_imputes_missing_modality),
                                       cmocka_unit_test(test_training_rejects_invalid_settings),
                                       cmocka_unit_test(test_paper_config_loads)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
