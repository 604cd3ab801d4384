// The site ranker: an MLP that scores each way in which a hunk can touch an item. One softmax over
// all items and ways gives the expected share of a change's hunks at each.
#pragma once

#include "base/config/config.h"
#include "features/sites/site_input.h"
#include "features/sites/site_selection.h"
#include "runtime/layers.h"

enum { MAX_SITE_ENSEMBLE_SIZE = 16 };

typedef struct {
    int hidden_size, ensemble_size;
    double dropout, stem_dropout;
} SiteRankerConfig;

// Config fields for any struct that begins with a SiteRankerConfig.
// clang-format off
#define SITE_RANKER_FIELDS \
    {"ranker.hidden",       CONFIG_INT,    offsetof(SiteRankerConfig, hidden_size),   "128", 16, 1024, NULL}, \
    {"ranker.members",      CONFIG_INT,    offsetof(SiteRankerConfig, ensemble_size), "1",   1, MAX_SITE_ENSEMBLE_SIZE, NULL}, \
    {"ranker.dropout",      CONFIG_DOUBLE, offsetof(SiteRankerConfig, dropout),       "0.1", 0, 0.95, NULL}, \
    {"ranker.stem_dropout", CONFIG_DOUBLE, offsetof(SiteRankerConfig, stem_dropout),  "0.3", 0, 0.95, NULL}
// clang-format on

typedef struct {
    Tensor *category_embeddings;
    Tensor *word_embeddings, *request_embeddings; // by hashed stem
    Linear gate_hidden, gate_output, request, input, hidden, output;
} SiteMember;

typedef enum { CONFIDENCE_OF_SITES, CONFIDENCE_OF_BLOCKS, CONFIDENCE_LIST_COUNT } ConfidenceList;

typedef struct {
    SiteRankerConfig config;
    Parameters *parameters;
    SiteMember members[MAX_SITE_ENSEMBLE_SIZE];
    Tensor *confidence_weights[CONFIDENCE_LIST_COUNT]; // fitted after training
} SiteRanker;

// The weights are allocated but uninitialized.
Status site_ranker_new(SiteRanker **out, Device *device, SiteRankerConfig config);
void site_ranker_free(SiteRanker *ranker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SiteRanker, site_ranker_free)

// A SiteInput on the tape, shared by all members.
typedef struct {
    Tensor *features, *word_features, *request_features;
    RowGroups matches, categories, words, request_stems, request_copies;
} SiteBatch;

// `input` must have at least one row.
SiteBatch site_batch_new(Tape *tape, const SiteInput *input);

// Returns one member's logits, [row_count, TOUCH_COUNT]. `dropout_key` is used only in training.
Tensor *site_ranker_forward(Tape *tape, const SiteRanker *ranker, int member_index,
                            const SiteBatch *batch, uint32_t dropout_key);

// Fills `logits` [input->row_count, TOUCH_COUNT] with the ensemble's mean.
Status site_ranker_score(float *logits, Tape *tape, const SiteRanker *ranker,
                         const SiteInput *input);
