#include "datasets/shards/duplicate_index.h"

#include "base/log.h"

struct DuplicateIndex {
    GStringChunk *strings;
    GHashTable *by_commit, *by_change_hash; // to names
};

DuplicateIndex *duplicate_index_new(void) {
    DuplicateIndex *index = g_new(DuplicateIndex, 1);
    *index = (DuplicateIndex){g_string_chunk_new(4096), g_hash_table_new(g_str_hash, g_str_equal),
                              g_hash_table_new(NULL, NULL)};
    return index;
}

void duplicate_index_free(DuplicateIndex *index) {
    g_string_chunk_free(index->strings);
    g_hash_table_unref(index->by_commit);
    g_hash_table_unref(index->by_change_hash);
    g_free(index);
}

void duplicate_index_add(DuplicateIndex *index, const Request *request, const char *name) {
    char *stored_name = g_string_chunk_insert_const(index->strings, name);
    if (*request->commit && !duplicate_index_find(index, request->commit, 0)) {
        g_hash_table_insert(index->by_commit,
                            g_string_chunk_insert(index->strings, request->commit), stored_name);
    }
    if (request->change_hash != 0 && !duplicate_index_find(index, "", request->change_hash)) {
        g_hash_table_insert(index->by_change_hash, GSIZE_TO_POINTER(request->change_hash),
                            stored_name);
    }
}

const char *duplicate_index_find(const DuplicateIndex *index, const char *commit,
                                 uint64_t change_hash) {
    const char *name = g_hash_table_lookup(index->by_commit, commit);
    return name ? name : g_hash_table_lookup(index->by_change_hash, GSIZE_TO_POINTER(change_hash));
}

static DuplicateIndex *index_held_out_requests(const DatasetSummary *summary) {
    DuplicateIndex *index = duplicate_index_new();
    for (uint32_t i = 0; i < summary->request_count; i++) {
        const Request *request = &summary->requests[i];
        if (request->split == SPLIT_VALIDATION || request->split == SPLIT_TEST) {
            duplicate_index_add(index, request, request->id);
        }
    }
    return index;
}

static uint32_t omit_training_requests(Dataset *dataset, const DuplicateIndex *held_out) {
    const DatasetSummary *summary = dataset_get_summary(dataset);
    uint32_t omitted_count = 0;
    for (uint32_t i = 0; i < summary->request_count; i++) {
        const Request *request = &summary->requests[i];
        if (request->split == SPLIT_TRAIN &&
            duplicate_index_find(held_out, request->commit, request->change_hash)) {
            dataset_set_request_split(dataset, i, SPLIT_COUNT);
            omitted_count++;
        }
    }
    return omitted_count;
}

void duplicate_index_omit_leaks(Dataset *const *datasets, uint32_t dataset_count) {
    uint32_t omitted_count = 0;
    for (uint32_t i = 0; i < dataset_count; i++) {
        g_autoptr(DuplicateIndex) held_out =
            index_held_out_requests(dataset_get_summary(datasets[i]));
        for (uint32_t j = 0; j < dataset_count; j++) {
            omitted_count += j == i ? 0 : omit_training_requests(datasets[j], held_out);
        }
    }
    if (omitted_count > 0) {
        log_warning("%u training requests are omitted, since they have the commit or the diff of "
                    "another dataset's held-out request",
                    omitted_count);
    }
}
