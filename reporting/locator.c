// Locator runs on one dataset: their metrics, their improvement over the best baseline, and per-IP
// MRR.
#include "reporting/locator.h"

#include "reporting/plot.h"

#include <string.h>

const char *const metric_headings[METRIC_COUNT] = {
    "MRR", "MAP", "R@1 %", "R@5 %", "R@10 %", "H@1 %", "H@5 %", "H@10 %", "R@200 lines %"};

Estimate report_get_display_metric(const RankerScores *scores, Metric metric) {
    Estimate mean = scores ? scores->means[metric] : ESTIMATE(NAN);
    double factor = metric <= METRIC_MAP ? 1 : 100;
    return (Estimate){factor * mean.value, factor * mean.stddev, NAN, NAN};
}

void report_add_metric_cells(Table *table, const RankerScores *scores, Metric metric_count) {
    if (!scores) {
        table_mark_not_run(table);
        return;
    }
    table_add_number(table, scores->run_count, 0);
    for (Metric metric = 0; metric < metric_count; metric++) {
        table_add_estimate(table, report_get_display_metric(scores, metric),
                           (NumberStyle){.decimals = metric <= METRIC_MAP ? 3 : 2});
    }
}

void report_add_comparison_cells(Table *table, PairedComparison comparison) {
    table_add_estimate(table, comparison.difference,
                       (NumberStyle){.decimals = 3, .show_sign = true});
    table_add_number(table, comparison.p_value, comparison.p_value < 0.0005 ? 6 : 3);
}

typedef enum { KIND_MODEL, KIND_VIEW, KIND_BASELINE, KIND_COUNT } RankerKind;
static const char *const kind_headings[] = {"Models", "Their views alone", "Baselines"};
static const int kind_colors[] = {0, 5, COLOR_GRAY};

static const struct {
    const char *ranker, *description;
    RankerKind kind;
    bool is_learned; // if true, the row label includes the run's label
} rankers[] = {{"model", NULL, KIND_MODEL, true},
               {"text", "text view", KIND_VIEW, true},
               {"local", "local view", KIND_VIEW, true},
               {"glide", "GLIDE view", KIND_VIEW, true},
               {"hybrid", "BM25 + text encoder", KIND_BASELINE, true},
               {"bm25", "BM25", KIND_BASELINE, false},
               {"bm25_split", "BM25, identifiers split", KIND_BASELINE, false},
               {"bm25_stemmed", "BM25, split and stemmed", KIND_BASELINE, false},
               {"longest", "Longest block first", KIND_BASELINE, false}};

typedef struct {
    const RankerScores *scores;
    char *label;
    RankerKind kind;
} RankerRow;

static void row_free(void *row) {
    g_free(((RankerRow *)row)->label);
    g_free(row);
}

static double get_mrr(const RankerRow *row) {
    return row->scores->means[METRIC_MRR].value;
}

// Returns NULL if `scores` duplicates one of `rows`: every run evaluates the baselines, and runs
// may share a view.
static RankerRow *make_row(const GPtrArray *rows, const RankerScores *scores) {
    size_t index = 0;
    while (index < G_N_ELEMENTS(rankers) && !g_str_equal(rankers[index].ranker, scores->ranker)) {
        index++;
    }
    bool is_known = index < G_N_ELEMENTS(rankers);
    RankerRow row = {scores, NULL, is_known ? rankers[index].kind : KIND_BASELINE};
    bool needs_run_label = !is_known || rankers[index].is_learned;
    for (guint i = 0; i < rows->len && row.kind != KIND_MODEL; i++) {
        const RankerScores *other = ((const RankerRow *)rows->pdata[i])->scores;
        if (other->ranker != scores->ranker) {
            continue;
        }
        if (fabs(other->means[METRIC_MRR].value - get_mrr(&row)) < 1e-8 &&
            (scores->requests->len == 0 || scores_are_paired(other, scores))) {
            return NULL;
        }
        needs_run_label = true;
    }
    const char *description = is_known ? rankers[index].description : scores->ranker;
    row.label = needs_run_label ? g_strjoin(": ", scores->group->label, description, NULL)
                                : g_strdup(description);
    return g_memdup2(&row, sizeof row);
}

