// Formats a scan result as SARIF 2.1.0.
#include "datasets/mining/checkout.h"
#include "inference/scan.h"

constexpr double MIN_SARIF_SCORE = 0.1; // SARIF viewers treat every result as an alert

// Code hosts resolve a relative URI against the repository's root. `line` is 0 for a whole file.
static json_t *make_sarif_location(const char *file, uint32_t line) {
    g_autofree char *repository_path = checkout_find_relative_path(file);
    const char *path = repository_path ? repository_path : file;
    path += g_str_has_prefix(path, "./") ? 2 : 0;
    g_autofree char *escaped = g_uri_escape_string(path, "/", FALSE);
    g_autofree char *uri = g_strconcat(g_path_is_absolute(path) ? "file://" : "", escaped, NULL);
    return json_pack("{s:{s:{s:s}, s:o*}}", "physicalLocation", "artifactLocation", "uri", uri,
                     "region", line ? json_pack("{s:i}", "startLine", (int)line) : NULL);
}

static json_t *make_sarif_invocation(const ScanResult *result) {
    json_t *notifications = json_array();
    for (size_t i = 0; i < result->unread.count; i++) {
        const UnreadEntry *entry = &result->unread.entries[i];
        const char *level = result->options.fails_on_gaps ? "error" : "warning";
        json_array_append_new(notifications,
                              json_pack("{s:s, s:{s:o}, s:[o]}", "level",
                                        entry->is_accepted ? "note" : level, "message", "text",
                                        json_make_string(entry->reason), "locations",
                                        make_sarif_location(entry->file, entry->line)));
    }
    return json_pack("{s:b, s:o}", "executionSuccessful", !scan_find_blocking_gap(result),
                     "toolExecutionNotifications", notifications);
}

static void add_sarif_results(json_t *results, const GArray *findings) {
    for (guint i = 0; i < findings->len; i++) {
        const ScanFinding *finding = &g_array_index(findings, ScanFinding, i);
        if (finding->score < MIN_SARIF_SCORE) {
            continue;
        }
        g_autofree char *reasons = g_strjoinv("; ", finding->reasons);
        json_t *suppressions =
            finding->justification
                ? json_pack("[{s:s, s:s, s:o}]", "kind", "external", "status", "accepted",
                            "justification", json_make_string(finding->justification))
                : NULL;
        json_array_append_new(
            results,
            json_pack("{s:s, s:s, s:f, s:{s:o}, s:[o], s:{s:s}, s:o*}", "ruleId", finding->rule,
                      "level", finding->score >= TROJAN_FLAG_THRESHOLD ? "warning" : "note", "rank",
                      100.0 * finding->score, "message", "text", json_make_string(reasons),
                      "locations", make_sarif_location(finding->block->file, finding->line),
                      "partialFingerprints", "rtlens/v1", finding->fingerprint, "suppressions",
                      suppressions));
    }
}

json_t *scan_to_sarif(const ScanResult *result) {
    json_t *rules = json_array();
    for (const ScanRule *rule = scan_rules; rule->id; rule++) {
        json_array_append_new(rules, json_pack("{s:s, s:{s:s}}", "id", rule->id, "shortDescription",
                                               "text", rule->description));
    }
    json_t *results = json_array();
    add_sarif_results(results, result->findings);
    add_sarif_results(results, result->accepted_findings);
    return json_pack("{s:s, s:s, s:[{s:{s:{s:s, s:s, s:o}}, s:[o], s:o, s:o}]}", "$schema",
                     "https://json.schemastore.org/sarif-2.1.0.json", "version", "2.1.0", "runs",
                     "tool", "driver", "name", "rtlens", "version", RTLENS_VERSION, "rules", rules,
                     "invocations", make_sarif_invocation(result), "results", results, "properties",
                     scan_make_summary(result));
}
