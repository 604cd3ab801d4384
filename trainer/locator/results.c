#include "trainer/locator/results.h"

#include "base/file.h"
#include "base/log.h"
#include "datasets/shards/export.h"
#include "trainer/locator/cost.h"
#include "trainer/locator/evaluate.h"

enum { RESULTS_VERSION = 1 };

// Returns the confidence interval of the MRR of `ranker`, minus that of `baseline` unless it is
// RANKER_COUNT.
static json_t *compute_mrr_interval(const RequestMetrics *metrics, const RequestSet *set,
                                    const DatasetSummary *summary, Ranker ranker, Ranker baseline) {
    g_autofree double *values = g_new(double, set->count);
    g_autofree const char **ips = g_new(const char *, set->count);
    for (uint32_t i = 0; i < set->count; i++) {
        const Metrics *by_ranker = metrics[i].by_ranker;
        values[i] = by_ranker[ranker].values[METRIC_MRR] -
                    (baseline < RANKER_COUNT ? by_ranker[baseline].values[METRIC_MRR] : 0);
        ips[i] = summary->requests[set->requests[i]].ip;
    }
    Interval interval = ranking_bootstrap_interval(values, ips, set->count);
    return json_pack("[o, o]", json_make_number(interval.low), json_make_number(interval.high));
}

static json_t *summarize_metrics(const RequestMetrics *metrics, const RequestSet *set,
                                 const DatasetSummary *summary, Ranker ranker) {
    json_t *entry = json_object();
    Metrics mean = evaluate_compute_mean(metrics, set->count, ranker);
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        json_object_set_new(entry, metric_names[metric], json_make_number(mean.values[metric]));
    }
    json_object_set_new(entry, "requests", json_integer(set->count));
    json_object_set_new(entry, "mrr_interval",
                        compute_mrr_interval(metrics, set, summary, ranker, RANKER_COUNT));
    if (ranker != RANKER_MODEL) {
        json_object_set_new(entry, "model_lead_interval",
                            compute_mrr_interval(metrics, set, summary, RANKER_MODEL, ranker));
    }
    return entry;
}

static Status open_split_file(FileWriter **out, const char *directory, Split split,
                              const char *suffix) {
    g_autofree char *path = g_strdup_printf("%s/%s.%s", directory, split_names[split], suffix);
    return file_writer_open(out, path);
}

// The caller sets all fields of `evaluation` except `requests` and `trec_stream`.
static Status evaluate_split(json_t *results, Experiment *experiment, Split split,
                             EvaluateOptions evaluation, const char *directory) {
    g_auto(RequestSet) set = request_set_from_splits(experiment->summary, 1U << split);
    if (set.count == 0) {
        log_warning("the dataset has no %s requests to evaluate", split_names[split]);
        return STATUS_OK;
    }
    g_autoptr(FileWriter) trec_writer = NULL;
    g_autoptr(FileWriter) qrels_writer = NULL;
    if (evaluation.ranks_stream) {
        TRY(open_split_file(&trec_writer, directory, split, "run"));
        TRY(open_split_file(&qrels_writer, directory, split, "qrels"));
        evaluation.trec_stream = trec_writer->stream;
    }
    g_autofree RequestMetrics *metrics = NULL;
    evaluation.requests = &set;
    TRY(evaluate_requests(&metrics, experiment, evaluation));
    if (trec_writer) {
        export_qrels(qrels_writer->stream, experiment->dataset, split);
        TRY(file_writer_commit(trec_writer));
        TRY(file_writer_commit(qrels_writer));
    }

    for (Ranker ranker = 0; ranker < RANKER_COUNT; ranker++) {
        if (!rankers_contain(evaluation.rankers, ranker)) {
            continue;
        }
        json_t *parent =
            ranker == RANKER_MODEL
                ? results
                : json_object_get(json_object_get(results, "rankers"), ranker_names[ranker]);
        json_object_set_new(parent, split_names[split],
                            summarize_metrics(metrics, &set, experiment->summary, ranker));
    }
    return STATUS_OK;
}

