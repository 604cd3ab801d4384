#include "inference/embed.h"

#include "models/common/model_file.h"
#include "models/locator/block_context.h"
#include "models/text/pretrained.h"

enum { PRINT_BATCH_SIZE = 1024 };

Status embedder_open(Embedder **out, const char *model, DeviceChoice device, int max_tokens) {
    if (max_tokens < 0 || max_tokens == 1) {
        return error_input("--max-tokens must be 2 or more, or 0 for the model's own, not %d",
                           max_tokens);
    }
    g_autoptr(Embedder) embedder = g_new0(Embedder, 1);
    TRY(device_open(&embedder->device, device, 0));
    device_set_precision(embedder->device, PRECISION_FP32);
    embedder->tape = tape_new(embedder->device);
    TRY(pretrained_load_encoder(&embedder->encoder, embedder->device, model, max_tokens));
    LocatorConfig config = {0};
    TRY(pretrained_is_trained_model(model) ? model_file_read_config(&config, model) : STATUS_OK);
    embedder->has_text_context = config.has_text_context;
    *out = g_steal_pointer(&embedder);
    return STATUS_OK;
}

void embedder_close(Embedder *embedder) {
    g_clear_pointer(&embedder->encoder, text_encoder_free);
    g_clear_pointer(&embedder->tape, tape_free);
    g_clear_pointer(&embedder->device, device_close);
    g_free(embedder);
}

Status embedder_embed_texts(float *vectors, Embedder *embedder, EmbedPrompt prompt,
                            const char *const *texts, size_t count) {
    TextEncoder encoder = *embedder->encoder; // a shallow copy
    if (prompt.prompt) {
        encoder.config.prompts[prompt.role] = prompt.prompt;
    }
    return text_encoder_embed_as(vectors, embedder->tape, &encoder, prompt.role, texts, count);
}

// `blocks` is NULL for texts.
static Status print_embeddings(FILE *stream, Embedder *embedder, EmbedPrompt prompt,
                               const char *const *texts, const Block *blocks, size_t count) {
    size_t size = embedder->encoder->config.hidden_size;
    g_autofree float *vectors = g_new(float, size *MIN(count, PRINT_BATCH_SIZE));
    for (size_t i = 0; i < count; i++) {
        if (i % PRINT_BATCH_SIZE == 0) {
            TRY(embedder_embed_texts(vectors, embedder, prompt, texts + i,
                                     MIN(count - i, PRINT_BATCH_SIZE)));
        }
        g_autoptr(json_t) line = blocks ? block_to_json(&blocks[i])
                                        : json_pack("{s:o}", "text", json_make_string(texts[i]));
        json_t *values = json_array();
        for (size_t j = 0; j < size; j++) {
            json_array_append_new(values,
                                  json_make_number(vectors[i % PRINT_BATCH_SIZE * size + j]));
        }
        json_object_set_new(line, "embedding", values);
        json_print_line(stream, line);
    }
    return STATUS_OK;
}

Status embedder_print_texts(FILE *stream, Embedder *embedder, EmbedPrompt prompt,
                            const char *const *texts, size_t count) {
    return print_embeddings(stream, embedder, prompt, texts, NULL, count);
}

Status embedder_print_blocks(FILE *stream, Embedder *embedder, EmbedPrompt prompt,
                             const Design *design) {
    g_auto(GStrv) texts = g_new0(char *, design->block_count + 1);
    for (uint32_t i = 0; i < design->block_count; i++) {
        const Block *block = &design->blocks[i];
        texts[i] = embedder->has_text_context
                       ? block_context_format(block->module, block->comment, block->text)
                       : g_strdup(block->text);
    }
    return print_embeddings(stream, embedder, prompt, (const char *const *)texts, design->blocks,
                            design->block_count);
}
