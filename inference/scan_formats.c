// Formats a scan result as text or JSON. No format claims that a design is clean.
#include "inference/scan.h"

#include "base/log.h"

#include <stdarg.h>

#define CAUTION                                                                                    \
    "A low probability does not show that a design is free of Trojans. The set's guarantee holds " \
    "only for designs like those the model was calibrated on, not for unseen families."

// Returns one sentence per limitation of the result.
static GPtrArray *list_warnings(const ScanResult *result) {
    const ScanOptions *options = &result->options;
    GPtrArray *warnings = g_ptr_array_new_with_free_func(g_free);
    guint min_count = result->min_calibration_count;
    if (result->unread.count > 0) {
        g_autofree char *counts = unread_format_counts(&result->unread);
        g_ptr_array_add(warnings, g_strdup_printf("The design was read only in part, so a Trojan "
                                                  "cannot be ruled out: %s.",
                                                  counts));
    }
    for (int label = 0; label < CLASS_COUNT; label++) {
        if (result->calibration_counts[label] < min_count) {
            g_ptr_array_add(
                warnings, g_strdup_printf("Too few calibration designs to rule out \"%s\" at %g%% "
                                          "confidence: the model has %u, and that needs %u.",
                                          class_names[label], 100 * options->confidence,
                                          result->calibration_counts[label], min_count));
        }
    }
    if (result->lacks_paths) {
        g_ptr_array_add(warnings,
                        g_strdup("The change affects too many outputs to list all new paths, so a "
                                 "Trojan cannot be ruled out; scan each IP by itself."));
    }
    if (result->changes && !result->has_change_calibration) {
        g_ptr_array_add(warnings,
                        g_strdup("Only what differs from the trusted version was weighed; "
                                 "the set was calibrated on whole designs."));
    }
    return warnings;
}

static const char *describe_prediction_set(const bool *in_set) {
    if (in_set[CLASS_CLEAN] == in_set[CLASS_TROJAN]) {
        return in_set[CLASS_CLEAN] ? "{clean, trojan}: undecided"
                                   : "{}: unlike the known designs of either class";
    }
    return in_set[CLASS_CLEAN] ? "{clean}: unlike the known Trojans"
                               : "{trojan}: unlike the known clean designs";
}

static void append_line(GString *text, const char *format, ...) G_GNUC_PRINTF(2, 3);
static void append_line(GString *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = log_sanitize_text(line, "");
    g_string_append_c(g_string_append(text, printable), '\n');
}

static void append_findings(GString *text, const ScanResult *result) {
    for (guint i = 0; i < result->findings->len; i++) {
        const ScanFinding *finding = &g_array_index(result->findings, ScanFinding, i);
        g_autofree char *reasons = g_strjoinv("; ", finding->reasons);
        append_line(text, "%s:%u: %.2f %s: %s [%s]", finding->block->file, finding->line,
                    finding->score, finding->rule, reasons, finding->fingerprint);
    }
    if (result->findings->len == 0) {
        append_line(text, "No place stood out.");
    }
    if (result->baseline) {
        append_line(text, "The baseline accepts %u findings, and has %u entries.",
                    result->accepted_findings->len, g_hash_table_size(result->baseline));
    }
    g_string_append_c(text, '\n');
}

// Lists the modules whose set contains CLASS_TROJAN, as many as there may be findings.
static void append_modules(GString *text, const ScanResult *result) {
    int suspect_count = 0;
    for (guint i = 0; i < result->modules->len; i++) {
        const ScanModule *module = &g_array_index(result->modules, ScanModule, i);
        const bool *in_set = module->verdict.in_prediction_set;
        suspect_count += in_set[CLASS_TROJAN];
        if (in_set[CLASS_TROJAN] &&
            (!result->options.max_findings || suspect_count <= result->options.max_findings)) {
            append_line(text, "module %s: %.2f %s", module->block->module,
                        module->verdict.probability, describe_prediction_set(in_set));
        }
    }
    g_string_append_printf(text, "A Trojan is not ruled out in %d of %u modules.\n\n",
                           suspect_count, result->modules->len);
}

static void append_changes(GString *text, const GArray *changes) {
    for (guint i = 0; i < changes->len; i++) {
        const ScanChange *change = &g_array_index(changes, ScanChange, i);
        append_line(text, "%s:%u: new %s: %s", change->file, change->line,
                    change_kind_names[change->kind], change->description);
    }
    g_string_append(text,
                    changes->len ? "\n" : "No new path, port, state element or constant.\n\n");
}

