#include "datasets/mining/splits.h"

#include "base/log.h"
#include "datasets/shards/duplicate_index.h"

#include <math.h>
#include <xxhash.h>

// One each for test and validation, and enough in training for the trainer's own holdout.
constexpr guint MIN_IP_COUNT = 5;
constexpr guint MIN_TRAINING_IP_COUNT = 3;

typedef struct {
    uint64_t shuffle_key; // a hash of the name, which fixes the selection order
    uint32_t request_count;
    Split split;
} SplitEntry;

static bool has_explicit_ips(const SplitSettings *settings) {
    return *settings->validation_ips || *settings->test_ips;
}

static bool contains_name(char **names, const char *name) {
    return g_strv_contains((const char *const *)names, name);
}

Status splits_validate_settings(const SplitSettings *settings) {
    if (settings->all && has_explicit_ips(settings)) {
        return error_input("split.all cannot hold out IPs; set split.validation_ips=[] and "
                           "split.test_ips=[]");
    }
    if (settings->by == SPLIT_BY_TIME && has_explicit_ips(settings)) {
        return error_input("split.by=time cannot hold out IPs; set split.validation_ips=[] and "
                           "split.test_ips=[]");
    }
    for (char **name = settings->test_ips; *name; name++) {
        if (contains_name(settings->validation_ips, *name)) {
            return error_input("'%s' is in both split.validation_ips and split.test_ips", *name);
        }
    }
    return STATUS_OK;
}

static void hold_out_explicit_ips(GHashTable *ips, char **names, Split split) {
    for (; *names; names++) {
        SplitEntry *ip = g_hash_table_lookup(ips, *names);
        if (ip) {
            ip->split = split;
        } else {
            log_warning("split.%s_ips names '%s', which has no requests", split_names[split],
                        *names);
        }
    }
}

static int compare_shuffle_keys(gconstpointer a, gconstpointer b) {
    uint64_t left_key = ((const SplitEntry *)a)->shuffle_key;
    uint64_t right_key = ((const SplitEntry *)b)->shuffle_key;
    return (left_key > right_key) - (left_key < right_key);
}

// Holds out each IP that brings `split` closer to `target_count` requests. Returns false if it
// reaches less than half of that.
static bool hold_out_ips(GPtrArray *training_ips, Split split, double target_count) {
    double holdout_count = 0;
    for (guint i = 0; i < training_ips->len && training_ips->len > MIN_TRAINING_IP_COUNT;) {
        SplitEntry *ip = training_ips->pdata[i];
        if (fabs(holdout_count + ip->request_count - target_count) <
            fabs(holdout_count - target_count)) {
            holdout_count += ip->request_count;
            ip->split = split;
            g_ptr_array_remove_index(training_ips, i);
        } else {
            i++;
        }
    }
    return holdout_count >= target_count / 2;
}

static bool split_by_ip(Request *requests, uint32_t request_count, const IpOrigins *origins,
                        const SplitSettings *settings) {
    g_autofree const char **names = g_new(const char *, request_count);
    g_autoptr(GHashTable) ips = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    for (uint32_t i = 0; i < request_count; i++) {
        names[i] =
            has_explicit_ips(settings) ? requests[i].ip : ip_origins_find(origins, requests[i].ip);
        SplitEntry *ip = g_hash_table_lookup(ips, names[i]);
        if (!ip) {
            ip = g_new(SplitEntry, 1);
            *ip = (SplitEntry){XXH3_64bits(names[i], strlen(names[i])), 0, SPLIT_TRAIN};
            g_hash_table_insert(ips, (gpointer)names[i], ip);
        }
        ip->request_count++;
    }
    if (has_explicit_ips(settings)) {
        hold_out_explicit_ips(ips, settings->validation_ips, SPLIT_VALIDATION);
        hold_out_explicit_ips(ips, settings->test_ips, SPLIT_TEST);
    } else {
        g_autoptr(GPtrArray) training_ips = g_hash_table_get_values_as_ptr_array(ips);
        g_ptr_array_sort_values(training_ips, compare_shuffle_keys);
        if (training_ips->len < MIN_IP_COUNT ||
            !hold_out_ips(training_ips, SPLIT_TEST, request_count * settings->test_share) ||
            !hold_out_ips(training_ips, SPLIT_VALIDATION,
                          request_count * settings->validation_share)) {
            return false;
        }
    }
    for (uint32_t i = 0; i < request_count; i++) {
        requests[i].split = ((const SplitEntry *)g_hash_table_lookup(ips, names[i]))->split;
    }
    return true;
}

