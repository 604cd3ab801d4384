#include "tests/support/example.h"

#include "base/file.h"
#include "tests/support/support.h"

const char *get_example_repository(void) {
    const char *path = get_temp_path("example-repository");
    if (!file_exists(path)) {
        process_result_free(run_process_ok(SOURCE_DIR "/examples/make-repository.sh", path));
    }
    return path;
}

const char *get_example_dataset(void) {
    const char *path = get_temp_path("example-dataset");
    if (!file_exists(path)) {
        process_result_free(
            run_process_ok(RTLENS, "mine", get_example_repository(), "--out", path));
    }
    return path;
}

const char *make_override(const char *key, const char *value) {
    g_autofree char *text = g_strconcat(key, "=", value, NULL);
    return g_intern_string(text);
}
