// Wraps a text encoder with an embedding cache, so that each distinct text is embedded once.
#pragma once

#include "base/cache/cache_directory.h"
#include "models/text/text_encoder.h"

// Returns the cache namespace for embeddings from `parameters`. `settings` must cover everything
// else that affects them.
CacheKey weights_compute_fingerprint(const Parameters *parameters, const char *settings);

typedef struct TextIndex TextIndex;

// Borrows all arguments. `fingerprint` identifies the weights of `encoder`, which must not change
// afterwards.
TextIndex *text_index_new(const TextEncoder *encoder, CacheKey fingerprint, Tape *tape,
                          CacheDirectory *cache_directory);
void text_index_free(TextIndex *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TextIndex, text_index_free)

// Embeds `texts` as documents. `label` is shown in the progress output on stderr.
Status text_index_embed(float *vectors, TextIndex *index, const char *const *texts, size_t count,
                        const char *label);
