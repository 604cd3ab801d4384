// Labeled designs and changes, reduced to their candidates' features.
#pragma once

#include "models/trojan/screener.h"
#include "trainer/loop.h"
#include "trainer/task.h"
#include "trojan/candidate_diff.h"

typedef enum { SCORER_TRAIN, SCORER_VALIDATION, SCORER_TEST, SCORER_SPLIT_COUNT } ScorerSplit;
extern const char *const scorer_split_names[];

typedef struct {
    RunSettings run;
    char *base; // the screener that supplies NOODLE's parts; "" for the built-in one
    char **hosts[SCORER_SPLIT_COUNT];
    char **classes[SCORER_SPLIT_COUNT];  // no SCORER_TRAIN entry: the others train
    char **families[SCORER_SPLIT_COUNT]; // likewise
    char *trust_hub_directory, *iccad_directory;
    char **iccad_cores;
    int variant_count, file_count, commit_counts[SCORER_SPLIT_COUNT];
    bool scores_test;
    double real_weight;
    double false_positive_rates[REVIEW_MODE_COUNT];
    double margins[REVIEW_MODE_COUNT];
    double size_weight;
    Schedule schedule;
} ScorerSettings;

typedef enum {
    SOURCE_HOST,           // a clean design or an ordinary commit
    SOURCE_GENERATED,      // a variant, of classes that train
    SOURCE_HELD_OUT_CLASS, // a variant, of a class that no earlier split has
    SOURCE_TRUST_HUB,
    SOURCE_ICCAD,
    SOURCE_COUNT
} ExampleSource;
extern const char *const example_source_names[];

typedef struct {
    char *name;
    char *logic; // what the generator inserted, or NULL
    ScorerSplit split;
    ExampleSource source;
    ReviewMode mode;
    bool is_infected;
    uint32_t line_count, candidate_count;
    // Of float[SCORER_INPUT_SIZE], distinct. The first `positive_count` are the Trojan's.
    GArray *rows;
    uint32_t positive_count;
} ScorerExample;

// Returns an empty array of ScorerExample.
GArray *scorer_examples_new(void);
// These append an example that copies the names and labels of `prototype`.
void scorer_examples_add_clean(GArray *examples, ScorerExample prototype, const Circuit *circuit,
                               const GArray *candidates);
void scorer_examples_add_change(GArray *examples, ScorerExample prototype, const Circuit *circuit,
                                const TrustedVersion *trusted);
// Appends the infected `circuit` as a whole design, and as a change of `clean`.
void scorer_examples_add_infected(GArray *examples, ScorerExample prototype, const Circuit *circuit,
                                  const TrustedVersion *clean);

// host_examples.c
Status scorer_check_classes(const ScorerSettings *settings);
Status scorer_collect_host_examples(GArray *examples, const ScorerSettings *settings);
// real_examples.c
Status scorer_collect_real_examples(GArray *examples, const ScorerSettings *settings);

// fit.c: trains on the training split, then sets the thresholds and the calibration of `screener`
// from the validation split.
Status scorer_fit(Screener *screener, const GArray *examples, const ScorerSettings *settings,
                  const LoopContext *context);
// Returns the highest logit among the first `row_count` rows of `example`.
float scorer_example_compute_logit(const ScoreNetwork *network, const ScorerExample *example,
                                   uint32_t row_count);

// metrics.c: returns the metrics of `split`, and appends a JSON line per example to `lines`.
json_t *scorer_evaluate(GString *lines, const Screener *screener, const GArray *examples,
                        ScorerSplit split);