// Assigns to `split` the newest `target_count` of the first `end` requests, in whole commits, but
// never the oldest commit. Returns the count of remaining requests.
static uint32_t hold_out_newest(Request *requests, uint32_t end, Split split, double target_count) {
    uint32_t first = end;
    while (first > 0 && !g_str_equal(requests[first - 1].commit, requests[0].commit) &&
           (end - first < target_count ||
            (first < end && g_str_equal(requests[first - 1].commit, requests[first].commit)))) {
        requests[--first].split = split;
    }
    return first;
}

static double compute_target_count(uint32_t request_count, double fraction) {
    return fraction > 0 ? MAX(1, round(request_count * fraction)) : 0;
}

Status splits_assign(SplitMethod *used_method, Request *requests, uint32_t request_count,
                     const IpOrigins *origins, const SplitSettings *settings) {
    *used_method = SPLIT_BY_IP;
    if (settings->all) {
        for (uint32_t i = 0; i < request_count; i++) {
            requests[i].split = settings->all - 1;
        }
        return STATUS_OK;
    }
    if (settings->by != SPLIT_BY_TIME && split_by_ip(requests, request_count, origins, settings)) {
        return STATUS_OK;
    }
    if (settings->by == SPLIT_BY_IP) {
        return error_input(
            "split.by=ip requires at least %u IPs of similar size; list the held-out IPs in "
            "split.validation_ips and split.test_ips, or set split.by=time",
            MIN_IP_COUNT);
    }
    *used_method = SPLIT_BY_TIME;
    uint32_t remaining_count =
        hold_out_newest(requests, request_count, SPLIT_TEST,
                        compute_target_count(request_count, settings->test_share));
    remaining_count =
        hold_out_newest(requests, remaining_count, SPLIT_VALIDATION,
                        compute_target_count(request_count, settings->validation_share));
    for (uint32_t i = 0; i < remaining_count; i++) {
        requests[i].split = SPLIT_TRAIN;
    }
    return STATUS_OK;
}

// `ip_requests` maps an IP to one of its block requests.
static Split find_ip_split(const char *ip, GHashTable *ip_requests, const IpOrigins *origins,
                           const SplitSettings *settings) {
    if (settings->all) {
        return settings->all - 1;
    }
    if (has_explicit_ips(settings)) {
        return contains_name(settings->test_ips, ip)         ? SPLIT_TEST
               : contains_name(settings->validation_ips, ip) ? SPLIT_VALIDATION
                                                             : SPLIT_TRAIN;
    }
    const Request *request = g_hash_table_lookup(ip_requests, ip);
    request = request ? request : g_hash_table_lookup(ip_requests, ip_origins_find(origins, ip));
    return request ? request->split : SPLIT_TRAIN;
}

void splits_assign_sites(const SiteRequests *sites, const Request *block_requests,
                         uint32_t block_request_count, SplitMethod method,
                         const SplitSettings *settings) {
    g_autoptr(GHashTable) ip_requests = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < block_request_count; i++) {
        g_hash_table_insert(ip_requests, (gpointer)block_requests[i].ip,
                            (gpointer)&block_requests[i]);
    }
    for (uint32_t i = 0; i < sites->count; i++) {
        Request *request = &sites->requests[i];
        uint32_t preceding_count = sites->preceding_block_counts[i];
        if (method == SPLIT_BY_IP) {
            request->split = find_ip_split(request->ip, ip_requests, sites->origins, settings);
        } else {
            request->split =
                preceding_count > 0 ? block_requests[preceding_count - 1].split : SPLIT_TRAIN;
        }
    }
}

uint32_t splits_omit_leaked_requests(Request *requests, uint32_t request_count) {
    g_autoptr(DuplicateIndex) held_out = duplicate_index_new();
    for (uint32_t i = 0; i < request_count; i++) {
        if (requests[i].split != SPLIT_TRAIN) {
            duplicate_index_add(held_out, &requests[i], "");
        }
    }
    uint32_t omitted_count = 0;
    for (Request *request = requests; request < requests + request_count; request++) {
        if (request->split == SPLIT_TRAIN &&
            duplicate_index_find(held_out, request->commit, request->change_hash)) {
            request->split = SPLIT_COUNT;
            omitted_count++;
        }
    }
    if (omitted_count > 0) {
        log_info("omitted %u site requests for training that have a held-out one's commit or diff",
                 omitted_count);
    }
    return omitted_count;
}
