// Parameter counts and latencies of models, from their runs' cost.json files.
#include "base/file.h"
#include "reporting/locator.h"

Status model_cost_read(ModelCost *out, const RunGroup *group, const char *ranker) {
    *out = (ModelCost){NAN, NAN, NULL};
    for (guint i = 0; group && isnan(out->latency_ms) && i < group->runs->len; i++) {
        const ReportRun *run = group->runs->pdata[i];
        g_autofree char *path = g_build_filename(run->directory, "cost.json", NULL);
        g_autoptr(json_t) cost = NULL;
        if (file_exists(path)) {
            TRY(json_read_file(&cost, path));
            *out = (ModelCost){report_get_number(cost, "parameters") / 1e6,
                               report_get_number(cost, "latency_ms", ranker),
                               g_intern_string(report_get_string(cost, "device", ""))};
        }
    }
    return STATUS_OK;
}

Status report_add_cost_table(Document *document, const DatasetScores *dataset_scores) {
    Table *table = NULL;
    for (guint i = 0; i < dataset_scores->groups->len; i++) {
        const RunGroup *group = dataset_scores->groups->pdata[i];
        ModelCost cost;
        TRY(model_cost_read(&cost, group, "model"));
        if (!cost.device || group->is_anonymized) {
            continue;
        }
        if (!table) {
            g_autofree char *name = g_strconcat(dataset_scores->name, " cost", NULL);
            table = document_add_table(document, name, "Size and latency");
            TABLE_ADD_COLUMNS(table, "Model", "Device", "Parameters (M)", "Latency (ms)");
            table_add_note(table,
                           "Latency is the median for one request, with the design indexed.");
        }
        table_add_row(table, ROW_PLAIN);
        table_add_text(table, "%s", group->label);
        table_add_text(table, "%s", cost.device);
        table_add_number(table, cost.million_parameters, 2);
        table_add_number(table, cost.latency_ms, 2);
    }
    return STATUS_OK;
}
