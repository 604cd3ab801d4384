// Turns scored candidates into findings and verdicts, without the lines that a baseline accepts.
#include "inference/scan.h"
#include "trojan/fingerprints.h"

#include <inttypes.h>

// One per scope, as CircuitBlock.module indexes them.
typedef struct {
    const Block *block; // NULL if it has no logic
    float max_logit;
    uint32_t candidate_count;
} ModuleScore;

typedef struct {
    ScanResult *result;
    const Screener *screener;
    const GArray *candidates;
} FindingScorer;

static void clear_finding(void *finding) {
    g_strfreev(((ScanFinding *)finding)->reasons);
}

static GArray *create_finding_array(void) {
    GArray *findings = ARRAY_NEW(ScanFinding);
    g_array_set_clear_func(findings, clear_finding);
    return findings;
}

// The score of each Finding in `lines` is a logit. Adds them to the result, and removes the
// accepted ones from `lines`.
static void report_lines(const FindingScorer *scorer, GArray *lines) {
    ScanResult *result = scorer->result;
    g_autofree uint64_t *fingerprints = findings_compute_fingerprints(result->circuit, lines);
    guint max_count =
        result->options.max_findings ? (guint)result->options.max_findings : G_MAXUINT;
    guint kept_count = 0;
    for (guint i = 0; i < lines->len; i++) {
        Finding line = g_array_index(lines, Finding, i);
        char fingerprint[FINGERPRINT_DIGITS + 1];
        g_snprintf(fingerprint, sizeof fingerprint, "%016" PRIx64, fingerprints[i]);
        const char *justification =
            result->baseline ? g_hash_table_lookup(result->baseline, fingerprint) : NULL;
        if (!justification) {
            g_array_index(lines, Finding, kept_count++) = line;
        }
        if (justification || result->findings->len < max_count) {
            ScanFinding finding = scan_explain_finding(result->circuit, &line, result->changes);
            finding.score = candidate_scorer_compute_probability(
                &scorer->screener->candidate_scorer, line.score, scorer->candidates->len,
                result->mode);
            finding.justification = justification;
            g_strlcpy(finding.fingerprint, fingerprint, sizeof finding.fingerprint);
            array_push(justification ? result->accepted_findings : result->findings, &finding);
        }
    }
    g_array_set_size(lines, kept_count);
}

static int compare_modules(const void *first, const void *second) {
    double a = ((const ScanModule *)first)->verdict.probability;
    double b = ((const ScanModule *)second)->verdict.probability;
    return (a < b) - (a > b);
}

// Returns the highest logit of any module. `empty_logit` is that of a module without candidates.
static float judge_modules(const FindingScorer *scorer, const GArray *lines, float empty_logit) {
    ScanResult *result = scorer->result;
    const Circuit *circuit = result->circuit;
    g_autofree ModuleScore *scores = g_new0(ModuleScore, circuit->module_count);
    for (guint i = 0; i < circuit->blocks->len; i++) {
        const CircuitBlock *block = &g_array_index(circuit->blocks, CircuitBlock, i);
        if (!scores[block->module].block) {
            scores[block->module] = (ModuleScore){&block->block, .max_logit = empty_logit};
        }
    }
    for (guint i = 0; i < scorer->candidates->len; i++) {
        scores[circuit_get_block(circuit,
                                 g_array_index(scorer->candidates, TrojanCandidate, i).cell)
                   ->module]
            .candidate_count++;
    }
    float max_logit = empty_logit;
    for (guint i = 0; i < lines->len; i++) {
        const Finding *line = &g_array_index(lines, Finding, i);
        ModuleScore *module = &scores[circuit_get_block(circuit, line->cell)->module];
        module->max_logit = MAX(module->max_logit, line->score);
        max_logit = MAX(max_logit, line->score);
    }
    result->modules = ARRAY_NEW(ScanModule);
    for (const ModuleScore *module = scores; module < scores + circuit->module_count; module++) {
        if (module->block) {
            array_push(result->modules,
                       &(ScanModule){module->block,
                                     screener_compute_verdict(scorer->screener, module->max_logit,
                                                              module->candidate_count, result->mode,
                                                              result->options.confidence)});
        }
    }
    g_array_sort(result->modules, compare_modules);
    return max_logit;
}

Verdict scan_judge_candidates(ScanResult *result, const Screener *screener,
                              const GArray *candidates) {
    FindingScorer scorer = {result, screener, candidates};
    result->findings = create_finding_array();
    result->accepted_findings = create_finding_array();
    g_autofree float *logits =
        candidate_scorer_compute_logits(&screener->candidate_scorer, candidates, result->mode);
    g_autoptr(GArray) lines = findings_rank(result->circuit, candidates, logits, G_MAXINT);
    bool needs_all_lines = result->baseline || !result->options.max_findings;
    g_autoptr(GArray) reported_lines =
        needs_all_lines
            ? g_array_ref(lines)
            : findings_rank(result->circuit, candidates, logits, result->options.max_findings);
    report_lines(&scorer, reported_lines);
    float max_logit = judge_modules(&scorer, lines, logits[candidates->len]);
    return screener_compute_verdict(screener, max_logit, candidates->len, result->mode,
                                    result->options.confidence);
}
