#include "trainer/sites/site_results.h"

#include "base/file.h"
#include "features/ranking.h"
#include "trainer/sites/site_evaluation.h"

#include <math.h>

enum { QUARTILE_COUNT = 4 };

static const char *const method_names[SITE_METHOD_COUNT] = {"model", "sites_alone", "blocks",
                                                            "bm25_windows"};
static const char *const list_names[CONFIDENCE_LIST_COUNT] = {"sites", "blocks"};

typedef enum { MEASURE_MRR, MEASURE_RECALL, MEASURE_BLOCK_MRR, MEASURE_COUNT } Measure;
static const char *const measure_names[MEASURE_COUNT] = {"mrr", "recall@10", "block_mrr"};

static double get_measure(const SiteOutcome *outcome, SiteMethod method, Measure measure) {
    if (measure == MEASURE_BLOCK_MRR) {
        return method < SITE_METHOD_BM25 ? outcome->block_reciprocal_ranks[method] : NAN;
    }
    return measure == MEASURE_MRR ? outcome->metrics[method].reciprocal_rank
                                  : outcome->metrics[method].recall;
}

// Adds the mean of `measure`, and if `with_lead` the 95% interval of the model's paired lead, which
// resamples requests.
static void add_measure(json_t *row, const GPtrArray *outcomes, SiteMethod method, Measure measure,
                        bool with_lead) {
    g_autofree double *leads = g_new(double, outcomes->len);
    g_autofree const char **ids = g_new(const char *, outcomes->len);
    double sum = 0;
    size_t count = 0;
    for (guint i = 0; i < outcomes->len; i++) {
        const SiteOutcome *outcome = outcomes->pdata[i];
        double value = get_measure(outcome, method, measure);
        if (!isnan(value)) {
            sum += value;
            ids[count] = outcome->request->id;
            leads[count++] = get_measure(outcome, SITE_METHOD_MODEL, measure) - value;
        }
    }
    json_object_set_new(row, measure_names[measure], json_make_number(sum / (double)count));
    if (with_lead && method != SITE_METHOD_MODEL && count > 1) {
        Interval interval = ranking_bootstrap_interval(leads, ids, count);
        g_autofree char *key = g_strconcat(measure_names[measure], "_lead", NULL);
        json_object_set_new(
            row, key,
            json_pack("[o, o]", json_make_number(interval.low), json_make_number(interval.high)));
    }
}

static json_t *summarize_subset(const GPtrArray *outcomes, bool has_block_model, bool with_leads) {
    json_t *subset = json_pack("{s:i}", "requests", (int)outcomes->len);
    for (SiteMethod method = 0; method < SITE_METHOD_COUNT; method++) {
        if (has_block_model || method == SITE_METHOD_MODEL || method == SITE_METHOD_BM25) {
            json_t *row = json_object();
            for (Measure measure = 0; measure < MEASURE_COUNT; measure++) {
                add_measure(row, outcomes, method, measure, with_leads);
            }
            json_object_set_new(subset, method_names[method], row);
        }
    }
    return subset;
}

static bool is_add_only(const Request *request) {
    for (uint32_t i = 0; i < request->hunk_count; i++) {
        if (request->hunks[i].action != HUNK_INSERT) {
            return false;
        }
    }
    return true;
}

static json_t *summarize_subsets(const GArray *outcomes, bool has_block_model) {
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_autoptr(GPtrArray) add_only = g_ptr_array_new();
    g_autoptr(GPtrArray) project = g_ptr_array_new();
    g_autoptr(json_t) projects = json_object();
    for (guint i = 0; i < outcomes->len; i++) {
        SiteOutcome *outcome = &g_array_index(outcomes, SiteOutcome, i);
        g_ptr_array_add(all, outcome);
        g_ptr_array_add(project, outcome);
        if (is_add_only(outcome->request)) {
            g_ptr_array_add(add_only, outcome);
        }
        if (i + 1 == outcomes->len || outcome[1].project != outcome->project) {
            g_autofree char *name = g_strconcat("project ", outcome->project->name, NULL);
            json_object_set_new(projects, name, summarize_subset(project, has_block_model, false));
            g_ptr_array_set_size(project, 0);
        }
    }
    json_t *subsets = json_pack("{s:o, s:o}", "all", summarize_subset(all, has_block_model, true),
                                "add-only", summarize_subset(add_only, has_block_model, true));
    json_object_update(subsets, projects);
    return subsets;
}

static void add_site_shapes(json_t *summary, const GArray *outcomes) {
    SiteMetrics total = {0};
    uint32_t histogram[MAX_SITE_LINES + 2] = {0};
    for (guint i = 0; i < outcomes->len; i++) {
        const SiteMetrics *metrics = g_array_index(outcomes, SiteOutcome, i).metrics;
        total.site_count += metrics->site_count;
        total.line_count += metrics->line_count;
        total.hit_count += metrics->hit_count;
        total.right_action_count += metrics->right_action_count;
        total.distance_count += metrics->distance_count;
        for (uint32_t j = 0; j < metrics->distance_count; j++) {
            histogram[MIN(metrics->distances[j], MAX_SITE_LINES + 1)]++;
        }
    }
    uint32_t median = 0;
    for (uint32_t count = histogram[0]; 2 * count < total.distance_count;) {
        count += histogram[++median];
    }
    json_object_update_new(
        summary,
        json_pack("{s:o, s:o, s:o}", "lines_per_site",
                  json_make_number((double)total.line_count / total.site_count), "action_accuracy",
                  json_make_number((double)total.right_action_count / total.hit_count),
                  "median_insertion_distance",
                  json_make_number(total.distance_count ? (double)median : NAN)));
}

