// The disk cache: persistence, eviction, compaction and recovery from faults.
#include "base/cache/vector_cache.h"
#include "base/file.h"
#include "base/random.h"
#include "tests/support/support.h"

#include <glib/gstdio.h>
#include <signal.h>
#include <sys/resource.h>
#include <utime.h>

static const CacheKey namespace_key = {1, 0};

static CacheDirectory open_cache_directory(const char *name) {
    CacheDirectory directory;
    g_setenv("RTLENS_CACHE", get_temp_path(name), TRUE);
    assert_ok(cache_directory_open(&directory, true));
    return directory;
}

static CacheKey make_key(int index) {
    return cache_key_from_bytes(&index, sizeof index);
}

static GBytes *make_value(int index, size_t size) {
    Random random = {index};
    uint8_t *bytes = g_malloc(size);
    for (size_t i = 0; i < size; i++) {
        bytes[i] = random_below(&random, 256);
    }
    return g_bytes_new_take(bytes, size);
}

// Opens the cache as a command would, verifies each hit and inserts each miss. Returns the miss
// count.
static int lookup_or_insert(CacheDirectory *directory, int first, int count, size_t size) {
    g_autoptr(DiskCache) cache = disk_cache_open(directory, namespace_key);
    int miss_count = 0;
    for (int index = first; index < first + count; index++) {
        g_autoptr(GBytes) expected = make_value(index, size);
        g_autoptr(GBytes) actual = disk_cache_get(cache, make_key(index));
        if (actual) {
            assert_true(g_bytes_equal(actual, expected));
        } else {
            disk_cache_put(cache, make_key(index), expected);
            miss_count++;
        }
    }
    return miss_count;
}

static GStrv list_packs(const CacheDirectory *directory) {
    return cache_directory_list_packs(directory, namespace_key, G_MAXUINT);
}

static guint count_packs(const CacheDirectory *directory) {
    g_auto(GStrv) packs = list_packs(directory);
    return g_strv_length(packs);
}

static void age_packs(const CacheDirectory *directory, int days) {
    g_auto(GStrv) packs = list_packs(directory);
    for (char **pack = packs; *pack; pack++) {
        GStatBuf status;
        assert_int_equal(g_stat(*pack, &status), 0);
        time_t aged_time = status.st_mtime - (time_t)days * 24 * 3600;
        assert_int_equal(g_utime(*pack, &(struct utimbuf){aged_time, aged_time}), 0);
    }
}

TEST(test_disk_cache_persists_per_namespace) {
    g_auto(CacheDirectory) directory = open_cache_directory("plain/cache");
    assert_int_equal(lookup_or_insert(&directory, 0, 50, 100), 50);
    assert_int_equal(lookup_or_insert(&directory, 25, 50, 100), 25);
    assert_int_equal(lookup_or_insert(&directory, 100, 1, 0), 1);
    assert_int_equal(lookup_or_insert(&directory, 100, 1, 0), 0);
    assert_int_equal(count_packs(&directory), 3);
    g_autoptr(DiskCache) other = disk_cache_open(&directory, (CacheKey){2, 0});
    assert_null(disk_cache_get(other, make_key(0)));
}

TEST(test_disk_cache_requires_private_directory) {
    g_auto(CacheDirectory) directory = open_cache_directory("private");
    assert_int_equal(lookup_or_insert(&directory, 0, 1, 1), 1);
    assert_int_equal(lookup_or_insert(&directory, 0, 1, 1), 0);
    g_auto(GStrv) packs = list_packs(&directory);
    GStatBuf status;
    assert_true(g_stat(directory.path, &status) == 0 && !(status.st_mode & 077));
    assert_true(g_stat(packs[0], &status) == 0 && !(status.st_mode & 077));
    assert_int_equal(g_chmod(directory.path, 0777), 0);
    g_auto(CacheDirectory) shared = open_cache_directory("private");
    assert_int_equal(lookup_or_insert(&shared, 0, 1, 1), 1);
}

