#include "reporting/scores.h"

#include "base/log.h"

#include <stdlib.h>
#include <string.h>

#define RANKS_FILE_NAME "ranks.jsonl"

static bool is_integer_in_range(const json_t *value, json_int_t minimum, json_int_t maximum) {
    return json_is_integer(value) && json_integer_value(value) >= minimum &&
           json_integer_value(value) <= maximum;
}

// Validates a line of ranks.jsonl. Returns an error message, or NULL if it is valid.
static const char *validate_request(json_t *request) {
    const char *text = NULL;
    json_t *ranks = NULL;
    json_t *within_200_lines = NULL;
    int candidate_count = 0;
    if (json_unpack(request, "{s:s, s:s, s:s, s:i, s:o, s:o}", "id", &text, "ip", &text, "split",
                    &text, "candidates", &candidate_count, "ranks", &ranks, "within_200_lines",
                    &within_200_lines) != 0) {
        return "expected the fields id, ip, split, candidates, ranks and within_200_lines";
    }
    if (!g_strv_contains(split_names, text)) {
        return "split must be train, validation or test";
    }
    const char *ranker = NULL;
    json_t *list = NULL;
    json_object_foreach(ranks, ranker, list) {
        bool is_valid = json_array_size(list) > 0 &&
                        is_integer_in_range(json_object_get(within_200_lines, ranker), 0,
                                            (json_int_t)json_array_size(list));
        for (size_t i = 0; i < json_array_size(list); i++) {
            is_valid &= is_integer_in_range(json_array_get(list, i), 1, candidate_count);
        }
        if (!is_valid) {
            return "ranks must be from 1 to candidates, and within_200_lines from 0 to the number "
                   "of ranks";
        }
    }
    return NULL;
}

Status scores_read_ranks(json_t **out, const ReportRun *run) {
    g_autoptr(json_t) lines = NULL;
    TRY(report_run_read_lines(&lines, run, RANKS_FILE_NAME));
    g_autoptr(GHashTable) ids = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < json_array_size(lines); i++) {
        json_t *request = json_array_get(lines, i);
        const char *problem = validate_request(request);
        if (problem || !g_hash_table_add(ids, (char *)report_get_string(request, "id", ""))) {
            return error_input("%s/" RANKS_FILE_NAME ": request %zu: %s", run->directory, i + 1,
                               problem ? problem : "duplicate id");
        }
    }
    *out = g_steal_pointer(&lines);
    return STATUS_OK;
}

Metrics scores_compute_metrics(const json_t *request, const char *ranker) {
    const json_t *list = json_object_get(json_object_get(request, "ranks"), ranker);
    uint32_t count = json_array_size(list);
    g_autofree uint32_t *ranks = g_new(uint32_t, count);
    for (uint32_t i = 0; i < count; i++) {
        ranks[i] = json_integer_value(json_array_get(list, i));
    }
    return ranking_compute_metrics(
        ranks, count, (uint32_t)report_get_number(request, "within_200_lines", ranker));
}

static void request_clear(void *request) {
    g_free(((RequestScore *)request)->id);
}

static void scores_free(void *scores) {
    g_array_unref(((RankerScores *)scores)->requests);
    g_free(scores);
}

static void dataset_scores_free(void *pointer) {
    DatasetScores *dataset_scores = pointer;
    g_free(dataset_scores->name);
    g_ptr_array_unref(dataset_scores->groups);
    g_ptr_array_unref(dataset_scores->scores);
    g_free(dataset_scores);
}

// Returns the object in results.json that holds the mean metrics of `ranker` on `split`.
static const json_t *get_summary(const ReportRun *run, const char *ranker, Split split) {
    const json_t *parent = g_str_equal(ranker, "model")
                               ? run->results
                               : json_object_get(json_object_get(run->results, "rankers"), ranker);
    return json_object_get(parent, split_names[split]);
}

// Appends the requests of `run` to `scores` and stores their mean in `*mean`. If `lines` is NULL,
// uses the means in results.json.
static Status add_run(Metrics *mean, RankerScores *scores, const ReportRun *run,
                      const json_t *lines) {
    Metrics sum = {0};
    guint count = 0;
    for (size_t i = 0; i < json_array_size(lines); i++) {
        const json_t *line = json_array_get(lines, i);
        const json_t *ranks = json_object_get(json_object_get(line, "ranks"), scores->ranker);
        if (g_str_equal(report_get_string(line, "split", ""), split_names[scores->split]) &&
            ranks) {
            RequestScore request = {g_strdup(report_get_string(line, "id", "")),
                                    g_intern_string(report_get_string(line, "ip", "")),
                                    scores_compute_metrics(line, scores->ranker), 1,
                                    (guint)json_array_size(ranks)};
            g_array_append_val(scores->requests, request);
            count++;
            for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
                sum.values[metric] += request.metrics.values[metric];
            }
        }
    }
    const json_t *summary = get_summary(run, scores->ranker, scores->split);
    double expected_count = report_get_number(summary, "requests");
    if (lines && expected_count >= 0 && expected_count != count) {
        return error_input(
            "%s/" RANKS_FILE_NAME " has %u %s requests for %s, but results.json has %.0f",
            run->directory, count, split_names[scores->split], scores->ranker, expected_count);
    }
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        mean->values[metric] =
            count ? sum.values[metric] / count : report_get_number(summary, metric_names[metric]);
    }
    return STATUS_OK;
}

