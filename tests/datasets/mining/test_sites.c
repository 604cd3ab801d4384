// The site part of a mined dataset: hunks, files and splits.
#include "datasets/mining/line_diff.h"
#include "datasets/mining/repository.h"
#include "tests/datasets/mining/fixture.h"

// Returns "FIRST-LAST ACTION +ADDED" for each hunk, separated by commas.
static char *format_hunks(const Hunk *hunks, uint32_t count) {
    GString *text = g_string_new(NULL);
    for (uint32_t i = 0; i < count; i++) {
        g_string_append_printf(text, "%s%u-%u %s +%u", i > 0 ? ", " : "", hunks[i].first_line,
                               hunks[i].last_line, hunk_action_names[hunks[i].action],
                               hunks[i].added_line_count);
    }
    return g_string_free_and_steal(text);
}

static char *diff_texts(uint64_t *change_hash, const char *before, const char *after) {
    g_autoptr(GArray) hunks = g_array_new(FALSE, FALSE, sizeof(Hunk));
    *change_hash = 0;
    assert_ok(line_diff_find_hunks(hunks, change_hash, 0, before, after));
    return format_hunks((const Hunk *)hunks->data, hunks->len);
}

// Opening a repository initializes libgit2.
static int set_up([[maybe_unused]] void **state) {
    g_autoptr(Repository) repository = NULL;
    return repository_open(&repository, make_repository("empty", ""));
}

TEST(test_line_diff_ignores_comments_and_spacing) {
    const char *cases[][3] = {
        {"a;\nb;\nc;\n", "a;\nx;\nc;\n", "2-2 edit +1"},
        {"a;\nb;\n", "a;\n// why\nx;\n\ny;\nb;\n", "1-2 insert +2"},
        {"a;\n", "x;\na;\ny;", "0-1 insert +1, 1-2 insert +1"},
        {"a;\n// b\nb;\n\nc;\n", "a;\nc;\n", "3-3 edit +0"},
        {"a = b; // old\nc;\n", "  a=b; /* new */\nc;", ""},
        {"a =\n  b;\n", "a = b;\n", ""},
        {"a;\nb;\nc;\n", "a;\n/*\nb;\n*/\nc;\n", "2-2 edit +0"},
        {"a;\n// to do\nc;\n", "a;\nb;\nc;\n", "1-2 insert +1"},
        {"s = \"// a\";\n", "s = \"// b\";\n", "1-1 edit +1"},
        {"", "a;\n", "0-1 insert +1"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        uint64_t change_hash = 0;
        g_autofree char *hunks = diff_texts(&change_hash, cases[i][0], cases[i][1]);
        assert_string_equal(hunks, cases[i][2]);
        assert_int_equal(change_hash != 0, *hunks != '\0');
    }
}

// One edit among random comments is found at its line, and hashes alike wherever it is.
TEST(test_line_diff_locates_edit_among_random_comments) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    uint64_t first_hash = 0;
    for (int trial = 0; trial < 200; trial++) {
        g_autoptr(GString) before = g_string_new(NULL);
        g_autoptr(GString) after = g_string_new(NULL);
        int edited_line = g_rand_int_range(random, 1, 31);
        for (int line = 1; line <= 30; line++) {
            bool is_edited = line == edited_line;
            g_string_append_printf(before, "w%d = 0;\n", is_edited ? 0 : line);
            g_string_append_printf(
                after, "%sw%d=%d;%s\n", g_rand_boolean(random) ? "/* x = 1;\n*/ " : "",
                is_edited ? 0 : line, is_edited, g_rand_boolean(random) ? " // y\n" : "");
        }
        uint64_t change_hash = 0;
        g_autofree char *hunks = diff_texts(&change_hash, before->str, after->str);
        g_autofree char *expected = g_strdup_printf("%d-%d edit +1", edited_line, edited_line);
        assert_string_equal(hunks, expected);
        first_hash = trial == 0 ? change_hash : first_hash;
        assert_true(change_hash == first_hash);
    }
}

static void assert_hunks(const Request *request, const char *text, const char *expected) {
    g_autofree char *hunks = format_hunks(request->hunks, request->hunk_count);
    assert_string_equal(request->text, text);
    assert_string_equal(hunks, expected);
}

