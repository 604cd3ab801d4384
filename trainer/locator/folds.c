#include "trainer/locator/folds.h"

#include "base/log.h"

#include <string.h>

static guint get_request_count(GHashTable *request_counts, const char *ip) {
    return GPOINTER_TO_UINT(g_hash_table_lookup(request_counts, ip));
}

// Returns a map from each training IP to its number of training requests.
static GHashTable *count_requests_by_ip(const DatasetSummary *summary) {
    GHashTable *request_counts = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < summary->request_count; i++) {
        const char *ip = summary->requests[i].ip;
        if (summary->requests[i].split == SPLIT_TRAIN) {
            g_hash_table_insert(request_counts, (gpointer)ip,
                                GUINT_TO_POINTER(get_request_count(request_counts, ip) + 1));
        }
    }
    return request_counts;
}

Status folds_check(const DatasetSummary *summary, Folds folds) {
    if (folds.count == 0) {
        return STATUS_OK;
    }
    g_autoptr(GHashTable) request_counts = count_requests_by_ip(summary);
    if (g_hash_table_size(request_counts) < (guint)folds.count) {
        return error_input("folds.count is %d, but the dataset has only %u training IPs",
                           folds.count, g_hash_table_size(request_counts));
    }
    return STATUS_OK;
}

static gint compare_by_count_descending(gconstpointer a, gconstpointer b, gpointer request_counts) {
    guint first = get_request_count(request_counts, a);
    guint second = get_request_count(request_counts, b);
    return first != second ? (first < second) - (first > second) : strcmp(a, b);
}

// Assigns the IPs, largest first, each to the fold with the fewest requests so far. Returns the IPs
// of fold folds.index.
static GStrv select_fold_ips(const DatasetSummary *summary, Folds folds) {
    g_autoptr(GHashTable) request_counts = count_requests_by_ip(summary);
    g_autoptr(GList) ips = g_list_sort_with_data(g_hash_table_get_keys(request_counts),
                                                 compare_by_count_descending, request_counts);
    g_autofree guint *fold_sizes = g_new0(guint, folds.count);
    g_autoptr(GStrvBuilder) selected = g_strv_builder_new();
    for (GList *ip = ips; ip; ip = ip->next) {
        int smallest_fold = 0;
        for (int fold = 1; fold < folds.count; fold++) {
            smallest_fold = fold_sizes[fold] < fold_sizes[smallest_fold] ? fold : smallest_fold;
        }
        fold_sizes[smallest_fold] += get_request_count(request_counts, ip->data);
        if (smallest_fold == folds.index) {
            g_strv_builder_add(selected, ip->data);
        }
    }
    return g_strv_builder_end(selected);
}

Status folds_apply(Dataset *dataset, Folds folds) {
    const DatasetSummary *summary = dataset_get_summary(dataset);
    if (folds.count <= 0) {
        return STATUS_OK;
    }
    TRY(folds_check(summary, folds));
    g_auto(GStrv) ips = select_fold_ips(summary, folds);
    for (uint32_t i = 0; i < summary->request_count; i++) {
        const Request *request = &summary->requests[i];
        if (request->split == SPLIT_VALIDATION) {
            dataset_set_request_split(dataset, i, SPLIT_COUNT);
        } else if (request->split == SPLIT_TRAIN &&
                   g_strv_contains((const char *const *)ips, request->ip)) {
            dataset_set_request_split(dataset, i, SPLIT_VALIDATION);
        }
    }
    g_autofree char *list = g_strjoinv(", ", ips);
    log_info("fold %d of %d is the validation split (%s)", folds.index, folds.count, list);
    return STATUS_OK;
}

Folds folds_from_fingerprint(const json_t *fingerprint) {
    return (Folds){(int)json_integer_value(json_object_get(fingerprint, "folds.count")),
                   (int)json_integer_value(json_object_get(fingerprint, "folds.index"))};
}