static int compare_requests(const void *left, const void *right) {
    return strcmp(((const RequestScore *)left)->id, ((const RequestScore *)right)->id);
}

// Averages entries with the same request ID. Folds contribute different requests, and seeds the
// same ones.
static void merge_requests(GArray *requests) {
    g_array_sort(requests, compare_requests);
    RequestScore *entries = (RequestScore *)requests->data;
    guint merged_count = 0;
    for (guint i = 0; i < requests->len; i++) {
        RequestScore request = entries[i];
        entries[i].id = NULL;
        if (merged_count == 0 || compare_requests(&entries[merged_count - 1], &request) != 0) {
            entries[merged_count++] = request;
            continue;
        }
        RequestScore *first = &entries[merged_count - 1];
        first->run_count++;
        for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
            double *mean = &first->metrics.values[metric];
            *mean += (request.metrics.values[metric] - *mean) / first->run_count;
        }
        g_free(request.id);
    }
    g_array_set_size(requests, merged_count);
}

static double get_request_metric(const RankerScores *scores, guint request, Metric metric) {
    return g_array_index(scores->requests, RequestScore, request).metrics.values[metric];
}

static const char **list_request_ips(const RankerScores *scores) {
    const char **ips = g_new(const char *, scores->requests->len);
    for (guint i = 0; i < scores->requests->len; i++) {
        ips[i] = g_array_index(scores->requests, RequestScore, i).ip;
    }
    return ips;
}

static void summarize_scores(RankerScores *scores, const Metrics *run_means) {
    guint count = scores->requests->len;
    bool all_equal = true;
    for (guint run = 1; run < scores->run_count; run++) {
        for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
            all_equal &= run_means[run].values[metric] == run_means[0].values[metric];
        }
    }
    scores->run_count = all_equal ? 1 : scores->run_count;
    g_autofree double *values = g_new(double, MAX(count, scores->run_count));
    g_autofree const char **ips = list_request_ips(scores);
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        Estimate *mean = &scores->means[metric];
        for (guint run = 0; run < scores->run_count; run++) {
            values[run] = run_means[run].values[metric];
        }
        *mean = statistics_compute_mean(values, scores->run_count);
        for (guint i = 0; i < count; i++) {
            values[i] = get_request_metric(scores, i, metric);
        }
        mean->value = count ? statistics_compute_mean(values, count).value : mean->value;
        if (metric == METRIC_MRR && count) {
            Interval interval = ranking_bootstrap_interval(values, ips, count);
            *mean = (Estimate){mean->value, mean->stddev, interval.low, interval.high};
        } else if (metric == METRIC_MRR && scores->group->runs->len == 1) {
            json_unpack(
                (json_t *)get_summary(scores->group->runs->pdata[0], scores->ranker, scores->split),
                "{s:[F, F]}", "mrr_interval", &mean->low, &mean->high);
        }
    }
}

// `ranks` holds each run's lines of ranks.jsonl, or is NULL if any run has none.
static Status add_scores(DatasetScores *dataset_scores, const RunGroup *group, const json_t *ranks,
                         const char *ranker, Split split) {
    RankerScores *scores = g_new0(RankerScores, 1);
    *scores = (RankerScores){group, g_intern_string(ranker), split,
                             .requests = g_array_new(FALSE, FALSE, sizeof(RequestScore))};
    g_array_set_clear_func(scores->requests, request_clear);
    g_ptr_array_add(dataset_scores->scores, scores);
    g_autofree Metrics *run_means = g_new0(Metrics, group->runs->len);
    for (guint i = 0; i < group->runs->len; i++) {
        TRY(add_run(&run_means[scores->run_count], scores, group->runs->pdata[i],
                    json_array_get(ranks, i)));
        scores->run_count += isfinite(run_means[scores->run_count].values[METRIC_MRR]) != 0;
    }
    if (scores->run_count == 0) {
        g_ptr_array_set_size(dataset_scores->scores, (int)dataset_scores->scores->len - 1);
        return STATUS_OK;
    }
    merge_requests(scores->requests);
    summarize_scores(scores, run_means);
    return STATUS_OK;
}

