#include "datasets/shards/more_data.h"

#include "base/log.h"
#include "datasets/shards/dataset_state.h"
#include "datasets/shards/duplicate_index.h"

// What the primary dataset trains on and holds out.
typedef struct {
    GHashTable *requests_by_id, *training_ips;
    DuplicateIndex *held_out;
    GHashTable *held_out_changes; // "COMMIT IP"
    GHashTable *held_out_blocks;  // token hashes, of the IPs without any training request
} HoldoutIndex;

static void holdout_index_clear(HoldoutIndex *index) {
    g_hash_table_unref(index->requests_by_id);
    g_hash_table_unref(index->training_ips);
    duplicate_index_free(index->held_out);
    g_hash_table_unref(index->held_out_changes);
    g_hash_table_unref(index->held_out_blocks);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HoldoutIndex, holdout_index_clear)

static Status build_holdout_index(HoldoutIndex *index, Dataset *primary) {
    *index = (HoldoutIndex){g_hash_table_new(g_str_hash, g_str_equal),
                            g_hash_table_new(g_str_hash, g_str_equal), duplicate_index_new(),
                            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                            g_hash_table_new(NULL, NULL)};
    const DatasetSummary *summary = dataset_get_summary(primary);
    const Request *end = summary->requests + summary->request_count;
    for (const Request *request = summary->requests; request < end; request++) {
        g_hash_table_insert(index->requests_by_id, (gpointer)request->id, (gpointer)request);
        if (request->split == SPLIT_TRAIN) {
            g_hash_table_add(index->training_ips, (gpointer)request->ip);
        }
    }
    for (const Request *request = summary->requests; request < end; request++) {
        if (request->split != SPLIT_VALIDATION && request->split != SPLIT_TEST) {
            continue;
        }
        duplicate_index_add(index->held_out, request, "");
        g_hash_table_add(index->held_out_changes,
                         g_strconcat(request->commit, " ", request->ip, NULL));
        if (!g_hash_table_contains(index->training_ips, request->ip)) {
            g_autoptr(Design) design = NULL;
            TRY(dataset_read_snapshot(&design, primary, request->snapshot, 0));
            for (uint32_t i = 0; i < design->block_count; i++) {
                g_hash_table_add(index->held_out_blocks,
                                 GSIZE_TO_POINTER(design->blocks[i].token_hash));
            }
        }
    }
    return STATUS_OK;
}

// `kinds` are the primary dataset's.
static Status check_held_out_blocks(bool *is_leak, const HoldoutIndex *index, BlockKindMask kinds,
                                    Dataset *other, uint32_t snapshot) {
    g_autoptr(Design) design = NULL;
    TRY(dataset_read_snapshot(&design, other, snapshot, 0));
    uint32_t block_count = 0;
    uint32_t shared_count = 0;
    for (const Block *block = design->blocks; block < design->blocks + design->block_count;
         block++) {
        if (kinds >> block->kind & 1U) {
            block_count++;
            shared_count +=
                g_hash_table_contains(index->held_out_blocks, GSIZE_TO_POINTER(block->token_hash));
        }
    }
    *is_leak = shared_count > block_count / 2;
    return STATUS_OK;
}

// A commit may change a training IP and a held-out one; then only the second change is held out.
static bool duplicates_held_out_request(const HoldoutIndex *index, const Request *request) {
    g_autofree char *change = g_strconcat(request->commit, " ", request->ip, NULL);
    const char *commit =
        g_hash_table_contains(index->training_ips, request->ip) ? "" : request->commit;
    return g_hash_table_contains(index->held_out_changes, change) ||
           duplicate_index_find(index->held_out, commit, request->change_hash);
}

