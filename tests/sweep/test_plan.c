// Expansion of sweep files and overrides into runs, without training.
#include "sweep/sweep.h"
#include "tests/sweep/fixture.h"
#include "trainer/locator/settings.h"

#define load_sweep(...) load_arguments((const char *[]){__VA_ARGS__, NULL})
static Sweep *load_arguments(const char **arguments) {
    Sweep *sweep = NULL;
    assert_ok(sweep_load(&sweep, (char **)arguments));
    return sweep;
}

static const TrainSettings *get_settings(const Sweep *sweep, guint task_index) {
    return ((const SweepRun *)sweep->runs->pdata[task_index])->config.settings;
}

static const char *write_sweep_file(const char *text) {
    write_quick_config("base", "seed: 9\nrouter: {hidden: 24}\n");
    return write_temp_file("sweep.yaml", text);
}

TEST(test_sweep_expands_cartesian_product) {
    const char *file =
        write_sweep_file("base: base.yaml\n"
                         "variants: {plain: , wide: {router: {hidden: 48}}}\n"
                         "grid: {router: {lr: [1e-4, 0.5]}}\nseeds: [1, 2]\nfolds: 2\n");
    g_autoptr(Sweep) sweep = load_sweep(file);
    assert_int_equal(sweep->runs->len, 16);
    for (guint i = 0; i < 16; i++) {
        const TrainSettings *settings = get_settings(sweep, i);
        assert_int_equal(settings->model_config.router.hidden_size, i & 8U ? 48 : 24);
        assert_true(settings->stages[COMPONENT_ROUTER].schedule.learning_rate ==
                    (i & 4U ? 0.5 : 1e-4));
        assert_int_equal(settings->run.seed, i & 2U ? 2 : 1);
        assert_int_equal(settings->folds.count, 2);
        assert_int_equal(settings->folds.index, i & 1U);
        assert_string_equal(settings->run.stage_cache, get_temp_path("base/stages"));
    }
    assert_contains(get_settings(sweep, 9)->run.out,
                    "/base/wide_router.lr=0.0001_seed=1_folds.index=1_");
    assert_int_equal(sweep_count_stages(sweep, COMPONENT_GLIDE), 4);
    assert_int_equal(sweep_count_stages(sweep, COMPONENT_ROUTER), 16);
    assert_false(file_exists(sweep->out));
}

TEST(test_sweep_applies_override_precedence) {
    write_quick_config("other", "router: {hidden: 40}\n");
    const char *file = write_sweep_file("base: base.yaml\nout: here\nsettings: {router.batch: 3}\n"
                                        "seeds: [1, 2]\nvariants:\n  a: {}\n"
                                        "  b: {base: other.yaml, seed: 7, router.batch: 4}\n");
    assert_string_equal(join_column(get_sweep_status(file), "name"), "a seed=1|a seed=2|b seed=7");
    g_autoptr(Sweep) sweep = load_sweep(file);
    assert_string_equal(sweep->out, "here");
    assert_int_equal(get_settings(sweep, 0)->stages[COMPONENT_ROUTER].schedule.batch_size, 3);
    assert_int_equal(get_settings(sweep, 2)->stages[COMPONENT_ROUTER].schedule.batch_size, 4);
    assert_int_equal(get_settings(sweep, 2)->model_config.router.hidden_size, 40);

    g_autoptr(ProcessResult) result =
        run_process_ok(RTLENS, "sweep", file, "seed=5", "--dry-run", "--format=json");
    assert_string_equal(join_column(parse_json_lines(result->out), "name"), "a seed=5|b seed=5");
    assert_contains(result->err, "replaces seed in the variant 'b'");
}

TEST(test_sweep_warns_about_overridden_variant) {
    write_quick_config("other", "router: {hidden: 40}\n");
    const char *file =
        write_sweep_file("base: base.yaml\nout: here\n"
                         "variants: {a: , b: {base: other.yaml}, c: {router.hidden: 8}}");
    g_autoptr(ProcessResult) result =
        run_process_ok(RTLENS, "sweep", file, "router.hidden=16", "text.epochs=2", "--dry-run");
    assert_string_equal(
        result->err,
        "rtlens: warning: the command line replaces router.hidden in the variants 'b', 'c'\n");
}

TEST(test_report_name_omits_seed) {
    g_autoptr(Sweep) grid =
        load_sweep(write_quick_config("rows", ""), "seed=1,2", "router.hidden=8,16");
    g_autoptr(Sweep) seeds = load_sweep(write_quick_config("rows", ""), "seed=1,2");
    assert_string_equal(get_settings(grid, 3)->name, "router.hidden=16");
    assert_string_equal(get_settings(seeds, 1)->name, "");
}

