// Fuzzes the whole RTL front end, first with an empty cache and then with a warm one.
#include "tests/fuzz/fuzz.h"

#include "features/ranker/inverted_index.h"
#include "tests/rtl/well_formed.h"

static void add_seeds(GPtrArray *seeds) {
    fuzz_add_seed(seeds, sample_source);
    fuzz_add_seed_files(seeds, SOURCE_DIR "/tests/inputs/*/*.*v");
}

static Status build_design(Design **design, DiskCache *cache, FuzzInput input) {
    char *defines[] = {"X=1", NULL};
    g_autoptr(Frontend) frontend =
        frontend_new(&(FrontendOptions){.kinds = input.size % 2 ? ALL_KINDS : BLOCK_KINDS_PAPER,
                                        .defines = input.size % 3 ? NULL : defines,
                                        .disk_cache = cache});
    MemoryTree memory;
    memory_tree_init(&memory, FILES("a.sv", input.bytes, "b.h", input.bytes + input.size / 2));
    return frontend_build_design(design, frontend, &memory.tree, DESIGN_ALL_PARTS);
}

static Status run_input(FuzzInput input) {
    CacheDirectory disabled_directory = {0};
    g_autoptr(DiskCache) cache = disk_cache_open(&disabled_directory, (CacheKey){0});
    g_autofree char *first_description = NULL;
    for (int pass = 0; pass < 2; pass++) {
        g_autoptr(Design) design = NULL;
        TRY(build_design(&design, cache, input));
        assert_well_formed(design, NULL);
        inverted_index_free(inverted_index_new_cached(design, cache));
        g_autofree char *blocks = describe_blocks(design);
        first_description = first_description ? first_description : g_strdup(blocks);
        assert_string_equal(blocks, first_description);
    }
    return STATUS_OK;
}

const FuzzTarget fuzz_target = {add_seeds, run_input,
                                (const char *const[]){"\n`include \"b.h\"\n",
                                                      "\n`ifdef X\n",
                                                      "\n`elsif Y\n",
                                                      "\n`else\n",
                                                      "\n`endif\n",
                                                      "\n`define M(a) ",
                                                      " `M(",
                                                      "``",
                                                      "`\"",
                                                      " begin ",
                                                      " end ",
                                                      " module ",
                                                      " endmodule ",
                                                      " assign ",
                                                      " typedef ",
                                                      " function ",
                                                      ".*",
                                                      "::",
                                                      "'{",
                                                      "(*",
                                                      "/*",
                                                      "\\\n",
                                                      "\r",
                                                      "\n`protected\n",
                                                      NULL},
                                1000};
