// `embed`: texts or blocks to vectors, with a pretrained or trained text encoder.
#pragma once

#include "base/json.h"
#include "models/text/text_encoder.h"
#include "rtl/design/design.h"

typedef struct {
    Device *device;
    Tape *tape;
    TextEncoder *encoder;
    bool has_text_context; // a trained model's text.context
} Embedder;

// `model` is as for pretrained_open. `max_tokens` is 0 for the model's own. A GPU computes in fp32.
Status embedder_open(Embedder **out, const char *model, DeviceChoice device, int max_tokens);
void embedder_close(Embedder *embedder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Embedder, embedder_close)

typedef struct {
    TextRole role;      // selects the model's prompt
    const char *prompt; // replaces that prompt, unless NULL
} EmbedPrompt;

// Fills `vectors` [count, hidden_size].
Status embedder_embed_texts(float *vectors, Embedder *embedder, EmbedPrompt prompt,
                            const char *const *texts, size_t count);

// Print one line of JSON for each text or block, with its "embedding".
Status embedder_print_texts(FILE *stream, Embedder *embedder, EmbedPrompt prompt,
                            const char *const *texts, size_t count);
Status embedder_print_blocks(FILE *stream, Embedder *embedder, EmbedPrompt prompt,
                             const Design *design);
