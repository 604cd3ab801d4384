#include "reporting/ablation.h"

#include "reporting/factors.h"
#include "reporting/locator.h"

#include <string.h>

enum { MAX_FACTOR_COLUMNS = 8, MAX_HEADING_KEYS = 3 };

typedef struct {
    GPtrArray *rows;   // of RankerScores: the model of each group
    GPtrArray *groups; // of RunGroup, in the same order
    GPtrArray *factors;
    guint reference; // index into `rows`
} Ablation;

static void ablation_clear(Ablation *ablation) {
    g_ptr_array_unref(ablation->groups);
    g_ptr_array_unref(ablation->factors);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Ablation, ablation_clear)

static bool matches_assignment(const RunGroup *group, const char *assignment) {
    g_auto(GStrv) parts = g_strsplit(assignment, "=", 2);
    if (g_strv_length(parts) < 2) {
        return false;
    }
    g_autofree char *value = factors_format_setting(group, parts[0]);
    char *end = NULL;
    double number = g_ascii_strtod(parts[1], &end);
    g_autofree char *normalized = g_strdup_printf("%.15g", number); // 1e-3 matches 0.001
    return *value && (g_str_equal(value, parts[1]) ||
                      (end != parts[1] && !*end && g_str_equal(value, normalized)));
}

// Each word of `reference` is KEY=VALUE, or the variant with which the group's name starts.
static bool matches_words(const RunGroup *group, const char *reference) {
    g_auto(GStrv) words = g_strsplit(reference, " ", -1);
    g_autofree char *variant = g_strndup(group->name, strcspn(group->name, " "));
    bool matches = *words != NULL;
    for (char **word = words; *word; word++) {
        matches &= g_str_equal(*word, variant) || matches_assignment(group, *word);
    }
    return matches;
}

// Without a match, the reference is the first row that is nearest to the default settings.
static Status select_reference(bool *is_reference_used, Ablation *ablation, const char *reference) {
    const RunGroup *match = NULL;
    for (int by_words = 0; reference && !match && by_words < 2; by_words++) {
        for (guint i = 0; i < ablation->groups->len; i++) {
            const RunGroup *group = ablation->groups->pdata[i];
            if (by_words ? !matches_words(group, reference)
                         : !g_str_equal(group->label, reference)) {
                continue;
            }
            if (match) {
                return error_input("--reference '%s' matches both '%s' and '%s'; add KEY=VALUE, "
                                   "separated by a space",
                                   reference, match->label, group->label);
            }
            match = group;
            ablation->reference = i;
        }
    }
    *is_reference_used |= match != NULL;
    guint min_count = G_MAXUINT;
    for (guint i = 0; !match && i < ablation->groups->len; i++) {
        guint count = factors_count_changed_keys(ablation->factors, ablation->groups->pdata[i]);
        ablation->reference = count < min_count ? i : ablation->reference;
        min_count = MIN(count, min_count);
    }
    return STATUS_OK;
}

static char *format_heading(const Factor *factor) {
    return factor->keys->len > MAX_HEADING_KEYS
               ? g_strdup_printf("%s and %u more", (const char *)factor->keys->pdata[0],
                                 factor->keys->len - 1)
               : g_strjoinv(", ", (char **)factor->keys->pdata);
}

// A sweep without variants names its rows by their factors, so the names would only repeat them.
static bool needs_name_column(const Ablation *ablation) {
    bool has_variant = false;
    for (guint i = 0; i < ablation->groups->len; i++) {
        const RunGroup *group = ablation->groups->pdata[i];
        has_variant |=
            group->label[strcspn(group->label, " =")] != '=' || strchr(group->label, '(');
    }
    return has_variant || ablation->factors->len == 0 ||
           ablation->factors->len > MAX_FACTOR_COLUMNS;
}

static void add_comparison_columns(Table *table) {
    TABLE_ADD_COLUMNS(table, "MRR change", "p (MRR)", "MAP change", "p (MAP)");
}

