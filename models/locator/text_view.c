#include "models/locator/text_view.h"

#include "models/text/pretrained.h"

#include <math.h>
#include <xxhash.h>

#define DEFAULT_VOCABULARY_DIGEST "6765199a41124c5c" // of PRETRAINED_DEFAULT_COMMIT

// Hashes only each tensor's first row: any further training changes those, so the rest need not be
// read.
static char *compute_digest(const TextEncoder *encoder) {
    uint64_t hash = 0;
    g_autofree float *values = g_new0(float, encoder->config.hidden_size);
    for (guint i = 0; i < encoder->parameters->list->len; i++) {
        const Tensor *tensor = &((const Parameter *)encoder->parameters->list->pdata[i])->tensor;
        size_t size = MIN(tensor->column_count, encoder->config.hidden_size) * sizeof(float);
        device_download(encoder->parameters->device, values, tensor->values, size);
        hash = XXH3_64bits_withSeed(values, size, hash);
    }
    return g_strdup_printf("%016" G_GINT64_MODIFIER "x", (guint64)hash);
}

Status text_view_new(TextView **out, Device *device, TextEncoderConfig *config, const char *base,
                     int lora_rank) {
    g_autoptr(TextView) view = g_new0(TextView, 1);
    g_autoptr(Pretrained) pretrained = NULL;
    TRY(pretrained_open(&pretrained, config, base));
    TRY(text_encoder_config_validate(config));
    TRY(text_encoder_new(&view->encoder, device, *config, pretrained->vocabulary,
                         pretrained->vocabulary_path));
    TRY(pretrained_map_weights(view->encoder, pretrained));
    TRY(lora_adapter_new(&view->lora, view->encoder, lora_rank));
    view->base = g_strdup(pretrained->reference);
    view->vocabulary_digest = g_strdup_printf(
        "%016" G_GINT64_MODIFIER "x",
        (guint64)XXH3_64bits_withSeed(pretrained->vocabulary, strlen(pretrained->vocabulary),
                                      config->lower_case));
    view->base_digest = compute_digest(view->encoder);
    *out = g_steal_pointer(&view);
    return STATUS_OK;
}

void text_view_free(TextView *view) {
    g_clear_pointer(&view->index, text_index_free);
    lora_adapter_clear(&view->lora);
    g_clear_pointer(&view->encoder, text_encoder_free);
    g_free(view->base);
    g_free(view->base_digest);
    g_free(view->vocabulary_digest);
    g_free(view);
}

Status text_view_check_base(const TextView *view, const char *base_digest,
                            const char *vocabulary_digest) {
    if (g_strcmp0(base_digest, view->base_digest) != 0) {
        return error_input("the weights of %s do not match the model's base_digest", view->base);
    }
    if (!vocabulary_digest && g_str_has_suffix(view->base, PRETRAINED_DEFAULT_NAME)) {
        vocabulary_digest = DEFAULT_VOCABULARY_DIGEST;
    }
    return !vocabulary_digest || g_str_equal(vocabulary_digest, view->vocabulary_digest)
               ? STATUS_OK
               : error_input("the vocabulary of %s does not match the model's vocabulary_digest",
                             view->base);
}

Status text_view_finalize(TextView *view, Tape *tape, CacheDirectory *cache) {
    static CacheDirectory no_cache;
    TRY(lora_adapter_merge(view->encoder, &view->lora));
    text_encoder_quantize(view->encoder);
    g_autofree char *base_key = g_strconcat(view->base_digest, view->vocabulary_digest, NULL);
    view->index =
        text_index_new(view->encoder, weights_compute_fingerprint(view->lora.parameters, base_key),
                       tape, cache ? cache : &no_cache);
    return STATUS_OK;
}

