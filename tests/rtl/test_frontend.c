// The front end as a whole: caching, thread safety and corrupt input.
#include "base/random.h"
#include "tests/rtl/well_formed.h"

static Frontend *create_frontend(void) {
    return frontend_new(&(FrontendOptions){.kinds = BLOCK_KINDS_PAPER});
}

TEST(test_frontend_caches_by_content) {
    const char *text = "module m; assign a = b; endmodule";
    Frontend *frontend = create_frontend();
    g_autoptr(Design) first = build_design_with_frontend(frontend, FILES("a.sv", text));
    MemoryTree memory;
    memory_tree_init(&memory, FILES("moved.sv", text));
    g_autoptr(Design) second = NULL;
    assert_ok(frontend_build_design(&second, frontend, &memory.tree, DESIGN_TEXTS));
    frontend_free(frontend);

    assert_int_equal(memory.read_count, 0);
    assert_ptr_equal(first->blocks[0].text, second->blocks[0].text);
    assert_string_equal(second->blocks[0].text, "assign a = b;");
    assert_string_equal(second->blocks[0].file, "moved.sv");
    assert_int_equal(second->blocks[0].dfg.node_count, 0);
}

TEST(test_frontend_invalidates_on_include_change) {
    const char *text = "`include \"outer.h\"\nmodule m; `BLOCK endmodule";
    const char *outer = "`include \"inner.h\"";
    g_autoptr(Frontend) frontend = create_frontend();
    assert_blocks(build_design_with_frontend(frontend, FILES("a.sv", text, "outer.h", outer)), "");
    assert_blocks(
        build_design_with_frontend(frontend, FILES("a.sv", text, "outer.h", outer, "inner.h",
                                                   "`define BLOCK assign a = b;")),
        "2-2 assign");
    assert_blocks(
        build_design_with_frontend(frontend, FILES("a.sv", text, "outer.h", outer, "inner.h",
                                                   "`define BLOCK always a = b;")),
        "2-2 always");
}

TEST(test_frontend_relinks_on_package_change) {
    const char *text = "module m(output [p::W:1] a); assign a = b; endmodule";
    g_autoptr(Frontend) frontend = create_frontend();
    g_autoptr(Design) narrow = build_design_with_frontend(
        frontend, FILES("a.sv", text, "p.sv", "package p; parameter W = 3; endpackage"));
    g_autoptr(Design) wide = build_design_with_frontend(
        frontend, FILES("a.sv", text, "p.sv", "package p; parameter W = 9; endpackage"));
    assert_int_equal(narrow->blocks[0].dfg.nodes[0].width, 3);
    assert_int_equal(wide->blocks[0].dfg.nodes[0].width, 9);
}

static bool is_cached(LruCache *cache, int number) {
    ContentKey key = content_key_compute(&number, sizeof number);
    int *value = lru_cache_get(cache, &key);
    if (value) {
        g_atomic_rc_box_release(value);
    }
    return value != NULL;
}

TEST(test_lru_cache_evicts_least_recently_used) {
    LruCache *cache = lru_cache_new(30, NULL);
    for (int i = 0; i < 4; i++) {
        ContentKey key = content_key_compute(&i, sizeof i);
        int *value = g_atomic_rc_box_new0(int);
        lru_cache_put(cache, &key, value, 10);
        g_atomic_rc_box_release(value);
        assert_true(is_cached(cache, 0));
    }
    assert_false(is_cached(cache, 1));
    assert_true(is_cached(cache, 2) && is_cached(cache, 3));
    lru_cache_free(cache);
}

// Formats the edges of 32 versions of a chain of 16 modules, each with one module changed.
static void *describe_chains(void *frontend) {
    GString *description = g_string_new("");
    for (int version = 0; version < 32; version++) {
        g_autoptr(GPtrArray) files = g_ptr_array_new_null_terminated(0, g_free, TRUE);
        for (int i = 0; i < 16; i++) {
            g_ptr_array_add(files, g_strdup_printf("%02d.sv", i));
            g_ptr_array_add(
                files,
                g_strdup_printf("module m%d(input i);%s assign o = i + %d; m%d u(o); endmodule", i,
                                i == version % 16 ? "\n" : "", version / 8, i + 1));
        }
        g_autoptr(Design) design =
            build_design_with_frontend(frontend, (const char *const *)files->pdata);
        g_autofree char *edges = describe_edges(design);
        g_string_append(description, edges);
    }
    return g_string_free(description, FALSE);
}

TEST(test_frontend_is_thread_safe) {
    g_autoptr(Frontend) single_threaded = create_frontend();
    g_autofree char *expected = describe_chains(single_threaded);
    assert_contains(expected, "14.sv:1>15.sv:2");
    g_autoptr(Frontend) shared = create_frontend();
    GThread *threads[4];
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++) {
        threads[i] = g_thread_new(NULL, describe_chains, shared);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++) {
        g_autofree char *actual = g_thread_join(threads[i]);
        assert_string_equal(actual, expected);
    }
}

TEST(test_frontend_tolerates_corrupt_sources) {
    g_autoptr(Design) original = build_design_from_text(ALL_KINDS, sample_source);
    assert_int_equal(original->block_count, 12);
    g_auto(GStrv) words = g_strsplit(sample_source, " ", -1);
    uint32_t word_count = g_strv_length(words);
    for (uint64_t seed = 0; seed < 1500; seed++) {
        Random random = {seed};
        g_autofree char **mutated = g_memdup2(words, (word_count + 1) * sizeof(char *));
        for (uint32_t remaining = 1 + random_below(&random, 12); remaining > 0; remaining--) {
            char *word = random_below(&random, 2) ? words[random_below(&random, word_count)] : "";
            mutated[random_below(&random, word_count)] = word;
        }
        mutated[seed % 4 ? word_count : random_below(&random, word_count)] = NULL;
        g_autofree char *text = g_strjoinv(" ", mutated);
        g_autoptr(Design) design = build_design_from_files(-1, ALL_KINDS, FILES("a.sv", text));
        assert_well_formed(design, text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_frontend_caches_by_content),
        cmocka_unit_test(test_frontend_invalidates_on_include_change),
        cmocka_unit_test(test_frontend_relinks_on_package_change),
        cmocka_unit_test(test_lru_cache_evicts_least_recently_used),
        cmocka_unit_test(test_frontend_is_thread_safe),
        cmocka_unit_test(test_frontend_tolerates_corrupt_sources),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
