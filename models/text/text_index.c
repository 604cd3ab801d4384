#include "models/text/text_index.h"

#include "base/cache/vector_cache.h"

// Embedding a chip takes minutes, so cached embeddings survive a rebuild. Increment this when the
// same weights produce different embeddings, as after a change to the tokenizer or a forward pass.
static constexpr int EMBEDDING_VERSION = 1;

struct TextIndex {
    const TextEncoder *encoder;
    Tape *tape;
    DiskCache *cache;
    const char *const *texts; // valid only during text_index_embed
};

CacheKey weights_compute_fingerprint(const Parameters *parameters, const char *settings) {
    // A GPU computes in bf16, so its embeddings differ slightly.
    g_autofree char *label =
        g_strdup_printf("%d %d %s", EMBEDDING_VERSION, parameters->device->is_gpu, settings);
    uint64_t hash = parameters_compute_hash(parameters);
    return cache_key_combine(cache_key_from_string(label),
                             cache_key_from_bytes(&hash, sizeof hash));
}

TextIndex *text_index_new(const TextEncoder *encoder, CacheKey fingerprint, Tape *tape,
                          CacheDirectory *cache_directory) {
    const TextEncoderConfig *config = &encoder->config;
    g_autofree char *description = text_encoder_config_describe(config);
    g_autofree char *settings =
        g_strdup_printf("%stext %d %d %d %d %d %a %s", description, config->layer_count,
                        config->hidden_size, config->head_count, config->max_tokens,
                        config->lower_case, config->norm_epsilon, encoder->vocabulary);
    TextIndex *index = g_new(TextIndex, 1);
    *index = (TextIndex){
        encoder, tape,
        disk_cache_open(cache_directory,
                        cache_key_combine(fingerprint, cache_key_from_string(settings))),
        NULL};
    return index;
}

void text_index_free(TextIndex *index) {
    disk_cache_close(index->cache);
    g_free(index);
}

static Status embed_texts(float *vectors, void *context, const size_t *indices, size_t count) {
    const TextIndex *index = context;
    g_autofree const char **texts = g_new(const char *, count);
    for (size_t i = 0; i < count; i++) {
        texts[i] = index->texts[indices[i]];
    }
    return text_encoder_embed_as(vectors, index->tape, index->encoder, TEXT_DOCUMENT, texts, count);
}

Status text_index_embed(float *vectors, TextIndex *index, const char *const *texts, size_t count,
                        const char *label) {
    g_autofree CacheKey *keys = g_new(CacheKey, count);
    for (size_t i = 0; i < count; i++) {
        keys[i] = cache_key_from_string(texts[i]);
    }
    index->texts = texts;
    VectorSource source = {label, index->encoder->config.hidden_size, embed_texts, index};
    return vector_cache_get_or_compute(vectors, index->cache, keys, count, source);
}
