#include "trainer/locator/requests.h"

#include "base/log.h"

#include <math.h>
#include <string.h>
#include <xxhash.h>

static gint compare_by_snapshot(gconstpointer a, gconstpointer b, gpointer data) {
    const Request *requests = data;
    uint32_t first = requests[*(const uint32_t *)a].snapshot;
    uint32_t second = requests[*(const uint32_t *)b].snapshot;
    return (first > second) - (first < second);
}

RequestSet request_set_new(const DatasetSummary *summary, const bool *selected) {
    GArray *indices = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t i = 0; i < summary->request_count; i++) {
        if (selected[i]) {
            g_array_append_val(indices, i);
        }
    }
    g_array_sort_with_data(indices, compare_by_snapshot, (gpointer)summary->requests);
    RequestSet set = {.count = indices->len, .offsets = g_new0(uint32_t, indices->len + 1)};
    set.requests = (uint32_t *)g_array_free(indices, FALSE);
    for (uint32_t i = 1; i <= set.count; i++) {
        if (i == set.count || summary->requests[set.requests[i]].snapshot !=
                                  summary->requests[set.requests[i - 1]].snapshot) {
            set.offsets[++set.group_count] = i;
        }
    }
    return set;
}

RequestSet request_set_from_splits(const DatasetSummary *summary, unsigned splits) {
    g_autofree bool *selected = g_new0(bool, summary->request_count + 1);
    for (uint32_t i = 0; i < summary->request_count; i++) {
        selected[i] = splits >> summary->requests[i].split & 1U;
    }
    return request_set_new(summary, selected);
}

void request_set_clear(RequestSet *set) {
    g_free(set->requests);
    g_free(set->offsets);
}

uint32_t request_set_get_snapshot(const RequestSet *set, const DatasetSummary *summary,
                                  uint32_t group_index) {
    return summary->requests[set->requests[set->offsets[group_index]]].snapshot;
}

// Returns the number of training requests of `ip`, and marks them in `is_holdout` unless it is
// NULL.
static uint32_t mark_ip_requests(bool *is_holdout, const DatasetSummary *summary, const char *ip) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < summary->request_count; i++) {
        if (summary->requests[i].split == SPLIT_TRAIN && g_str_equal(summary->requests[i].ip, ip)) {
            count++;
            if (is_holdout) {
                is_holdout[i] = true;
            }
        }
    }
    return count;
}

static gint compare_by_name_hash(gconstpointer a, gconstpointer b) {
    uint64_t first = XXH3_64bits(a, strlen(a));
    uint64_t second = XXH3_64bits(b, strlen(b));
    return (first > second) - (first < second);
}

// Visits the IPs in hash order and selects each one that brings the total closer to `target_count`.
// The first attempt allows only small IPs, since a router trained on a single IP would overfit to
// it.
static GStrv select_holdout_ips(const DatasetSummary *summary, double target_count) {
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < summary->request_count; i++) {
        if (summary->requests[i].split == SPLIT_TRAIN) {
            g_hash_table_add(names, (gpointer)summary->requests[i].ip);
        }
    }
    g_autoptr(GList) ips = g_list_sort(g_hash_table_get_keys(names), compare_by_name_hash);
    const double max_ip_sizes[] = {target_count / 2, target_count * 1.5};
    for (size_t attempt = 0; attempt < G_N_ELEMENTS(max_ip_sizes); attempt++) {
        g_autoptr(GStrvBuilder) selected = g_strv_builder_new();
        double total = 0;
        for (GList *ip = ips; ip; ip = ip->next) {
            double count = mark_ip_requests(NULL, summary, ip->data);
            if (count <= max_ip_sizes[attempt] &&
                fabs(total + count - target_count) < fabs(total - target_count)) {
                total += count;
                g_strv_builder_add(selected, ip->data);
            }
        }
        if (total >= 0.75 * target_count) {
            return g_strv_builder_end(selected);
        }
    }
    return g_new0(char *, 1);
}

// The requests of one commit share their text, so they are never split.
static void mark_newest_requests(bool *is_holdout, const DatasetSummary *summary, uint32_t count) {
    const char *last_commit = "";
    for (uint32_t i = summary->request_count; i-- > 0;) {
        const Request *request = &summary->requests[i];
        if (request->split == SPLIT_TRAIN &&
            (count > 0 || g_str_equal(request->commit, last_commit))) {
            is_holdout[i] = true;
            count -= count > 0;
            last_commit = request->commit;
        }
    }
}

Status requests_split_holdout(RequestSet *encoder_requests, RequestSet *router_requests,
                              const DatasetSummary *summary, double fraction, char *const *ips) {
    g_auto(RequestSet) training = request_set_from_splits(summary, 1U << SPLIT_TRAIN);
    g_autofree bool *is_holdout = g_new0(bool, summary->request_count + 1);
    double target_count = fraction * training.count;
    g_auto(GStrv) names =
        *ips ? g_strdupv((char **)ips) : select_holdout_ips(summary, target_count);
    for (char **name = names; *name; name++) {
        if (mark_ip_requests(is_holdout, summary, *name) == 0) {
            return error_input("held_back.ips: '%s' is not a training IP of the dataset", *name);
        }
    }
    if (!*names) {
        mark_newest_requests(is_holdout, summary, (uint32_t)target_count);
    }
    *router_requests = request_set_new(summary, is_holdout);

    g_autofree bool *is_encoder_request = g_new0(bool, summary->request_count + 1);
    for (uint32_t i = 0; i < training.count; i++) {
        is_encoder_request[training.requests[i]] = !is_holdout[training.requests[i]];
    }
    *encoder_requests = request_set_new(summary, is_encoder_request);
    if (encoder_requests->count == 0) {
        return error_input("no training requests remain for the encoders: %u of %u are in the "
                           "holdout (held_back.share, held_back.ips)",
                           router_requests->count, training.count);
    }
    g_autofree char *list = g_strjoinv(", ", names);
    log_info("%u requests train the encoders, and %u are held back (%s)", encoder_requests->count,
             router_requests->count,
             *names                   ? list
             : router_requests->count ? "the newest"
                                      : "none");
    return STATUS_OK;
}
