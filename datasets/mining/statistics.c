#include "datasets/mining/statistics.h"

#include "base/file.h"
#include "base/log.h"
#include "datasets/mining/repository.h"
#include "datasets/shards/dataset.h"
#include "datasets/shards/manifest.h"
#include "rtl/design/name_links.h"
#include "rtl/design/paths.h"
#include "rtl/frontend.h"

#include <math.h>
#include <string.h>

constexpr int STATISTICS_VERSION = 1;
constexpr uint32_t MAX_TIMED_SNAPSHOTS = 25;

typedef struct {
    const Request *newest;
    int request_count, pair_count, snapshot_count;
    double node_total, edge_total, name_edge_total, mention_edge_total; // summed over the snapshots
} IpStatistics;

typedef struct {
    Dataset *dataset;
    const DatasetSummary *summary;
    Repository *repository;
} StatisticsInputs;

static Status add_snapshot(IpStatistics *ip, Dataset *dataset, uint32_t snapshot) {
    g_autoptr(Design) design = NULL;
    TRY(dataset_read_snapshot(&design, dataset, snapshot, DESIGN_DFGS | DESIGN_DTG));
    NameLinks links = name_links_count(design);
    ip->snapshot_count++;
    ip->node_total += design->block_count;
    ip->edge_total += design->edge_count;
    ip->name_edge_total += (double)links.edge_count_by_name;
    ip->mention_edge_total += (double)links.edge_count_by_mention;
    return STATUS_OK;
}

// `ips` maps a name to its IpStatistics.
static Status accumulate_ip_statistics(GHashTable *ips, const StatisticsInputs *inputs) {
    const DatasetSummary *summary = inputs->summary;
    g_autofree bool *seen = g_new0(bool, summary->snapshot_count);
    Progress progress = progress_start("reading snapshots", 0, summary->request_count);
    for (uint32_t i = 0; i < summary->request_count; i++) {
        const Request *request = &summary->requests[i];
        IpStatistics *ip = g_hash_table_lookup(ips, request->ip);
        if (!ip) {
            ip = g_new0(IpStatistics, 1);
            g_hash_table_insert(ips, (gpointer)request->ip, ip);
        }
        ip->newest = request;
        ip->request_count++;
        ip->pair_count += (int)request->relevant_count;
        TRY(seen[request->snapshot] ? STATUS_OK
                                    : add_snapshot(ip, inputs->dataset, request->snapshot));
        seen[request->snapshot] = true;
        progress_update(&progress, i + 1, NULL);
    }
    progress_finish(&progress);
    return STATUS_OK;
}

// All the RTL in the directories of a request's snapshot, including the generated files that mining
// skipped.
static Status open_snapshot(SourceTree **out, const StatisticsInputs *inputs,
                            const Request *request) {
    g_autoptr(Design) design = NULL;
    TRY(dataset_read_snapshot(&design, inputs->dataset, request->snapshot, 0));
    g_autoptr(GHashTable) directories =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint32_t i = 0; i < design->block_count; i++) {
        g_hash_table_add(directories, g_path_get_dirname(design->blocks[i].file));
    }
    g_autofree char **paths = (char **)g_hash_table_get_keys_as_array(directories, NULL);
    g_autofree char *parent = g_strconcat(request->commit, "^", NULL);
    return repository_open_sources(out, inputs->repository, parent, paths);
}

// Uses a new front end, so that its parse cache is empty.
static Status build_design(Design **out, const StatisticsInputs *inputs, SourceTree *tree) {
    g_autoptr(Frontend) frontend =
        frontend_new(&(FrontendOptions){.kinds = inputs->summary->kinds});
    return frontend_build_design(out, frontend, tree, DESIGN_ALL_PARTS);
}

static Status count_lines(json_t *entry, SourceTree *tree) {
    json_int_t total_line_count = 0;
    json_int_t handwritten_line_count = 0;
    for (size_t i = 0; i < tree->file_count; i++) {
        g_autoptr(GBytes) bytes = NULL;
        TRY(tree->read_file(&bytes, tree, &tree->files[i]));
        size_t size = 0;
        const char *text = g_bytes_get_data(bytes, &size);
        json_int_t line_count = 0;
        for (size_t j = 0; j < size; j++) {
            line_count += text[j] == '\n' || j + 1 == size;
        }
        total_line_count += line_count;
        handwritten_line_count +=
            path_classify(tree->files[i].path) == PATH_GENERATED ? 0 : line_count;
    }
    json_object_set_new(entry, "lines", json_integer(total_line_count));
    json_object_set_new(entry, "written_lines", json_integer(handwritten_line_count));
    return STATUS_OK;
}

static Status add_newest_snapshot_statistics(json_t *entry, const StatisticsInputs *inputs,
                                             const Request *newest) {
    g_autoptr(SourceTree) tree = NULL;
    g_autoptr(Design) design = NULL;
    TRY(open_snapshot(&tree, inputs, newest));
    TRY(count_lines(entry, tree));
    TRY(build_design(&design, inputs, tree));
    NameLinks links = name_links_count(design);
    json_object_set_new(entry, "with_generated",
                        json_pack("{s:I, s:I, s:I, s:I}", "nodes", (json_int_t)design->block_count,
                                  "edges", (json_int_t)design->edge_count, "edges_by_name",
                                  (json_int_t)links.edge_count_by_name, "edges_by_mention",
                                  (json_int_t)links.edge_count_by_mention));
    return STATUS_OK;
}

