// Caching never changes a result: each is compared with an uncached run.
#include "base/file.h"
#include "inference/embedding_index.h"
#include "tests/rtl/fixture.h"

#include <glib/gstdio.h>
#include <math.h>
#include <utime.h>

#define LOCATE RTLENS, "locate", "--top=0", "--model=lite", "Count the parity errors"

static const char *const versions[][4] = {
    {"top.sv", "`include \"a.svh\"\nmodule top; assign x = `COUNT; sub u(x); `EXTRA endmodule",
     "`include \"a.svh\"\nmodule top; assign y = `COUNT; sub u(x); `EXTRA endmodule",
     "`include \"b.svh\"\nmodule top; assign x = `COUNT; sub u(x); `EXTRA endmodule"},
    {"a.svh", "`include \"b.svh\"\n`define COUNT 1", "`include \"c.svh\"\n`define COUNT z"},
    {"b.svh", "`define EXTRA assign z = parity;", "`define EXTRA always z = parity;"},
    {"sub.sv",
     "module sub(input i); // count\nassign e = i;\n`ifdef A assign f = i; `endif endmodule",
     "module sub(input i); // error\nassign e = i;\n`ifdef A assign f = i; `endif endmodule",
     "module sub(input i); // count\nassign e = i\n`ifdef A assign f = i; `endif endmodule"},
    {"near/sub.sv", "module sub(output i); assign i = error; endmodule"},
    {"parity.sv", "module sub(output i); assign i = error; endmodule"},
};

// All versions get the same mtime, and most have the same size. A NULL version deletes the file.
static void write_version(size_t file, size_t version) {
    g_autofree char *name = g_build_filename("chip", versions[file][0], NULL);
    const char *text = versions[file][1 + version];
    if (text) {
        assert_int_equal(g_utime(write_temp_file(name, text), &(struct utimbuf){1000, 1000}), 0);
    } else {
        g_remove(get_temp_path(name));
    }
}

static const char *write_chip(void) {
    for (size_t file = 0; file < G_N_ELEMENTS(versions); file++) {
        write_version(file, 0);
    }
    return get_temp_path("chip");
}

static guint count_files(const char *path) {
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    guint count = 0;
    while (directory && g_dir_read_name(directory)) {
        count++;
    }
    return count;
}

TEST(test_cache_is_never_stale_after_edits) {
    static const char *const options[] = {"--format=json", "--format=text", "--define=A",
                                          "--define=B", "--kinds=assign"};
    const char *chip = write_chip();
    Random random = {1};
    for (int step = 0; step < 40; step++) {
        const char *option = options[random_below(&random, G_N_ELEMENTS(options))];
        g_autoptr(ProcessResult) cached = run_process_ok(LOCATE, option, chip);
        g_autoptr(ProcessResult) uncached = run_process_ok(LOCATE, option, chip, "--no-cache");
        assert_string_equal(cached->out, uncached->out);
        assert_string_equal(cached->err, uncached->err);
        write_version(random_below(&random, G_N_ELEMENTS(versions)), random_below(&random, 3));
    }
}

TEST(test_cache_honors_environment_settings) {
    const char *chip = write_chip();
    g_autofree char *home = g_strconcat("XDG_CACHE_HOME=", get_temp_path("xdg"), NULL);
    process_result_free(run_process_ok("env", home, "RTLENS_CACHE=off", LOCATE, chip));
    process_result_free(run_process_ok("env", home, "RTLENS_CACHE=", LOCATE, chip, "--no-cache"));
    assert_false(file_exists(get_temp_path("xdg")));
    g_autoptr(ProcessResult) first = run_process_ok("env", home, "RTLENS_CACHE=", LOCATE, chip);
    guint pack_count = count_files(get_temp_path("xdg/rtlens"));
    process_result_free(run_process_ok("env", home, "RTLENS_CACHE=", LOCATE, chip));
    assert_true(pack_count > 0 && count_files(get_temp_path("xdg/rtlens")) == pack_count);

    g_autofree char *unusable_cache = g_strconcat("RTLENS_CACHE=", chip, "/top.sv/cache", NULL);
    g_autoptr(ProcessResult) fallback_result = run_process_ok("env", unusable_cache, LOCATE, chip);
    assert_contains(fallback_result->err, "cannot use the cache");
    assert_string_equal(fallback_result->out, first->out);
    g_autoptr(ProcessResult) invalid_result =
        run_process("env", "RTLENS_CACHE_MIB=2G", LOCATE, chip);
    assert_int_equal(invalid_result->exit_status, 2);
    assert_contains(invalid_result->err, "RTLENS_CACHE_MIB");
}

