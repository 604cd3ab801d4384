// The text encoder's features for a shortlist: the cosine similarity of each block's summary to the
// request, and an embedding of each request word. The encoder is pretrained; a model stores only
// its name and a LoRA adapter.
#pragma once

#include "features/ranker/ranker_input.h"
#include "models/text/lora.h"
#include "models/text/text_index.h"

typedef struct {
    char *base;        // a hub name or a directory
    char *base_digest; // identifies the base weights
    char *vocabulary_digest;
    TextEncoder *encoder;
    LoraAdapter lora;
    TextIndex *index; // NULL until text_view_finalize
} TextView;

// Loads `base`, downloading it if necessary, and sets the fields of `config` that its files
// determine. The LoRA weights are allocated but uninitialized.
Status text_view_new(TextView **out, Device *device, TextEncoderConfig *config, const char *base,
                     int lora_rank);
void text_view_free(TextView *view);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TextView, text_view_free)

// Fails unless the base has the digests that a model file stores. Either may be NULL: files of
// release 0.1.0 have no `vocabulary_digest`.
Status text_view_check_base(const TextView *view, const char *base_digest,
                            const char *vocabulary_digest);

// Merges the trained LoRA adapter and quantizes the encoder. Block embeddings are stored in
// `cache`, or in memory if it is NULL. `tape` and `cache` must outlive the last use of `view`.
Status text_view_finalize(TextView *view, Tape *tape, CacheDirectory *cache);

// Sets `out` to a copy of `shortlist` with embeddings. Its cosines are 0 unless `with_cosines`.
Status text_view_embed_shortlist(RankerInput *out, Tape *tape, const TextView *view,
                                 const RankerInput *shortlist, bool with_cosines);
