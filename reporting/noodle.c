// Trojan screening tables. Each number is the mean over a group's runs.
#include "reporting/noodle.h"

const NoodleMethodLabel noodle_methods[] = {{"size", "Size alone (control)"},
                                            {"tokens", "Forest on token counts (control)"},
                                            {"graph", "Graph"},
                                            {"tabular", "Tabular"},
                                            {"early", "Early fusion"},
                                            {"late", "Late fusion"},
                                            {"noodle", "NOODLE (best on validation)"},
                                            {"joint", "NOODLE and places, jointly"},
                                            {"places", "Places (scan's default)"},
                                            {0}};

static const NumberStyle three_decimals = {.decimals = 3};

// `fold` is an index into the folds of `split`, or -1 for the pooled result. `method` may be NULL.
static Estimate compute_mean(const GPtrArray *results, const char *split, int fold,
                             const char *method, const char *key) {
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(double));
    for (guint i = 0; i < results->len; i++) {
        const json_t *scope = json_object_get(results->pdata[i], split);
        scope = fold < 0 ? scope : json_array_get(json_object_get(scope, "folds"), fold);
        double value = method ? report_get_number(scope, "methods", method, key)
                              : report_get_number(scope, key);
        if (!isnan(value)) {
            g_array_append_val(values, value);
        }
    }
    return statistics_compute_mean((const double *)values->data, values->len);
}

static void start_method_row(Table *table, const NoodleMethodLabel *row) {
    table_add_row(table, row[1].key ? ROW_PLAIN : ROW_STRONG);
    table_add_text(table, "%s", row->label);
}

static void add_method_rows(Table *table, const GPtrArray *results, const char *split,
                            const char *const *keys, bool with_controls) {
    for (const NoodleMethodLabel *row = noodle_methods + (with_controls ? 0 : NOODLE_CONTROL_COUNT);
         row->key; row++) {
        start_method_row(table, row);
        for (const char *const *key = keys; *key; key++) {
            table_add_estimate(table, compute_mean(results, split, -1, row->key, *key),
                               three_decimals);
        }
    }
}

static void add_random_table(Document *document, const GPtrArray *results) {
    static const struct {
        const char *label;
        double brier, auc;
    } paper[] = {{"Paper: graph", 0.1798, NAN},
                 {"Paper: tabular", 0.1913, NAN},
                 {"Paper: early fusion", 0.1685, NAN},
                 {"Paper: late fusion", 0.1589, 0.928}};
    Table *table = document_add_table(document, "trojans-random", "Trojans: a random split");
    TABLE_ADD_COLUMNS(table, "Method", "Brier", "AUC", "Brier skill", "Reliability", "Resolution",
                      "Uncertainty");
    add_method_rows(
        table, results, "random",
        (const char *[]){"brier", "auc", "skill", "reliability", "resolution", "uncertainty", NULL},
        true);
    for (size_t i = 0; i < G_N_ELEMENTS(paper); i++) {
        table_add_row(table, ROW_PUBLISHED);
        table_add_text(table, "%s", paper[i].label);
        table_add_number(table, paper[i].brier, 3);
        table_add_number(table, paper[i].auc, 3);
    }
    table_add_note(table,
                   "%.0f clean and %.0f infected designs, each tested once. The paper's figures "
                   "are on its own data. Near relatives stand on both sides of a random split, "
                   "so it says little about new Trojans.",
                   report_get_number(results->pdata[0], "random", "clean"),
                   report_get_number(results->pdata[0], "random", "infected"));
}

