// Embeds a design's blocks. Each distinct text and DFG is embedded once and stored in the user's
// cache, so after a commit or an edit only the changed blocks are recomputed.
#pragma once

#include "base/cache/cache_directory.h"
#include "models/locator/locator.h"

// The embeddings of a design in RTLocating's three views.
typedef struct EmbeddingIndex EmbeddingIndex;

EmbeddingIndex *embedding_index_new(const Locator *locator, Tape *tape,
                                    CacheDirectory *cache_directory); // borrows all three
void embedding_index_free(EmbeddingIndex *index);

// `*blocks` is valid until the next call. `design` must be built with all of its parts.
Status embedding_index_update(const BlockVectors **blocks, EmbeddingIndex *index,
                              const Design *design);