static json_t *summarize_confidence(const GArray *outcomes, ConfidenceList list) {
    g_autofree float *confidences = g_new(float, outcomes->len);
    g_autofree float *labels = g_new(float, outcomes->len);
    g_autofree uint32_t *order = g_new(uint32_t, outcomes->len);
    uint32_t count = 0;
    for (guint i = 0; i < outcomes->len; i++) {
        const SiteOutcome *outcome = &g_array_index(outcomes, SiteOutcome, i);
        confidences[count] = (float)outcome->confidences[list];
        labels[count] = outcome->samples[list].label;
        count += !isnan(labels[count]);
    }
    ranking_sort_indices(order, confidences, count);
    json_t *quartiles = json_array();
    for (uint32_t quartile = 0; count >= QUARTILE_COUNT && quartile < QUARTILE_COUNT; quartile++) {
        uint32_t first = count * quartile / QUARTILE_COUNT;
        uint32_t end = count * (quartile + 1) / QUARTILE_COUNT;
        double confidence = 0;
        double hit_rate = 0;
        for (uint32_t i = first; i < end; i++) {
            confidence += (double)confidences[order[i]] / (end - first);
            hit_rate += (double)labels[order[i]] / (end - first);
        }
        json_array_append_new(quartiles,
                              json_pack("{s:o, s:o}", "confidence", json_make_number(confidence),
                                        "hit@5", json_make_number(hit_rate)));
    }
    return quartiles;
}

void site_results_add(json_t *results, Split split, const GArray *outcomes, bool has_block_model) {
    json_t *subsets = summarize_subsets(outcomes, has_block_model);
    json_t *summary = json_copy(json_object_get(json_object_get(subsets, "all"), "model"));
    json_t *quartiles = json_object();
    add_site_shapes(summary, outcomes);
    for (ConfidenceList list = 0; list < CONFIDENCE_LIST_COUNT; list++) {
        json_object_set_new(quartiles, list_names[list], summarize_confidence(outcomes, list));
    }
    json_object_set_new(summary, "subsets", subsets);
    json_object_set_new(summary, "confidence_quartiles", quartiles);
    json_object_set_new(results, split_names[split], summary);
}

static double get_number(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static void print_row(FILE *stream, const char *name, const json_t *row) {
    fprintf(stream, "  %-14s", name);
    for (Measure measure = 0; measure < MEASURE_COUNT; measure++) {
        double value = get_number(row, measure_names[measure]);
        g_autofree char *key = g_strconcat(measure_names[measure], "_lead", NULL);
        const json_t *lead = json_object_get(row, key);
        g_autofree char *interval =
            lead ? g_strdup_printf("(%+.3f to %+.3f)", json_number_value(json_array_get(lead, 0)),
                                   json_number_value(json_array_get(lead, 1)))
                 : g_strdup("");
        if (!isnan(value)) {
            fprintf(stream, " %s %.3f %-18s", measure_names[measure], value, interval);
        }
    }
    fputc('\n', stream);
}

static void print_summary(FILE *stream, const char *split, const json_t *summary) {
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(json_object_get(summary, "subsets"), name, value) {
        fprintf(stream, "%s, %s: %.0f requests\n", split, name, get_number(value, "requests"));
        for (SiteMethod method = 0; method < SITE_METHOD_COUNT; method++) {
            if (json_object_get(value, method_names[method]) && get_number(value, "requests") > 0) {
                print_row(stream, method_names[method],
                          json_object_get(value, method_names[method]));
            }
        }
    }
    fprintf(stream,
            "In parentheses: the 95%% interval of the model's paired lead.\n"
            "%.1f lines a site; action right in %.3f of hits; median insertion distance %.0f\n",
            get_number(summary, "lines_per_site"), get_number(summary, "action_accuracy"),
            get_number(summary, "median_insertion_distance"));
    json_object_foreach(json_object_get(summary, "confidence_quartiles"), name, value) {
        fprintf(stream, "confidence / hit@5 of %s by quartile:", name);
        for (size_t i = 0; i < json_array_size(value); i++) {
            fprintf(stream, "  %.3f / %.3f", get_number(json_array_get(value, i), "confidence"),
                    get_number(json_array_get(value, i), "hit@5"));
        }
        fputc('\n', stream);
    }
}

void site_results_print(FILE *stream, const json_t *results) {
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        const json_t *summary = json_object_get(results, split_names[split]);
        if (summary) {
            print_summary(stream, split_names[split], summary);
        }
    }
}

Status site_results_write_predictions(const char *path, const GArray *outcomes) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < outcomes->len; i++) {
        const SiteOutcome *outcome = &g_array_index(outcomes, SiteOutcome, i);
        const Request *request = outcome->request;
        g_autoptr(json_t) line =
            json_pack("{s:o, s:o, s:o, s:i, s:f, s:f, s:O}", "project",
                      json_make_string(outcome->project->name), "id", json_make_string(request->id),
                      "request", json_make_string(request->text), "hunk_count",
                      (int)request->hunk_count, "mrr", outcome->metrics->reciprocal_rank,
                      "recall@10", outcome->metrics->recall, "sites", outcome->sites);
        json_append_line(text, line);
    }
    return file_write(path, text->str, text->len);
}
