// Reftable repositories and refs/replace.
#include "base/file.h"
#include "datasets/mining/reftable.h"
#include "tests/datasets/mining/fixture.h"

#define GOLDEN_DIRECTORY SOURCE_DIR "/tests/golden/reftable"
#define HISTORY ". '" GOLDEN_DIRECTORY "/history.sh'\n"

static void assert_kept_count(const char *repository, const char *setting, int expected) {
    assert_mine_ok(repository, "--out", get_temp_path("data"), setting);
    assert_int_equal(get_commit_count(get_temp_path("data"), "kept"), expected);
}

TEST(test_reftable_resolves_revisions) {
    const char *repository = make_repository(
        "reftable", HISTORY
        "git worktree add -q --detach ../linked\n"
        "git config core.repositoryformatversion 1; git config extensions.refStorage reftable\n"
        "rm -r .git/refs/*; touch .git/refs/heads\n"
        "echo 'ref: refs/heads/.invalid' | tee .git/HEAD > .git/worktrees/linked/HEAD\n"
        "cp -R '" GOLDEN_DIRECTORY "/common' .git/reftable\n"
        "cp -R '" GOLDEN_DIRECTORY "/worktree' .git/worktrees/linked/reftable\n");
    assert_kept_count(repository, "revision=HEAD", 3);
    assert_kept_count(repository, "revision=v2", 1);
    assert_kept_count(repository, "revision=topic9", 2); // in a later block
    assert_kept_count(repository, "revision=topic2", 1); // updated by a later table
    assert_kept_count(repository, "revision=:/x to 3", 2);
    assert_kept_count(get_temp_path("linked"), "revision=HEAD", 1);
    assert_kept_count(get_temp_path("linked"), "revision=main~1", 2);
    const char *data = get_temp_path("data");
    assert_bad_input("'topic1' is not a commit", "mine", repository, "--out", data,
                     "revision=topic1");
    assert_bad_input("reflogs", "mine", repository, "--out", data, "revision=main@{1}");
    process_result_free(
        run_process_ok("sh", "-c", "truncate -s -1 \"$0\"/.git/reftable/*.ref", repository));
    assert_bad_input(".ref: the reftable is truncated", "mine", repository, "--out", data);
}

TEST(test_reftable_parse_survives_corrupt_bytes) {
    g_autofree char *list = NULL;
    assert_ok(file_read(&list, NULL, GOLDEN_DIRECTORY "/common/tables.list"));
    g_autofree char *path =
        g_build_filename(GOLDEN_DIRECTORY "/common", g_strdelimit(list, "\n", '\0'), NULL);
    g_autofree char *bytes = NULL;
    size_t size = 0;
    assert_ok(file_read(&bytes, &size, path));
    int rejected_count = 0;
    for (size_t i = 0; i < size; i++) {
        for (int bit = 0; bit < 8; bit++) {
            g_autofree uint8_t *corrupt = g_memdup2(bytes, size);
            corrupt[i] ^= 1 << bit;
            g_autoptr(GHashTable) references = reftable_references_new();
            rejected_count += reftable_parse(references, corrupt, size) == STATUS_BAD_INPUT;
        }
    }
    assert_true(rejected_count > 0);
}

TEST(test_replacements_graft_history) {
    const char *repository = make_repository(
        "grafted", HISTORY
        "old=$(git rev-parse HEAD); git checkout -q --orphan new\n"
        "put m.sv 'assign x = 5;' 'assign y = 0;'; save 'Set x to 5'; root=$(git rev-parse HEAD)\n"
        "put m.sv 'assign x = 6;' 'assign y = 0;'; save 'Set x to 6'\n"
        "git commit-graph write --reachable; git replace --graft $root $old\n"
        "printf 'revision=%.8s^' $root > .git/setting\n");
    assert_kept_count(repository, "revision=HEAD", 5);
    assert_kept_count(repository, "revision=HEAD~3", 2);
    g_autofree char *setting = NULL;
    assert_ok(file_read(&setting, NULL, get_temp_path("grafted/.git/setting")));
    assert_kept_count(repository, setting, 3);
    process_result_free(
        run_process_ok("git", "-C", repository, "config", "core.useReplaceRefs", "false"));
    assert_kept_count(repository, "revision=HEAD", 1);
}

TEST(test_replacements_substitute_blobs) {
    const char *repository = make_repository("substituted", HISTORY
                                             "put m.sv 'assign x = 3;' 'assign y = 1;'\n"
                                             "git replace HEAD:m.sv $(git hash-object -w m.sv)\n");
    assert_mine_ok(repository, "--out", get_temp_path("data"), "hide=HEAD^");
    assert_labels(get_temp_path("data"), "Set x to 4\tm.sv\t3\t3\tassign\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_reftable_resolves_revisions),
        cmocka_unit_test(test_reftable_parse_survives_corrupt_bytes),
        cmocka_unit_test(test_replacements_graft_history),
        cmocka_unit_test(test_replacements_substitute_blobs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
