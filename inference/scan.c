#include "inference/scan.h"

#include "datasets/mining/checkout.h"
#include "datasets/mining/revision_sources.h"
#include "inference/scan_gaps.h"
#include "rtl/source/skipped_sources.h"

// Test and vendor directories are not excluded, so that a file cannot evade the scan by its path.
static Status build_circuit(Circuit **circuit, SourceTree *tree, Frontend *frontend,
                            const ScanOptions *options) {
    source_tree_exclude(tree, options->exclude);
    return circuit_build(circuit, tree, frontend);
}

static Status require_logic(const Circuit *circuit, const char *name) {
    return circuit->blocks->len == 0 ? error_input("%s: found no logic to scan", name) : STATUS_OK;
}

static Status read_design(ScanResult *result, Frontend *frontend) {
    const ScanOptions *options = &result->options;
    SourceTree *tree = NULL;
    TRY(checkout_open_all_sources(&tree, options->paths, options->include_directories));
    if (options->list_gaps) {
        unread_add_all(&tree->unread, options->list_gaps);
    }
    TRY(build_circuit(&result->circuit, tree, frontend, options));
    scan_gaps_collect(&result->unread, result->circuit);
    scan_gaps_accept_matching(&result->unread, options->allowed_gaps);
    unread_log_summary(&result->unread);
    return require_logic(result->circuit, options->paths[0]);
}

// Sets *candidates to those that the trusted version lacks, and lists the changes.
static Status review_change(GArray **candidates, ScanResult *result, Frontend *frontend) {
    const ScanOptions *options = &result->options;
    g_autoptr(Repository) repository = NULL;
    g_autoptr(Circuit) old_circuit = NULL;
    SourceTree *tree = NULL;
    TRY(options->trusted_revision
            ? revision_open_sources(&tree, &repository, options->trusted_revision, options->paths)
            : checkout_open_all_sources(&tree, options->trusted_paths,
                                        options->include_directories));
    TRY(build_circuit(&old_circuit, tree, frontend, options));
    TRY(require_logic(old_circuit, options->trusted_revision ? options->trusted_revision
                                                             : options->trusted_paths[0]));
    scan_gaps_accept_trusted(&result->unread, result->circuit, old_circuit);

    g_autoptr(GArray) old_candidates = trojan_find_candidates(old_circuit);
    g_autoptr(TrustedVersion) trusted = trusted_version_new(old_circuit, old_candidates);
    bool is_complete = true;
    g_autoptr(GArray) paths = new_paths_find(&is_complete, result->circuit, trusted);
    result->lacks_paths = !is_complete;
    result->changes = scan_list_changes(result->circuit, trusted, paths);
    *candidates = trojan_compare_candidates(result->circuit, trusted);
    candidates_remove_trusted(*candidates, result->circuit, trusted);
    new_paths_add_candidates(*candidates, paths, result->circuit, trusted);
    return STATUS_OK;
}

// Replaces result->verdict by that of a method other than METHOD_CANDIDATES.
static Status classify_circuit(ScanResult *result, Device *device, const Screener *screener,
                               const GArray *candidates) {
    const ScanOptions *options = &result->options;
    CandidateScorer regression = screener->candidate_scorer;
    regression.has_network = false;
    MethodProbabilities probabilities = {
        .by_method[METHOD_CANDIDATES] = candidate_scorer_score_design(&regression, candidates)};
    g_autoptr(Circuit) circuit = circuit_lower_as_written(result->circuit);
    float branch_features[BRANCH_FEATURE_COUNT];
    g_autoptr(GArray) branches = branches_find(circuit);
    branches_summarize(branch_features, branches);
    g_autoptr(Tape) tape = tape_new(device);
    g_autofree float *features =
        g_new(float, screener_get_columns(screener->config, METHOD_EARLY).count);
    DataflowGraph graph = dataflow_graph_new(circuit);
    Status status = screener_compute_features(features, tape, screener, &graph, branch_features);
    dataflow_graph_clear(&graph);
    TRY(status);
    TRY(screener_predict_probabilities(&probabilities, tape, screener, features));
    Verdict *verdict = &result->verdict;
    verdict->probability = probabilities.by_method[options->method];
    for (int label = 0; label < CLASS_COUNT; label++) {
        verdict->p_values[label] = screener_compute_p_value(
            screener, &probabilities, options->method, label, options->combiner);
        verdict->in_prediction_set[label] =
            conformal_is_in_prediction_set(verdict->p_values[label], options->confidence);
    }
    return STATUS_OK;
}

