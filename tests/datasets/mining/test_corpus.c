// rtlens mine --corpus.
#include "base/file.h"
#include "datasets/mining/corpus_config.h"
#include "tests/datasets/mining/fixture.h"

#define PRELUDE "m() { put a.sv \"assign x = $1;\" 'assign y = 0;'; save \"$2\"; }\n"

static int set_up([[maybe_unused]] void **state) {
    make_repository("clones/original", PRELUDE "m 0 'Add the design'; m 1 'Set x to one'");
    make_repository("clones/fork", PRELUDE "git pull -q ../original main; m 2 'Set x to two'");
    make_repository("clones/copy",
                    PRELUDE "m 0 'Copy the design'; m 1 'Copy the change'; m 3 'Set x to three'");
    return 0;
}

static ProcessResult *mine_corpus(const char *config, const char *last_argument) {
    return run_process((RTLENS), "mine", get_temp_path("clones"), "--corpus",
                       write_temp_file("corpus.yaml", config), "--out", get_temp_path("corpus"),
                       last_argument);
}

static void assert_split(const char *dataset, const char *expected) {
    g_autoptr(json_t) requests = export_requests(get_temp_path(dataset));
    assert_string_equal(get_string_member(json_array_get(requests, 0), "split"), expected);
}

TEST(test_corpus_drops_duplicates_and_resumes) {
    const char *config = "repositories: {fork: {}, copy: {}, original: {role: validation}}";
    g_autoptr(ProcessResult) partial = mine_corpus(config, "--only=fork");
    assert_int_equal(partial->exit_status, 0);
    assert_false(file_exists(get_temp_path("corpus/copy")));
    g_autoptr(ProcessResult) resumed = mine_corpus(config, NULL);
    assert_contains(resumed->err, "original: up to date");
    assert_contains(resumed->err, "fork: up to date");
    assert_contains(resumed->err, "copy: mined: 1 block requests, 1 site requests");
    assert_labels(get_temp_path("corpus/original"), "Set x to one\ta.sv\t2\t2\tassign\n");
    assert_labels(get_temp_path("corpus/fork"), "Set x to two\ta.sv\t2\t2\tassign\n");
    assert_labels(get_temp_path("corpus/copy"), "Set x to three\ta.sv\t2\t2\tassign\n");
    assert_split("corpus/original", "validation");
    assert_split("corpus/fork", "train");

    // A dataset is mined again if its settings, or the requests that precede it, have changed.
    g_autoptr(ProcessResult) reordered =
        mine_corpus("repositories: {copy: {}, fork: {}, original: {role: train}}", NULL);
    assert_contains(reordered->err, "copy: mined: 2 block requests");
    assert_contains(reordered->err, "fork: up to date");
    assert_contains(reordered->err, "original: mined: 0 block requests");
    g_autoptr(ProcessResult) restored = mine_corpus(config, NULL);
    assert_contains(restored->err, "copy: mined: 1 block requests");
}

TEST(test_corpus_rejects_bad_configs) {
    const char *cases[][2] = {
        {"repositories: {absent: {url: 'a b'}, fork: {revision: v9}}",
         "git clone --bare -- 'a b' "},
        {"repositories: {absent: {}, fork: {revision: v9}}", "'v9' is not a commit"},
        {"repositories:\n  fork:\n    skip: []",
         "corpus.yaml:2: fork: role 'train' requires 'vendored'"},
        {"repositories: {fork: {paths: [hw/vendor/a]}}", "cannot mine the vendored directory"},
        {"repositories: {fork: {split.all: test}}", "contradicts the role"},
        {"repositories:\n  fork:\n    rol: test", "corpus.yaml:3: unknown key 'rol'"},
        {"repositories: {../fork: {}}", "is not a directory name"},
        {"paths: [rtl]", "expected one key, 'repositories'"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(ProcessResult) result = mine_corpus(cases[i][0], NULL);
        assert_contains(result->err, cases[i][1]);
        assert_int_equal(result->exit_status, 2);
    }
}

TEST(test_corpus_config_pins_every_repository) {
    g_autoptr(GPtrArray) repositories = NULL;
    assert_ok(corpus_config_load(&repositories, SOURCE_DIR "/configs/data/corpus.yaml", NULL));
    for (guint i = 0; i < repositories->len; i++) {
        const CorpusRepository *repository = repositories->pdata[i];
        assert_int_equal(strlen(repository->settings.revision), 40);
        assert_true(*repository->url && *repository->license);
        assert_int_equal(repository->role == CORPUS_VALIDATION, i < 4);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_corpus_drops_duplicates_and_resumes),
        cmocka_unit_test(test_corpus_rejects_bad_configs),
        cmocka_unit_test(test_corpus_config_pins_every_repository),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