static json_t *results_new(const Experiment *experiment, ResultsOptions options) {
    json_t *other_rankers = json_object();
    for (Ranker ranker = 0; ranker < RANKER_COUNT; ranker++) {
        if (ranker != RANKER_MODEL && rankers_contain(options.rankers, ranker)) {
            json_object_set_new(other_rankers, ranker_names[ranker], json_object());
        }
    }
    return json_pack("{s:i, s:s, s:b, s:s, s:o}", "version", RESULTS_VERSION, "task", "locating",
                     "anonymised", experiment->anonymized, "data_hash", experiment->summary->hash,
                     "rankers", other_rankers);
}

static Status write_cost(Experiment *experiment, ResultsOptions options) {
    g_auto(RequestSet) set = request_set_from_splits(experiment->summary, options.splits);
    if (set.count == 0) {
        return STATUS_OK;
    }
    g_autoptr(json_t) cost = NULL;
    g_autofree char *path = g_build_filename(options.directory, "cost.json", NULL);
    TRY(cost_measure(&cost, experiment, &set, options.rankers));
    return json_write_file(path, cost);
}

// Returns whether the router's weights depend on the request, with no view ablated.
static bool has_adaptive_routing(const LocatorConfig *config) {
    return locator_config_has_component(config, COMPONENT_ROUTER) && config->router.adaptive &&
           !config->router.excluded_view;
}

Status results_compute(json_t **out, Experiment *experiment, ResultsOptions options) {
    const char *directory = options.directory;
    options.rankers &= rankers_get_supported(experiment->locator);
    g_autoptr(json_t) results = results_new(experiment, options);
    g_autoptr(Keywords) keywords = directory && has_adaptive_routing(&experiment->locator->config)
                                       ? keywords_new(experiment->summary)
                                       : NULL;
    g_autoptr(FileWriter) ranks_writer = NULL;
    if (directory && comm_is_root(experiment->group)) {
        g_autofree char *path = g_build_filename(directory, "ranks.jsonl", NULL);
        TRY(file_writer_open(&ranks_writer, path));
    }
    EvaluateOptions evaluation = {.rankers = options.rankers,
                                  .writes_files = directory != NULL,
                                  .ranks_stream = ranks_writer ? ranks_writer->stream : NULL,
                                  .keywords = keywords};
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        if (options.splits >> split & 1U) {
            TRY(evaluate_split(results, experiment, split, evaluation, directory));
        }
    }
    if (ranks_writer) {
        TRY(write_cost(experiment, options));
        TRY(file_writer_commit(ranks_writer));
    }
    *out = g_steal_pointer(&results);
    return STATUS_OK;
}

static const char *const metric_headings[METRIC_COUNT] = {"MRR", "MAP", "R@1",  "R@5",   "R@10",
                                                          "H@1", "H@5", "H@10", "R@200l"};

static void print_row(FILE *stream, const char *name, const json_t *entry) {
    fprintf(stream, "  %-26s", name);
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        fprintf(stream, " %6.3f", json_number_value(json_object_get(entry, metric_names[metric])));
    }
    double low = 0;
    double high = 0;
    if (json_unpack(json_object_get(entry, "mrr_interval"), "[F, F]", &low, &high) == 0) {
        fprintf(stream, "  MRR %.2f to %.2f", low, high);
    }
    fputc('\n', stream);
}

void results_print_table(FILE *stream, const json_t *results) {
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        const json_t *model = json_object_get(results, split_names[split]);
        if (!model) {
            continue;
        }
        g_autofree char *title =
            g_strdup_printf("%s, %d requests", split_names[split],
                            (int)json_integer_value(json_object_get(model, "requests")));
        fprintf(stream, "%-28s", title);
        for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
            fprintf(stream, " %6s", metric_headings[metric]);
        }
        fputc('\n', stream);
        print_row(stream, ranker_names[RANKER_MODEL], model);
        const char *name = NULL;
        json_t *other = NULL;
        json_object_foreach(json_object_get(results, "rankers"), name, other) {
            print_row(stream, name, json_object_get(other, split_names[split]));
        }
    }
}