static Status omit_leaks(uint32_t *omitted_count, const HoldoutIndex *index, BlockKindMask kinds,
                         Dataset *other, const char *path) {
    const DatasetSummary *summary = dataset_get_summary(other);
    *omitted_count = 0;
    for (uint32_t i = 0; i < summary->request_count; i++) {
        const Request *request = &summary->requests[i];
        const Request *same = g_hash_table_lookup(index->requests_by_id, request->id);
        same = same && g_str_equal(same->commit, request->commit) ? same : NULL;
        if (same && request->split < same->split && same->split != SPLIT_COUNT) {
            return error_input("%s has request %s in its %s split, but the run holds it out for %s",
                               path, request->id, split_names[request->split],
                               split_names[same->split]);
        }
        if (request->split != SPLIT_TRAIN || (same && same->split == SPLIT_TRAIN)) {
            continue;
        }
        bool is_leak = duplicates_held_out_request(index, request);
        if (!is_leak && g_hash_table_size(index->held_out_blocks) > 0) {
            TRY(check_held_out_blocks(&is_leak, index, kinds, other, request->snapshot));
        }
        if (is_leak) {
            dataset_set_request_split(other, i, SPLIT_COUNT);
            ++*omitted_count;
        }
    }
    return STATUS_OK;
}

Status more_data_open(Dataset **out, Dataset *primary, const char *path, bool should_warn) {
    g_autoptr(Dataset) other = NULL;
    g_auto(HoldoutIndex) index = {0};
    uint32_t omitted_count = 0;
    TRY(build_holdout_index(&index, primary));
    TRY(dataset_open(&other, path));
    TRY(omit_leaks(&omitted_count, &index, primary->summary.kinds, other, path));
    if (omitted_count > 0 && should_warn) {
        log_warning("%s: %u training requests are omitted, since they have the commit, the diff or "
                    "the IP of a request that the run holds out",
                    path, omitted_count);
    }
    *out = g_steal_pointer(&other);
    return STATUS_OK;
}

static gpointer share_bytes(gconstpointer bytes, gpointer) {
    return g_bytes_ref((GBytes *)bytes);
}

static void append_requests(Dataset *dataset, const Dataset *other) {
    DatasetSummary *summary = &dataset->summary;
    GArray *requests = g_array_new(FALSE, FALSE, sizeof(Request));
    g_array_append_vals(requests, summary->requests, summary->request_count);
    for (uint32_t i = 0; i < other->summary.request_count; i++) {
        Request request = other->summary.requests[i];
        request.snapshot += dataset->row_counts[TABLE_BLOCKS];
        if (request.split == SPLIT_TRAIN) {
            g_array_append_val(requests, request);
        }
    }
    summary->request_count = requests->len;
    summary->requests = design_adopt_memory(dataset->owner, g_array_free(requests, FALSE));
    g_ptr_array_extend(dataset->owner->storage, other->owner->storage, share_bytes, NULL);
}

// Takes the shards and the requests of `other`, which can then only be closed.
static void append_dataset(Dataset *dataset, Dataset *other) {
    append_requests(dataset, other);
    for (guint i = 0; i < other->shards->len; i++) {
        Shard shard = g_array_index(other->shards, Shard, i);
        for (Table table = 0; table < TABLE_REQUESTS; table++) {
            shard.base_ids[table] = dataset->row_counts[table];
            shard.first_ids[table] += dataset->row_counts[table];
        }
        if (dataset->has_cache) {
            table_file_enable_cache(shard.file, &dataset->cache_budget_bytes);
        }
        g_array_append_val(dataset->shards, shard);
    }
    g_array_set_size(other->shards, 0);
    for (Table table = 0; table < TABLE_REQUESTS; table++) {
        dataset->row_counts[table] += other->row_counts[table];
    }
    DatasetSummary *summary = &dataset->summary;
    summary->snapshot_count += other->summary.snapshot_count;
    summary->text_count += other->summary.text_count;
    summary->dfg_count += other->summary.dfg_count;
    summary->kinds |= other->summary.kinds;
    g_autofree char *hashes = g_strconcat(summary->hash, " ", other->summary.hash, NULL);
    summary->hash = design_adopt_memory(dataset->owner,
                                        g_compute_checksum_for_string(G_CHECKSUM_MD5, hashes, -1));
}

Status more_data_append(Dataset *dataset, char *const *paths) {
    // Each is checked against `dataset` alone, before any of them adds training IPs to it.
    g_autoptr(GPtrArray) others = g_ptr_array_new_with_free_func((GDestroyNotify)dataset_close);
    for (; *paths; paths++) {
        Dataset *other = NULL;
        TRY(more_data_open(&other, dataset, *paths, true));
        g_ptr_array_add(others, other);
    }
    for (guint i = 0; i < others->len; i++) {
        append_dataset(dataset, others->pdata[i]);
    }
    return STATUS_OK;
}
