// Compares our results with the paper's claims, Table 2 and Figures 3 and 5.
#include "reporting/plot.h"
#include "reporting/published.h"

enum { PAPER_METRIC_COUNT = METRIC_HIT_10 + 1, MAX_TERMS = 4 };

static const RankerScores *find_our_scores(const PaperContext *paper, const YamlTree *entry) {
    const char *reference = published_get_string(entry, "ours");
    return reference ? published_find_scores(paper, reference) : NULL;
}

static const char *classify_claim(PairedComparison comparison) {
    bool is_significant = comparison.p_value < 0.05;
    return isnan(comparison.p_value)                          ? "not tested"
           : is_significant && comparison.difference.low > 0  ? "held"
           : is_significant && comparison.difference.high < 0 ? "reversed"
                                                              : "not shown";
}

void paper_add_claims(const PaperContext *paper) {
    Table *table = document_add_table(paper->document, "claims", "The paper's claims, tested here");
    TABLE_ADD_COLUMNS(table, "Claim", "Paper's MRR difference", "Ours", "p", "Verdict");
    PUBLISHED_FOREACH(entry, published_get_value(paper->published, "claims")) {
        const RankerScores *terms[MAX_TERMS] = {0};
        size_t term_count = 0;
        bool all_run = true;
        PUBLISHED_FOREACH(term, published_get_value(entry, "terms")) {
            terms[term_count] = published_find_scores(paper, term->text);
            all_run &= terms[term_count++] != NULL;
        }
        table_add_row(table, ROW_PLAIN);
        table_add_text(table, "%s", published_get_string(entry, "label"));
        published_add_values(table, published_get_value(entry, "paper"), 1);
        if (!all_run || term_count == 0) {
            table_mark_not_run(table);
            continue;
        }
        PairedComparison comparison = scores_compare(terms, term_count, METRIC_MRR);
        report_add_comparison_cells(table, comparison);
        table_add_text(table, "%s", classify_claim(comparison));
    }
    table_add_note(table,
                   "A claim held, or was reversed, if the interval excludes 0 and p is under "
                   "0.05; otherwise it was not shown either way.");
    table_add_note(table, PAIRED_TEST_NOTE);
    published_explain_not_run(table, paper);
}

static Table *start_metrics_table(const PaperContext *paper, const char *name, const char *title,
                                  const char *second_heading, const char *third_heading) {
    Table *table = document_add_table(paper->document, name, title);
    TABLE_ADD_COLUMNS(table, "Model", second_heading, third_heading);
    for (int metric = 0; metric < PAPER_METRIC_COUNT; metric++) {
        TABLE_ADD_COLUMNS(table, metric_headings[metric]);
    }
    return table;
}

static void add_rows(Table *table, const PaperContext *paper, const YamlTree *entries) {
    PUBLISHED_FOREACH(entry, entries) {
        if (published_get_string(entry, "group")) {
            table_add_group(table, published_get_string(entry, "group"));
            continue;
        }
        const RankerScores *scores = find_our_scores(paper, entry);
        bool is_full_model = scores && !published_get_value(entry, "baseline") &&
                             entries == published_get_value(paper->published, "table2");
        published_start_row(table, published_get_string(entry, "label"),
                            is_full_model ? ROW_STRONG : ROW_PLAIN);
        report_add_metric_cells(table, scores, (Metric)PAPER_METRIC_COUNT);
        if (published_get_value(entry, "paper")) {
            published_start_row(table, published_get_string(entry, "label"), ROW_PUBLISHED);
            table_add_number(table, NAN, 0);
            published_add_values(table, published_get_value(entry, "paper"), PAPER_METRIC_COUNT);
        }
    }
    published_explain_not_run(table, paper);
}

// Considers the baselines that were run; if `paper_baselines_only`, only those that the paper also
// reports.
static const YamlTree *find_best_baseline(const PaperContext *paper, Metric metric,
                                          bool paper_baselines_only) {
    const YamlTree *best = NULL;
    double max_value = -INFINITY;
    PUBLISHED_FOREACH(entry, published_get_value(paper->published, "table2")) {
        double value = report_get_display_metric(find_our_scores(paper, entry), metric).value;
        if (published_get_value(entry, "baseline") &&
            (!paper_baselines_only || published_get_value(entry, "paper")) && value > max_value) {
            best = entry;
            max_value = value;
        }
    }
    return best;
}

static const NumberStyle gain_style = {1, true, "%"};

static void add_gains_row(Table *table, const PaperContext *paper, const YamlTree *model,
                          bool paper_baselines_only) {
    table_add_row(table, ROW_PLAIN);
    table_add_text(table, "%s", published_get_string(model, "label"));
    table_add_text(table, "%s",
                   paper_baselines_only ? "ours, the paper's baselines" : "ours, all baselines");
    if (!find_our_scores(paper, model)) {
        table_mark_not_run(table);
        return;
    }
    for (int metric = 0; metric < PAPER_METRIC_COUNT; metric++) {
        const RankerScores *baseline =
            find_our_scores(paper, find_best_baseline(paper, metric, paper_baselines_only));
        double ratio = report_get_display_metric(find_our_scores(paper, model), metric).value /
                       report_get_display_metric(baseline, metric).value;
        table_add_estimate(table, ESTIMATE(100 * (ratio - 1)), gain_style);
    }
}

