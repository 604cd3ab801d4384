// Adds the RTLocating paper's tables and figures in order. Tables 3 and 6 and Figure 4 are defined
// here.
#include "base/log.h"
#include "reporting/published.h"

#include <string.h>

static Status add_cost_table(const PaperContext *paper) {
    Table *table =
        document_add_table(paper->document, "table-3", "Table 3: parameters and latency");
    TABLE_ADD_COLUMNS(table, "Model", "Source", "Parameters (M)", "Latency (ms)", "Device");
    PUBLISHED_FOREACH(entry, published_get_value(paper->published, "table3")) {
        const RankerScores *scores =
            published_find_scores(paper, published_get_string(entry, "ours"));
        ModelCost cost;
        TRY(model_cost_read(&cost, scores ? scores->group : NULL, scores ? scores->ranker : ""));
        published_start_row(table, published_get_string(entry, "label"), ROW_PLAIN);
        if (cost.device) {
            table_add_number(table, cost.million_parameters, 2);
        }
        if (isfinite(cost.latency_ms)) {
            table_add_number(table, cost.latency_ms, 2);
            table_add_text(table, "%s", cost.device);
        } else {
            table_mark_not_run(table);
        }
        if (published_get_value(entry, "paper")) {
            published_start_row(table, published_get_string(entry, "label"), ROW_PUBLISHED);
            published_add_values(table, published_get_value(entry, "paper"), 2);
            table_add_text(table, "%s", published_get_string(paper->published, "device"));
        }
    }
    table_add_note(table, "Our latency is the median for one request, with the design indexed. "
                          "Latencies on different devices do not compare.");
    published_explain_not_run(table, paper);
    return STATUS_OK;
}

static Status add_routing(const PaperContext *paper, const RunGroup *group) {
    Table *table = NULL;
    TRY(report_add_routing_analysis(&table, paper->document, group, "Figure 4"));
    if (!table) {
        document_add_paragraph(paper->document,
                               "Figure 4: not run. It needs a run's ranks.jsonl with "
                               "four different sets of router weights.");
        return STATUS_OK;
    }
    PUBLISHED_FOREACH(entry, published_get_value(paper->published, "figure4")) {
        table_add_row(table, ROW_PUBLISHED);
        table_add_text(table, "%s", published_get_string(entry, "label"));
        published_add_values(table, published_get_value(entry, "paper"), 5);
        table_add_text(table, "%s", published_get_string(entry, "words"));
    }
    return STATUS_OK;
}

static void add_audit_table(const PaperContext *paper) {
    Table *table = document_add_table(paper->document, "table-6", "Table 6: the audit of requests");
    TABLE_ADD_COLUMNS(table, "Criterion", "Paper's pass rate %", "Ours");
    PUBLISHED_FOREACH(entry, published_get_value(paper->published, "table6")) {
        table_add_row(table, ROW_PLAIN);
        table_add_text(table, "%s", published_get_string(entry, "label"));
        published_add_values(table, published_get_value(entry, "paper"), 1);
        table_mark_not_run(table);
    }
    table_add_note(table,
                   "This needs your own audit, for which rtlens export --format audit writes "
                   "the sample.");
}

static Status read_statistics(json_t **out, const GPtrArray *paths, const char *data_hash) {
    for (guint i = 0; !*out && i < paths->len; i++) {
        g_autoptr(json_t) statistics = NULL;
        TRY(json_read_file(&statistics, paths->pdata[i]));
        if (g_str_equal(report_get_string(statistics, "data_hash", ""), data_hash)) {
            *out = g_steal_pointer(&statistics);
        }
    }
    if (!*out && paths->len) {
        log_warning("%s is ignored: its data_hash differs from the runs' (%s)",
                    (const char *)paths->pdata[0], data_hash);
    }
    return STATUS_OK;
}

static void warn_about_duplicate_names(const DatasetScores *dataset_scores) {
    for (guint i = 0; i < dataset_scores->scores->len; i++) {
        const RankerScores *scores = dataset_scores->scores->pdata[i];
        const RunGroup *group = scores->group;
        const RankerScores *newest = dataset_scores_find(dataset_scores, group->name, "model",
                                                         SPLIT_TEST, group->is_anonymized);
        if (scores->split == SPLIT_TEST && scores != newest &&
            g_str_equal(scores->ranker, "model")) {
            log_warning("the comparison with the paper uses %s instead of %s, an older run with "
                        "the same name",
                        newest->group->label, group->label);
        }
    }
}

// Returns the entry of `datasets` with the newest run named `name`, or NULL. Stores that run's
// scores in `*model`.
static const DatasetScores *select_dataset(const RankerScores **model, const GPtrArray *datasets,
                                           const char *name) {
    const DatasetScores *selected = NULL;
    for (guint i = 0; i < datasets->len; i++) {
        const RankerScores *scores =
            dataset_scores_find(datasets->pdata[i], name, "model", SPLIT_TEST, false);
        if (scores &&
            (!selected || strcmp(scores->group->start_time, (*model)->group->start_time) > 0)) {
            selected = datasets->pdata[i];
            *model = scores;
        }
    }
    return selected;
}

Status report_add_paper_comparison(const DatasetScores **selected, Document *document,
                                   const GPtrArray *datasets, const GPtrArray *statistics_paths) {
    g_autoptr(YamlTree) published = NULL;
    TRY(published_read(&published));
    const RankerScores *model = NULL;
    const DatasetScores *dataset_scores =
        select_dataset(&model, datasets, published_get_string(published, "model"));
    *selected = dataset_scores;
    if (!dataset_scores) {
        return STATUS_OK;
    }
    warn_about_duplicate_names(dataset_scores);
    g_autoptr(json_t) statistics = NULL;
    TRY(read_statistics(&statistics, statistics_paths, model->group->data_hash));
    PaperContext paper = {document, dataset_scores, published, statistics};

    document_add_section(document, "The RTLocating paper beside %s", dataset_scores->name);
    document_add_paragraph(
        document,
        "The paper's benchmark is not public, so its figures, in italics, are on "
        "other data than ours. Ours are on the test split of %s: means over seeds, "
        "± their standard deviation. Tables and figures are numbered as in the paper.",
        dataset_scores->name);
    paper_add_claims(&paper);
    document_add_section(document, "Retrieval and cost");
    paper_add_retrieval(&paper);
    TRY(add_cost_table(&paper));
    document_add_section(document, "Ablations");
    paper_add_ablations(&paper);
    document_add_section(document, "Routing");
    TRY(add_routing(&paper, model->group));
    document_add_section(document, "Anonymised identifiers");
    paper_add_anonymization(&paper);
    document_add_section(document, "The dataset and its graphs");
    paper_add_ip_sizes(&paper);
    paper_add_ip_categories(&paper);
    add_audit_table(&paper);
    paper_add_graph_statistics(&paper);
    return STATUS_OK;
}