static Design *build_cached_design(int *read_count, CacheDirectory *cache_directory,
                                   const char *const *files) {
    g_autoptr(DiskCache) cache = disk_cache_open(cache_directory, disk_cache_get_build_id());
    g_autoptr(Frontend) frontend =
        frontend_new(&(FrontendOptions){.kinds = ALL_KINDS, .disk_cache = cache});
    MemoryTree memory;
    memory_tree_init(&memory, files);
    Design *design = NULL;
    assert_ok(frontend_build_design(&design, frontend, &memory.tree, DESIGN_ALL_PARTS));
    *read_count = memory.read_count;
    return design;
}

TEST(test_cache_reparses_only_changed_files) {
    const char *module_text =
        "`include \"w.h\"\nmodule m(output [`W:1] a); assign a = p::N; endmodule";
    g_auto(CacheDirectory) cache_directory = {0};
    assert_ok(cache_directory_open(&cache_directory, true));
    int read_count = 0;
    for (int version = 0; version < 4; version++) {
        int width = 3 + version / 2;
        g_autofree char *package =
            g_strdup_printf("package p; parameter N = %d; endpackage", width);
        g_autoptr(Design) design = build_cached_design(
            &read_count, &cache_directory,
            FILES("a.sv", module_text, "w.h", "`define W p::N", "p.sv", package));
        assert_int_equal(read_count, ((int[]){3, 0, 1, 0})[version]);
        assert_int_equal(design->blocks[0].dfg.nodes[0].width, width);
        assert_edges(g_steal_pointer(&design), "p.sv:1>2");
    }
}

TEST(test_text_index_key_covers_weights_and_config) {
    enum { HIDDEN_SIZE = 16, TEXT_COUNT = 3 };
    const char *texts[TEXT_COUNT] = {"a b a b", "B", "a b a b"};
    g_autoptr(Device) device = NULL;
    assert_ok(device_open(&device, DEVICE_CPU, 0));
    g_autoptr(Tape) tape = tape_new(device);
    g_auto(CacheDirectory)
        cache_directory = {(char *)g_strdup(get_temp_path("vectors")), .max_bytes = 1 << 20};
    for (int model = 0; model < 16; model++) { // each of the 8 variants occurs twice
        TextEncoderConfig config = {.layer_count = 1,
                                    .hidden_size = HIDDEN_SIZE,
                                    .head_count = 1,
                                    .ffn_size = 32,
                                    .vocabulary_size = 7,
                                    .max_positions = 8,
                                    .token_type_count = 1,
                                    .max_tokens = model & 1 ? 4 : 8,
                                    .lower_case = model & 2,
                                    .norm_epsilon = 1e-12};
        g_autoptr(TextEncoder) encoder = NULL;
        assert_ok(text_encoder_new(&encoder, device, config,
                                   "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\na\nb\n", "the test"));
        parameters_initialize(encoder->parameters, (Random){model & 4});
        float expected[TEXT_COUNT * HIDDEN_SIZE];
        float actual[TEXT_COUNT * HIDDEN_SIZE];
        g_autoptr(TextIndex) index = text_index_new(
            encoder, weights_compute_fingerprint(encoder->parameters, ""), tape, &cache_directory);
        assert_ok(text_encoder_embed(expected, tape, encoder, texts, TEXT_COUNT));
        assert_ok(text_index_embed(actual, index, texts, TEXT_COUNT, "texts"));
        for (int i = 0; i < TEXT_COUNT * HIDDEN_SIZE; i++) {
            assert_float_equal(actual[i], expected[i], 1e-5f);
        }
    }
    assert_int_equal(count_files(cache_directory.path), 8);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_cache_is_never_stale_after_edits),
        cmocka_unit_test(test_cache_honors_environment_settings),
        cmocka_unit_test(test_cache_reparses_only_changed_files),
        cmocka_unit_test(test_text_index_key_covers_weights_and_config),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
