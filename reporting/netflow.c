// The report's netflow sections: one per run group.
#include "reporting/plot.h"
#include "reporting/report.h"
#include "trainer/netflow/results.h"

#include <string.h>

enum { MAX_SHOWN_FEATURES = 15, MAX_SHOWN_CLASSES = 24, MAX_NAMED_COLUMNS = 3 };

static const char *const metric_keys[] = {"accuracy", "precision", "recall", "f1", "auc", "brier"};
#define METRIC_HEADINGS "Accuracy", "Precision", "Recall", "F1", "AUC", "Brier"

static const char *const model_titles[NETFLOW_KIND_COUNT] = {"Logistic regression",
                                                             "Decision tree",
                                                             "Random forest",
                                                             "Gradient boosting",
                                                             "MLP",
                                                             "CNN",
                                                             "RNN",
                                                             "Anomaly detector",
                                                             "Hybrid"};

typedef struct {
    Document *document;
    const RunGroup *group;
    const char *label;
    const json_t *results; // of the first run, which the figures show
    NetflowKind best;
    size_t class_count;
} Section;

static const char *get_display_string(const json_t *value) {
    return json_is_string(value) ? json_string_value(value) : "?";
}

static char *make_file_name(const Section *section, const char *suffix) {
    return g_strdup_printf("flows-%s-%s", section->label, suffix);
}

static void add_figure(const Section *section, const char *suffix, char *svg, const char *caption) {
    g_autofree char *name = make_file_name(section, suffix);
    document_add_figure(section->document, name, svg, caption);
}

static Table *add_table(const Section *section, const char *suffix, const char *title) {
    g_autofree char *name = make_file_name(section, suffix);
    g_autofree char *full_title = g_strdup_printf("%s: %s", section->label, title);
    return document_add_table(section->document, name, full_title);
}

static void add_data_summary(const Section *section) {
    const json_t *rows = json_object_get(section->results, "rows");
    if (!rows) {
        return;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text,
                    "%zu classes and %zu features, with %.0f training rows and %.0f test rows. Of "
                    "the test rows, %.0f%% have the same features as a training row.",
                    section->class_count,
                    json_array_size(json_object_get(section->results, "features")),
                    report_get_number(rows, "training"), report_get_number(rows, "test"),
                    100 * report_get_number(rows, "repeated_share"));
    const char *reason = NULL;
    json_t *names = NULL;
    json_object_foreach(json_object_get(section->results, "dropped"), reason, names) {
        g_string_append_printf(text, " Left out %s: ", reason);
        for (size_t i = 0; i < json_array_size(names); i++) {
            g_string_append_printf(text, "%s%s", i ? ", " : "",
                                   get_display_string(json_array_get(names, i)));
        }
        g_string_append_c(text, '.');
    }
    document_add_paragraph(section->document, "%s", text->str);
}

static const json_t *get_model_metrics(const Section *section, NetflowKind kind,
                                       const char *metrics_key) {
    const json_t *models = json_object_get(section->results, "models");
    return json_object_get(json_object_get(models, netflow_kind_names[kind]), metrics_key);
}

static void add_models_table(const Section *section, const char *metrics_key, const char *title) {
    if (!get_model_metrics(section, section->best, metrics_key)) {
        return;
    }
    Table *table = add_table(section, metrics_key, title);
    TABLE_ADD_COLUMNS(table, "Model", METRIC_HEADINGS);
    for (NetflowKind kind = 0; kind < NETFLOW_KIND_COUNT; kind++) {
        if (!get_model_metrics(section, kind, metrics_key)) {
            continue;
        }
        table_add_row(table, kind == section->best ? ROW_STRONG : ROW_PLAIN);
        table_add_text(table, "%s", model_titles[kind]);
        for (size_t i = 0; i < G_N_ELEMENTS(metric_keys); i++) {
            table_add_estimate(table,
                               run_group_compute_mean(section->group, "models",
                                                      netflow_kind_names[kind], metrics_key,
                                                      metric_keys[i]),
                               (NumberStyle){.decimals = 4});
        }
    }
    if (json_object_get(section->results, "validation")) {
        table_add_note(table, "The bold row was chosen on the validation rows%s.",
                       section->group->runs->len > 1 ? " of the first run" : "");
    }
    if (section->class_count > 2 && g_str_equal(metrics_key, "test")) {
        table_add_note(table, "Precision, recall, F1 and AUC are means over the classes.");
    }
}

static void add_selection_table(const Section *section) {
    const json_t *trials = json_object_get(section->results, "selection");
    if (json_array_size(trials) == 0) {
        return;
    }
    Table *table = add_table(section, "selection", "the top features by ANOVA F");
    TABLE_ADD_COLUMNS(table, "Features", METRIC_HEADINGS);
    table_add_note(table, "A small forest, on the validation rows.");
    double kept_count = (double)json_array_size(json_object_get(section->results, "features"));
    for (size_t row = 0; row < json_array_size(trials); row++) {
        const json_t *trial = json_array_get(trials, row);
        table_add_row(table,
                      report_get_number(trial, "top") == kept_count ? ROW_STRONG : ROW_PLAIN);
        table_add_text(table, "%.0f", report_get_number(trial, "top"));
        for (size_t i = 0; i < G_N_ELEMENTS(metric_keys); i++) {
            table_add_number(table, report_get_number(trial, metric_keys[i]), 4);
        }
    }
}

