#include "datasets/mining/filter_counts.h"

#include "base/log.h"

static const struct {
    const char *key, *description;
} reasons[FILTER_REASON_COUNT] = {
    [FILTER_MERGE] = {"merge", "merges"},
    [FILTER_NO_PARENT] = {"no_parent", "no parent: a root commit, or a shallow clone's oldest"},
    [FILTER_NO_RTL] = {"no_rtl", "no mined RTL file changed (paths, exclude, skip)"},
    [FILTER_TOO_MANY_IPS] = {"many_ips", "too many IPs touched (max_ips)"},
    [FILTER_CHORE] = {"chore", "the subject names a chore (chores)"},
    [FILTER_SHORT_MESSAGE] = {"short_message", "too few words (min_words)"},
    [FILTER_MISSING_OBJECTS] = {"missing_objects", "files missing from the repository"},
    [FILTER_UNREADABLE] = {"unreadable", "could not be read"},
    [FILTER_TOO_FEW_CANDIDATES] = {"few_candidates",
                                   "too few blocks in the parent (min_candidates)"},
    [FILTER_NO_BLOCK_CHANGED] = {"no_block_changed", "no block changed (kinds)"},
    [FILTER_ONLY_ADDS] = {"only_adds", "only adds blocks"},
    [FILTER_TOO_MANY_RELEVANT] = {"many_answers", "too many blocks changed (max_answers)"},
    [FILTER_UNPARSED] = {"unparsed", "a changed file was only partially parsed (hunks)"},
    [FILTER_UNMAPPED_HUNK] = {"unmapped_hunk", "a hunk is outside every block (hunks)"},
    [FILTER_NO_HUNK] = {"no_hunk", "no code changed in an existing file"},
    [FILTER_TOO_MANY_HUNKS] = {"many_hunks", "too many hunks (max_hunks)"},
    [FILTER_REJECTED] = {"refused", "the endpoint rejected the message"},
    [FILTER_UNANSWERED] = {"unanswered",
                           "every attempt failed (llm.attempts); the same command retries them"},
    [FILTER_MALFORMED] = {"malformed", "the reply does not match the JSON schema"},
    [FILTER_NON_FUNCTIONAL] = {"non_functional", "labeled non-functional"},
    [FILTER_UNCLEAR] = {"unclear", "labeled unclear"},
    [FILTER_LOW_CONFIDENCE] = {"low_confidence", "confidence too low (llm.min_confidence)"},
    [FILTER_NO_SUMMARY] = {"no_summary", "the old and new behavior are empty or equal"},
    [FILTER_UNSUPPORTED] = {"unsupported",
                            "the reply has names absent from the message (llm.max_unsupported)"},
    [FILTER_DUPLICATE] = {"duplicate",
                          "the commit or its diff is in another repository of the corpus"},
    [FILTER_KEPT] = {"kept", "kept"},
};

const char *filter_reason_get_description(FilterReason reason) {
    return reasons[reason].description;
}

json_t *filter_counts_report(const FilterCounts *counts) {
    json_t *commits = json_object();
    json_t *changes = json_object();
    log_info("%8s %8s  (a change is one commit's diff of one IP)", "commits", "changes");
    for (FilterReason reason = 0; reason < FILTER_REASON_COUNT; reason++) {
        json_object_set_new(commits, reasons[reason].key,
                            json_integer(counts->commit_counts[reason]));
        json_object_set_new(changes, reasons[reason].key,
                            json_integer(counts->change_counts[reason]));
        if (counts->commit_counts[reason] + counts->change_counts[reason] > 0 ||
            reason == FILTER_KEPT) {
            log_info("%8u %8u  %s", counts->commit_counts[reason], counts->change_counts[reason],
                     reasons[reason].description);
        }
    }
    uint32_t add_only_count = counts->change_counts[FILTER_ONLY_ADDS];
    uint32_t block_change_count = 0;
    for (FilterReason reason = FILTER_ONLY_ADDS; reason < FILTER_REASON_COUNT; reason++) {
        block_change_count += counts->change_counts[reason];
    }
    double add_only_fraction = add_only_count > 0 ? (double)add_only_count / block_change_count : 0;
    if (add_only_count > 0) {
        log_info("%.1f%% of the changes to blocks only add blocks, and so have no relevant block",
                 100 * add_only_fraction);
    }
    return json_pack("{s:o, s:o, s:f}", "commits", commits, "changes", changes, "only_adds_share",
                     add_only_fraction);
}

json_t *filter_counts_report_sites(const FilterCounts *counts) {
    json_t *changes = json_object();
    log_info("%17s  as site requests, of the changes whose message is kept", "changes");
    for (FilterReason reason = 0; reason < FILTER_REASON_COUNT; reason++) {
        uint32_t count = counts->site_counts[reason];
        json_object_set_new(changes, reasons[reason].key, json_integer(count));
        if (reason > FILTER_SHORT_MESSAGE && (count > 0 || reason == FILTER_KEPT)) {
            log_info("%17u  %s", count, reasons[reason].description);
        }
    }
    return changes;
}

static json_t *report_split(Split split, const Request *requests, const uint32_t *candidate_counts,
                            uint32_t request_count) {
    g_autoptr(GHashTable) seen_ips = g_hash_table_new(g_str_hash, g_str_equal);
    json_t *ips = json_array();
    uint32_t split_size = 0;
    double mean_candidates = 0;
    double mean_relevant = 0;
    for (uint32_t i = 0; i < request_count; i++) {
        if (requests[i].split != split) {
            continue;
        }
        split_size++;
        mean_candidates += candidate_counts[i];
        mean_relevant += requests[i].relevant_count;
        if (g_hash_table_add(seen_ips, (gpointer)requests[i].ip)) {
            json_array_append_new(ips, json_make_string(requests[i].ip));
        }
    }
    mean_candidates /= MAX(split_size, 1);
    mean_relevant /= MAX(split_size, 1);
    log_info("%-10s %8u %5zu %15.0f %13.1f", split_names[split], split_size, json_array_size(ips),
             mean_candidates, mean_relevant);
    return json_pack("{s:I, s:f, s:f, s:o}", "requests", (json_int_t)split_size, "mean_candidates",
                     mean_candidates, "mean_answers", mean_relevant, "ips", ips);
}

json_t *filter_counts_report_splits(const Request *requests, const uint32_t *candidate_counts,
                                    uint32_t request_count) {
    json_t *splits = json_object();
    log_info("%-10s %8s %5s %15s %13s", "split", "requests", "IPs", "mean candidates",
             "mean relevant");
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        json_object_set_new(splits, split_names[split],
                            report_split(split, requests, candidate_counts, request_count));
    }
    return splits;
}