char *scan_to_text(const ScanResult *result) {
    const Verdict *verdict = &result->verdict;
    GString *text = g_string_new(NULL);
    g_string_append_printf(text, "Probability of a Trojan: %.2f\n", verdict->probability);
    g_string_append_printf(text, "At %g%% confidence: %s (p-values: clean %.3f, trojan %.3f)\n\n",
                           100 * result->options.confidence,
                           describe_prediction_set(verdict->in_prediction_set),
                           verdict->p_values[CLASS_CLEAN], verdict->p_values[CLASS_TROJAN]);
    append_findings(text, result);
    if (result->modules->len > 1) {
        append_modules(text, result);
    }
    if (result->changes) {
        append_changes(text, result->changes);
    }
    g_autoptr(GPtrArray) warnings = list_warnings(result);
    for (guint i = 0; i < warnings->len; i++) {
        g_string_append_printf(text, "%s\n", (const char *)warnings->pdata[i]);
    }
    return g_string_free(g_string_append(text, CAUTION "\n"), FALSE);
}

static json_t *strings_to_json(char *const *strings, guint count) {
    json_t *array = json_array();
    for (guint i = 0; i < count; i++) {
        json_array_append_new(array, json_make_string(strings[i]));
    }
    return array;
}

static json_t *verdict_to_json(const Verdict *verdict) {
    json_t *p_values = json_object();
    json_t *set = json_array();
    for (int label = 0; label < CLASS_COUNT; label++) {
        json_object_set_new(p_values, class_names[label],
                            json_make_number(verdict->p_values[label]));
        if (verdict->in_prediction_set[label]) {
            json_array_append_new(set, json_string(class_names[label]));
        }
    }
    return json_pack("{s:o, s:o, s:o}", "probability", json_make_number(verdict->probability),
                     "p_values", p_values, "set", set);
}

static json_t *modules_to_json(const GArray *modules) {
    json_t *array = json_array();
    for (guint i = 0; i < modules->len; i++) {
        const ScanModule *module = &g_array_index(modules, ScanModule, i);
        json_t *object = json_pack("{s:o, s:o}", "module", json_make_string(module->block->module),
                                   "file", json_make_string(module->block->file));
        json_object_update_new(object, verdict_to_json(&module->verdict));
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *changes_to_json(const GArray *changes) {
    json_t *array = json_array();
    for (guint i = 0; i < changes->len; i++) {
        const ScanChange *change = &g_array_index(changes, ScanChange, i);
        json_array_append_new(
            array, json_pack("{s:s, s:o, s:i, s:o, s:o}", "kind", change_kind_names[change->kind],
                             "file", json_make_string(change->file), "line", (int)change->line,
                             "module", json_make_string(change->module), "description",
                             json_make_string(change->description)));
    }
    return array;
}

json_t *scan_make_summary(const ScanResult *result) {
    g_autoptr(GPtrArray) warnings = list_warnings(result);
    json_t *summary = verdict_to_json(&result->verdict);
    json_object_update_new(
        summary,
        json_pack("{s:f, s:s, s:o, s:s, s:o, s:o*}", "confidence", result->options.confidence,
                  "method", method_names[result->options.method], "warnings",
                  strings_to_json((char *const *)warnings->pdata, warnings->len), "caution",
                  CAUTION, "modules", modules_to_json(result->modules), "changes",
                  result->changes ? changes_to_json(result->changes) : NULL));
    return summary;
}

static json_t *findings_to_json(const GArray *findings) {
    json_t *array = json_array();
    for (guint i = 0; i < findings->len; i++) {
        const ScanFinding *finding = &g_array_index(findings, ScanFinding, i);
        json_t *block = block_to_json(finding->block);
        json_object_update_new(
            block,
            json_pack("{s:i, s:o, s:s, s:o, s:s, s:o*}", "line", (int)finding->line, "score",
                      json_make_number(finding->score), "rule", finding->rule, "reasons",
                      strings_to_json(finding->reasons, g_strv_length(finding->reasons)),
                      "fingerprint", finding->fingerprint, "justification",
                      finding->justification ? json_make_string(finding->justification) : NULL));
        json_array_append_new(array, block);
    }
    return array;
}

json_t *scan_to_json(const ScanResult *result) {
    json_t *summary = scan_make_summary(result);
    json_object_set_new(summary, "findings", findings_to_json(result->findings));
    if (result->baseline) {
        json_object_set_new(summary, "accepted", findings_to_json(result->accepted_findings));
    }
    json_object_set_new(summary, "unread", unread_to_json(&result->unread));
    return summary;
}