TEST(test_disk_cache_recovers_from_corruption) {
    g_auto(CacheDirectory) directory = open_cache_directory("corrupt");
    lookup_or_insert(&directory, 0, 8, 40);
    for (uint64_t seed = 0; seed < 300; seed++) {
        g_auto(GStrv) packs = list_packs(&directory);
        assert_int_equal(g_strv_length(packs), 1);
        g_autofree char *bytes = NULL;
        size_t size = 0;
        assert_ok(file_read(&bytes, &size, packs[0]));
        Random random = {seed};
        size_t offset = random_below(&random, size);
        bytes[offset] = (char)(bytes[offset] ^ 1 << random_below(&random, 8));
        assert_true(g_file_set_contents_full(packs[0], bytes, seed % 3 ? size : offset,
                                             G_FILE_SET_CONTENTS_NONE, 0600, NULL));
        assert_true(lookup_or_insert(&directory, 0, 8, 40) > 0);
        assert_int_equal(lookup_or_insert(&directory, 0, 8, 40), 0);
    }
}

TEST(test_disk_cache_evicts_least_recently_used) {
    enum { SIZE = 400 << 10 };
    g_setenv("RTLENS_CACHE_MIB", "1", TRUE);
    const char *unrelated_file = write_temp_file("bounded/notes.txt", "not the cache's");
    assert_int_equal(g_chmod(get_temp_path("bounded"), 0700), 0);
    g_auto(CacheDirectory) directory = open_cache_directory("bounded");
    g_unsetenv("RTLENS_CACHE_MIB");
    for (int index = 0; index < 5; index++) {
        age_packs(&directory, 1);
        assert_int_equal(lookup_or_insert(&directory, 0, 1, SIZE), index == 0);
        lookup_or_insert(&directory, index, 1, SIZE);
        assert_true(count_packs(&directory) <= 2);
    }
    assert_int_equal(lookup_or_insert(&directory, 4, 1, SIZE), 0);
    assert_int_equal(lookup_or_insert(&directory, 3, 1, SIZE), 1);
    age_packs(&directory, 91);
    lookup_or_insert(&directory, 5, 1, 1);
    assert_int_equal(count_packs(&directory), 1);
    assert_true(file_exists(unrelated_file));
}

TEST(test_disk_cache_compacts_small_packs) {
    g_auto(CacheDirectory) directory = open_cache_directory("merged");
    for (int index = 0; index < 100; index++) {
        lookup_or_insert(&directory, index, 1, 10);
        assert_true(count_packs(&directory) <= 16);
    }
    assert_int_equal(lookup_or_insert(&directory, 0, 100, 10), 0);
}

static void *run_lookups(void *first) {
    int hit_count = 0;
    CacheDirectory directory = {(char *)get_temp_path("concurrent"), .max_bytes = 20 << 10};
    for (int iteration = 0; iteration < 200; iteration++) {
        hit_count += 20 - lookup_or_insert(&directory, GPOINTER_TO_INT(first) + iteration, 20, 64);
    }
    return GINT_TO_POINTER(hit_count);
}

// The threads compact and evict each other's packs; lookup_or_insert verifies the value of each
// hit.
TEST(test_disk_cache_supports_concurrent_access) {
    GThread *threads[3];
    for (int i = 0; i < 3; i++) {
        threads[i] = g_thread_new(NULL, run_lookups, GINT_TO_POINTER(50 * i));
    }
    int min_hit_count = G_MAXINT;
    for (int i = 0; i < 3; i++) {
        int hit_count = GPOINTER_TO_INT(g_thread_join(threads[i]));
        min_hit_count = MIN(min_hit_count, hit_count);
    }
    assert_true(min_hit_count > 0);
}

