// Fuzzes the pack file reader. Any value that is read must equal the value written.
#include "tests/fuzz/fuzz.h"

#include "base/pack.h"

static const char *const texts[] = {"", "a", "a longer value"};

static void add_seeds(GPtrArray *seeds) {
    g_autoptr(GHashTable) values = pack_value_table_new();
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        CacheKey key = cache_key_from_string(texts[i]);
        g_hash_table_insert(values, g_memdup2(&key, sizeof key),
                            g_bytes_new(texts[i], strlen(texts[i])));
    }
    assert_ok(pack_write(get_temp_path("seed"), values));
    fuzz_add_seed_files(seeds, get_temp_path("seed"));
}

static Status run_input(FuzzInput input) {
    g_autoptr(Pack) pack = NULL;
    TRY(pack_open(&pack, fuzz_write_file("pack", input)));
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        const PackEntry *entry = pack_find_entry(pack, cache_key_from_string(texts[i]));
        g_autoptr(GBytes) value = entry ? pack_read_value(pack, entry) : NULL;
        g_autoptr(GBytes) expected = g_bytes_new(texts[i], strlen(texts[i]));
        if (!value) {
            return error_input("a value is missing");
        }
        assert_true(g_bytes_equal(value, expected));
    }
    return STATUS_OK;
}

const FuzzTarget fuzz_target = {add_seeds, run_input, NULL, 2000};