static void fill_variant_table(Table *table, const Ablation *ablation) {
    guint factor_count = ablation->factors->len <= MAX_FACTOR_COLUMNS ? ablation->factors->len : 0;
    bool has_names = needs_name_column(ablation);
    TABLE_ADD_COLUMNS(table, has_names ? "Variant" : NULL);
    for (guint i = 0; i < factor_count; i++) {
        g_autofree char *heading = format_heading(ablation->factors->pdata[i]);
        TABLE_ADD_COLUMNS(table, heading);
    }
    TABLE_ADD_COLUMNS(table, "Runs", "MRR", "MAP");
    add_comparison_columns(table);
    for (guint position = 0; position < ablation->rows->len; position++) {
        guint row =
            position == 0 ? ablation->reference : position - (position <= ablation->reference);
        const RankerScores *pair[] = {ablation->rows->pdata[row],
                                      ablation->rows->pdata[ablation->reference]};
        table_add_row(table, position == 0 ? ROW_STRONG : ROW_PLAIN);
        if (has_names) {
            table_add_text(table, "%s", pair[0]->group->label);
        }
        for (guint i = 0; i < factor_count; i++) {
            const Factor *factor = ablation->factors->pdata[i];
            table_add_text(table, "%s", (const char *)factor->values->pdata[row]);
        }
        report_add_metric_cells(table, pair[0], METRIC_MAP + 1);
        for (Metric metric = METRIC_MRR; position > 0 && metric <= METRIC_MAP; metric++) {
            report_add_comparison_cells(table, scores_compare(pair, 2, metric));
        }
    }
    table_add_note(table, "Changes are from the first row, paired by request.");
    table_add_note(table, PAIRED_TEST_NOTE);
}

// Returns a key that is equal for rows that agree on every factor except `excluded`.
static char *make_match_key(const Ablation *ablation, const Factor *excluded, guint row) {
    GString *key = g_string_new(NULL);
    for (guint i = 0; i < ablation->factors->len; i++) {
        const Factor *factor = ablation->factors->pdata[i];
        g_string_append_printf(key, "%u ", factor == excluded ? 0 : factor->levels[row]);
    }
    return g_string_free(key, FALSE);
}

// Returns, alternating, each row at `level` of `factor` and the row that differs from it only in
// having the reference's level.
static GPtrArray *list_matched_pairs(const Ablation *ablation, const Factor *factor, guint level) {
    g_autoptr(GHashTable) controls = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint row = 0; row < ablation->rows->len; row++) {
        if (factor->levels[row] == factor->levels[ablation->reference]) {
            g_hash_table_insert(controls, make_match_key(ablation, factor, row),
                                ablation->rows->pdata[row]);
        }
    }
    GPtrArray *terms = g_ptr_array_new();
    for (guint row = level; row < ablation->rows->len; row++) {
        g_autofree char *key =
            factor->levels[row] == level ? make_match_key(ablation, factor, row) : NULL;
        RankerScores *control = key ? g_hash_table_lookup(controls, key) : NULL;
        if (control) {
            g_ptr_array_add(terms, ablation->rows->pdata[row]);
            g_ptr_array_add(terms, control);
        }
    }
    return terms;
}

static void add_effect_row(Table *table, const Ablation *ablation, const Factor *factor,
                           guint level) {
    g_autoptr(GPtrArray) terms = list_matched_pairs(ablation, factor, level);
    if (terms->len == 0) {
        return;
    }
    g_autofree char *heading = format_heading(factor);
    double pair_count = terms->len / 2.0;
    table_add_row(table, ROW_PLAIN);
    table_add_text(table, "%s", heading);
    table_add_text(table, "%s", (const char *)factor->values->pdata[ablation->reference]);
    table_add_text(table, "%s", (const char *)factor->values->pdata[level]);
    table_add_number(table, pair_count, 0);
    for (Metric metric = METRIC_MRR; metric <= METRIC_MAP; metric++) {
        PairedComparison effect =
            scores_compare((const RankerScores *const *)terms->pdata, terms->len, metric);
        Estimate sum = effect.difference;
        effect.difference =
            (Estimate){sum.value / pair_count, NAN, sum.low / pair_count, sum.high / pair_count};
        report_add_comparison_cells(table, effect);
    }
}

