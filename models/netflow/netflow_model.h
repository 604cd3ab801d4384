// The network flow classifiers that one run compares, and their input features.
#pragma once

#include "datasets/tabular/features.h"
#include "models/common/feature_network.h"
#include "models/netflow/booster.h"
#include "models/netflow/forest.h"

typedef enum {
    NETFLOW_LOGISTIC,
    NETFLOW_TREE,
    NETFLOW_FOREST,
    NETFLOW_BOOSTING,
    NETFLOW_MLP,
    NETFLOW_CNN,
    NETFLOW_RNN,
    NETFLOW_ANOMALY, // isolation forest trained on benign flows; all earlier kinds are classifiers
    NETFLOW_HYBRID,  // the best classifier combined with the anomaly detector
    NETFLOW_KIND_COUNT
} NetflowKind;
extern const char *const netflow_kind_names[]; // NULL-terminated

// At most one member is non-NULL; all are NULL if the submodel was not trained.
typedef struct {
    Forest *forest;
    Booster *booster;
    FeatureNetwork *network;
} NetflowSubmodel;

void netflow_submodel_clear(NetflowSubmodel *submodel);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(NetflowSubmodel, netflow_submodel_clear)

typedef struct {
    GPtrArray *features;         // of Feature
    GPtrArray *known_categories; // of Feature: all in the training rows, before feature selection
    GStrv class_names;
    bool has_benign; // if true, the benign class has index 0
    char *label_column;
    NetflowSubmodel submodels[NETFLOW_HYBRID];
    NetflowKind best_kind;      // always a classifier
    GArray *benign_depths;      // of float, ascending: isolation forest depths of benign flows
    double false_positive_rate; // fraction of benign flows that the anomaly detector flags
} NetflowModel;

NetflowModel *netflow_model_new(void);
void netflow_model_free(NetflowModel *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NetflowModel, netflow_model_free)

// `name` is case-insensitive.
Status netflow_kind_parse(NetflowKind *kind, const char *name);
bool netflow_model_has_kind(const NetflowModel *model, NetflowKind kind);

// Returns the class count, or 2 (normal, anomalous) for NETFLOW_ANOMALY.
int netflow_model_get_output_count(const NetflowModel *model, NetflowKind kind);
const char *netflow_model_get_output_name(const NetflowModel *model, NetflowKind kind, int output);

// `*probabilities` is [row_count, output_count]; the caller frees it.
Status netflow_model_predict(float **probabilities, Tape *tape, const NetflowModel *model,
                             NetflowKind kind, const Samples *samples);
