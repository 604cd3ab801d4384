#include "features/ranker/ranker_input.h"

#include <string.h>

// Bump allocator. Returns NULL while `input->memory` is NULL, when only the size is being computed.
static void *allocate_array(RankerInput *input, size_t byte_count) {
    size_t start = input->byte_count;
    input->byte_count += (byte_count + 3) / 4 * 4;
    return input->memory ? (char *)input->memory + start : NULL;
}

// The text encoder's arrays come last, so adding them changes no other offset.
RankerInput ranker_input_make_view(RankerInputSizes sizes, const void *memory) {
    RankerInput view = {.sizes = sizes, .memory = (void *)memory};
    size_t node_count = sizes.node_count;
    size_t block_count = sizes.block_count;
    size_t word_count = sizes.word_count;
    view.edges = allocate_array(&view, sizes.edge_count * sizeof(Edge));
    view.features = allocate_array(&view, node_count * RANKING_FEATURE_COUNT);
    if (sizes.text_bytes > 0) {
        view.block_indices = allocate_array(&view, block_count * sizeof *view.block_indices);
        view.prior_scores = allocate_array(&view, block_count * sizeof *view.prior_scores);
        view.rerank_features = allocate_array(&view, node_count * RERANK_FEATURE_COUNT);
        view.word_features = allocate_array(&view, word_count * WORD_FEATURE_COUNT);
        view.match_features = allocate_array(&view, block_count * MATCH_FEATURE_COUNT * word_count);
        view.token_words = allocate_array(&view, sizes.token_count);
        view.texts = allocate_array(&view, sizes.text_bytes);
    }
    if (sizes.embedding_size > 0) {
        view.cosines = allocate_array(&view, block_count * sizeof(float));
        view.word_embeddings =
            allocate_array(&view, word_count * sizes.embedding_size * sizeof(float));
    }
    return view;
}

RankerInput ranker_input_new(RankerInputSizes sizes) {
    return ranker_input_make_view(sizes, g_malloc0(ranker_input_make_view(sizes, NULL).byte_count));
}

RankerInput ranker_input_copy_with_embeddings(const RankerInput *input, uint32_t embedding_size) {
    RankerInputSizes sizes = input->sizes;
    sizes.embedding_size = embedding_size;
    RankerInput copy = ranker_input_new(sizes);
    memcpy(copy.memory, input->memory, input->byte_count);
    return copy;
}

void ranker_input_clear(RankerInput *input) {
    g_clear_pointer(&input->memory, g_free);
}

void ranker_input_get_texts(const char **texts, const RankerInput *input) {
    const char *next = input->texts;
    for (uint32_t i = 0; i <= input->sizes.block_count; i++) {
        texts[i] = next;
        next += strlen(next) + 1;
    }
}