static void fill_effect_table(Table *table, const Ablation *ablation) {
    TABLE_ADD_COLUMNS(table, "Factor", "From", "To", "Pairs");
    add_comparison_columns(table);
    for (guint i = 0; i < ablation->factors->len; i++) {
        const Factor *factor = ablation->factors->pdata[i];
        for (guint row = 0; row < ablation->rows->len; row++) {
            if (factor->levels[row] == row && row != factor->levels[ablation->reference]) {
                add_effect_row(table, ablation, factor, row);
            }
        }
    }
    table_add_note(table, "An effect is the mean change over all pairs of variants that differ in "
                          "that factor alone. A value with no such pair has no row.");
    table_add_note(table, PAIRED_TEST_NOTE);
}

static Status add_ablation(bool *is_reference_used, Document *document, const char *scope,
                           GPtrArray *rows, const char *reference) {
    g_auto(Ablation) ablation = {.rows = rows, .groups = g_ptr_array_new()};
    for (guint i = 0; i < rows->len; i++) {
        g_ptr_array_add(ablation.groups, (RunGroup *)((const RankerScores *)rows->pdata[i])->group);
    }
    ablation.factors = factors_find(ablation.groups);
    TRY(select_reference(is_reference_used, &ablation, reference));
    g_autofree char *variant_title = g_strconcat(scope, ": ablation", NULL);
    g_autofree char *effect_title = g_strconcat(scope, ": effects", NULL);
    fill_variant_table(document_add_table(document, variant_title, variant_title), &ablation);
    if (ablation.factors->len > 0 && ablation.factors->len <= MAX_FACTOR_COLUMNS) {
        fill_effect_table(document_add_table(document, effect_title, effect_title), &ablation);
    }
    return STATUS_OK;
}

static char *get_parent_directory(const RunGroup *group) {
    g_autofree char *path =
        g_canonicalize_filename(((const ReportRun *)group->runs->pdata[0])->directory, NULL);
    return g_path_get_dirname(path);
}

Status report_add_ablations(bool *is_reference_used, Document *document,
                            const DatasetScores *dataset_scores, const char *reference) {
    for (int split = SPLIT_TEST; split >= 0; split--) {
        g_autoptr(GPtrArray) directories = g_ptr_array_new_with_free_func(g_free);
        g_autoptr(GHashTable) rows_by_directory =
            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
        for (guint i = 0; i < dataset_scores->scores->len; i++) {
            RankerScores *scores = dataset_scores->scores->pdata[i];
            if (scores->split != (Split)split || scores->group->is_anonymized ||
                !scores->group->settings || !g_str_equal(scores->ranker, "model")) {
                continue;
            }
            g_autofree char *directory = get_parent_directory(scores->group);
            GPtrArray *rows = g_hash_table_lookup(rows_by_directory, directory);
            if (!rows) {
                rows = g_ptr_array_new();
                g_hash_table_insert(rows_by_directory, directory, rows);
                g_ptr_array_add(directories, g_steal_pointer(&directory));
            }
            g_ptr_array_add(rows, scores);
        }
        for (guint i = 0; i < directories->len; i++) {
            GPtrArray *rows = g_hash_table_lookup(rows_by_directory, directories->pdata[i]);
            g_autofree char *name = g_filename_display_basename(directories->pdata[i]);
            g_autofree char *scope = g_strjoin(", ", name, split_names[split], NULL);
            TRY(rows->len > 1 ? add_ablation(is_reference_used, document, scope, rows, reference)
                              : STATUS_OK);
        }
    }
    return STATUS_OK;
}
