#include "trainer/classifier/metrics.h"
#include "trainer/trojan/scorer/examples.h"
#include "trainer/trojan/scorer/task.h"

constexpr double CONFIDENCE = 0.95; // scan's default

static const char *const mode_names[] = {"designs", "changes"};
static const struct {
    const char *name;
    uint32_t max_line_count;
} size_groups[] = {{"under_1000_lines", 999},
                   {"under_5000_lines", 4999},
                   {"under_15000_lines", 14999},
                   {"more_lines", UINT32_MAX}};

typedef struct {
    const ScorerExample *example;
    Verdict verdict;
    bool is_located; // its top candidate is the Trojan's
} Outcome;

// A row of the results: the examples that pass every filter.
typedef struct {
    int label, source; // -1 for any
    uint32_t min_line_count, max_line_count;
} OutcomeGroup;

static bool is_in_group(const ScorerExample *example, OutcomeGroup group) {
    return (group.label < 0 || example->is_infected == group.label) &&
           (group.source < 0 || (int)example->source == group.source) &&
           example->line_count >= group.min_line_count &&
           example->line_count <= group.max_line_count;
}

// The AUC is that of the group's Trojans against all clean examples.
static void add_group(json_t *groups, const char *name, const GArray *outcomes,
                      OutcomeGroup group) {
    g_autoptr(GArray) probabilities = ARRAY_NEW(float);
    g_autoptr(GArray) classes = ARRAY_NEW(int32_t);
    double count = 0;
    double flagged = 0;
    double covered = 0;
    double undecided = 0;
    double located = 0;
    for (guint i = 0; i < outcomes->len; i++) {
        const Outcome *outcome = &g_array_index(outcomes, Outcome, i);
        const bool *in_set = outcome->verdict.in_prediction_set;
        bool is_member = is_in_group(outcome->example, group);
        if (is_member || !outcome->example->is_infected) {
            array_push(probabilities, &(float){(float)outcome->verdict.probability});
            array_push(classes, &(int32_t){outcome->example->is_infected});
        }
        count += is_member;
        flagged += is_member && outcome->verdict.probability >= TROJAN_FLAG_THRESHOLD;
        covered += is_member && in_set[outcome->example->is_infected];
        undecided += is_member && in_set[CLASS_CLEAN] == in_set[CLASS_TROJAN];
        located += is_member && outcome->is_located;
    }
    if (count > 0) {
        double auc = metrics_compute_auc((Predictions){(const float *)probabilities->data,
                                                       (const int32_t *)classes->data,
                                                       (int)classes->len, 1});
        json_object_set_new(
            groups, name,
            json_pack("{s:i, s:o, s:f, s:f, s:f, s:o}", "count", (int)count, "auc",
                      json_make_number(auc), "flagged", flagged / count, "coverage",
                      covered / count, "undecided", undecided / count, "located",
                      group.label == CLASS_TROJAN ? json_real(located / count) : json_null()));
    }
}

static json_t *summarize_outcomes(const GArray *outcomes) {
    json_t *groups = json_object();
    add_group(groups, "clean", outcomes, (OutcomeGroup){CLASS_CLEAN, -1, 0, UINT32_MAX});
    for (size_t i = 0; i < G_N_ELEMENTS(size_groups); i++) {
        add_group(groups, size_groups[i].name, outcomes,
                  (OutcomeGroup){CLASS_CLEAN, -1, i ? size_groups[i - 1].max_line_count + 1 : 0,
                                 size_groups[i].max_line_count});
    }
    add_group(groups, "trojan", outcomes, (OutcomeGroup){CLASS_TROJAN, -1, 0, UINT32_MAX});
    for (int source = 0; source < SOURCE_COUNT; source++) {
        add_group(groups, example_source_names[source], outcomes,
                  (OutcomeGroup){CLASS_TROJAN, source, 0, UINT32_MAX});
    }
    return groups;
}

static Outcome judge_example(GString *lines, const Screener *screener,
                             const ScorerExample *example) {
    const ScoreNetwork *network = &screener->candidate_scorer.network;
    float logit = scorer_example_compute_logit(network, example, example->rows->len);
    Outcome outcome = {example,
                       screener_compute_verdict(screener, logit, example->candidate_count,
                                                example->mode, CONFIDENCE),
                       scorer_example_compute_logit(network, example, example->positive_count) ==
                           logit};
    g_autoptr(json_t) line = json_pack(
        "{s:s, s:s, s:s, s:o, s:b, s:i, s:f, s:o*}", "split", scorer_split_names[example->split],
        "mode", mode_names[example->mode], "source", example_source_names[example->source],
        "design", json_make_string(example->name), "infected", example->is_infected, "lines",
        (int)example->line_count, "probability", outcome.verdict.probability, "logic",
        example->logic ? json_make_string(example->logic) : NULL);
    json_append_line(lines, line);
    return outcome;
}

json_t *scorer_evaluate(GString *lines, const Screener *screener, const GArray *examples,
                        ScorerSplit split) {
    json_t *metrics = json_object();
    for (ReviewMode mode = 0; mode < REVIEW_MODE_COUNT; mode++) {
        g_autoptr(GArray) outcomes = ARRAY_NEW(Outcome);
        for (guint i = 0; i < examples->len; i++) {
            const ScorerExample *example = &g_array_index(examples, ScorerExample, i);
            if (example->split == split && example->mode == mode) {
                Outcome outcome = judge_example(lines, screener, example);
                array_push(outcomes, &outcome);
            }
        }
        json_object_set_new(metrics, mode_names[mode], summarize_outcomes(outcomes));
    }
    // The figure that a sweep shows.
    json_object_set(
        metrics, "auc",
        json_object_get(json_object_get(json_object_get(metrics, "designs"), "trojan"), "auc"));
    return metrics;
}

static void print_groups(FILE *stream, const char *split_name, const char *mode_name,
                         json_t *groups) {
    static const char *const columns[] = {"auc", "flagged", "coverage", "undecided", "located"};
    fprintf(stream, "\n%-10s %-10s %6s %9s %9s %9s %9s %9s\n", split_name, mode_name, "count",
            "AUC", columns[1], columns[2], columns[3], columns[4]);
    const char *name = NULL;
    json_t *group = NULL;
    json_object_foreach(groups, name, group) {
        bool is_total = g_strv_contains(class_names, name);
        fprintf(stream, "%s%-*s %6d", is_total ? "" : "  ", is_total ? 21 : 19, name,
                (int)json_integer_value(json_object_get(group, "count")));
        for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
            const json_t *value = json_object_get(group, columns[i]);
            fprintf(stream, json_is_number(value) ? " %9.3f" : "          ",
                    json_number_value(value));
        }
        fputc('\n', stream);
    }
}

void scorer_print_results(FILE *stream, const json_t *results) {
    for (ScorerSplit split = SCORER_VALIDATION; split < SCORER_SPLIT_COUNT; split++) {
        for (ReviewMode mode = 0; mode < REVIEW_MODE_COUNT; mode++) {
            json_t *groups = json_object_get(json_object_get(results, scorer_split_names[split]),
                                             mode_names[mode]);
            if (json_object_size(groups) > 0) {
                print_groups(stream, scorer_split_names[split], mode_names[mode], groups);
            }
        }
    }
}
