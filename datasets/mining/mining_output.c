#include "datasets/mining/mining_output.h"

#include "base/log.h"
#include "datasets/mining/change_writer.h"
#include "datasets/mining/splits.h"

constexpr uint32_t MAX_WARNINGS_PER_REASON = 10;

struct MiningOutput {
    DatasetWriter *writer;
    ChangeWriter *change_writer;
    const DuplicateIndex *known_requests;
    json_t *duplicates; // a [commit, change hash] pair for each dropped duplicate
    FilterCounts filter_counts;
    IpOrigins *ip_origins[PART_COUNT];
    GArray *candidate_counts[PART_COUNT]; // of uint32_t: each request's block count
    GArray *preceding_block_counts;       // of uint32_t: as in SiteRequests
};

MiningOutput *mining_output_new(DatasetWriter *writer, Repository *repository,
                                const DuplicateIndex *known_requests) {
    MiningOutput *output = g_new(MiningOutput, 1);
    *output =
        (MiningOutput){writer, change_writer_new(writer, repository), known_requests, json_array(),
                       .preceding_block_counts = g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    for (DatasetPart part = 0; part < PART_COUNT; part++) {
        output->ip_origins[part] = ip_origins_new();
        output->candidate_counts[part] = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    }
    return output;
}

void mining_output_free(MiningOutput *output) {
    change_writer_free(output->change_writer);
    json_decref(output->duplicates);
    for (DatasetPart part = 0; part < PART_COUNT; part++) {
        ip_origins_free(output->ip_origins[part]);
        g_array_unref(output->candidate_counts[part]);
    }
    g_array_unref(output->preceding_block_counts);
    g_free(output);
}

static bool is_kept(const IpChange *change, DatasetPart part) {
    return change->parts[part].filter_reason == FILTER_KEPT;
}

static void drop_duplicates(MiningOutput *output, MinedCommit *commit, const char *commit_id) {
    bool has_block_request = false;
    for (guint i = 0; i < commit->changes->len; i++) {
        IpChange *change = &g_array_index(commit->changes, IpChange, i);
        if ((is_kept(change, PART_BLOCKS) || is_kept(change, PART_SITES)) &&
            duplicate_index_find(output->known_requests, commit_id, change->change_hash)) {
            ip_change_drop(change, FILTER_DUPLICATE);
            json_array_append_new(
                output->duplicates,
                json_pack("[s, o]", commit_id,
                          json_sprintf("%016" G_GINT64_MODIFIER "x", change->change_hash)));
        }
        has_block_request |= is_kept(change, PART_BLOCKS);
    }
    if (commit->filter_reason == FILTER_KEPT && !has_block_request) {
        commit->filter_reason = FILTER_DUPLICATE;
    }
}

static Status add_change(MiningOutput *output, const MinedCommit *commit, const char *commit_id,
                         const IpChange *change) {
    output->filter_counts.change_counts[change->parts[PART_BLOCKS].filter_reason]++;
    output->filter_counts.site_counts[change->parts[PART_SITES].filter_reason]++;
    for (DatasetPart part = 0; part < PART_COUNT; part++) {
        if (is_kept(change, part)) {
            const Design *snapshot = change->parts[part].snapshot;
            g_array_append_val(output->candidate_counts[part], snapshot->block_count);
            ip_origins_add_snapshot(output->ip_origins[part], change->ip, snapshot);
        }
    }
    if (is_kept(change, PART_SITES)) {
        g_array_append_val(output->preceding_block_counts,
                           output->candidate_counts[PART_BLOCKS]->len);
    }
    g_autofree char *safe_ip = g_uri_escape_string(change->ip, NULL, FALSE);
    g_autofree char *id = g_strdup_printf("%.12s-%s", commit_id, safe_ip);
    Request request = {.id = id,
                       .commit = commit_id,
                       .text = commit->request,
                       .time = commit->time,
                       .structured = commit->structured};
    return change_writer_add_change(output->change_writer, request, change);
}

Status mining_output_add_commit(void *data, MinedCommit *owned_commit) {
    MiningOutput *output = data;
    g_autoptr(MinedCommit) commit = owned_commit;
    g_autofree char *commit_id = g_strdup(git_oid_tostr_s(&commit->id));
    if (output->known_requests) {
        drop_duplicates(output, commit, commit_id);
    }
    uint32_t reason_count = ++output->filter_counts.commit_counts[commit->filter_reason];
    if (commit->error_text && reason_count <= MAX_WARNINGS_PER_REASON) {
        log_warning("dropped commit %.12s: %s", commit_id, commit->error_text);
    }
    for (guint i = 0; i < commit->changes->len; i++) {
        TRY(add_change(output, commit, commit_id, &g_array_index(commit->changes, IpChange, i)));
    }
    return STATUS_OK;
}

const FilterCounts *mining_output_get_counts(const MiningOutput *output) {
    return &output->filter_counts;
}

// The block requests decide the splits, so that they do not depend on the site requests.
static Status assign_splits(SplitMethod *method, MiningOutput *output,
                            const SplitSettings *settings) {
    uint32_t block_request_count = 0;
    Request *block_requests =
        dataset_writer_get_requests(&block_request_count, output->writer, PART_BLOCKS);
    SiteRequests sites = {.preceding_block_counts =
                              (const uint32_t *)output->preceding_block_counts->data,
                          .origins = output->ip_origins[PART_SITES]};
    sites.requests = dataset_writer_get_requests(&sites.count, output->writer, PART_SITES);
    if (block_request_count == 0) {
        TRY(splits_assign(method, sites.requests, sites.count, sites.origins, settings));
    } else {
        TRY(splits_assign(method, block_requests, block_request_count,
                          output->ip_origins[PART_BLOCKS], settings));
        splits_assign_sites(&sites, block_requests, block_request_count, *method, settings);
    }
    splits_omit_leaked_requests(sites.requests, sites.count);
    return STATUS_OK;
}

static json_t *report_splits(const MiningOutput *output, DatasetPart part) {
    uint32_t request_count = 0;
    const Request *requests = dataset_writer_get_requests(&request_count, output->writer, part);
    return filter_counts_report_splits(
        requests, (const uint32_t *)output->candidate_counts[part]->data, request_count);
}

Status mining_output_commit(MiningOutput *output, json_t *origin, const MiningSettings *settings) {
    SplitMethod method = SPLIT_BY_AUTO;
    TRY(assign_splits(&method, output, &settings->split));
    if (!settings->split.all) {
        log_info("split by %s:", method == SPLIT_BY_IP ? "IP" : "time");
        json_object_set_new(origin, "split_by", json_string(method == SPLIT_BY_IP ? "ip" : "time"));
    }
    json_object_set_new(origin, "splits", report_splits(output, PART_BLOCKS));
    if (settings->sites) {
        json_object_set_new(origin, "site_verdicts",
                            filter_counts_report_sites(&output->filter_counts));
        json_object_set_new(origin, "site_splits", report_splits(output, PART_SITES));
    }
    json_object_set_new(origin, "settings", config_to_json(settings, mining_fields));
    if (json_array_size(output->duplicates) > 0) {
        json_object_set(origin, "duplicates", output->duplicates);
    }
    return dataset_writer_commit(output->writer, origin);
}