static int compare_rows(const void *left, const void *right) {
    const RankerRow *a = left;
    const RankerRow *b = right;
    return a->kind != b->kind ? (int)a->kind - (int)b->kind
                              : (get_mrr(a) < get_mrr(b)) - (get_mrr(a) > get_mrr(b));
}

// Returns the rows sorted by kind, then by descending MRR.
static GPtrArray *list_rows(const DatasetScores *dataset_scores, Split split, bool is_anonymized) {
    GPtrArray *rows = g_ptr_array_new_with_free_func(row_free);
    for (int has_ranks = 1; has_ranks >= 0;
         has_ranks--) { // of two duplicates, keep the one with ranks
        for (guint i = 0; i < dataset_scores->scores->len; i++) {
            const RankerScores *scores = dataset_scores->scores->pdata[i];
            bool matches = scores->split == split &&
                           scores->group->is_anonymized == is_anonymized &&
                           (scores->requests->len > 0) == has_ranks;
            RankerRow *row = matches ? make_row(rows, scores) : NULL;
            if (row) {
                g_ptr_array_add(rows, row);
            }
        }
    }
    g_ptr_array_sort_values(rows, compare_rows);
    return rows;
}

static const RankerRow *find_best_baseline(const GPtrArray *rows, const RankerRow *model_row) {
    for (guint i = 0; i < rows->len; i++) {
        const RankerRow *row = rows->pdata[i];
        if (row->kind == KIND_BASELINE && scores_are_paired(row->scores, model_row->scores)) {
            return row;
        }
    }
    return NULL;
}

static void add_scores_table(Table *table, const GPtrArray *rows) {
    TABLE_ADD_COLUMNS(table, "Ranker", "Runs");
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        TABLE_ADD_COLUMNS(table, metric_headings[metric]);
    }
    for (guint i = 0; i < rows->len; i++) {
        const RankerRow *row = rows->pdata[i];
        if (i == 0 || row->kind != ((const RankerRow *)rows->pdata[i - 1])->kind) {
            table_add_group(table, kind_headings[row->kind]);
        }
        table_add_row(table, ROW_PLAIN);
        table_add_text(table, "%s", row->label);
        report_add_metric_cells(table, row->scores, METRIC_COUNT);
    }
    table_bold_column_maxima(table, 2);
    table_add_note(table,
                   "Means ± the standard deviation over seeds or folds; runs that scored alike "
                   "count as one. The best of each column is bold.");
}

static void add_improvement_table(Table *table, const GPtrArray *rows) {
    TABLE_ADD_COLUMNS(table, "Model", "MRR", "Best baseline", "Lead in MRR", "p (MRR)",
                      "Lead in MAP", "p (MAP)");
    for (guint i = 0; i < rows->len && ((const RankerRow *)rows->pdata[i])->kind == KIND_MODEL;
         i++) {
        const RankerRow *row = rows->pdata[i];
        const RankerRow *baseline = find_best_baseline(rows, row);
        Estimate mrr = row->scores->means[METRIC_MRR];
        mrr.stddev = NAN;
        table_add_row(table, ROW_PLAIN);
        table_add_text(table, "%s", row->label);
        table_add_estimate(table, mrr, (NumberStyle){.decimals = 3});
        if (!baseline) {
            table_add_text(table, "%s",
                           row->scores->requests->len ? "none on these requests"
                                                      : "needs ranks.jsonl");
            continue;
        }
        table_add_text(table, "%s", baseline->label);
        const RankerScores *pair[] = {row->scores, baseline->scores};
        report_add_comparison_cells(table, scores_compare(pair, 2, METRIC_MRR));
        report_add_comparison_cells(table, scores_compare(pair, 2, METRIC_MAP));
    }
    table_add_note(table, "The best baseline has the highest MRR on these same requests.");
    table_add_note(table, PAIRED_TEST_NOTE);
}

