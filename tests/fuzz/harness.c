// Code shared by the fuzz targets and both drivers.
#include "tests/fuzz/fuzz.h"

#include "base/file.h"

#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

void fuzz_add_seed(GPtrArray *seeds, const char *text) {
    g_ptr_array_add(seeds, g_bytes_new(text, strlen(text)));
}

void fuzz_add_seed_files(GPtrArray *seeds, const char *pattern) {
    glob_t matches;
    assert_int_equal(glob(pattern, GLOB_BRACE, NULL, &matches), 0);
    for (size_t i = 0; i < matches.gl_pathc; i++) {
        char *bytes = NULL;
        size_t size = 0;
        assert_ok(file_read(&bytes, &size, matches.gl_pathv[i]));
        g_ptr_array_add(seeds, g_bytes_new_take(bytes, size));
    }
    globfree(&matches);
}

const char *fuzz_write_file(const char *name, FuzzInput input) {
    const char *path = get_temp_path(name);
    if (unlink(path) != 0) { // unlink first: ext4 flushes a file that is truncated and rewritten
        g_autofree char *directory = g_path_get_dirname(path);
        assert_ok(file_make_directory(directory));
    }
    assert_true(g_file_set_contents_full(path, input.bytes, (gssize)input.size,
                                         G_FILE_SET_CONTENTS_NONE, 0666, NULL));
    return path;
}

Status fuzz_run_input(const void *bytes, size_t size) {
    g_autofree char *copy = g_malloc0(size + 1); // exact size, so that ASan detects an overread
    if (size > 0) {
        memcpy(copy, bytes, size);
    }
    error_set("%s", "");
    Status status = fuzz_target.run_input((FuzzInput){copy, size});
    if (status != STATUS_OK && !*error_get_message()) {
        support_fail(__FILE__, __LINE__, "an input was rejected without an error message");
    }
    return status;
}

GPtrArray *fuzz_make_seeds(void) {
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL); // GLib reports an invalid argument as CRITICAL
    GPtrArray *seeds = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    fuzz_target.add_seeds(seeds);
    assert_true(seeds->len > 0);
    for (guint i = 0; i < seeds->len; i++) {
        GBytes *seed = seeds->pdata[i];
        assert_ok(fuzz_run_input(g_bytes_get_data(seed, NULL), g_bytes_get_size(seed)));
    }
    return seeds;
}
