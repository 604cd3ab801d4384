// A model that locates blocks: a feature ranker cascade, a text encoder alone, or RTLocating's
// three encoders and router.
#pragma once

#include "models/locator/cascade.h"
#include "models/locator/glide.h"
#include "models/locator/local_encoder.h"
#include "models/locator/router.h"
#include "models/text/text_encoder.h"

typedef struct {
    LocatorConfig config;
    BlockKindMask kinds; // the block kinds that it was trained on
    Cascade *cascade;    // the whole model if it is a feature ranker; otherwise NULL
    TextEncoder *text;
    LocalEncoder local;
    Glide glide;
    Router router;
} Locator;

// The weights are allocated but uninitialized. `origin` identifies the vocabulary in error
// messages.
Status locator_new(Locator **out, Device *device, const LocatorConfig *config,
                   const char *vocabulary, const char *origin);
// Like locator_new, for a feature ranker. `base` is the pretrained text encoder, if `config` has
// one.
Status locator_new_cascade(Locator **out, Device *device, const LocatorConfig *config,
                           const char *base);
void locator_free(Locator *locator);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Locator, locator_free)

// Returns NULL if the model lacks `component`.
Parameters *locator_get_parameters(const Locator *locator, ModelComponent component);
const TextView *locator_get_text_view(const Locator *locator);
size_t locator_count_weights(const Locator *locator);

// For a model with a text encoder: it has all views up to and including the result.
View locator_get_last_view(const Locator *locator);

// Host embeddings of a design's blocks in each view. They are independent of the request.
typedef struct {
    int count;
    float
        *views[VIEW_COUNT]; // each [count, the view's embedding size], owned; NULL if not computed
} BlockVectors;

void block_vectors_clear(BlockVectors *blocks);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BlockVectors, block_vectors_clear)

// Computes the global view from the other two and the design's DTG, if the model has it.
Status locator_embed_global(BlockVectors *blocks, Tape *tape, const Locator *locator,
                            const Design *design);

// Equation 6: fills `evidence` [VIEW_COUNT, blocks->count] from the text embedding `request`. A
// view that was not computed scores 0.
Status locator_compute_evidence(float *evidence, Tape *tape, const Locator *locator,
                                const BlockVectors *blocks, const float *request);

// Combines `evidence` into the final `scores` [block_count].
Status locator_fuse_scores(float *scores, Tape *tape, const Locator *locator, const float *evidence,
                           int block_count, const float *request);

// The router's weight for each view: alpha in equation 7.
Status locator_compute_view_weights(float weights[VIEW_COUNT], Tape *tape, const Locator *locator,
                                    const float *request);
