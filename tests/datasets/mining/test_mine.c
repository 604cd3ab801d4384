// rtlens mine: each filter, corrupt repositories and invalid settings.
#include "base/file.h"
#include "datasets/shards/dataset.h"
#include "tests/datasets/mining/fixture.h"

#define TWO_COMMITS                                                                                \
    "put rtl/a.sv 'assign x = 1;' 'assign y = 2;'; save 'Add the design'\n"                        \
    "put rtl/a.sv 'assign x = 3;' 'assign y = 2;'; save 'Raise x to three'\n"
#define TWO_COMMITS_LABEL "Raise x to three\trtl/a.sv\t2\t2\tassign\n"

TEST(test_mine_counts_one_reason_per_commit) {
    const char *repository = make_repository(
        "reasons",
        "ip() { n=$1; shift; put ip/$n/rtl/$n.sv \"$@\"; }\n"
        "for n in a b c; do ip $n 'assign x = 0;' 'assign y = 0;' 'assign z = 0;'; done\n"
        "ip d 'assign x = 0;'; save 'Add four small IPs'\n"
        "git checkout -qb side; echo text > README; save 'Describe the four IPs'\n"
        "git checkout -q main; git merge -q --no-ff side -m 'Merge the side branch'\n"
        "for n in a b c; do ip $n 'assign x = 1;' 'assign y = 0;' 'assign z = 0;'; done\n"
        "save 'Set x in three IPs'\n"
        "ip a 'assign x = 2;' 'assign y = 0;' 'assign z = 0;'; save 'Fix Lint errors in a'\n"
        "ip a 'assign x = 3;' 'assign y = 0;' 'assign z = 0;'; save 'Fix a'\n"
        "ip d 'assign x = 1;'; save 'Set x in the tiny IP'\n"
        "ip a 'assign x=3; // why' 'assign z = 0;' 'assign y = 0;'; save 'Explain and reorder'\n"
        "ip b 'assign x = 1;' 'assign y = 0;' 'assign z = 0;' 'assign w = 0;'; save 'Add w to b'\n"
        "ip c 'assign x = 5;' 'assign y = 5;' 'assign z = 5;'; save 'Rewrite all of c'\n"
        "ip c 'assign x = 5;' 'assign y = 6;' 'assign z = 5;'; ip d 'assign x = 2;'\n"
        "save 'Raise y in c'\n");
    const char *dataset = get_temp_path("reasons-data");
    g_autoptr(ProcessResult) mined =
        run_process_ok((RTLENS), "mine", repository, "--out", dataset, "max_answers=2");
    const char *reasons[] = {
        "merge",          "no_parent", "no_rtl",       "many_ips",         "chore", "short_message",
        "few_candidates", "only_adds", "many_answers", "no_block_changed", "kept"};
    for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++) {
        assert_int_equal(get_commit_count(dataset, reasons[i]), 1);
    }
    assert_contains(mined->err, "33.3% of the changes to blocks only add blocks");
    assert_string_equal(mined->out, "");
    assert_labels(dataset, "Raise y in c\tip/c/rtl/c.sv\t3\t3\tassign\n");
}

TEST(test_mine_ignores_moved_blocks) {
    const char *repository = make_repository(
        "moves", "put a/rtl/p.sv 'assign t = 1;' 'assign m = 2;' 'assign k = 3;' 'assign n = 7;'\n"
                 "put a/rtl/q.sv 'assign t = 1;' 'assign u = 4;'\n"
                 "put a/rtl/r.sv 'assign g = 5;'; put a/rtl/s.sv 'assign h = 6;'\n"
                 "put b/rtl/v.sv 'assign i = 8;' 'assign j = 9;'; save 'Add the design'\n"
                 "put a/rtl/p.sv 'assign t = 0;' 'assign k = 3;'\n"
                 "put a/rtl/q.sv 'assign t = 1;' 'assign u = 4;' 'assign m = 2;'\n"
                 "put b/rtl/v.sv 'assign i = 8;' 'assign j = 9;' 'assign n = 7;'\n"
                 "save 'Clear one twin and move two blocks'\n"
                 "rm a/rtl/r.sv a/rtl/s.sv; put a/data/r.sv.tpl 'assign g = ${value};'\n"
                 "save 'Template one file and delete another'\n");
    assert_mine_ok(repository, "--out", get_temp_path("moves-data"));
    assert_labels(get_temp_path("moves-data"),
                  "Clear one twin and move two blocks\ta/rtl/p.sv\t2\t2\tassign\n"
                  "Template one file and delete another\ta/rtl/s.sv\t2\t2\tassign\n");
}