static Status add_group(DatasetScores *dataset_scores, RunGroup *group) {
    g_ptr_array_add(dataset_scores->groups, group);
    g_autoptr(json_t) ranks = json_array();
    g_autoptr(json_t) rankers = json_pack("{s:n}", "model");
    bool all_ranked = true;
    for (guint i = 0; i < group->runs->len; i++) {
        const ReportRun *run = group->runs->pdata[i];
        json_t *lines = NULL;
        TRY(scores_read_ranks(&lines, run));
        json_array_append_new(ranks, lines);
        all_ranked &= json_array_size(lines) > 0;
        json_object_update_missing(rankers, json_object_get(run->results, "rankers"));
    }
    const char *ranker = NULL;
    json_t *unused = NULL;
    json_object_foreach(rankers, ranker, unused) {
        for (Split split = 0; split < SPLIT_COUNT; split++) {
            TRY(add_scores(dataset_scores, group, all_ranked ? ranks : NULL, ranker, split));
        }
    }
    return STATUS_OK;
}

// Datasets with the same directory name are disambiguated by their hashes.
static DatasetScores *make_dataset_scores(const GPtrArray *datasets, const RunGroup *group) {
    DatasetScores dataset_scores = {g_strdup(group->dataset_name), g_ptr_array_new(),
                                    g_ptr_array_new_with_free_func(scores_free)};
    for (guint i = 0; i < datasets->len; i++) {
        if (g_str_equal(((DatasetScores *)datasets->pdata[i])->name, dataset_scores.name)) {
            g_autofree char *base_name = dataset_scores.name;
            dataset_scores.name = g_strdup_printf("%s (%.8s)", base_name, group->data_hash);
        }
    }
    return g_memdup2(&dataset_scores, sizeof dataset_scores);
}

Status dataset_scores_read_all(GPtrArray **out, const GPtrArray *groups) {
    g_autoptr(GPtrArray) datasets = g_ptr_array_new_with_free_func(dataset_scores_free);
    g_autoptr(GHashTable) by_hash = g_hash_table_new(g_str_hash, g_str_equal);
    Progress progress = progress_start("scoring", 0, groups->len);
    for (guint i = 0; i < groups->len; i++) {
        RunGroup *group = groups->pdata[i];
        DatasetScores *dataset_scores = g_hash_table_lookup(by_hash, group->data_hash);
        if (!dataset_scores) {
            dataset_scores = make_dataset_scores(datasets, group);
            g_ptr_array_add(datasets, dataset_scores);
            g_hash_table_insert(by_hash, (char *)group->data_hash, dataset_scores);
        }
        TRY(add_group(dataset_scores, group));
        progress_update(&progress, i + 1, NULL);
    }
    progress_finish(&progress);
    *out = g_steal_pointer(&datasets);
    return STATUS_OK;
}

const RankerScores *dataset_scores_find(const DatasetScores *dataset_scores, const char *name,
                                        const char *ranker, Split split, bool is_anonymized) {
    const RankerScores *found = NULL;
    for (guint i = 0; i < dataset_scores->scores->len; i++) {
        const RankerScores *scores = dataset_scores->scores->pdata[i];
        if (scores->split == split && scores->group->is_anonymized == is_anonymized &&
            g_str_equal(scores->group->name, name) && g_str_equal(scores->ranker, ranker) &&
            (!found || strcmp(scores->group->start_time, found->group->start_time) > 0)) {
            found = scores;
        }
    }
    return found;
}

bool scores_are_paired(const RankerScores *a, const RankerScores *b) {
    bool same = a->requests->len > 0 && a->requests->len == b->requests->len;
    for (guint i = 0; same && i < a->requests->len; i++) {
        same = compare_requests(&g_array_index(a->requests, RequestScore, i),
                                &g_array_index(b->requests, RequestScore, i)) == 0;
    }
    return same;
}

PairedComparison scores_compare(const RankerScores *const *terms, size_t term_count,
                                Metric metric) {
    PairedComparison comparison = {ESTIMATE(0), NAN};
    guint request_count = terms[0]->requests->len;
    g_autofree double *differences = g_new0(double, request_count);
    bool is_paired = true;
    for (size_t term = 0; term < term_count; term++) {
        double sign = term % 2 ? -1 : 1;
        comparison.difference.value += sign * terms[term]->means[metric].value;
        is_paired &= scores_are_paired(terms[0], terms[term]);
        for (guint i = 0; is_paired && i < request_count; i++) {
            differences[i] += sign * get_request_metric(terms[term], i, metric);
        }
    }
    if (is_paired) {
        g_autofree const char **ips = list_request_ips(terms[0]);
        Interval interval = ranking_bootstrap_interval(differences, ips, request_count);
        comparison.difference.low = interval.low;
        comparison.difference.high = interval.high;
        comparison.p_value = statistics_run_sign_flip_test(differences, ips, request_count);
    }
    return comparison;
}