static void forbid_clean_verdict(Verdict *verdict) {
    verdict->in_prediction_set[CLASS_TROJAN] |= verdict->in_prediction_set[CLASS_CLEAN];
}

// A gap may hide a Trojan in the design, and in the modules of its own file.
static void apply_gaps(ScanResult *result) {
    if (result->unread.count > 0 || result->lacks_paths) {
        forbid_clean_verdict(&result->verdict);
    }
    g_autoptr(GHashTable) files = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < result->unread.count; i++) {
        g_hash_table_add(files, (char *)result->unread.entries[i].file);
    }
    for (guint i = 0; i < result->modules->len; i++) {
        ScanModule *module = &g_array_index(result->modules, ScanModule, i);
        if (result->lacks_paths || g_hash_table_contains(files, module->block->file)) {
            forbid_clean_verdict(&module->verdict);
        }
    }
}

static void describe_calibration(ScanResult *result, const Screener *screener) {
    const ScanOptions *options = &result->options;
    const Calibration *calibration =
        options->method == METHOD_CANDIDATES
            ? screener_get_candidate_calibration(screener, result->mode)
            : &screener->calibrations[options->method];
    for (int label = 0; label < CLASS_COUNT; label++) {
        result->calibration_counts[label] = calibration->scores[label]->len;
    }
    result->min_calibration_count = screener_get_min_calibration_count(
        screener, options->method, options->combiner, options->confidence);
    result->has_change_calibration = calibration == &screener->change_calibration;
}

Status scan_design(ScanResult *result, const ScanOptions *options) {
    *result =
        (ScanResult){.options = *options,
                     .mode = options->trusted_paths || options->trusted_revision ? REVIEW_CHANGE
                                                                                 : REVIEW_DESIGN};
    g_autoptr(Device) device = NULL;
    g_autoptr(Screener) screener = NULL;
    TRY(device_open(&device, DEVICE_CPU, 0)); // the models are too small to benefit from a GPU
    TRY(screener_open(&screener, device, options->model_path));
    TRY(options->baseline_path ? scan_baseline_read(&result->baseline, options->baseline_path)
                               : STATUS_OK);
    // The two versions share the files that did not change.
    g_autoptr(Frontend) frontend = frontend_new(&(FrontendOptions){.defines = options->defines});
    TRY(read_design(result, frontend));
    g_autoptr(GArray) candidates =
        result->mode == REVIEW_DESIGN ? trojan_find_candidates(result->circuit) : NULL;
    TRY(candidates ? STATUS_OK : review_change(&candidates, result, frontend));
    result->verdict = scan_judge_candidates(result, screener, candidates);
    TRY(options->method == METHOD_CANDIDATES
            ? STATUS_OK
            : classify_circuit(result, device, screener, candidates));
    apply_gaps(result);
    describe_calibration(result, screener);
    return STATUS_OK;
}

const UnreadEntry *scan_find_blocking_gap(const ScanResult *result) {
    for (size_t i = 0; result->options.fails_on_gaps && i < result->unread.count; i++) {
        if (!result->unread.entries[i].is_accepted) {
            return &result->unread.entries[i];
        }
    }
    return NULL;
}

void scan_result_clear(ScanResult *result) {
    g_clear_pointer(&result->findings, g_array_unref);
    g_clear_pointer(&result->accepted_findings, g_array_unref);
    g_clear_pointer(&result->modules, g_array_unref);
    g_clear_pointer(&result->changes, g_array_unref);
    g_clear_pointer(&result->baseline, g_hash_table_unref);
    unread_clear(&result->unread);
    g_clear_pointer(&result->circuit, circuit_free);
}