TEST(test_mine_snapshots_parent_ip) {
    const char *repository = make_repository(
        "parent",
        "mkdir -p lib/inc; echo '`define TIE(s) assign s = 0;' > lib/inc/tie.svh\n"
        "put 'my ip/rtl/a.sv' '`include \"tie.svh\"' 'assign x = earlier;' '`TIE(y)'\n"
        "for f in 'my ip/dv/d.sv' 'my ip/rtl/a_tb.sv' 'my ip/rtl/a_reg_top.sv' other/rtl/o.sv \\\n"
        "  'vendor/my ip/rtl/v.sv'; do put \"$f\" 'assign stranger = 1;'; done\n"
        "save 'Add the design'\n"
        "echo '`define TIE(s) wire s;' > lib/inc/tie.svh; echo '// later' >> 'my ip/dv/d.sv'\n"
        "put 'my ip/rtl/a.sv' '`include \"tie.svh\"' 'assign x = later;'\n"
        "put 'my ip/rtl/b.sv' 'assign z = later;'\n"
        "GIT_COMMITTER_DATE='1700000000 +0200' save 'Drive x from elsewhere'\n");
    assert_mine_ok(repository, "--out", get_temp_path("parent-data"));
    g_autoptr(Dataset) dataset = NULL;
    g_autoptr(Design) design = NULL;
    assert_ok(dataset_open(&dataset, get_temp_path("parent-data")));
    const DatasetSummary *summary = dataset_get_summary(dataset);
    assert_int_equal(summary->request_count, 1);
    assert_int_equal(summary->text_count, 2);
    const Request *request = summary->requests;
    g_autoptr(ProcessResult) head = run_process_ok("git", "-C", repository, "rev-parse", "HEAD");
    g_autofree char *id = g_strdup_printf("%.12s-my%%20ip", head->out);
    assert_string_equal(request->commit, g_strchomp(head->out));
    assert_string_equal(request->id, id);
    assert_string_equal(request->ip, "my ip");
    assert_int_equal(request->time, 1700000000);
    assert_int_equal(request->relevant_count, 2);
    assert_ok(dataset_read_snapshot(&design, dataset, request->snapshot, DESIGN_TEXTS));
    assert_int_equal(design->block_count, 2);
    assert_string_equal(design->blocks[0].text, "assign x = earlier;");
    assert_contains(design->blocks[1].text, "`TIE(y)");
}

TEST(test_mine_stores_no_personal_data) {
    const char *repository = make_repository(
        "names", TWO_COMMITS "git config user.name 'Second Account'\n"
                             "put rtl/a.sv 'assign x = 4;' 'assign y = 2;'\n"
                             "git -c i18n.commitEncoding=ISO-8859-1 commit -qas -m \"$(printf "
                             "'Wait 4 \\265s now\\n\\nAs Fixture\\nWriter asked.')\"\n");
    const char *dataset = get_temp_path("names-data");
    assert_mine_ok(repository, "--out", dataset);
    g_autoptr(json_t) requests = export_requests(dataset);
    assert_string_equal(get_string_member(json_array_get(requests, 1), "request"),
                        "Wait 4 µs now\n\nAs asked.");
    g_autoptr(ProcessResult) grep_result =
        run_process("grep", "-raE", "Writer|Account|example.org", dataset);
    assert_int_equal(grep_result->exit_status, 1);
}

TEST(test_mine_skips_corrupt_commits) {
    const char *repository =
        make_repository("bad", TWO_COMMITS
                        "object() { git rev-parse HEAD:rtl/a.sv | sed 's,..,.git/objects/&/,'; }\n"
                        "set_y() { put rtl/a.sv 'assign x = 3;' \"assign y = $1;\"\n"
                        "          save \"Set y to $1\"; }\n"
                        "set_y 5; lost=$(object); set_y 6; set_y 7; corrupt=$(object)\n"
                        "set_y 8; set_y 9; rm -f $lost $corrupt; echo garbage > $corrupt\n");
    const char *dataset = get_temp_path("bad-data");
    g_autoptr(ProcessResult) mined = run_process_ok((RTLENS), "mine", repository, "--out", dataset);
    assert_contains(mined->err, "cannot read rtl/a.sv");
    assert_contains(mined->err,
                    "files are missing for 2 of the commits: the repository is corrupt");
    assert_int_equal(get_commit_count(dataset, "missing_objects"), 2);
    assert_int_equal(get_commit_count(dataset, "unreadable"), 2);
    assert_labels(dataset, TWO_COMMITS_LABEL "Set y to 9\trtl/a.sv\t3\t3\tassign\n");
}

