#include "features/ranker/shortlist.h"

#include "features/ranker/static_features.h"
#include "features/ranker/word_matches.h"
#include "features/ranking.h"

#include <string.h>

// The subgraph induced by the shortlisted blocks and their files.
typedef struct {
    GArray *nodes;
    GArray *edges; // endpoints are indices into `nodes`
} Subgraph;

static void subgraph_clear(Subgraph *subgraph) {
    g_array_unref(subgraph->nodes);
    g_array_unref(subgraph->edges);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Subgraph, subgraph_clear)

static Subgraph select_top_subgraph(const InvertedIndex *index, const RankerInput *design_input,
                                    const float *scores, uint32_t block_count) {
    Subgraph subgraph = {g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                         g_array_new(FALSE, FALSE, sizeof(Edge))};
    g_autofree uint32_t *order = g_new(uint32_t, design_input->sizes.block_count);
    g_autofree uint32_t *subgraph_indices =
        g_new0(uint32_t, design_input->sizes.node_count); // 1 + the index in the subgraph, or 0
    ranking_sort_indices(order, scores, design_input->sizes.block_count);
    for (uint32_t i = 0; i < block_count; i++) {
        subgraph_indices[order[i]] = g_array_append_val(subgraph.nodes, order[i])->len;
    }
    for (uint32_t i = 0; i < block_count; i++) {
        uint32_t file = design_input->sizes.block_count + index->file_indices[order[i]];
        if (!subgraph_indices[file]) {
            subgraph_indices[file] = g_array_append_val(subgraph.nodes, file)->len;
        }
    }
    for (const Edge *edge = design_input->edges;
         edge < design_input->edges + design_input->sizes.edge_count; edge++) {
        if (subgraph_indices[edge->from] && subgraph_indices[edge->to]) {
            Edge remapped = {subgraph_indices[edge->from] - 1, subgraph_indices[edge->to] - 1,
                             edge->role, edge->timing};
            g_array_append_val(subgraph.edges, remapped);
        }
    }
    return subgraph;
}

static void clear_fields_element(gpointer fields) {
    block_fields_clear(fields);
}

// Returns an array of BlockFields. Also appends a NUL and each block's summary to `texts`.
static GArray *parse_blocks(GString *texts, const Design *design, const uint32_t *blocks,
                            uint32_t count) {
    GArray *block_fields = g_array_new(FALSE, FALSE, sizeof(BlockFields));
    g_array_set_clear_func(block_fields, clear_fields_element);
    for (uint32_t i = 0; i < count; i++) {
        BlockFields fields = block_fields_new();
        block_fields_parse(&fields, &design->blocks[blocks[i]]);
        block_append_summary(g_string_append_c(texts, '\0'), &design->blocks[blocks[i]], &fields);
        g_array_append_val(block_fields, fields);
    }
    return block_fields;
}

static void fill_rerank_features(RankerInput *shortlist, const InvertedIndex *index,
                                 const RequestWords *words, const GArray *block_fields) {
    g_autoptr(WordMatcher) matcher = word_matcher_new(index, words);
    for (size_t i = 0; i < shortlist->sizes.block_count; i++) {
        uint32_t block = shortlist->block_indices[i];
        const BlockFields *fields = &g_array_index(block_fields, BlockFields, i);
        uint8_t *features = shortlist->rerank_features + i * RERANK_FEATURE_COUNT;
        word_matcher_match_block(shortlist->match_features + i * MATCH_FEATURE_COUNT * words->count,
                                 features, matcher, block, fields);
        block_compute_static_features(features + COVERAGE_FEATURE_COUNT,
                                      &index->design->blocks[block], fields);
    }
}

RankerInput shortlist_new(const InvertedIndex *index, const char *request,
                          const RankerInput *design_input, const float *scores,
                          uint32_t max_blocks) {
    uint32_t block_count = MIN(max_blocks, design_input->sizes.block_count);
    g_auto(Subgraph) subgraph = select_top_subgraph(index, design_input, scores, block_count);
    const uint32_t *nodes = (const uint32_t *)subgraph.nodes->data;
    g_autoptr(RequestWords) words = request_words_new(index, request);
    g_autoptr(GString) texts = g_string_new(words->text->str);
    g_autoptr(GArray) block_fields = parse_blocks(texts, index->design, nodes, block_count);

    RankerInput shortlist =
        ranker_input_new((RankerInputSizes){.node_count = subgraph.nodes->len,
                                            .block_count = block_count,
                                            .edge_count = subgraph.edges->len,
                                            .word_count = words->count,
                                            .token_count = words->token_count,
                                            .text_bytes = (uint32_t)texts->len + 1});
    memcpy(shortlist.edges, subgraph.edges->data, subgraph.edges->len * sizeof(Edge));
    memcpy(shortlist.token_words, words->token_words, words->token_count);
    memcpy(shortlist.texts, texts->str, texts->len);
    for (size_t i = 0; i < subgraph.nodes->len; i++) {
        memcpy(shortlist.features + i * RANKING_FEATURE_COUNT,
               design_input->features + (size_t)nodes[i] * RANKING_FEATURE_COUNT,
               RANKING_FEATURE_COUNT);
    }
    for (uint32_t i = 0; i < block_count; i++) {
        shortlist.block_indices[i] = nodes[i];
        shortlist.prior_scores[i] = scores[nodes[i]];
    }
    request_words_compute_features(shortlist.word_features, words, index);
    fill_rerank_features(&shortlist, index, words, block_fields);
    return shortlist;
}
