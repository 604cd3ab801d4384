// One history in each kind of repository: bare, shared, sparse, worktree and so on.
#include "tests/datasets/mining/fixture.h"

#define HISTORY                                                                                    \
    "put 'my rtl/a b.sv' 'assign x = 1;' 'assign y = 2;'; save 'Add the design'\n"                 \
    "put 'my rtl/a b.sv' 'assign x = 3;' 'assign y = 2;'; save 'Raise x to three'\n"
#define LABEL "Raise x to three\tmy rtl/a b.sv\t2\t2\tassign\n"

TEST(test_repository_kinds_yield_same_request) {
    make_repository("the original", HISTORY
                    "git clone -q --bare . ../bare.git; git clone -q --shared . ../shared\n"
                    "git clone -q --separate-git-dir ../elsewhere . ../separate\n"
                    "git clone -q --sparse . ../sparse; git worktree add -q --detach ../worktree\n"
                    "git clone -q -c core.autocrlf=true . ../crlf; ln -s \"$PWD\" ../link\n"
                    "git clone -q . ../loops; cd ../loops; ln -s . here; ln -s x.sv x.sv\n"
                    "git config user.name 'Fixture Writer'; git config user.email w@example.org\n"
                    "git add -A; printf '[submodule \"ip\"]\\npath = ip.sv\\n' > .gitmodules\n"
                    "git add .gitmodules\n"
                    "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),ip.sv\n"
                    "git commit -qm 'Add links and a submodule'; git gc -q\n");
    const char *cases[][2] = {{"bare.git", NULL},
                              {"shared", NULL},
                              {"separate", NULL},
                              {"sparse", NULL},
                              {"worktree", NULL},
                              {"crlf", NULL},
                              {"link", NULL},
                              {"the original/.git", NULL},
                              {"the original/my rtl", "mining all of"},
                              {"loops", "submodules are skipped"}};
    const char *data = get_temp_path("my data");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *path = get_temp_path(cases[i][0]);
        g_autoptr(ProcessResult) mined = run_process_ok((RTLENS), "mine", path, "--out", data);
        assert_labels(data, LABEL);
        assert_contains(mined->err, cases[i][1] ? cases[i][1] : "kept");
        assert_true(cases[i][1] || g_str_has_prefix(mined->err, " commits"));
        g_autoptr(ProcessResult) located =
            run_process_ok((RTLENS), "locate", "--model", "lite", "Raise x", "--repo", path,
                           "--rev", "HEAD", "--top", "1");
        assert_contains(located->out, "my rtl/a b.sv:");
    }
}

TEST(test_repository_rejects_unsupported_kinds) {
    const char *output_directory = get_temp_path("none");
    make_repository("source", HISTORY "git init -q --object-format=sha256 ../sha256\n"
                                      "git clone -q --bare . ../headless\n"
                                      "git -C ../headless symbolic-ref HEAD refs/heads/master\n"
                                      "git worktree add -q ../orphan; rm -r .git/worktrees\n");
    assert_bad_input("sha256", "mine", get_temp_path("sha256"), "--out", output_directory);
    assert_bad_input("name another branch", "mine", get_temp_path("headless"), "--out",
                     output_directory);
    assert_bad_input("orphan: ", "mine", get_temp_path("orphan"), "--out", output_directory);
    assert_bad_input("'a??b?c' is not a commit", "mine", get_temp_path("source"), "--out",
                     output_directory,
                     ("revision=a\xc2\x9b"
                      "b\033c"));
}

TEST(test_repository_limits_tree_expansion) {
    const char *repository = make_repository(
        "endless", HISTORY
        "entry=\"100644 blob $(git rev-parse 'HEAD:my rtl/a b.sv')\"\n"
        "for level in 1 2 3; do\n"
        "    tree=$(seq -f \"$entry\t%g.sv\" 1000 | git mktree); entry=\"040000 tree $tree\"\n"
        "done\n"
        "git update-ref HEAD $(git commit-tree -p HEAD -m 'Add very many files' $tree)\n");
    assert_bad_input("more than 500000 RTL files", "locate", "--model", "lite", "x", "--repo",
                     repository, "--rev", "HEAD");
    assert_mine_ok(repository, "--out", get_temp_path("endless-data"));
    assert_int_equal(get_commit_count(get_temp_path("endless-data"), "unreadable"), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_repository_kinds_yield_same_request),
        cmocka_unit_test(test_repository_rejects_unsupported_kinds),
        cmocka_unit_test(test_repository_limits_tree_expansion),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