TEST(test_mine_respects_revision_range) {
    const char *repository =
        make_repository("bounds", TWO_COMMITS
                        "put rtl/a.sv 'assign x = 3;' 'assign y = 0;'; save 'Clear y for now'\n"
                        "git checkout -qb side; put rtl/a.sv; save 'Empty the side branch'\n"
                        "git checkout -q main\n");
    const char *dataset = get_temp_path("bounds-data");
    assert_mine_ok(repository, "--out", dataset, "revision=HEAD~1");
    assert_labels(dataset, TWO_COMMITS_LABEL);
    assert_mine_ok(get_temp_path("bounds/rtl"), "--out", dataset, "hide=[HEAD~1]");
    assert_labels(dataset, "Clear y for now\trtl/a.sv\t3\t3\tassign\n");
}

TEST(test_mine_applies_opentitan_config) {
    const char *repository = make_repository(
        "titan",
        "ip() { put $1 \"assign x = $2;\" \"$(seq -f 'assign y%g = 0;' 19)\"; }\n"
        "all='hw/ip/aes/rtl/a.sv hw/ip_templates/pwm/rtl/p.sv hw/ip/usbfs_nb_pe/rtl/u.sv\n"
        "  hw/ip/aes/rtl/a_reg_top.sv hw/ip/aes/rtl/autogen/g.sv hw/ip/aes/pre_dv/t/rtl/t.sv\n"
        "  hw/top/ip_autogen/pwm/rtl/p.sv hw/vendor/ibex/rtl/i.sv'\n"
        "for f in $all; do ip $f 0; done; save 'Add everything'\n"
        "for f in $all; do ip $f 1; save 'Eight words are just enough for a request'; done\n"
        "ip hw/ip/aes/rtl/a.sv 2; save 'Seven words are one short of that'\n"
        "ip hw/ip/aes/rtl/a.sv 3; save 'Some clean-ups that would be long enough otherwise'\n");
    const char *dataset = get_temp_path("titan-data");
    assert_mine_ok(repository, "--out", dataset, "--config",
                   (SOURCE_DIR "/configs/data/opentitan.yaml"), "revision=HEAD");
    g_autoptr(json_t) requests = export_requests(dataset);
    const char *expected[][2] = {{"aes", "train"}, {"pwm", "validation"}, {"usb_fs_nb_pe", "test"}};
    assert_int_equal(json_array_size(requests), G_N_ELEMENTS(expected));
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        assert_string_equal(get_string_member(json_array_get(requests, i), "ip"), expected[i][0]);
        assert_string_equal(get_string_member(json_array_get(requests, i), "split"),
                            expected[i][1]);
    }
}

TEST(test_mine_failure_preserves_old_dataset) {
    const char *repository = make_repository("good", TWO_COMMITS);
    const char *output_directory = get_temp_path("good-data");
    assert_mine_ok(repository, "--out", output_directory);
    assert_bad_input("too few words (min_words)", "mine", repository, "--out", output_directory,
                     "min_words=9");
    assert_bad_input("no commit yields a request", "mine", repository, "--out", output_directory,
                     "paths=[none]");
    assert_bad_input("split.by=ip requires at least 5 IPs", "mine", repository, "--out",
                     output_directory, "split.by=ip");
    assert_bad_input("'v9' is not a commit", "mine", repository, "--out", output_directory,
                     "revision=v9");
    assert_bad_input("min_words", "mine", repository, "--out", output_directory, "min_word=9");
    assert_bad_input("chores:", "mine", repository, "--out", output_directory, "chores=['(']");
    assert_bad_input("unknown block kind", "mine", repository, "--out", output_directory,
                     "kinds=[wire]");
    assert_bad_input("skip: 'tests'", "mine", repository, "--out", output_directory,
                     "skip=[tests]");
    assert_bad_input("DIRECTORY=IP", "mine", repository, "--out", output_directory, "aliases=[a]");
    assert_bad_input("is in both", "mine", repository, "--out", output_directory,
                     "split.test_ips=[a]", "split.validation_ips=[a]");
    assert_bad_input("has no commits", "mine", make_repository("empty", ""), "--out",
                     output_directory);
    assert_bad_input("not a Git repository", "mine", get_temp_path("absent"), "--out",
                     output_directory);
    assert_bad_input("--out DIR", "mine", repository);
    assert_labels(output_directory, TWO_COMMITS_LABEL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_mine_counts_one_reason_per_commit),
        cmocka_unit_test(test_mine_ignores_moved_blocks),
        cmocka_unit_test(test_mine_snapshots_parent_ip),
        cmocka_unit_test(test_mine_stores_no_personal_data),
        cmocka_unit_test(test_mine_skips_corrupt_commits),
        cmocka_unit_test(test_mine_respects_revision_range),
        cmocka_unit_test(test_mine_applies_opentitan_config),
        cmocka_unit_test(test_mine_failure_preserves_old_dataset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