static json_t *compute_snapshot_mean(double sum, const IpStatistics *ip) {
    return json_make_number(round(10 * sum / MAX(ip->snapshot_count, 1)) / 10);
}

static Status add_ip_statistics(json_t *list, const StatisticsInputs *inputs) {
    g_autoptr(GHashTable) ips = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    TRY(accumulate_ip_statistics(ips, inputs));
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(ips), (GCompareFunc)strcmp);
    for (const GList *name = names; name; name = name->next) {
        const IpStatistics *ip = g_hash_table_lookup(ips, name->data);
        json_t *entry =
            json_pack("{s:o, s:s, s:i, s:i, s:i, s:o, s:o, s:o, s:o}", "name",
                      json_make_string(name->data), "split", split_names[ip->newest->split],
                      "requests", ip->request_count, "pairs", ip->pair_count, "snapshots",
                      ip->snapshot_count, "mean_nodes", compute_snapshot_mean(ip->node_total, ip),
                      "mean_edges", compute_snapshot_mean(ip->edge_total, ip), "mean_edges_by_name",
                      compute_snapshot_mean(ip->name_edge_total, ip), "mean_edges_by_mention",
                      compute_snapshot_mean(ip->mention_edge_total, ip));
        json_array_append_new(list, entry);
        TRY(inputs->repository ? add_newest_snapshot_statistics(entry, inputs, ip->newest)
                               : STATUS_OK);
    }
    return STATUS_OK;
}

static json_t *compute_split_statistics(const DatasetSummary *summary, Split split) {
    g_autoptr(GHashTable) ips = g_hash_table_new(g_str_hash, g_str_equal);
    int request_count = 0;
    int pair_count = 0;
    for (uint32_t i = 0; i < summary->request_count; i++) {
        const Request *request = &summary->requests[i];
        if (request->split == split) {
            request_count++;
            pair_count += (int)request->relevant_count;
            g_hash_table_add(ips, (gpointer)request->ip);
        }
    }
    return json_pack("{s:i, s:i, s:i}", "requests", request_count, "pairs", pair_count, "ips",
                     (int)g_hash_table_size(ips));
}

// Times the build from Git objects to blocks, DFGs and the DTG, for snapshots evenly spaced over
// the history.
static Status time_graph_builds(json_t *seconds, const StatisticsInputs *inputs) {
    const DatasetSummary *summary = inputs->summary;
    size_t sample_count = MIN(summary->request_count, MAX_TIMED_SNAPSHOTS);
    for (size_t i = 0; i < sample_count; i++) {
        g_autoptr(SourceTree) tree = NULL;
        TRY(open_snapshot(
            &tree, inputs,
            &summary->requests[(2 * i + 1) * summary->request_count / (2 * sample_count)]));
        g_autoptr(Design) design = NULL;
        int64_t start_time = g_get_monotonic_time();
        TRY(build_design(&design, inputs, tree));
        json_array_append_new(
            seconds,
            json_make_number((double)(g_get_monotonic_time() - start_time) / G_USEC_PER_SEC));
    }
    return STATUS_OK;
}

Status statistics_compute(json_t **out, const char *dataset_directory,
                          const char *repository_path) {
    g_autoptr(Dataset) dataset = NULL;
    g_autoptr(Repository) repository = NULL;
    g_autoptr(json_t) manifest = NULL;
    TRY(dataset_open(&dataset, dataset_directory));
    TRY(manifest_read(&manifest, dataset_directory));
    TRY(repository_path ? repository_open(&repository, repository_path) : STATUS_OK);
    StatisticsInputs inputs = {dataset, dataset_get_summary(dataset), repository};

    g_autoptr(json_t) statistics =
        json_pack("{s:i, s:s, s:O?, s:{}, s:[]}", "version", STATISTICS_VERSION, "data_hash",
                  inputs.summary->hash, "commit",
                  json_object_get(json_object_get(manifest, "origin"), "commit"), "splits", "ips");
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        json_object_set_new(json_object_get(statistics, "splits"), split_names[split],
                            compute_split_statistics(inputs.summary, split));
    }
    if (repository) {
        json_t *seconds = json_array();
        json_object_set_new(statistics, "graph_seconds", seconds);
        json_object_set_new(statistics, "device", json_string("CPU"));
        TRY(time_graph_builds(seconds, &inputs));
    }
    TRY(add_ip_statistics(json_object_get(statistics, "ips"), &inputs));
    *out = g_steal_pointer(&statistics);
    return STATUS_OK;
}

Status statistics_check_replaceable(const char *path) {
    g_autoptr(json_t) existing = json_load_file(path, 0, NULL);
    bool is_ours = json_unpack_ex(existing, NULL, JSON_VALIDATE_ONLY, "{s:i, s:s, s:{}, s:[]}",
                                  "version", "data_hash", "splits", "ips") == 0;
    return is_ours || !file_exists(path)
               ? STATUS_OK
               : error_input("%s is not from 'rtlens statistics'; move it, or choose another --out",
                             path);
}
