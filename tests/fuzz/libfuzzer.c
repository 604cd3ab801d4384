// The libFuzzer driver. Its last argument is the corpus directory, which receives the target's
// seeds; the dictionary is written next to it.
#include "tests/fuzz/fuzz.h"

#include "base/file.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void write_dictionary(const char *path) {
    g_autoptr(GString) lines = g_string_new("\"0\"\n"); // libFuzzer rejects an empty dictionary
    for (const char *const *word = fuzz_target.dictionary; word && *word; word++) {
        g_string_append_c(lines, '"');
        for (const char *c = *word; *c; c++) {
            g_string_append_printf(lines, "\\x%02x", (unsigned char)*c);
        }
        g_string_append(lines, "\"\n");
    }
    assert_ok(file_write(path, lines->str, lines->len));
}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    const char *corpus = (*argv)[*argc - 1];
    g_autoptr(GPtrArray) seeds = fuzz_make_seeds();
    if (!g_file_test(corpus, G_FILE_TEST_IS_DIR)) {
        return 0;
    }
    for (guint i = 0; i < seeds->len; i++) {
        g_autofree char *path = g_strdup_printf("%s/seed-%u", corpus, i);
        GBytes *seed = seeds->pdata[i];
        assert_ok(file_write(path, g_bytes_get_data(seed, NULL), g_bytes_get_size(seed)));
    }
    g_autofree char *dictionary_path = g_strconcat(corpus, ".words", NULL);
    write_dictionary(dictionary_path);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    (void)fuzz_run_input(bytes, size); // rejecting an input is not a failure
    return 0;
}