TEST(test_disk_cache_survives_full_disk) {
    g_auto(CacheDirectory) directory = open_cache_directory("full");
    lookup_or_insert(&directory, 0, 5, 100);
    struct rlimit original_limit;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &original_limit), 0);
    g_autoptr(DiskCache) cache = disk_cache_open(&directory, namespace_key);
    g_autoptr(GBytes) value = make_value(9, 2 << 20);
    disk_cache_put(cache, make_key(9), value);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, original_limit.rlim_max});
    disk_cache_flush(cache);
    setrlimit(RLIMIT_FSIZE, &original_limit);

    assert_true(directory.has_warned);
    g_autoptr(GBytes) in_memory = disk_cache_get(cache, make_key(9));
    assert_ptr_equal(in_memory, value);
    g_autoptr(GDir) files = g_dir_open(directory.path, 0, NULL);
    assert_non_null(g_dir_read_name(files));
    assert_null(g_dir_read_name(files));
    assert_int_equal(lookup_or_insert(&directory, 0, 5, 100), 0);
}

typedef struct {
    size_t computed_count, max_count;
} ComputeCounter;

// Item i has the vector (i % 500, -1).
static Status compute_vectors(float *vectors, void *context, const size_t *indices, size_t count) {
    ComputeCounter *counter = context;
    if (counter->computed_count + count > counter->max_count) {
        return error_failed("interrupted");
    }
    counter->computed_count += count;
    for (size_t i = 0; i < count; i++) {
        vectors[2 * i] = (float)(indices[i] % 500);
        vectors[2 * i + 1] = -1;
    }
    return STATUS_OK;
}

TEST(test_vector_cache_computes_each_vector_once) {
    enum { COUNT = 700 };
    g_auto(CacheDirectory) directory = open_cache_directory("vectors");
    CacheKey keys[COUNT];
    for (int i = 0; i < COUNT; i++) {
        keys[i] = make_key(i % 500);
    }
    ComputeCounter counter = {0, 300};
    for (int attempt = 0; attempt < 3; attempt++, counter.max_count = 500) {
        float vectors[COUNT][2] = {0};
        g_autoptr(DiskCache) cache = disk_cache_open(&directory, namespace_key);
        Status status = vector_cache_get_or_compute(
            *vectors, cache, keys, COUNT, (VectorSource){"", 2, compute_vectors, &counter});
        assert_int_equal(status, attempt == 0 ? STATUS_FAILED : STATUS_OK);
        for (int i = 0; attempt > 0 && i < COUNT; i++) {
            assert_true(vectors[i][0] == i % 500 && vectors[i][1] == -1);
        }
    }
    assert_int_equal(counter.computed_count, 500);
}

// The first cache is never flushed explicitly, as when a command is killed.
TEST(test_disk_cache_flushes_at_size_threshold) {
    g_auto(CacheDirectory) directory = open_cache_directory("killed");
    g_autoptr(DiskCache) cache = disk_cache_open(&directory, namespace_key);
    g_autoptr(GBytes) value = g_bytes_new_take(g_malloc0(1 << 20), 1 << 20);
    for (int index = 0; index < 17; index++) {
        disk_cache_put(cache, make_key(index), value);
    }
    g_autoptr(DiskCache) second_cache = disk_cache_open(&directory, namespace_key);
    g_autoptr(GBytes) actual = disk_cache_get(second_cache, make_key(0));
    assert_non_null(actual);
    assert_true(g_bytes_equal(actual, value));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_disk_cache_persists_per_namespace),
        cmocka_unit_test(test_disk_cache_requires_private_directory),
        cmocka_unit_test(test_disk_cache_recovers_from_corruption),
        cmocka_unit_test(test_disk_cache_evicts_least_recently_used),
        cmocka_unit_test(test_disk_cache_compacts_small_packs),
        cmocka_unit_test(test_disk_cache_supports_concurrent_access),
        cmocka_unit_test(test_disk_cache_survives_full_disk),
        cmocka_unit_test(test_vector_cache_computes_each_vector_once),
        cmocka_unit_test(test_disk_cache_flushes_at_size_threshold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