TEST(test_overrides_split_at_top_level_commas) {
    const char *config = write_quick_config("commas", "");
    g_autoptr(Sweep) sweep = load_sweep(config, "margin=0.1, 0.2", "splits=[train,test],[test]",
                                        "held_back.ips=[spi,uart]", "text.model=a\\,b", "out=x,y");
    assert_int_equal(sweep->runs->len, 4);
    assert_true(get_settings(sweep, 3)->stages[COMPONENT_ROUTER].loss_parameter == 0.2);
    assert_int_equal(g_strv_length(get_settings(sweep, 0)->splits), 2);
    assert_int_equal(g_strv_length(get_settings(sweep, 1)->splits), 1);
    assert_string_equal(get_settings(sweep, 1)->holdout_ips[1], "uart");
    assert_string_equal(get_settings(sweep, 1)->text_model, "a,b");
    assert_string_equal(sweep->out, "x,y");
}

TEST(test_unqualified_key_links_all_stages) {
    g_autoptr(Sweep) sweep =
        load_sweep(write_quick_config("bare", ""), "lr=1e-4,5e-4", "seed=1,2", "text.lr=0.5");
    assert_int_equal(sweep->runs->len, 4);
    for (guint i = 0; i < 4; i++) {
        for (ModelComponent component = 0; component <= COMPONENT_ROUTER; component++) {
            double expected = i & 2U ? 5e-4 : 1e-4;
            assert_true(get_settings(sweep, i)->stages[component].schedule.learning_rate ==
                        (component == COMPONENT_TEXT ? 0.5 : expected));
        }
    }
}

TEST(test_sweep_file_parses_list_values) {
    g_autoptr(Sweep) sweep =
        load_sweep(write_sweep_file("base: base.yaml\nsettings: {splits: [train, test]}\n"
                                    "grid: {held_back.ips: [[spi, \"a, b\"], []]}\n"));
    assert_int_equal(sweep->runs->len, 2);
    assert_string_equal(get_settings(sweep, 0)->splits[1], "test");
    assert_string_equal(get_settings(sweep, 0)->holdout_ips[1], "a, b");
    assert_null(get_settings(sweep, 1)->holdout_ips[0]);
}

TEST(test_sweep_file_accepts_bom_and_crlf) {
    const char *expected_logs =
        join_column(get_sweep_status(write_sweep_file("base: base.yaml\nseeds: [1, 2]\n")), "log");
    const char *file = write_sweep_file("\xef\xbb\xbf"
                                        "base: base.yaml\r\n\r\nseeds:\r\n- 1\r\n-\r\n- 2.0\r\n");
    assert_string_equal(join_column(get_sweep_status(file), "log"), expected_logs);
}

TEST(test_directory_names_are_safe_and_unique) {
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    static const char *const fragments[] = {"..", "/",   "-",   " ", "$(x)",
                                            "é",  "\\n", "\\e", "_", "*"};
    g_autoptr(GString) text = g_string_new("base: base.yaml\nvariants:\n");
    for (int i = 0; i < 100; i++) {
        g_string_append(text, "  \"");
        for (int remaining_count = g_rand_int_range(random, 1, 150); remaining_count > 0;
             remaining_count--) {
            g_string_append(text, fragments[g_rand_int_range(random, 0, G_N_ELEMENTS(fragments))]);
        }
        g_string_append_printf(text, "%d\": {seed: %d}\n", i, i);
    }
    g_autoptr(Sweep) sweep = load_sweep(write_sweep_file(text->str));
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < 100; i++) {
        char *name = get_settings(sweep, i)->run.out + strlen(sweep->out);
        assert_true(g_regex_match_simple("^/\\w[\\w.=+-]{1,140}\\z", name, G_REGEX_RAW, 0));
        assert_true(g_hash_table_add(seen, name));
        assert_null(strpbrk(((SweepRun *)sweep->runs->pdata[i])->name, "\n\033"));
    }
}

TEST(test_identical_runs_get_distinct_directories) {
    const char *out = make_override("out", get_temp_path("equal"));
    g_autoptr(Sweep) before = load_sweep(write_sweep_file("base: base.yaml\n"), out);
    assert_ok(file_make_directory(get_settings(before, 0)->run.out));
    g_autoptr(Sweep) after =
        load_sweep(write_sweep_file("base: base.yaml\nvariants: {a: , b: }\n"), out);
    assert_string_equal(get_settings(after, 0)->run.out, get_settings(before, 0)->run.out);
    assert_contains(get_settings(after, 1)->run.out, "/equal/b_");
}

static void assert_rejected(ProcessResult *result, const char *message) {
    assert_contains(result->err, message);
    assert_int_equal(result->exit_status, 2);
    assert_false(file_exists(get_temp_path("base")));
    process_result_free(result);
}