static void add_mrr_bar_chart(Document *document, const char *scope, const GPtrArray *rows) {
    enum { MAX_BARS_PER_KIND = 20 };
    Bar bars[KIND_COUNT * MAX_BARS_PER_KIND];
    int kind_counts[KIND_COUNT] = {0};
    guint count = 0;
    for (guint i = 0; i < rows->len; i++) {
        const RankerRow *row = rows->pdata[i];
        Estimate mrr = row->scores->means[METRIC_MRR];
        if (kind_counts[row->kind]++ < MAX_BARS_PER_KIND) {
            bars[count++] = (Bar){row->label, mrr.value, mrr.low, mrr.high, kind_colors[row->kind]};
        }
    }
    g_autofree char *name = g_strconcat(scope, " MRR", NULL);
    g_autofree char *caption =
        g_strconcat("Models are dark blue, their views light blue and baselines grey. The 95% "
                    "intervals resample whole IPs.",
                    count < rows->len ? " Only the best of each kind are drawn." : NULL, NULL);
    document_add_figure(document, name, plot_bars(scope, (Axis){.label = "MRR"}, bars, count, 3),
                        caption);
}

static int compare_strings(const void *left, const void *right) {
    return strcmp(left, right);
}

// Returns the IP names, sorted and NULL-terminated.
static GPtrArray *list_ips(const RankerScores *scores) {
    GPtrArray *ips = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    for (guint i = 0; i < scores->requests->len; i++) {
        const char *ip = g_array_index(scores->requests, RequestScore, i).ip;
        if (!g_ptr_array_find(ips, ip, NULL)) {
            g_ptr_array_add(ips, (char *)ip);
        }
    }
    g_ptr_array_sort_values(ips, compare_strings);
    return ips;
}

static double compute_ip_mrr(guint *request_count, const RankerScores *scores, const char *ip) {
    double sum = 0;
    *request_count = 0;
    for (guint i = 0; i < scores->requests->len; i++) {
        const RequestScore *request = &g_array_index(scores->requests, RequestScore, i);
        sum += request->ip == ip ? request->metrics.values[METRIC_MRR] : 0;
        *request_count += request->ip == ip;
    }
    return sum / *request_count;
}

// Adds a column for each of the best MAX_MODELS models, and one for the best baseline.
static void add_ips_table(Table *table, const GPtrArray *rows, const RankerRow *best_row) {
    enum { MAX_MODELS = 5 };
    g_autoptr(GPtrArray) shown_rows = g_ptr_array_new();
    for (guint i = 0; i < rows->len; i++) {
        RankerRow *row = rows->pdata[i];
        if (row->kind == KIND_MODEL
                ? shown_rows->len < MAX_MODELS && scores_are_paired(row->scores, best_row->scores)
                : row == find_best_baseline(rows, best_row)) {
            g_ptr_array_add(shown_rows, row);
        }
    }
    TABLE_ADD_COLUMNS(table, "IP", "Requests");
    for (guint i = 0; i < shown_rows->len; i++) {
        TABLE_ADD_COLUMNS(table, ((const RankerRow *)shown_rows->pdata[i])->label);
    }
    g_autoptr(GPtrArray) ips = list_ips(best_row->scores);
    for (guint ip = 0; ip < ips->len; ip++) {
        guint request_count = 0;
        compute_ip_mrr(&request_count, best_row->scores, ips->pdata[ip]);
        table_add_row(table, ROW_PLAIN);
        table_add_text(table, "%s", (const char *)ips->pdata[ip]);
        table_add_number(table, request_count, 0);
        for (guint i = 0; i < shown_rows->len; i++) {
            const RankerRow *row = shown_rows->pdata[i];
            table_add_number(table, compute_ip_mrr(&request_count, row->scores, ips->pdata[ip]), 3);
        }
    }
}

