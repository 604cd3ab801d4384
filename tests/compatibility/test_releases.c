// What each release stored still opens, resumes and gives that release's answers. freeze.sh writes
// the archives.
#include "base/file.h"
#include "tests/support/support.h"

#include <glob.h>
#include <math.h>
#include <unistd.h>

// Instruction sets round differently, and the resumed run trains on this machine's.
constexpr double TOLERANCE = 2e-3;

// `actual` may have fields that `expected` lacks, since later releases add to the JSON.
static void assert_json_includes(const json_t *actual, json_t *expected, const char *path) {
    const char *key = NULL;
    size_t index = 0;
    json_t *child = NULL;
    bool matches = true;
    if (json_is_object(expected)) {
        json_object_foreach(expected, key, child) {
            g_autofree char *child_path = g_strconcat(path, ".", key, NULL);
            assert_json_includes(json_object_get(actual, key), child, child_path);
        }
    } else if (json_is_array(expected)) {
        matches = json_array_size(actual) == json_array_size(expected);
        json_array_foreach(expected, index, child) {
            g_autofree char *child_path = g_strdup_printf("%s[%zu]", path, index);
            assert_json_includes(json_array_get(actual, index), child, child_path);
        }
    } else if (json_is_real(expected)) {
        matches = json_is_number(actual) &&
                  fabs(json_number_value(actual) - json_real_value(expected)) <= TOLERANCE;
    } else if (!strstr(path, ".warnings[") && !g_str_has_suffix(path, ".caution")) { // prose
        matches = json_equal(actual, expected);
    }
    if (!matches) {
        fail_msg("%s is %s, expected %s", path, json_dumps(actual, JSON_ENCODE_ANY),
                 json_dumps(expected, JSON_ENCODE_ANY));
    }
}

// Runs expected/NAME.arguments and compares stdout with expected/NAME.jsonl. Returns stderr.
static char *replay_command(const char *name) {
    g_autofree char *arguments_path = g_strdup_printf("expected/%s.arguments", name);
    g_autofree char *output_path = g_strdup_printf("expected/%s.jsonl", name);
    g_autofree char *arguments = NULL;
    g_autofree char *output = NULL;
    assert_ok(file_read(&arguments, NULL, arguments_path));
    assert_ok(file_read(&output, NULL, output_path));
    g_autofree char *command = g_strconcat(RTLENS, "\n", g_strchomp(arguments), NULL);
    g_auto(GStrv) words = g_strsplit(command, "\n", -1);
    g_autoptr(ProcessResult) result =
        process_result_require_ok(run_process_argv((const char *const *)words), __FILE__, __LINE__);
    g_autoptr(json_t) actual = parse_json_lines(result->out);
    g_autoptr(json_t) expected = parse_json_lines(output);
    assert_true(json_array_size(expected) > 0);
    assert_json_includes(actual, expected, name);
    return g_steal_pointer(&result->err);
}

static void replay_commands(const char *pattern) {
    g_autofree char *paths = g_strdup_printf("expected/%s.arguments", pattern);
    glob_t matches;
    assert_int_equal(glob(paths, 0, NULL, &matches), 0);
    for (size_t i = 0; i < matches.gl_pathc; i++) {
        g_autofree char *name = g_path_get_basename(matches.gl_pathv[i]);
        *strrchr(name, '.') = '\0';
        g_free(replay_command(name));
    }
    globfree(&matches);
}

static void enter_fixture(const char *archive) {
    g_autofree char *name = g_path_get_basename(archive);
    const char *directory = get_temp_path(name);
    assert_ok(file_make_directory(directory));
    assert_int_equal(chdir(directory), 0);
    process_result_free(run_process_ok("tar", "-xf", archive));
}

TEST(test_releases_stored_files_open_and_resume) {
    g_setenv("HF_HUB_CACHE", "hub", TRUE);
    g_setenv("HF_HUB_OFFLINE", "1", TRUE);
    glob_t archives;
    assert_int_equal(glob(SOURCE_DIR "/tests/compatibility/*.tar.xz", 0, NULL, &archives), 0);
    for (size_t i = 0; i < archives.gl_pathc; i++) {
        enter_fixture(archives.gl_pathv[i]);
        g_autofree char *messages = replay_command("train-stopped");
        assert_contains(messages, "text: already trained");
        assert_contains(messages, "local: resuming at step");
        replay_commands("*");
    }
    globfree(&archives);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_releases_stored_files_open_and_resume),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