static void add_gains_table(const PaperContext *paper) {
    Table *table = start_metrics_table(paper, "table-2-gains",
                                       "Table 2's last row: gains over the best baseline in each "
                                       "column",
                                       "Source", NULL);
    PUBLISHED_FOREACH(entry, published_get_value(paper->published, "table2")) {
        if (!published_get_value(entry, "ours") || published_get_value(entry, "baseline")) {
            continue;
        }
        if (published_get_value(entry, "paper")) {
            published_start_row(table, published_get_string(entry, "label"), ROW_PUBLISHED);
            PUBLISHED_FOREACH(gain, published_get_value(paper->published, "gains")) {
                table_add_estimate(table, ESTIMATE(published_get_number(gain)), gain_style);
            }
            add_gains_row(table, paper, entry, true);
        }
        add_gains_row(table, paper, entry, false);
    }
    table_add_note(table, "Only baselines that were run count.");
}

// Plots our MRR with its confidence interval above the paper's. Skips entries that were not run.
static char *plot_mrr_comparison(const PaperContext *paper, const char *title,
                                 const YamlTree *entries) {
    g_autoptr(GArray) bars = g_array_new(FALSE, FALSE, sizeof(Bar));
    PUBLISHED_FOREACH(entry, entries) {
        const RankerScores *scores = find_our_scores(paper, entry);
        if (scores) {
            Estimate mrr = scores->means[METRIC_MRR];
            double published_mrr =
                published_get_number(published_get_item(published_get_value(entry, "paper"), 0));
            Bar pair[] = {{published_get_string(entry, "label"), mrr.value, mrr.low, mrr.high, 0},
                          {"(paper)", published_mrr, 0, 0, COLOR_GRAY}};
            g_array_append_vals(bars, pair, isfinite(published_mrr) ? 2 : 1);
        }
    }
    return plot_bars(title, (Axis){.label = "MRR"}, (Bar *)bars->data, bars->len, 3);
}

#define COMPARISON_CAPTION                                                                         \
    "Ours in blue, with 95% intervals over IPs; the paper's, on its data, in grey."

void paper_add_retrieval(const PaperContext *paper) {
    const YamlTree *entries = published_get_value(paper->published, "table2");
    add_rows(start_metrics_table(paper, "table-2", "Table 2: retrieval", "Source", "Runs"), paper,
             entries);
    add_gains_table(paper);
    document_add_figure(paper->document, "table-2",
                        plot_mrr_comparison(paper, "Table 2's MRR", entries), COMPARISON_CAPTION);
}

void paper_add_ablations(const PaperContext *paper) {
    const YamlTree *entries = published_get_value(paper->published, "figure3");
    Table *table = start_metrics_table(paper, "figure-3", "Figure 3: ablations", "Source", "Runs");
    add_rows(table, paper, entries);
    table_add_note(table,
                   "The paper's figures are those that its text quotes. It does not say what "
                   "weights its static fusion has.");

    g_autoptr(GPtrArray) labels = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(double));
    PUBLISHED_FOREACH(entry, entries) {
        const RankerScores *scores = find_our_scores(paper, entry);
        g_ptr_array_add(labels, (char *)published_get_string(entry, "label"));
        for (int metric = 0; metric < PAPER_METRIC_COUNT; metric++) {
            double value = scores ? scores->means[metric].value : NAN;
            g_array_append_val(values, value);
        }
    }
    static const char *const columns[] = {"MRR", "MAP", "R@1",  "R@5", "R@10",
                                          "H@1", "H@5", "H@10", NULL};
    HeatMap map = {"Figure 3: ablations",
                   (const char *const *)labels->pdata,
                   columns,
                   (double *)values->data,
                   3,
                   .shading = SHADE_BY_COLUMN};
    document_add_figure(
        paper->document, "figure-3", plot_heat_map(map),
        "Each column is shaded from its least value to its greatest. A row of dashes was not run.");
    document_add_figure(paper->document, "figure-3-mrr",
                        plot_mrr_comparison(paper, "The ablations' MRR", entries),
                        COMPARISON_CAPTION);
}

void paper_add_anonymization(const PaperContext *paper) {
    Table *table = document_add_table(paper->document, "figure-5",
                                      "Figure 5: MRR with the candidates' identifiers anonymised");
    TABLE_ADD_COLUMNS(table, "Model", "As written", "Anonymised", "Change", "p", "Kept %");
    g_autoptr(GArray) slopes = g_array_new(FALSE, FALSE, sizeof(Slope));
    PUBLISHED_FOREACH(entry, published_get_value(paper->published, "figure5")) {
        g_autofree char *anonymized_reference =
            g_strconcat(published_get_string(entry, "ours"), "/anonymised", NULL);
        const RankerScores *pair[] = {published_find_scores(paper, anonymized_reference),
                                      find_our_scores(paper, entry)};
        table_add_row(table, ROW_PLAIN);
        table_add_text(table, "%s", published_get_string(entry, "label"));
        for (int side = 1; side >= 0 && pair[1] && pair[side]; side--) {
            table_add_estimate(table, report_get_display_metric(pair[side], METRIC_MRR),
                               (NumberStyle){.decimals = 3});
        }
        if (!pair[0] || !pair[1]) {
            table_mark_not_run(table);
            continue;
        }
        Slope slope = {published_get_string(entry, "label"), pair[1]->means[METRIC_MRR].value,
                       pair[0]->means[METRIC_MRR].value,
                       slopes->len < COLOR_COUNT ? (int)slopes->len : COLOR_GRAY};
        g_array_append_val(slopes, slope);
        report_add_comparison_cells(table, scores_compare(pair, 2, METRIC_MRR));
        table_add_number(table, 100 * slope.after / slope.before, 1);
    }
    table_add_note(table,
                   "No model is trained again. The paper's text quotes no figures for this.");
    table_add_note(table, PAIRED_TEST_NOTE);
    published_explain_not_run(table, paper);
    if (slopes->len) {
        document_add_figure(paper->document, "figure-5",
                            plot_slopes("Figure 5: MRR under anonymisation", "as written",
                                        "anonymised", (Slope *)slopes->data, slopes->len),
                            NULL);
    }
}
