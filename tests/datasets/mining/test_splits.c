// Splits by IP and by time.
#include "base/random.h"
#include "datasets/mining/splits.h"
#include "tests/support/support.h"

constexpr int MAX_REQUESTS = 300;

static IpOrigins *no_origins;

static SplitSettings make_default_settings(void) {
    static char *none[] = {NULL};
    return (SplitSettings){SPLIT_BY_AUTO, none, none, 0.1, 0.2, 0};
}

static const char *intern_number(uint32_t number) {
    g_autofree char *name = g_strdup_printf("%u", number);
    return g_intern_string(name);
}

static SplitMethod split_evenly(uint32_t *sizes, uint32_t request_count, uint32_t ip_count) {
    Request requests[MAX_REQUESTS];
    for (uint32_t i = 0; i < request_count; i++) {
        requests[i] = (Request){.commit = intern_number(i), .ip = intern_number(i % ip_count)};
    }
    SplitMethod used_method = SPLIT_BY_AUTO;
    SplitSettings settings = make_default_settings();
    assert_ok(splits_assign(&used_method, requests, request_count, no_origins, &settings));
    memset(sizes, 0, SPLIT_COUNT * sizeof *sizes);
    for (uint32_t i = 0; i < request_count; i++) {
        sizes[requests[i].split]++;
    }
    return used_method;
}

TEST(test_splits_meet_target_fractions) {
    uint32_t sizes[SPLIT_COUNT];
    assert_int_equal(split_evenly(sizes, 100, 10), SPLIT_BY_IP);
    assert_memory_equal(sizes, ((uint32_t[]){70, 10, 20}), sizeof sizes);
    assert_int_equal(split_evenly(sizes, 100, 4), SPLIT_BY_TIME);
    assert_memory_equal(sizes, ((uint32_t[]){70, 10, 20}), sizeof sizes);
    assert_int_equal(split_evenly(sizes, 3, 1), SPLIT_BY_TIME);
    assert_memory_equal(sizes, ((uint32_t[]){1, 1, 1}), sizeof sizes);
    assert_int_equal(split_evenly(sizes, 1, 1), SPLIT_BY_TIME);
    assert_memory_equal(sizes, ((uint32_t[]){1, 0, 0}), sizeof sizes);
}

static void assert_no_leak(const Request *requests, uint32_t request_count,
                           SplitMethod used_method) {
    for (uint32_t i = 0; i < request_count; i++) {
        for (uint32_t j = 0; j < i; j++) {
            bool same_group = used_method == SPLIT_BY_IP ? requests[i].ip == requests[j].ip
                                                         : requests[i].commit == requests[j].commit;
            assert_true(!same_group || requests[i].split == requests[j].split);
            assert_true(used_method == SPLIT_BY_IP || requests[j].split <= requests[i].split);
        }
    }
}

TEST(test_splits_do_not_leak) {
    Random random = {1};
    int method_counts[SPLIT_BY_TIME + 1] = {0};
    for (int iteration = 0; iteration < 100; iteration++) {
        Request requests[MAX_REQUESTS];
        uint32_t request_count = 20 + random_below(&random, MAX_REQUESTS - 20);
        uint32_t ip_count = 1 + random_below(&random, 15);
        for (uint32_t i = 0, commit = 0; i < request_count;
             i++, commit += random_below(&random, 4) > 0) {
            uint32_t ip = random_below(&random, 1 + random_below(&random, ip_count));
            requests[i] = (Request){.commit = intern_number(commit), .ip = intern_number(ip)};
        }
        SplitMethod used_method = SPLIT_BY_AUTO;
        SplitSettings settings = make_default_settings();
        assert_ok(splits_assign(&used_method, requests, request_count, no_origins, &settings));
        method_counts[used_method]++;
        assert_no_leak(requests, request_count, used_method);
        unsigned split_mask = 0;
        for (uint32_t i = 0; i < request_count; i++) {
            split_mask |= 1U << requests[i].split;
        }
        assert_int_equal(split_mask, (1U << SPLIT_COUNT) - 1);
    }
    assert_true(method_counts[SPLIT_BY_IP] > 10 && method_counts[SPLIT_BY_TIME] > 10);
}

// IPs `ip` and `ip` + ORIGINAL_COUNT share two of three blocks, and all IPs share the third.
TEST(test_splits_keep_renamed_ips_together) {
    enum { ORIGINAL_COUNT = 10, IP_COUNT = 2 * ORIGINAL_COUNT };
    g_autoptr(IpOrigins) origins = ip_origins_new();
    Request requests[IP_COUNT];
    for (uint32_t ip = 0; ip < IP_COUNT; ip++) {
        Block blocks[] = {{.token_hash = 100 + ip % ORIGINAL_COUNT},
                          {.token_hash = 200 + ip % ORIGINAL_COUNT},
                          {.token_hash = 1}};
        requests[ip] = (Request){.commit = intern_number(ip), .ip = intern_number(ip)};
        ip_origins_add_snapshot(origins, requests[ip].ip,
                                &(Design){.blocks = blocks, .block_count = 3});
    }
    SplitMethod used_method = SPLIT_BY_AUTO;
    SplitSettings settings = make_default_settings();
    assert_ok(splits_assign(&used_method, requests, IP_COUNT, origins, &settings));
    assert_int_equal(used_method, SPLIT_BY_IP);
    for (uint32_t ip = 0; ip < ORIGINAL_COUNT; ip++) {
        assert_string_equal(ip_origins_find(origins, intern_number(ip + ORIGINAL_COUNT)),
                            intern_number(ip));
        assert_int_equal(requests[ip].split, requests[ip + ORIGINAL_COUNT].split);
    }
}

int main(void) {
    no_origins = ip_origins_new();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_splits_keep_renamed_ips_together),
        cmocka_unit_test(test_splits_meet_target_fractions),
        cmocka_unit_test(test_splits_do_not_leak),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