// Maps each encoder token to 1 + the index of the request word that contains it, or to 0.
static uint8_t *map_tokens_to_words(const TextEncoder *encoder, const RankerInput *shortlist,
                                    int token_count) {
    uint8_t *word_indices = g_new0(uint8_t, token_count);
    g_auto(GStrv) words = g_strsplit(shortlist->texts, " ", -1);
    g_autofree int32_t *ids = g_new(int32_t, token_count);
    // Skip the start token and the prompt, whose last space belongs to the first word.
    const char *prompt =
        encoder->config.prompts[TEXT_QUERY] ? encoder->config.prompts[TEXT_QUERY] : "";
    g_autofree char *prompt_words = g_strchomp(g_strdup(prompt));
    int token = tokenizer_encode(ids, token_count, encoder->tokenizer, prompt_words) - 1;
    bool has_space = g_str_has_suffix(prompt, " ");
    for (uint32_t i = 0; i < shortlist->sizes.token_count && token < token_count - 1; i++) {
        g_autofree char *spaced_word = g_strconcat(i || has_space ? " " : "", words[i], NULL);
        int piece_count = tokenizer_encode(ids, token_count, encoder->tokenizer, spaced_word) - 2;
        for (; piece_count > 0 && token < token_count - 1; piece_count--) {
            word_indices[token++] = shortlist->token_words[i];
        }
    }
    return word_indices;
}

// A word's embedding is the mean of its token states, or 0 if all its tokens were truncated.
static Status embed_request(float *request_embedding, RankerInput *shortlist, Tape *tape,
                            const TextEncoder *encoder) {
    g_autoptr(TokenBatch) batch = token_batch_new();
    int token_count = token_batch_add_as(batch, encoder, TEXT_QUERY, shortlist->texts);
    int word_count = (int)shortlist->sizes.word_count;
    g_autofree uint8_t *word_indices = map_tokens_to_words(encoder, shortlist, token_count);
    tape_begin(tape, false);
    int32_t *offsets = TAPE_ALLOC_HOST(tape, int32_t, word_count + 1);
    int32_t *sources = TAPE_ALLOC_HOST(tape, int32_t, token_count);
    for (int32_t word = 1, count = 0; word <= word_count; offsets[word++] = count) {
        for (int32_t token = 0; token < token_count; token++) {
            sources[count] = token;
            count += word_indices[token] == word;
        }
    }
    Tensor *states = text_encoder_encode_tokens(tape, encoder, batch, NULL);
    Tensor *word_embeddings = op_mean_pool(
        tape, op_embedding(tape, states, sources, offsets[word_count]), offsets, word_count);
    TRY(tape_read(shortlist->word_embeddings, tape, word_embeddings));
    return tape_read(request_embedding, tape, text_encoder_pool(tape, encoder, batch, states));
}

static Status compute_cosines(RankerInput *shortlist, const TextView *view,
                              const float *request_embedding) {
    size_t block_count = shortlist->sizes.block_count;
    size_t embedding_size = shortlist->sizes.embedding_size;
    g_autofree const char **texts = g_new(const char *, block_count + 1);
    g_autofree float *vectors = g_new(float, block_count *embedding_size);
    ranker_input_get_texts(texts, shortlist);
    TRY(text_index_embed(vectors, view->index, texts + 1, block_count, "embedding the shortlist"));
    float mean = 0;
    for (size_t i = 0; i < block_count; i++) {
        for (size_t j = 0; j < embedding_size; j++) {
            shortlist->cosines[i] += vectors[i * embedding_size + j] * request_embedding[j];
        }
        mean += shortlist->cosines[i] / (float)block_count;
    }
    for (size_t i = 0; i < block_count; i++) {
        shortlist->cosines[i] -= mean;
    }
    return STATUS_OK;
}

Status text_view_embed_shortlist(RankerInput *out, Tape *tape, const TextView *view,
                                 const RankerInput *shortlist, bool with_cosines) {
    g_autofree float *request_embedding = g_new(float, view->encoder->config.hidden_size);
    *out =
        ranker_input_copy_with_embeddings(shortlist, (uint32_t)view->encoder->config.hidden_size);
    TRY(embed_request(request_embedding, out, tape, view->encoder));
    return with_cosines ? compute_cosines(out, view, request_embedding) : STATUS_OK;
}