static void add_family_table(Document *document, const GPtrArray *results) {
    Table *table = document_add_table(document, "trojans-families", "Trojans: one family held out");
    const json_t *folds = json_object_get(json_object_get(results->pdata[0], "families"), "folds");
    int fold_count = (int)json_array_size(folds);
    TABLE_ADD_COLUMNS(table, "Method");
    for (int fold = 0; fold <= fold_count; fold++) {
        const char *name =
            json_string_value(json_object_get(json_array_get(folds, fold), "family"));
        g_autofree char *auc = g_strdup_printf("%s AUC", name ? name : "All");
        g_autofree char *brier = g_strdup_printf("%s Brier", name ? name : "All");
        TABLE_ADD_COLUMNS(table, auc, brier);
    }
    for (const NoodleMethodLabel *row = noodle_methods; row->key; row++) {
        start_method_row(table, row);
        for (int i = 0; i < 2 * (fold_count + 1); i++) {
            table_add_estimate(table,
                               compute_mean(results, "families", i / 2 < fold_count ? i / 2 : -1,
                                            row->key, i % 2 ? "brier" : "auc"),
                               three_decimals);
        }
    }

    table = document_add_table(document, "trojans-located", "Trojans: finding the line");
    TABLE_ADD_COLUMNS(table, "Family held out", "Clean", "Infected",
                      "A Trojan line in the top five");
    for (int fold = 0; fold <= fold_count; fold++) {
        const char *name =
            json_string_value(json_object_get(json_array_get(folds, fold), "family"));
        int fold_index = fold < fold_count ? fold : -1;
        table_add_row(table, fold < fold_count ? ROW_PLAIN : ROW_STRONG);
        table_add_text(table, "%s", name ? name : "All");
        table_add_number(table, compute_mean(results, "families", fold_index, NULL, "clean").value,
                         0);
        table_add_number(table,
                         compute_mean(results, "families", fold_index, NULL, "infected").value, 0);
        table_add_estimate(table, compute_mean(results, "families", fold_index, NULL, "located"),
                           three_decimals);
    }
}

static bool lacks_calibration(const json_t *results, const char *split) {
    const json_t *folds = json_object_get(json_object_get(results, split), "folds");
    double min_calibration = report_get_number(results, "least_calibration");
    bool is_insufficient = false;
    for (size_t i = 0; i < json_array_size(folds); i++) {
        const json_t *fold = json_array_get(folds, i);
        is_insufficient |= report_get_number(fold, "calibration", "clean") < min_calibration ||
                           report_get_number(fold, "calibration", "trojan") < min_calibration;
    }
    return is_insufficient;
}

static void add_coverage_table(Document *document, const GPtrArray *results) {
    static const char *const splits[][2] = {{"random", "A random split"},
                                            {"families", "One family held out"}};
    const json_t *first_results = results->pdata[0];
    Table *table = document_add_table(document, "trojans-coverage", "Trojans: prediction sets");
    TABLE_ADD_COLUMNS(table, "Method", "Coverage", "Of clean", "Of infected", "Set size");
    table_add_note(table, "At %g%% confidence. The guarantee does not reach unseen families.",
                   100 * report_get_number(first_results, "confidence"));
    for (size_t i = 0; i < G_N_ELEMENTS(splits); i++) {
        if (!json_object_get(first_results, splits[i][0])) {
            continue;
        }
        table_add_group(table, splits[i][1]);
        add_method_rows(
            table, results, splits[i][0],
            (const char *[]){"coverage", "coverage_clean", "coverage_trojan", "set_size", NULL},
            false);
        if (lacks_calibration(first_results, splits[i][0])) {
            table_add_note(table,
                           "%s: a fold has too few calibration designs of a class (under %.0f), "
                           "so that class is in all of the fold's sets.",
                           splits[i][1], report_get_number(first_results, "least_calibration"));
        }
    }
}

