// Property tests of batch shuffling and of partitioning work among ranks, on seeded random cases.
#include "tests/support/support.h"

#include "runtime/distributed/communicator.h"
#include "trainer/batches.h"

enum { CASE_COUNT = 300, MAX_ITEMS = 200 };

static void assert_valid_batches(const Batches *batches, const uint32_t *group_ids, int item_count,
                                 int batch_size) {
    int occurrences[MAX_ITEMS] = {0};
    assert_int_equal(batches->offsets[batches->count], item_count);
    for (int batch = 0; batch < batches->count; batch++) {
        bool has_group[MAX_ITEMS] = {0};
        int count = batches->offsets[batch + 1] - batches->offsets[batch];
        assert_true(count >= 1 && count <= batch_size);
        assert_true(count == item_count / batches->count ||
                    count == item_count / batches->count + 1);
        for (int i = batches->offsets[batch]; i < batches->offsets[batch + 1]; i++) {
            int32_t item = batches->items[i];
            assert_false(has_group[group_ids[item]]);
            has_group[group_ids[item]] = true;
            assert_int_equal(++occurrences[item], 1);
        }
    }
}

static void assert_fixed_batches(const Batches *batches, int item_count, int batch_size) {
    int occurrences[MAX_ITEMS] = {0};
    assert_int_equal(batches->count, (item_count + batch_size - 1) / batch_size);
    for (int batch = 0; batch <= batches->count; batch++) {
        assert_int_equal(batches->offsets[batch], MIN(batch * batch_size, item_count));
    }
    for (int i = 0; i < item_count; i++) {
        assert_int_equal(++occurrences[batches->items[i]], 1);
    }
}

TEST(test_batches_partition_items_into_requested_sizes) {
    Random random = {1};
    for (int i = 0; i < CASE_COUNT; i++) {
        int item_count = 1 + (int)random_below(&random, MAX_ITEMS);
        int batch_size = 1 + (int)random_below(&random, 40);
        uint32_t group_count = 1 + random_below(&random, MAX_ITEMS);
        uint32_t group_ids[MAX_ITEMS] = {0};
        for (int item = 0; item < item_count; item++) {
            group_ids[item] = random_below(&random, 1 + random_below(&random, group_count));
        }
        g_autoptr(Batches) batches =
            batches_new(group_ids, item_count, batch_size, BATCHES_BALANCED);
        batches_shuffle(batches, random_fork(random, 0));
        assert_valid_batches(batches, group_ids, item_count, batch_size);
        g_autoptr(Batches) fixed = batches_new(group_ids, item_count, batch_size, BATCHES_FIXED);
        batches_shuffle(fixed, random_fork(random, 0));
        assert_fixed_batches(fixed, item_count, batch_size);
    }
}

TEST(test_batches_shuffle_depends_only_on_seed) {
    g_autoptr(Batches) fresh = batches_new(NULL, MAX_ITEMS, 7, BATCHES_FIXED);
    g_autoptr(Batches) reused = batches_new(NULL, MAX_ITEMS, 7, BATCHES_FIXED);
    batches_shuffle(fresh, (Random){2});
    batches_shuffle(reused, (Random){1});
    assert_memory_not_equal(fresh->items, reused->items, MAX_ITEMS * sizeof(int32_t));
    batches_shuffle(reused, (Random){2});
    assert_memory_equal(fresh->items, reused->items, MAX_ITEMS * sizeof(int32_t));
}

TEST(test_partition_balances_load_across_ranks) {
    Random random = {2};
    for (int i = 0; i < CASE_COUNT; i++) {
        int item_count = (int)random_below(&random, MAX_ITEMS);
        uint32_t costs[MAX_ITEMS] = {0};
        int assignments[MAX_ITEMS] = {0};
        for (int item = 0; item < item_count; item++) {
            costs[item] = random_below(&random, 384);
        }
        Communicator group = {.size = 1 + (int)random_below(&random, 9)};
        uint32_t min_load = UINT32_MAX;
        uint32_t max_load = 0;
        int assigned_count = 0;
        for (; group.rank < group.size; group.rank++) {
            g_autoptr(GArray) shard = partition_by_cost(&group, costs, item_count);
            uint32_t load = 0;
            for (guint j = 0; j < shard->len; j++, assigned_count++) {
                int32_t item = g_array_index(shard, int32_t, j);
                assert_int_equal(++assignments[item], 1);
                load += costs[item] + 1;
            }
            min_load = MIN(min_load, load);
            max_load = MAX(max_load, load);
        }
        assert_int_equal(assigned_count, item_count);
        assert_true(max_load - min_load <= 384);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_batches_partition_items_into_requested_sizes),
        cmocka_unit_test(test_batches_shuffle_depends_only_on_seed),
        cmocka_unit_test(test_partition_balances_load_across_ranks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