static double get_matrix_cell(const json_t *matrix, size_t row, size_t column) {
    const json_t *cell = json_array_get(json_array_get(matrix, row), column);
    return json_is_number(cell) ? json_number_value(cell) : NAN;
}

static void add_roc_figure(const Section *section) {
    g_autoptr(GPtrArray) buffers = g_ptr_array_new_with_free_func(g_free);
    Series series[NETFLOW_KIND_COUNT];
    size_t count = 0;
    for (NetflowKind kind = 0; kind < NETFLOW_KIND_COUNT; kind++) {
        const json_t *curve = json_object_get(get_model_metrics(section, kind, "detection"), "roc");
        size_t point_count = json_array_size(curve);
        if (point_count == 0) {
            continue;
        }
        double *values = g_new(double, 2 * point_count);
        g_ptr_array_add(buffers, values);
        for (size_t i = 0; i < 2 * point_count; i++) {
            values[i] = get_matrix_cell(curve, i % point_count, i / point_count);
        }
        bool is_hybrid = kind == NETFLOW_HYBRID;
        series[count++] = (Series){model_titles[kind],
                                   values,
                                   values + point_count,
                                   point_count,
                                   is_hybrid ? MARK_DASHES : MARK_LINE,
                                   is_hybrid ? COLOR_GRAY : (int)kind};
    }
    if (count > 0) {
        Axes axes = {"ROC", {"False-positive rate", 0, 1}, {"True-positive rate", 0, 1}};
        add_figure(section, "roc", plot_series(axes, series, count),
                   "Detecting any class but the first, which is the benign one if there is one.");
    }
}

static void add_importance_figure(const Section *section) {
    const char *key = NULL;
    g_autoptr(GPtrArray) features = netflow_results_rank_features(&key, section->results);
    Bar bars[MAX_SHOWN_FEATURES];
    guint count = MIN(features->len, MAX_SHOWN_FEATURES);
    for (guint i = 0; i < count; i++) {
        bars[i] = (Bar){.name = get_display_string(json_object_get(features->pdata[i], "name")),
                        .value = report_get_number(features->pdata[i], key)};
    }
    if (count > 0) {
        bool is_anova = g_str_equal(key, "anova");
        g_autofree char *label =
            is_anova ? g_strdup("ANOVA F") : g_strdup_printf("Share of the gain, %s", key);
        add_figure(
            section, "importance",
            plot_bars("Feature importance", (Axis){.label = label}, bars, count, is_anova ? 0 : 3),
            NULL);
    }
}

static void add_confusion_figure(const Section *section) {
    const json_t *matrix =
        json_object_get(get_model_metrics(section, section->best, "test"), "confusion");
    size_t class_count = section->class_count;
    if (json_array_size(matrix) != class_count || class_count > MAX_SHOWN_CLASSES) {
        return;
    }
    g_auto(GStrv) rows = g_new0(char *, class_count + 1);
    g_auto(GStrv) columns = g_new0(char *, class_count + 1);
    bool is_numbered =
        class_count > MAX_NAMED_COLUMNS; // with class names the figure would be too wide
    for (size_t i = 0; i < class_count; i++) {
        const char *name =
            get_display_string(json_array_get(json_object_get(section->results, "classes"), i));
        rows[i] = is_numbered ? g_strdup_printf("%s (%zu)", name, i) : g_strdup(name);
        columns[i] = is_numbered ? g_strdup_printf("%zu", i) : g_strdup(name);
    }
    double values[MAX_SHOWN_CLASSES * MAX_SHOWN_CLASSES];
    for (size_t i = 0; i < class_count * class_count; i++) {
        values[i] = get_matrix_cell(matrix, i / class_count, i % class_count);
    }
    HeatMap map = {.title = "Confusion matrix",
                   .row_names = (const char *const *)rows,
                   .column_names = (const char *const *)columns,
                   .values = values,
                   .shading = SHADE_BY_ROW,
                   .row_label = "True class",
                   .column_label = "Predicted"};
    add_figure(section, "confusion", plot_heat_map(map), model_titles[section->best]);
}

Status report_add_netflow_sections(Document *document, const GPtrArray *groups) {
    for (guint i = 0; i < groups->len; i++) {
        const RunGroup *group = groups->pdata[i];
        const ReportRun *first_run = group->runs->pdata[0];
        const char *label =
            group->label + (g_str_has_prefix(group->label, "flows-") ? strlen("flows-") : 0);
        Section section = {
            document, group,
            label,    first_run->results,
            0,        json_array_size(json_object_get(first_run->results, "classes"))};
        if (netflow_kind_parse(&section.best, get_display_string(json_object_get(
                                                  first_run->results, "best"))) != STATUS_OK ||
            section.class_count < 2) {
            return error_input(
                "%s: results.json must have a valid \"best\" and at least two \"classes\"",
                first_run->directory);
        }
        document_add_section(document, "Network flows: %s", label);
        add_data_summary(&section);
        add_models_table(&section, "test", "the models on the test rows");
        if (section.class_count > 2) {
            add_models_table(&section, "detection", "benign or not");
        }
        add_selection_table(&section);
        add_roc_figure(&section);
        add_importance_figure(&section);
        add_confusion_figure(&section);
    }
    return STATUS_OK;
}