TEST(test_sweep_rejects_invalid_file) {
    static const char *const cases[][2] = {
        {"gird: {}", "sweep.yaml:2: unknown key 'gird'; a sweep file has"},
        {"grid:\n  text.lr: [1e-4, fast]", "sweep.yaml:3: text.lr must be a number"},
        {"grid:\n  text:\n    lrr: [1]", "sweep.yaml:4: unknown key 'text.lrr'; did you mean"},
        {"grid: {text.lr: []}", "sweep.yaml:2: text.lr takes 1 to 10000 values, not 0"},
        {"grid: [seed]", "sweep.yaml:2: expected 'key: value' lines"},
        {"seeds: 3", "sweep.yaml:2: expected the values of seed as a list"},
        {"seeds: [1]\nsettings: {seed: 2}", "sweep.yaml:3: 'seed' is already set"},
        {"settings: {text.model: [a, b]}", "list its values under 'grid'"},
        {"folds: [0, 1]", "sweep.yaml:2: folds: expected the fold count"},
        {"folds: 1", "folds.count is 1; expected 2 or more"},
        {"folds: 5", "the dataset has only 4 training IPs"},
        {"variants: {a: {base: absent.yaml}}", "absent.yaml: no such file"},
        {"variants: {a: , b: {out: x}}", "run 'b': a sweep has one 'out'"},
        {"variants: {a: , b: {glide.heads: 3}}", "run 'b': glide.hidden (32) must be a multiple"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strconcat("base: base.yaml\n", cases[i][0], NULL);
        assert_rejected(run_process(RTLENS, "sweep", write_sweep_file(text)), cases[i][1]);
    }
    assert_rejected(run_process(RTLENS, "sweep", "/dev/null"), "not a regular file");
}

TEST(test_sweep_rejects_invalid_arguments) {
    static const char *const cases[][3] = {
        {"text.lr=1e-4,0.0001", NULL, "the run 'text.lr=0.0001' is duplicated"},
        {"seed=1,", NULL, "override 'seed=1,': value 2 of seed is empty"},
        {"seed", NULL, "expected key=value"},
        {"", NULL, "expected key=value"},
        {"splits=train,test", NULL, "write [a,b] for one run"},
        {"device=cpu,cuda", NULL, "cannot vary device"},
        {"data=absent", NULL, "absent"},
        {"folds=1000", "seed=0,1,2,3,4,5,6,7,8,9,10", "11000 runs exceed the maximum of 10000"},
        {"folds=2", "held_back.ips=[spi]", "held_back.ips cannot be combined with folds"},
        {"folds.index=1", NULL, "must be less than folds.count (0)"},
        {"--task=2", "seed=1,2", "the sweep's runs are 0 to 1"},
        {"--task=", NULL, "--task must be a zero-based run index"},
        {"--task=0", "--dry-run", "choose one of"},
        {"--slurm=absent.sbatch", NULL, "no such batch script"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_rejected(
            run_process(RTLENS, "sweep", write_quick_config("base", ""), cases[i][0], cases[i][1]),
            cases[i][2]);
    }
}

TEST(test_sweep_rejects_multiple_ranks) {
    assert_rejected(run_process("/usr/bin/env", "SLURM_STEP_NUM_TASKS=2", RTLENS, "sweep",
                                write_quick_config("base", "")),
                    "with --task N");
}

TEST(test_sweep_loads_example_configs) {
    g_autoptr(GDir) entries = g_dir_open(SOURCE_DIR "/configs/sweeps", 0, NULL);
    const char *data = make_override("data", get_example_dataset());
    for (const char *name; (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(SOURCE_DIR, "configs", "sweeps", name, NULL);
        g_autoptr(Sweep) sweep = load_sweep(path, data);
        assert_true(sweep->runs->len > 1);
    }
    g_autoptr(ProcessResult) result = run_process_ok(
        RTLENS, "sweep", (SOURCE_DIR "/configs/sweeps/router.yaml"), data, "--dry-run");
    assert_contains(result->out, "12 runs in runs/router");
    assert_contains(result->out, "distinct stages: 1 text, 1 local, 1 glide, 12 router\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_sweep_expands_cartesian_product),
        cmocka_unit_test(test_sweep_applies_override_precedence),
        cmocka_unit_test(test_sweep_warns_about_overridden_variant),
        cmocka_unit_test(test_report_name_omits_seed),
        cmocka_unit_test(test_overrides_split_at_top_level_commas),
        cmocka_unit_test(test_unqualified_key_links_all_stages),
        cmocka_unit_test(test_sweep_file_parses_list_values),
        cmocka_unit_test(test_sweep_file_accepts_bom_and_crlf),
        cmocka_unit_test(test_directory_names_are_safe_and_unique),
        cmocka_unit_test(test_identical_runs_get_distinct_directories),
        cmocka_unit_test(test_sweep_rejects_invalid_file),
        cmocka_unit_test(test_sweep_rejects_invalid_arguments),
        cmocka_unit_test(test_sweep_rejects_multiple_ranks),
        cmocka_unit_test(test_sweep_loads_example_configs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
