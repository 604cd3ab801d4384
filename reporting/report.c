#include "reporting/report.h"

#include "base/log.h"
#include "reporting/ablation.h"
#include "reporting/locator.h"
#include "trainer/task.h"

// Keyed by "task" in results.json.
static const struct {
    const char *task;
    TaskReport *add_sections;
} tasks[] = {
    {"noodle", report_add_noodle_sections},
    {"flows", report_add_netflow_sections},
    {NULL, NULL},
};

static GPtrArray *filter_groups_by_task(const ReportRuns *runs, const char *task) {
    GPtrArray *groups = g_ptr_array_new();
    for (guint i = 0; i < runs->groups->len; i++) {
        RunGroup *group = runs->groups->pdata[i];
        if (g_str_equal(group->task, task)) {
            g_ptr_array_add(groups, group);
        }
    }
    return groups;
}

static Status add_cost_and_routing(Document *document, const DatasetScores *dataset_scores,
                                   bool with_routing) {
    TRY(report_add_cost_table(document, dataset_scores));
    Table *cluster_table = NULL;
    g_autofree char *prefix = g_strconcat(dataset_scores->name, ", routing", NULL);
    for (guint i = 0; with_routing && !cluster_table && i < dataset_scores->groups->len; i++) {
        TRY(report_add_routing_analysis(&cluster_table, document, dataset_scores->groups->pdata[i],
                                        prefix));
    }
    return STATUS_OK;
}

static Status add_locator_sections(Document *document, const ReportRuns *runs,
                                   ReportOptions options) {
    g_autoptr(GPtrArray) groups = filter_groups_by_task(runs, "locating");
    g_autoptr(GPtrArray) datasets = NULL;
    TRY(dataset_scores_read_all(&datasets, groups));
    const DatasetScores *paper_dataset = NULL;
    TRY(report_add_paper_comparison(&paper_dataset, document, datasets, runs->statistics_paths));
    bool is_data_used = false;
    bool is_reference_used = false;
    for (guint i = 0; i < datasets->len; i++) {
        report_add_locator_section(document, datasets->pdata[i]);
        TRY(report_add_ablations(&is_reference_used, document, datasets->pdata[i],
                                 options.reference));
        TRY(add_cost_and_routing(document, datasets->pdata[i],
                                 datasets->pdata[i] != paper_dataset));
        TRY(options.include_browser
                ? report_add_browser(&is_data_used, document, datasets->pdata[i], options.data_path)
                : STATUS_OK);
    }
    if (options.reference && !is_reference_used) {
        return error_input("--reference '%s' matches no row of an ablation table; expected a row's "
                           "name, or KEY=VALUE pairs separated by spaces",
                           options.reference);
    }
    return options.data_path && !is_data_used
               ? error_input("--data %s is not a dataset that any of these runs was evaluated on",
                             options.data_path)
               : STATUS_OK;
}

// Adds a cell with the distinct values of `key` in the group's run.json files. Strings are
// truncated to `max_length`.
static void add_distinct_values(Table *table, const RunGroup *group, const char *key,
                                int max_length) {
    g_autoptr(GPtrArray) values = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    for (guint i = 0; i < group->runs->len; i++) {
        const json_t *record = ((const ReportRun *)group->runs->pdata[i])->record;
        double number = report_get_number(record, "identity", key);
        g_autofree char *value =
            isfinite(number)
                ? g_strdup_printf("%.0f", number)
                : g_strdup_printf("%.*s", max_length, report_get_string(record, key, ""));
        if (*value && !g_ptr_array_find_with_equal_func(values, value, g_str_equal, NULL)) {
            g_ptr_array_add(values, g_steal_pointer(&value));
        }
    }
    g_autofree char *list = g_strjoinv(", ", (char **)values->pdata);
    table_add_text(table, "%s", list);
}

static void add_run_list(Document *document, const GPtrArray *groups) {
    document_add_section(document, "The runs");
    Table *table = document_add_table(document, "runs", "What this report was made from");
    TABLE_ADD_COLUMNS(table, "Name", "Task", "Data", "Runs", "Seeds", "Device", "rtlens commit");
    for (guint i = 0; i < groups->len; i++) {
        const RunGroup *group = groups->pdata[i];
        table_add_row(table, ROW_PLAIN);
        table_add_text(table, "%s", group->label);
        table_add_text(table, "%s", group->task);
        table_add_text(table, "%s", group->dataset_name);
        table_add_number(table, group->runs->len, 0);
        add_distinct_values(table, group, "seed", G_MAXINT);
        add_distinct_values(table, group, "device", G_MAXINT);
        add_distinct_values(table, group, "commit", 8);
        if (!g_strv_contains(task_names, group->task)) {
            log_warning("%s has task '%s', which is unknown to this version of rtlens",
                        group->label, group->task);
        }
    }
}

Status report_build(Document **out, ReportOptions options) {
    g_auto(ReportRuns) runs = {0};
    TRY(report_runs_find(&runs, options.paths));
    g_autoptr(Document) document = document_new();
    document->includes_requests = options.include_browser;
    TRY(add_locator_sections(document, &runs, options));
    for (size_t i = 0; tasks[i].task; i++) {
        g_autoptr(GPtrArray) groups = filter_groups_by_task(&runs, tasks[i].task);
        TRY(groups->len ? tasks[i].add_sections(document, groups) : STATUS_OK);
    }
    TRY(report_add_curves(document, runs.groups));
    add_run_list(document, runs.groups);
    *out = g_steal_pointer(&document);
    return STATUS_OK;
}