// Returns NaN if no request has from `minimum` to `maximum` answers.
static double compute_answer_range_mrr(guint *request_count, const RankerScores *scores,
                                       guint minimum, guint maximum) {
    double sum = 0;
    *request_count = 0;
    for (guint i = 0; i < scores->requests->len; i++) {
        const RequestScore *request = &g_array_index(scores->requests, RequestScore, i);
        if (request->answer_count >= minimum && request->answer_count <= maximum) {
            sum += request->metrics.values[METRIC_MRR];
            ++*request_count;
        }
    }
    return *request_count ? sum / *request_count : NAN;
}

static void add_answer_count_table(Table *table, const GPtrArray *rows, const RankerRow *best_row) {
    static const struct {
        const char *heading;
        guint minimum, maximum;
    } ranges[] = {{"1 answer", 1, 1},
                  {"2 to 4", 2, 4},
                  {"5 to 9", 5, 9},
                  {"10 or more", 10, G_MAXUINT},
                  {"5 or more", 5, G_MAXUINT}};
    guint request_count = 0;
    TABLE_ADD_COLUMNS(table, "Ranker");
    table_add_row(table, ROW_PLAIN);
    table_add_text(table, "Requests");
    for (size_t i = 0; i < G_N_ELEMENTS(ranges); i++) {
        TABLE_ADD_COLUMNS(table, ranges[i].heading);
        compute_answer_range_mrr(&request_count, best_row->scores, ranges[i].minimum,
                                 ranges[i].maximum);
        table_add_number(table, request_count, 0);
    }
    RankerKind kind = KIND_COUNT;
    for (guint i = 0; i < rows->len; i++) {
        const RankerRow *row = rows->pdata[i];
        if (!scores_are_paired(row->scores, best_row->scores)) {
            continue;
        }
        if (row->kind != kind) {
            kind = row->kind;
            table_add_group(table, kind_headings[kind]);
        }
        table_add_row(table, ROW_PLAIN);
        table_add_text(table, "%s", row->label);
        for (size_t j = 0; j < G_N_ELEMENTS(ranges); j++) {
            table_add_number(table,
                             compute_answer_range_mrr(&request_count, row->scores,
                                                      ranges[j].minimum, ranges[j].maximum),
                             3);
        }
    }
    table_add_note(
        table,
        "MRR counts the first relevant block, so it rises with their number for any ranker.");
}

static Table *start_table(Document *document, const char *scope, const char *name,
                          const char *subtitle) {
    g_autofree char *file_name = g_strconcat(scope, " ", name, NULL);
    g_autofree char *title = g_strconcat(scope, ": ", subtitle, NULL);
    return document_add_table(document, file_name, title);
}

static void add_split_tables(Document *document, const DatasetScores *dataset_scores, Split split,
                             bool is_anonymized) {
    g_autoptr(GPtrArray) rows = list_rows(dataset_scores, split, is_anonymized);
    if (rows->len == 0) {
        return;
    }
    g_autofree char *scope = g_strjoin(", ", dataset_scores->name, split_names[split],
                                       is_anonymized ? "anonymised" : NULL, NULL);
    add_scores_table(start_table(document, scope, "scores", "every measure"), rows);
    add_improvement_table(start_table(document, scope, "leads", "against the best baseline"), rows);
    if (is_anonymized) {
        return;
    }
    add_mrr_bar_chart(document, scope, rows);
    for (guint i = 0; i < rows->len; i++) {
        const RankerRow *row = rows->pdata[i];
        if (row->kind == KIND_MODEL && row->scores->requests->len > 0) {
            add_ips_table(start_table(document, scope, "ips", "MRR on each IP"), rows, row);
            add_answer_count_table(start_table(document, scope, "answers", "MRR by answer count"),
                                   rows, row);
            break;
        }
    }
}

void report_add_locator_section(Document *document, const DatasetScores *dataset_scores) {
    document_add_section(document, "All runs on %s", dataset_scores->name);
    for (int split = SPLIT_TEST; split >= 0; split--) {
        add_split_tables(document, dataset_scores, split, false);
        add_split_tables(document, dataset_scores, split, true);
    }
    if (dataset_scores->scores->len == 0) {
        document_add_paragraph(document,
                               "These runs measured no split. rtlens eval RUN out=DIR does.");
    }
}