// Adds the results of `rtlens eval`.
static void add_eval_table(Document *document, const GPtrArray *results) {
    const json_t *first_results = results->pdata[0];
    Table *table = document_add_table(document, "trojans-assessed", "Trojans: other designs");
    TABLE_ADD_COLUMNS(table, "Method", "AUC", "Brier", "Precision", "Recall", "Coverage",
                      "Set size");
    add_method_rows(
        table, results, "assessed",
        (const char *[]){"auc", "brier", "precision", "recall", "coverage", "set_size", NULL},
        false);
    table_add_note(
        table,
        "%.0f clean and %.0f infected designs. The sets are at %g%% confidence, and their "
        "guarantee does not reach unseen families.",
        report_get_number(first_results, "assessed", "clean"),
        report_get_number(first_results, "assessed", "infected"),
        100 * report_get_number(first_results, "confidence"));
    double located = report_get_number(first_results, "assessed", "located");
    if (isfinite(located)) {
        table_add_note(
            table,
            "A Trojan line is in the top five for %.0f%% of the infected designs that have "
            "a clean version.",
            100 * located);
    }
}

static void add_false_positives(Document *document, const json_t *results) {
    const json_t *flagged = json_object_get(json_object_get(results, "held_out"), "flagged");
    g_autoptr(GString) names = g_string_new(NULL);
    const char *name = NULL;
    json_t *probability = NULL;
    json_object_foreach((json_t *)flagged, name, probability) {
        g_string_append_printf(names, "%s%s (%.2f)", names->len ? ", " : ": ", name,
                               json_number_value(probability));
    }
    if (report_get_number(results, "held_out", "count") > 0) {
        document_add_paragraph(document,
                               "Of %.0f clean IPs that it never learned from, the saved model "
                               "flags %zu%s.",
                               report_get_number(results, "held_out", "count"),
                               json_object_size(flagged), names->str);
    }
}

static void add_tables(Document *document, const GPtrArray *results) {
    bool has_random = json_object_get(results->pdata[0], "random");
    bool has_families = json_object_get(results->pdata[0], "families");
    if (has_random) {
        add_random_table(document, results);
    }
    if (has_families) {
        add_family_table(document, results);
    }
    if (has_random || has_families) {
        add_coverage_table(document, results);
    }
    if (json_object_get(results->pdata[0], "assessed")) {
        add_eval_table(document, results);
    }
    add_false_positives(document, results->pdata[0]);
}

Status report_add_noodle_sections(Document *document, const GPtrArray *groups) {
    for (guint i = 0; i < groups->len; i++) {
        const RunGroup *group = groups->pdata[i];
        g_autoptr(GPtrArray) results = g_ptr_array_new();
        for (guint j = 0; j < group->runs->len; j++) {
            const ReportRun *run = group->runs->pdata[j];
            if (!json_is_object(json_object_get(run->results, "model")) &&
                !json_is_object(json_object_get(run->results, "assessed"))) {
                return error_input("%s: results.json has no \"model\" or \"assessed\" object; "
                                   "expected a Trojan screener's results",
                                   run->directory);
            }
            g_ptr_array_add(results, run->results);
        }
        document_add_section(document, "Trojan screening: %s", group->label);
        if (results->len > 1) {
            document_add_paragraph(document,
                                   "Tables give the mean and standard deviation of %u seeds; "
                                   "figures and flagged IPs are the first seed's.",
                                   results->len);
        }
        add_tables(document, results);
        noodle_add_figures(document, results->pdata[0], "random");
        noodle_add_figures(document, results->pdata[0], "families");
    }
    return STATUS_OK;
}

void noodle_print_results(FILE *stream, const json_t *results) {
    g_autoptr(Document) document = document_new();
    g_autoptr(GPtrArray) results_list = g_ptr_array_new();
    g_autoptr(GString) text = g_string_new(NULL);
    g_ptr_array_add(results_list, (json_t *)results);
    add_tables(document, results_list);
    for (guint i = 0; i < document->items->len; i++) {
        const DocumentItem *item = document->items->pdata[i];
        g_string_append(text, i > 0 ? "\n" : "");
        if (item->table) {
            table_render_markdown(text, item->table);
        } else {
            g_string_append_printf(text, "%s\n", item->text);
        }
    }
    fputs(text->str, stream);
}
