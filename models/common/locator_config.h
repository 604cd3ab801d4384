// The architecture hyperparameters of a locator model, which determine the layout of its weights.
#pragma once

#include "base/config/config.h"

typedef enum { ARCHITECTURE_BERT, ARCHITECTURE_MODERNBERT } TextArchitecture;
extern const char *const text_architecture_names[];
// POOLING_AUTO is a pretrained encoder's own until its modules are read, and otherwise the mean.
typedef enum { POOLING_AUTO, POOLING_MEAN, POOLING_CLS, POOLING_MAX, POOLING_LAST } Pooling;
extern const char *const pooling_names[];
typedef enum { TEXT_PLAIN, TEXT_QUERY, TEXT_DOCUMENT, TEXT_ROLE_COUNT } TextRole;
extern const char *const text_role_names[];

enum { PAPER_MAX_TOKENS = 384 };

typedef struct {
    int layer_count, hidden_size, head_count, ffn_size;
    int vocabulary_size, max_positions,
        token_type_count; // row counts of the three embedding tables
    int max_tokens;       // 0 selects a pretrained encoder's own
    bool lower_case;
    double norm_epsilon, dropout;
    int architecture; // TextArchitecture
    int pooling;      // Pooling
    // ModernBERT: every global_interval-th layer is global; the others see local_window positions
    // on each side.
    int global_interval, local_window;
    double global_rope_theta, local_rope_theta;
    // Interned prefixes of the texts. NULL selects a pretrained encoder's own, and otherwise none.
    const char *prompts[TEXT_ROLE_COUNT];
} TextEncoderConfig;

typedef struct {
    int layer_count, hidden_size, head_count, edge_size;
    double dropout;
} GraphNetworkConfig;

typedef struct {
    GraphNetworkConfig graph;
    int name_bucket_count;
} LocalEncoderConfig;

typedef enum { EDGES_DEFINE_USE, EDGES_MENTION } EdgeRule;
extern const char *const edge_rule_names[];

typedef struct {
    GraphNetworkConfig graph;
    int projection_size;
    bool has_skip_connection; // adds the text embedding to the graph network's output
    int edge_rule;            // EdgeRule
} GlideConfig;

typedef struct {
    int hidden_size;
    double dropout;
    bool standardize;
    int excluded_view; // 0 for none, or 1 + the excluded View
    bool adaptive;     // if false, all requests use the same view weights
} RouterConfig;

typedef struct {
    GraphNetworkConfig graph;
    int ensemble_size;
} FeatureRankerConfig;

typedef enum { MODEL_RTLOCATING, MODEL_FEATURE_RANKER, MODEL_TEXT } ModelKind;
extern const char *const model_kind_names[];
extern const char *const excluded_view_names[];

// A model's components, in training order. The first three correspond to RTLocating's views.
typedef enum {
    COMPONENT_TEXT,
    COMPONENT_LOCAL,
    COMPONENT_GLIDE,
    COMPONENT_ROUTER,
    COMPONENT_RANKER,
    COMPONENT_LORA,
    COMPONENT_RERANKER,
    COMPONENT_COUNT
} ModelComponent;
extern const char *const model_component_names[];

// Only the components that `model` has are used.
typedef struct {
    int model; // ModelKind
    TextEncoderConfig text;
    bool has_text_context; // a block's text begins with its module name and comment
    LocalEncoderConfig local;
    GlideConfig glide;
    RouterConfig router;
    FeatureRankerConfig ranker, reranker; // reranker.ensemble_size == 0 disables the reranker
    int shortlist_size;
    int lora_rank; // 0 means that the reranker has no text encoder
} LocatorConfig;

bool locator_config_has_component(const LocatorConfig *config, ModelComponent component);

// Config fields for any struct that begins with a LocatorConfig. Saved models are parsed with them
// too, so a new field's default must reproduce the behavior of models saved without it.
// clang-format off
#define LOCATOR_FIELD(key, type, member, default_value, minimum, maximum) \
    {key, type, offsetof(LocatorConfig, member), default_value, minimum, maximum, NULL}
