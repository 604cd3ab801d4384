// The Trojan screener: the candidate scorer, NOODLE's classifiers, and their conformal calibration.
#pragma once

#include "models/common/feature_network.h"
#include "models/trojan/candidate_scorer.h"
#include "models/trojan/conformal.h"
#include "models/trojan/dataflow_encoder.h"
#include "trojan/branches.h"

typedef enum {
    METHOD_GRAPH, // the first three methods each have a CNN
    METHOD_TABULAR,
    METHOD_EARLY,
    METHOD_LATE,
    METHOD_NOODLE, // the one of the four above with the lowest validation Brier score
    METHOD_CANDIDATES,
    METHOD_JOINT, // the mean of METHOD_NOODLE and the logistic regression on candidates
    METHOD_COUNT
} ScreenerMethod;
enum { CNN_COUNT = METHOD_LATE };
extern const char *const method_names[]; // NULL-terminated

typedef struct {
    GraphNetworkConfig graph;
    int channel_count, hidden_size; // of the CNNs
    double dropout;
} ScreenerConfig;

typedef struct {
    ScreenerConfig config;
    CandidateScorer candidate_scorer;
    DataflowEncoder encoder;
    FeatureNetwork *cnns[CNN_COUNT];
    ScreenerMethod best_method;
    Calibration calibrations[METHOD_COUNT];
    Calibration
        change_calibration; // of METHOD_CANDIDATES in REVIEW_CHANGE; empty without a network
} Screener;

// The weights are left uninitialized.
Status screener_new(Screener **out, Device *device, ScreenerConfig config);
void screener_free(Screener *screener);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Screener, screener_free)

// A design's feature vector is its graph embedding followed by its branch features. Returns the
// columns that the CNN of `method` reads.
Span screener_get_columns(ScreenerConfig config, ScreenerMethod method);
Status screener_compute_features(float *features, Tape *tape, const Screener *screener,
                                 const DataflowGraph *graph, const float *branch_features);

// The Trojan probability that each method predicts.
typedef struct {
    float by_method[METHOD_COUNT];
} MethodProbabilities;

// Requires the METHOD_CANDIDATES entry of `probabilities`, and fills in the others.
Status screener_predict_probabilities(MethodProbabilities *probabilities, Tape *tape,
                                      const Screener *screener, const float *features);

// Late fusion combines the p-values of the two modalities; every other method has its own
// calibration.
double screener_compute_p_value(const Screener *screener, const MethodProbabilities *probabilities,
                                ScreenerMethod method, int label, Combiner combiner);
// Returns the minimum number of calibration designs with which `method` can reject a class.
int screener_get_min_calibration_count(const Screener *screener, ScreenerMethod method,
                                       Combiner combiner, double confidence);

typedef struct {
    double probability;
    double p_values[CLASS_COUNT];
    bool in_prediction_set[CLASS_COUNT];
} Verdict;

// A screener without a network has only the calibration of whole designs.
const Calibration *screener_get_candidate_calibration(const Screener *screener, ReviewMode mode);
// Judges a design, a module or a change by the highest `logit` of its `candidate_count` candidates.
Verdict screener_compute_verdict(const Screener *screener, float logit, size_t candidate_count,
                                 ReviewMode mode, double confidence);

// screener_file.c
Status screener_write(const char *path, const Screener *screener);
// `path` is a run directory or a model file; NULL opens the built-in model.
Status screener_open(Screener **out, Device *device, const char *path);
