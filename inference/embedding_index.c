#include "inference/embedding_index.h"

#include "base/cache/vector_cache.h"
#include "models/locator/block_context.h"
#include "models/text/text_index.h"

struct EmbeddingIndex {
    const Locator *locator;
    Tape *tape;
    TextIndex *text;
    DiskCache *local_cache; // NULL for a text-only model
    const Design *design;   // valid only during embed_blocks
    BlockVectors blocks;
    CacheKey design_key; // key of the design that `blocks` was computed from
};

EmbeddingIndex *embedding_index_new(const Locator *locator, Tape *tape,
                                    CacheDirectory *cache_directory) {
    EmbeddingIndex *index = g_new(EmbeddingIndex, 1);
    *index = (EmbeddingIndex){
        .locator = locator,
        .tape = tape,
        .text = text_index_new(locator->text,
                               weights_compute_fingerprint(locator->text->parameters, ""), tape,
                               cache_directory)};
    if (locator_config_has_component(&locator->config, COMPONENT_LOCAL)) {
        g_autofree char *settings = locator_config_to_string(&locator->config);
        index->local_cache = disk_cache_open(
            cache_directory, weights_compute_fingerprint(locator->local.parameters, settings));
    }
    return index;
}

void embedding_index_free(EmbeddingIndex *index) {
    text_index_free(index->text);
    g_clear_pointer(&index->local_cache, disk_cache_close);
    block_vectors_clear(&index->blocks);
    g_free(index);
}

// Hashes the structs member by member, since their padding bytes are indeterminate.
static CacheKey compute_dfg_key(const Dfg *dfg) {
    size_t count = 1 + 3 * ((size_t)dfg->node_count + dfg->edge_count);
    g_autofree uint32_t *members = g_new(uint32_t, count);
    uint32_t *next = members;
    *next++ = dfg->node_count;
    for (const DfgNode *node = dfg->nodes; node < dfg->nodes + dfg->node_count; node++) {
        *next++ = node->name_hash;
        *next++ = node->width;
        *next++ = node->category << 8 | node->operator_type;
    }
    for (uint32_t i = 0; i < dfg->edge_count; i++) {
        *next++ = dfg->edges[i].from;
        *next++ = dfg->edges[i].to;
        *next++ = dfg->edges[i].role << 8 | dfg->edges[i].timing;
    }
    return cache_key_from_bytes(members, count * sizeof *members);
}

static Status embed_dfgs(float *vectors, void *context, const size_t *indices, size_t count) {
    const EmbeddingIndex *index = context;
    g_autofree Dfg *dfgs = g_new(Dfg, count);
    for (size_t i = 0; i < count; i++) {
        dfgs[i] = index->design->blocks[indices[i]].dfg;
    }
    return local_encoder_embed(vectors, index->tape, &index->locator->local, dfgs, count);
}

static Status embed_blocks(EmbeddingIndex *index, const Design *design) {
    size_t count = design->block_count;
    size_t embedding_size = (size_t)index->locator->config.text.hidden_size;
    g_autofree const char **texts = g_new(const char *, count);
    g_autofree CacheKey *keys = g_new(CacheKey, count);
    g_autoptr(Design) owner = design_new();
    for (size_t i = 0; i < count; i++) {
        const Block *block = &design->blocks[i];
        texts[i] = index->locator->config.has_text_context
                       ? design_adopt_memory(owner, block_context_format(
                                                        block->module, block->comment, block->text))
                       : block->text;
        keys[i] = compute_dfg_key(&design->blocks[i].dfg);
    }
    float **views = index->blocks.views;
    index->blocks.count = (int)count;
    views[VIEW_TEXT] = g_new(float, embedding_size *count);
    TRY(text_index_embed(views[VIEW_TEXT], index->text, texts, count, "embedding block texts"));
    if (!index->local_cache) {
        return STATUS_OK;
    }
    views[VIEW_LOCAL] = g_new(float, embedding_size *count);
    index->design = design;
    TRY(vector_cache_get_or_compute(
        views[VIEW_LOCAL], index->local_cache, keys, count,
        (VectorSource){"embedding block graphs", embedding_size, embed_dfgs, index}));
    return locator_embed_global(&index->blocks, index->tape, index->locator, design);
}

Status embedding_index_update(const BlockVectors **blocks, EmbeddingIndex *index,
                              const Design *design) {
    *blocks = &index->blocks;
    if (!cache_key_equal(&design->key, &index->design_key)) {
        index->design_key = (CacheKey){0};
        block_vectors_clear(&index->blocks);
        TRY(embed_blocks(index, design));
        index->design_key = design->key;
    }
    return STATUS_OK;
}