#define LOCATOR_CONFIG_FIELDS \
    {"model", CONFIG_CHOICE, offsetof(LocatorConfig, model), "rtlocating", 0, 0, model_kind_names}, \
    LOCATOR_FIELD("text.layers",        CONFIG_INT,    text.layer_count,           "6",     1, 48), \
    LOCATOR_FIELD("text.hidden",        CONFIG_INT,    text.hidden_size,           "384",   16, 2048), \
    LOCATOR_FIELD("text.heads",         CONFIG_INT,    text.head_count,            "12",    1, 64), \
    LOCATOR_FIELD("text.feed_forward",  CONFIG_INT,    text.ffn_size,              "1536",  16, 8192), \
    LOCATOR_FIELD("text.vocabulary",    CONFIG_INT,    text.vocabulary_size,       "30522", 4, 1e6), \
    LOCATOR_FIELD("text.positions",     CONFIG_INT,    text.max_positions,         "512",   2, 8192), \
    LOCATOR_FIELD("text.token_types",   CONFIG_INT,    text.token_type_count,      "2",     1, 16), \
    LOCATOR_FIELD("text.lower_case",    CONFIG_BOOL,   text.lower_case,            "true",  0, 0), \
    LOCATOR_FIELD("text.norm_epsilon",  CONFIG_DOUBLE, text.norm_epsilon,          "1e-12", 1e-30, 1), \
    LOCATOR_FIELD("text.max_tokens",    CONFIG_INT,    text.max_tokens,            "0",     0, 8192), \
    {"text.architecture", CONFIG_CHOICE, offsetof(LocatorConfig, text.architecture), "bert", 0, 0, text_architecture_names}, \
    {"text.pooling", CONFIG_CHOICE, offsetof(LocatorConfig, text.pooling), "auto", 0, 0, pooling_names}, \
    LOCATOR_FIELD("text.global_interval",   CONFIG_INT,    text.global_interval,   "3",     1, 1000), \
    LOCATOR_FIELD("text.local_window",      CONFIG_INT,    text.local_window,      "64",    1, 8192), \
    LOCATOR_FIELD("text.global_rope_theta", CONFIG_DOUBLE, text.global_rope_theta, "160000", 1, 1e12), \
    LOCATOR_FIELD("text.local_rope_theta",  CONFIG_DOUBLE, text.local_rope_theta,  "10000", 1, 1e12), \
    LOCATOR_FIELD("text.dropout",       CONFIG_DOUBLE, text.dropout,               "0.1",   0, 0.95), \
    LOCATOR_FIELD("text.context",       CONFIG_BOOL,   has_text_context,           "false", 0, 0), \
    LOCATOR_FIELD("local.layers",       CONFIG_INT,    local.graph.layer_count,    "3",     0, 16), \
    LOCATOR_FIELD("local.hidden",       CONFIG_INT,    local.graph.hidden_size,    "128",   16, 512), \
    LOCATOR_FIELD("local.heads",        CONFIG_INT,    local.graph.head_count,     "4",     1, 32), \
    LOCATOR_FIELD("local.edge_size",    CONFIG_INT,    local.graph.edge_size,      "32",    2, 512), \
    LOCATOR_FIELD("local.dropout",      CONFIG_DOUBLE, local.graph.dropout,        "0.3",   0, 0.95), \
    LOCATOR_FIELD("local.name_buckets", CONFIG_INT,    local.name_bucket_count,    "4096",  1, 1e6), \
    LOCATOR_FIELD("glide.layers",       CONFIG_INT,    glide.graph.layer_count,    "2",     0, 16), \
    LOCATOR_FIELD("glide.hidden",       CONFIG_INT,    glide.graph.hidden_size,    "256",   16, 512), \
    LOCATOR_FIELD("glide.heads",        CONFIG_INT,    glide.graph.head_count,     "4",     1, 32), \
    LOCATOR_FIELD("glide.edge_size",    CONFIG_INT,    glide.graph.edge_size,      "32",    2, 512), \
    LOCATOR_FIELD("glide.dropout",      CONFIG_DOUBLE, glide.graph.dropout,        "0.1",   0, 0.95), \
    LOCATOR_FIELD("glide.projection",   CONFIG_INT,    glide.projection_size,      "128",   1, 2048), \
    LOCATOR_FIELD("glide.skip",         CONFIG_BOOL,   glide.has_skip_connection,  "true",  0, 0), \
    {"glide.edges", CONFIG_CHOICE, offsetof(LocatorConfig, glide.edge_rule), "define_use", 0, 0, edge_rule_names}, \
    LOCATOR_FIELD("router.hidden",      CONFIG_INT,    router.hidden_size,         "128",   1, 4096), \
    LOCATOR_FIELD("router.dropout",     CONFIG_DOUBLE, router.dropout,             "0.3",   0, 0.95), \
    LOCATOR_FIELD("router.standardise", CONFIG_BOOL,   router.standardize,         "false", 0, 0), \
    LOCATOR_FIELD("router.adaptive",    CONFIG_BOOL,   router.adaptive,            "true",  0, 0), \
    {"router.without", CONFIG_CHOICE, offsetof(LocatorConfig, router.excluded_view), "none", 0, 0, excluded_view_names}, \
    LOCATOR_FIELD("ranker.layers",      CONFIG_INT,    ranker.graph.layer_count,   "1",     0, 16), \
    LOCATOR_FIELD("ranker.hidden",      CONFIG_INT,    ranker.graph.hidden_size,   "64",    16, 512), \
    LOCATOR_FIELD("ranker.heads",       CONFIG_INT,    ranker.graph.head_count,    "4",     1, 32), \
    LOCATOR_FIELD("ranker.edge_size",   CONFIG_INT,    ranker.graph.edge_size,     "16",    2, 512), \
    LOCATOR_FIELD("ranker.dropout",     CONFIG_DOUBLE, ranker.graph.dropout,       "0.2",   0, 0.95), \
    LOCATOR_FIELD("ranker.members",     CONFIG_INT,    ranker.ensemble_size,       "3",     1, 16), \
    LOCATOR_FIELD("reranker.layers",    CONFIG_INT,    reranker.graph.layer_count, "1",     0, 16), \
    LOCATOR_FIELD("reranker.hidden",    CONFIG_INT,    reranker.graph.hidden_size, "64",    16, 512), \
    LOCATOR_FIELD("reranker.heads",     CONFIG_INT,    reranker.graph.head_count,  "4",     1, 32), \
    LOCATOR_FIELD("reranker.edge_size", CONFIG_INT,    reranker.graph.edge_size,   "16",    2, 512), \
    LOCATOR_FIELD("reranker.dropout",   CONFIG_DOUBLE, reranker.graph.dropout,     "0.2",   0, 0.95), \
    LOCATOR_FIELD("reranker.members",   CONFIG_INT,    reranker.ensemble_size,     "0",     0, 16), \
    LOCATOR_FIELD("reranker.shortlist", CONFIG_INT,    shortlist_size,             "40",    2, 1000), \
    LOCATOR_FIELD("update.rank",        CONFIG_INT,    lora_rank,                  "0",     0, 256)
// clang-format on

// Checks the constraints that per-field ranges cannot: sizes must be compatible with each other and
// with the kernels.
Status locator_config_validate(const LocatorConfig *config);
// Checks both the ranges and the constraints, for an encoder whose sizes come from its own files.
Status text_encoder_config_validate(const TextEncoderConfig *text);

// Returns "" for BERT with mean pooling and no prompts, so that older keys stay valid; otherwise a
// description of the differences, for a cache or stage key. The caller frees it.
char *text_encoder_config_describe(const TextEncoderConfig *text);

// Returns one `key=value` per line. The caller frees the result.
char *locator_config_to_string(const LocatorConfig *config);
Status locator_config_parse(LocatorConfig *config, const char *text);