TEST(test_mine_stores_hunks_and_files) {
    const char *history = make_repository(
        "sites", "put rtl/a.sv 'assign x = 0;' 'assign y = 0;' 'b u();'\n"
                 "printf '\\357\\273\\277`define A 1\\r\\n`define B 2\\r\\n' > rtl/defines.svh; "
                 "save 'Add the design'\n"
                 "put rtl/a.sv 'assign x = 1;' 'assign y = 0;' 'b u();'; save 'Edit one block'\n"
                 "put rtl/a.sv 'assign x = 1;' 'assign z = 0;' 'assign y = 0;' 'b u();'; save 'Add "
                 "one block'\n"
                 "sed -i 's/B 2/B 3/' rtl/defines.svh; save 'Edit one macro'\n"
                 "git mv rtl/a.sv rtl/c.sv; sed -i 's/u()/v()/' rtl/c.sv; save 'Move and edit'\n"
                 "put rtl/d.sv 'assign q = 0;'; save 'Add one file'\n"
                 "sed -i 's/x = 1/x = 2/; s/y = 0/y = 2/' rtl/c.sv; save 'Edit too much'\n");
    const char *data = get_temp_path("sites-data");
    assert_mine_ok(history, "--out", data, "max_hunks=1", "shard_mb=1");
    assert_labels(data, "Edit one block\trtl/a.sv\t2\t2\tassign\nEdit too "
                        "much\trtl/c.sv\t2\t2\tassign\nEdit too much\trtl/c.sv\t4\t4\tassign\n");
    g_autoptr(Dataset) dataset = NULL;
    assert_ok(dataset_open_sites(&dataset, data));
    const DatasetSummary *summary = dataset_get_summary(dataset);
    assert_int_equal(summary->request_count, 4);
    assert_hunks(&summary->requests[0], "Edit one block", "2-2 edit +1");
    assert_hunks(&summary->requests[1], "Add one block", "2-3 insert +1");
    assert_hunks(&summary->requests[2], "Edit one macro", "2-2 edit +1");
    assert_hunks(&summary->requests[3], "Move and edit", "5-5 edit +1");
    assert_int_equal(summary->requests[1].relevant_count, 0);
    assert_int_equal(summary->file_content_count, 5);

    g_autoptr(Design) design = NULL;
    assert_ok(
        dataset_read_snapshot(&design, dataset, summary->requests[3].snapshot, DESIGN_ALL_PARTS));
    assert_int_equal(design->blocks[summary->requests[3].relevant_blocks[0]].kind, BLOCK_INSTANCE);
    const SnapshotFile *files = NULL;
    uint32_t file_count = 0;
    assert_ok(
        dataset_read_files(&files, &file_count, design, dataset, summary->requests[2].snapshot));
    const SnapshotFile *file = &files[summary->requests[2].hunks[0].file];
    g_autofree char *text = NULL;
    assert_ok(dataset_read_file_text(&text, dataset, file->content_id));
    assert_int_equal(file_count, 2);
    assert_string_equal(file->path, "rtl/defines.svh");
    assert_string_equal(text, "`define A 1\n`define B 2\n");

    g_autoptr(json_t) manifest = read_manifest(data);
    assert_mine_ok(history, "--out", data, "sites=false");
    g_autoptr(json_t) block_manifest = read_manifest(data);
    assert_string_equal(get_string_member(manifest, "hash"),
                        get_string_member(block_manifest, "hash"));
    assert_bad_input("has no site requests", "export", data, "--part=sites");
}

TEST(test_mine_splits_sites_without_leaks) {
    const char *history = make_repository(
        "ips", "m() { ip=$1; shift; put $ip/rtl/$ip.sv 'assign x = 0;' 'assign y = 0;' \"$@\"; }\n"
               "m a; m b; save 'Add the design'\n"
               "m a 'wire w;'; save 'Train with a held-out diff'\n"
               "m b 'wire w;'; save 'Test with that diff'\n"
               "m a 'wire v;'; save 'Train with its own diff'\n"
               "m a 'wire v;' 'assign z = 0;'; save 'Train and add'\n"
               "m a 'wire v;' 'assign z = 1;'; save 'Train and edit'\n");
    const char *data = get_temp_path("ips-data");
    assert_mine_ok(history, "--out", data, "split.test_ips=[b]");
    g_autoptr(Dataset) dataset = NULL;
    assert_ok(dataset_open_sites(&dataset, data));
    const DatasetSummary *summary = dataset_get_summary(dataset);
    assert_int_equal(summary->request_count, 4);
    for (uint32_t i = 0; i < summary->request_count; i++) {
        assert_int_equal(summary->requests[i].split, i == 0 ? SPLIT_TEST : SPLIT_TRAIN);
    }
}

TEST(test_mine_labels_deleted_copy_of_adjacent_blocks) {
    const char *history = make_repository(
        "copies",
        "x='assign x = 0;'\n"
        "put a.sv 'if (A) begin' \"$x\" 'end else' 'if (B) begin' \"$x\" end; save 'Add the "
        "design'\n"
        "put a.sv 'if (A) begin' 'end else' 'if (B) begin' \"$x\" end; save 'Delete the first'\n");
    assert_mine_ok(history, "--out", get_temp_path("copies-data"));
    assert_labels(get_temp_path("copies-data"), "Delete the first\ta.sv\t3\t3\tassign\n");
    // The OpenTitan benchmark relies on this setting to keep its labels.
    assert_mine_ok(history, "--out", get_temp_path("copies-data"), "hunks=any");
    assert_labels(get_temp_path("copies-data"), "Delete the first\ta.sv\t6\t6\tassign\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_line_diff_ignores_comments_and_spacing),
        cmocka_unit_test(test_line_diff_locates_edit_among_random_comments),
        cmocka_unit_test(test_mine_stores_hunks_and_files),
        cmocka_unit_test(test_mine_splits_sites_without_leaks),
        cmocka_unit_test(test_mine_labels_deleted_copy_of_adjacent_blocks),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
