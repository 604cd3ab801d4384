// Builds small repositories with git, and reads back the datasets mined from them.
#pragma once

#include "tests/support/support.h"

// Runs a script in a new scratch repository called `name`, and returns the repository's path.
// `put FILE LINE...` writes a module, and `save MESSAGE` commits everything.
static inline const char *make_repository(const char *name, const char *script) {
    static const char prelude[] =
        "set -e\n"
        "unset GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE\n"
        "export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1\n"
        "git init -q -b main \"$0\"; cd \"$0\"\n"
        "git config user.name 'Fixture Writer'; git config user.email writer@example.org\n"
        "put() { f=$1; shift; mkdir -p \"$(dirname \"$f\")\"; m=${f##*/}\n"
        "        printf '%s\\n' \"module ${m%%[. ]*};\" \"$@\" endmodule > \"$f\"; }\n"
        "save() { git add -A; git commit -q --allow-empty -m \"$1\"; }\n";
    g_autofree char *full_script = g_strconcat(prelude, script, NULL);
    process_result_free(run_process_ok("sh", "-c", full_script, get_temp_path(name)));
    return get_temp_path(name);
}

static inline const char *get_string_member(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static inline int get_int_member(const json_t *object, const char *key) {
    return (int)json_integer_value(json_object_get(object, key));
}

static inline json_t *export_requests(const char *dataset) {
    g_autoptr(ProcessResult) exported = run_process_ok((RTLENS), "export", dataset);
    return parse_json_lines(exported->out);
}

// `expected` has the format of labels.tsv: the subject, file, first line, last line and kind of
// each relevant block.
static inline void assert_labels(const char *dataset, const char *expected) {
    g_autoptr(json_t) requests = export_requests(dataset);
    g_autoptr(GString) labels = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(requests); i++) {
        const char *text = get_string_member(json_array_get(requests, i), "request");
        const json_t *blocks = json_object_get(json_array_get(requests, i), "blocks");
        for (size_t j = 0; j < json_array_size(blocks); j++) {
            const json_t *block = json_array_get(blocks, j);
            g_string_append_printf(
                labels, "%.*s\t%s\t%d\t%d\t%s\n", (int)strcspn(text, "\n"), text,
                get_string_member(block, "file"), get_int_member(block, "first_line"),
                get_int_member(block, "last_line"), get_string_member(block, "kind"));
        }
    }
    assert_string_equal(labels->str, expected);
}

static inline json_t *read_manifest(const char *dataset) {
    g_autofree char *path = g_build_filename(dataset, "manifest.json", NULL);
    json_t *manifest = NULL;
    assert_ok(json_read_file(&manifest, path));
    return manifest;
}

// Returns the manifest's commit count for the filter `reason`.
static inline int get_commit_count(const char *dataset, const char *reason) {
    g_autoptr(json_t) manifest = read_manifest(dataset);
    int count = -1;
    json_unpack(manifest, "{s:{s:{s:{s:i}}}}", "origin", "verdicts", "commits", reason, &count);
    return count;
}

#define assert_mine_ok(...) process_result_free(run_process_ok((RTLENS), "mine", __VA_ARGS__))

#define assert_bad_input(message, ...)                                                             \
    do {                                                                                           \
        g_autoptr(ProcessResult) result = run_process((RTLENS), __VA_ARGS__);                      \
        assert_contains(result->err, message);                                                     \
        assert_int_equal(result->exit_status, 2);                                                  \
    } while (0)
