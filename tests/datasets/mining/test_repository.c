// A commit as a source tree: its files, their bytes, and its includes.
#include "datasets/mining/repository.h"
#include "tests/datasets/mining/fixture.h"

static Repository *repository;

static int set_up([[maybe_unused]] void **state) {
    make_repository(
        "tree", "for f in ip/a/rtl/a.sv ip/a/rtl/near.svh ip/a/inc/near.svh ip/a/inc/own.svh \\\n"
                "  ip/b/rtl/B.V ip/a/dv/far.svh ip/b/rtl/own.svh ip/prim/rtl/far.svh \\\n"
                "  vendor/x/include/cells/flops.svh; do put $f; done\n"
                "echo 'module n; endmodule' > ip/a/notes.txt; echo text > ip/a/rtl/a.sv.tpl\n"
                "ln -s a.sv ip/a/rtl/link.sv; save first; git tag -a v1 -m v1\n"
                "put ip/a/rtl/a.sv 'assign x = 1;'; git rm -qr ip/b; save second\n"
                "git clone -q --bare . ../tree.git\n");
    return repository_open(&repository, get_temp_path("tree.git"));
}

static int tear_down([[maybe_unused]] void **state) {
    repository_close(repository);
    return 0;
}

static void assert_files(const char *revision, char *const *paths, const char *expected) {
    g_autoptr(SourceTree) tree = NULL;
    assert_ok(repository_open_sources(&tree, repository, revision, paths));
    g_autoptr(GString) actual = g_string_new(NULL);
    for (size_t i = 0; i < tree->file_count; i++) {
        g_string_append_printf(actual, "%s ", tree->files[i].path);
    }
    assert_string_equal(actual->str, expected);
}

TEST(test_repository_lists_sorted_unique_files) {
    assert_files("v1", (char *[]){"./ip/b/", "ip/a/notes.txt", "ip/b/rtl/B.V", NULL},
                 "ip/a/notes.txt ip/b/rtl/B.V ip/b/rtl/own.svh ");
    assert_files("HEAD", NULL,
                 "ip/a/dv/far.svh ip/a/inc/near.svh ip/a/inc/own.svh ip/a/rtl/a.sv "
                 "ip/a/rtl/near.svh ip/prim/rtl/far.svh vendor/x/include/cells/flops.svh ");
}

TEST(test_repository_reads_file_at_revision) {
    g_autoptr(SourceTree) tree = NULL;
    g_autoptr(GBytes) bytes = NULL;
    assert_ok(
        repository_open_sources(&tree, repository, "HEAD^", (char *[]){"ip/a/rtl/a.sv", NULL}));
    assert_ok(tree->read_file(&bytes, tree, tree->files));
    static const char expected[] = "module a;\nendmodule\n";
    assert_int_equal(g_bytes_get_size(bytes), strlen(expected));
    assert_memory_equal(g_bytes_get_data(bytes, NULL), expected, strlen(expected));
}

TEST(test_repository_rejects_missing_input) {
    const char *cases[][3] = {{"HEAD", "ip/b", "ip/b: not in HEAD"},
                              {"HEAD", "../ip", "../ip: not in HEAD"},
                              {"HEAD", "/ip", "paths start at the repository's root"},
                              {"HEAD", "ip/a/rtl/link.sv", "a symbolic link"},
                              {"v2", "ip", "'v2' is not a commit"},
                              {"HEAD:ip", "a", "'HEAD:ip' is not a commit"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(SourceTree) tree = NULL;
        assert_int_equal(repository_open_sources(&tree, repository, cases[i][0],
                                                 (char *[]){(char *)cases[i][1], NULL}),
                         STATUS_BAD_INPUT);
        assert_contains(error_get_message(), cases[i][2]);
    }
}

TEST(test_repository_resolves_nearest_include) {
    const char *cases[][2] = {{"near.svh", "ip/a/rtl/near.svh"},
                              {"../inc/near.svh", "ip/a/inc/near.svh"},
                              {"own.svh", "ip/a/inc/own.svh"},
                              {"far.svh", "ip/prim/rtl/far.svh"},
                              {"cells/flops.svh", "vendor/x/include/cells/flops.svh"},
                              {"absent.svh", "(none)"},
                              {"rtl", "(none)"},
                              {"", "(none)"}};
    for (int pass = 0; pass < 2; pass++) { // the second pass hits the repository's include cache
        g_autoptr(SourceTree) tree = NULL;
        assert_ok(repository_open_sources(&tree, repository, "v1", (char *[]){"ip/a/rtl", NULL}));
        for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
            SourceFile file;
            bool found = tree->find_include(&file, tree, "ip/a/rtl/a.sv", cases[i][0]);
            assert_string_equal(found ? file.path : "(none)", cases[i][1]);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_repository_lists_sorted_unique_files),
        cmocka_unit_test(test_repository_reads_file_at_revision),
        cmocka_unit_test(test_repository_rejects_missing_input),
        cmocka_unit_test(test_repository_resolves_nearest_include),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
