// Fuzzes the config loader. A config that loads must round-trip through config_to_yaml.
#include "tests/fuzz/fuzz.h"

#include "datasets/mining/settings.h"

static void add_seeds(GPtrArray *seeds) {
    write_temp_file("base.yaml", "min_words: 5\n");
    fuzz_add_seed_files(seeds, SOURCE_DIR "/configs/data/opentitan.yaml");
    fuzz_add_seed(seeds, "include: [base.yaml]\npaths: &p [a, \"b\\tc\"]\nexclude: *p\n"
                         "llm: {keep_rules: yes, min_confidence: 2e-1, model: 'é'}\n---\n");
}

static Status run_input(FuzzInput input) {
    g_auto(MiningSettings) settings = {0};
    g_auto(MiningSettings) reloaded = {0};
    // Skip inputs that could include a file outside the temporary directory.
    const char *include = memmem(input.bytes, input.size, "include", strlen("include"));
    if (include && memchr(input.bytes, '/', input.size)) {
        return STATUS_OK;
    }
    TRY(config_load(&settings, mining_fields, fuzz_write_file("input.yaml", input), NULL));
    g_autofree char *written = config_to_yaml(&settings, mining_fields);
    const char *path = fuzz_write_file("resolved.yaml", (FuzzInput){written, strlen(written)});
    assert_ok(config_load(&reloaded, mining_fields, path, NULL));
    g_autofree char *rewritten = config_to_yaml(&reloaded, mining_fields);
    assert_string_equal(rewritten, written);
    return STATUS_OK;
}

const FuzzTarget fuzz_target = {add_seeds, run_input,
                                (const char *const[]){"&a ", "*a", "- ", ": ", "? ", "|\n", "\t",
                                                      "'", "#", "---\n", "split", "~", "!!str ",
                                                      "\\0", "\\U0010ffff", "\xff\xfe", NULL},
                                1000};
