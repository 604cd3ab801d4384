#include "features/ranker/ranking_features.h"

#include "datasets/tabular/radix_sort.h"
#include "features/ranker/query_scores.h"
#include "features/ranker/query_variant.h"

#include <math.h>
#include <string.h>

enum { QUERY_REQUEST, QUERY_SUBJECT, QUERY_COUNT };

static const ScoreSpec match_specs[] = {
    {FIELD_CODE, TERMS_STEMS, QUERY_REQUEST, false},
    {FIELD_CODE, TERMS_BIGRAMS, QUERY_REQUEST, false},
    {FIELD_CODE, TERMS_ABBREVIATIONS, QUERY_REQUEST, false},
    {FIELD_CODE, TERMS_IDENTIFIERS, QUERY_REQUEST, false},
    {FIELD_CODE, TERMS_STEMS, QUERY_SUBJECT, false},
    {FIELD_CODE, TERMS_BIGRAMS, QUERY_SUBJECT, false},
    {FIELD_CODE, TERMS_STEMS, QUERY_REQUEST, true},
    {FIELD_CODE, TERMS_IDENTIFIERS, QUERY_REQUEST, true},
    {FIELD_DEFINED, TERMS_STEMS, QUERY_REQUEST, false},
    {FIELD_DEFINED, TERMS_BIGRAMS, QUERY_REQUEST, false},
    {FIELD_DEFINED, TERMS_IDENTIFIERS, QUERY_REQUEST, false},
    {FIELD_DEFINED, TERMS_STEMS, QUERY_SUBJECT, false},
    {FIELD_DEFINED, TERMS_ABBREVIATIONS, QUERY_SUBJECT, false},
    {FIELD_COMMENTS, TERMS_STEMS, QUERY_REQUEST, false},
    {FIELD_COMMENTS, TERMS_BIGRAMS, QUERY_REQUEST, false},
    {FIELD_COMMENTS, TERMS_STEMS, QUERY_SUBJECT, false},
    {FIELD_LINE, TERMS_STEMS, QUERY_REQUEST, false},
    {FIELD_FILE, TERMS_STEMS, QUERY_REQUEST, false},
    {FIELD_FILE, TERMS_BIGRAMS, QUERY_REQUEST, false},
    {FIELD_FILE, TERMS_IDENTIFIERS, QUERY_REQUEST, false},
    {FIELD_FILE, TERMS_STEMS, QUERY_SUBJECT, false},
    {FIELD_FILE_DEFINED, TERMS_STEMS, QUERY_REQUEST, false},
    {FIELD_FILE_DEFINED, TERMS_IDENTIFIERS, QUERY_REQUEST, false},
    {FIELD_FILE_NAME, TERMS_STEMS, QUERY_REQUEST, false},
    {FIELD_FILE_NAME, TERMS_IDENTIFIERS, QUERY_REQUEST, false},
    {FIELD_FILE_NAME, TERMS_ABBREVIATIONS, QUERY_SUBJECT, false},
};

// Keyword groups that indicate the type of change requested, which predicts the type of block.
static const char *const intent_keywords[] = {
    "fsm state transition",           "reset initial",
    "add new support implement",      "remove drop delete",
    "fix bug wrong incorrect",        "parameter width size constant default",
    "port connect instance hook top", "flop register timing delay cycle",
    "type enum struct encoding",
};

enum {
    ENCODING_COUNT = 3,  // log value, ratio to the maximum, and rank
    FILE_STAT_COUNT = 2, // the file's block count and its maximum block score
    GLOBAL_STAT_COUNT = 2,
    NODE_FLAG_COUNT = BLOCK_KIND_COUNT + 2,
};
static_assert(ENCODING_COUNT * (G_N_ELEMENTS(match_specs) + BLOCK_STAT_COUNT + FILE_STAT_COUNT) +
                      G_N_ELEMENTS(intent_keywords) + GLOBAL_STAT_COUNT + NODE_FLAG_COUNT ==
                  RANKING_FEATURE_COUNT,
              "RANKING_FEATURE_COUNT must count every column");

// Writes the feature matrix column by column.
typedef struct {
    const InvertedIndex *index;
    uint8_t *features;
    uint32_t block_count;
    int column;
} FeatureWriter;

static uint32_t count_nodes(const InvertedIndex *index) {
    return index->design->block_count + index->file_count;
}

static void set_feature(FeatureWriter *writer, uint32_t node, int offset, float value) {
    writer->features[(size_t)node * RANKING_FEATURE_COUNT + writer->column + offset] =
        quantize_feature(value);
}

// Encodes each value as its logarithm, its ratio to the maximum and its rank, so that the ranker
// sees both absolute and relative magnitude. Zeros stay 0, and ties get their mean rank.
static void encode_values(FeatureWriter *writer, uint32_t first_node, const float *values,
                          uint32_t count) {
    // A key is a value, complemented for descending order, above its index.
    g_autofree uint64_t *keys = g_new(uint64_t, 2 * (size_t)count);
    uint32_t positive_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        keys[positive_count] = (uint64_t)~radix_encode_float(values[i]) << 32 | i;
        positive_count += values[i] > 0;
    }
    const uint64_t *ranked = radix_sort(keys, keys + count, (int)positive_count, 32, 31);
    for (uint32_t first = 0, end = 0; first < positive_count; first = end) {
        float value = values[(uint32_t)ranked[first]];
        while (end < positive_count && ranked[end] >> 32 == ranked[first] >> 32) {
            end++;
        }
        uint8_t encodings[ENCODING_COUNT] = {
            quantize_feature(log1pf(value) / 2),
            quantize_feature(2 * value / values[(uint32_t)ranked[0]]),
            quantize_feature(2 / sqrtf((float)(first + end + 1) / 2))};
        for (uint32_t i = first; i < end; i++) {
            size_t node = first_node + (uint32_t)ranked[i];
            memcpy(writer->features + node * RANKING_FEATURE_COUNT + writer->column, encodings,
                   sizeof encodings);
        }
    }
}

static void add_block_feature(FeatureWriter *writer, const float *values) {
    encode_values(writer, 0, values, writer->block_count);
    writer->column += ENCODING_COUNT;
}

// A file's features are also copied to each of its blocks.
static void add_file_feature(FeatureWriter *writer, const float *values) {
    encode_values(writer, writer->block_count, values, writer->index->file_count);
    uint8_t *column = writer->features + writer->column;
    for (size_t block = 0; block < writer->block_count; block++) {
        size_t file = (size_t)writer->block_count + writer->index->file_indices[block];
        memcpy(column + block * RANKING_FEATURE_COUNT, column + file * RANKING_FEATURE_COUNT,
               ENCODING_COUNT);
    }
    writer->column += ENCODING_COUNT;
}

static void add_line_feature(FeatureWriter *writer, const float *values) {
    const uint32_t *first_lines = writer->index->first_lines;
    g_autofree float *max_scores = g_new0(float, writer->block_count);
    for (uint32_t block = 0; block < writer->block_count; block++) {
        for (uint32_t line = first_lines[block]; line < first_lines[block + 1]; line++) {
            max_scores[block] = MAX(max_scores[block], values[line]);
        }
    }
    add_block_feature(writer, max_scores);
}

static void add_global_feature(FeatureWriter *writer, float value) {
    for (uint32_t node = 0; node < count_nodes(writer->index); node++) {
        set_feature(writer, node, 0, value);
    }
    writer->column++;
}

static void add_match_feature(FeatureWriter *writer, Field field, const float *scores) {
    if (field == FIELD_LINE) {
        add_line_feature(writer, scores);
    } else if (field >= FIELD_FILE) {
        add_file_feature(writer, scores);
    } else {
        add_block_feature(writer, scores);
    }
}

// `scores` has one element per block.
static void add_file_stats(FeatureWriter *writer, const float *scores) {
    const InvertedIndex *index = writer->index;
    g_autofree float *sizes = g_new0(float, index->file_count);
    g_autofree float *max_scores = g_new0(float, index->file_count);
    for (uint32_t block = 0; block < writer->block_count; block++) {
        uint32_t file = index->file_indices[block];
        sizes[file]++;
        max_scores[file] = MAX(max_scores[file], scores[block]);
    }
    add_file_feature(writer, sizes);
    add_file_feature(writer, max_scores);
}

static void add_match_features(FeatureWriter *writer, const Terms *queries) {
    float *scores[G_N_ELEMENTS(match_specs)];
    query_scores_compute(scores, writer->index, match_specs, G_N_ELEMENTS(scores), queries,
                         QUERY_COUNT);
    for (size_t i = 0; i < G_N_ELEMENTS(scores); i++) {
        add_match_feature(writer, match_specs[i].field, scores[i]);
    }
    add_file_stats(writer, scores[0]);
    for (size_t i = 0; i < G_N_ELEMENTS(scores); i++) {
        g_free(scores[i]);
    }
}

static void add_request_features(FeatureWriter *writer, const Terms *request) {
    const GArray *stems = request->by_kind[TERMS_STEMS];
    for (size_t i = 0; i < G_N_ELEMENTS(intent_keywords); i++) {
        float count = 0;
        Word word;
        for (const char *cursor = intent_keywords[i];
             word_scan_next(&word, &cursor, WORDS_SPLIT);) {
            uint64_t stem = terms_hash_stem(word);
            for (guint j = 0; j < stems->len; j++) {
                count += (float)(g_array_index(stems, uint64_t, j) == stem);
            }
        }
        add_global_feature(writer, log1pf(count));
    }
    add_global_feature(writer, log1pf((float)stems->len) / 3);
    // Clamped near the size of the largest training IPs, so that a whole chip stays in
    // distribution.
    add_global_feature(writer, log1pf((float)MIN(writer->block_count, 2000)) / 4);
}

static void add_node_flags(FeatureWriter *writer) {
    for (uint32_t block = 0; block < writer->block_count; block++) {
        set_feature(writer, block, (int)writer->index->design->blocks[block].kind, 1);
        set_feature(writer, block, BLOCK_KIND_COUNT, writer->index->has_case[block]);
    }
    for (uint32_t file = 0; file < writer->index->file_count; file++) {
        set_feature(writer, writer->block_count + file, BLOCK_KIND_COUNT + 1, 1);
    }
}

// Reads the columns of the first two match_specs and of the request length.
MatchScore ranking_features_get_match_score(const uint8_t *features, uint32_t node) {
    const uint8_t *row = features + (size_t)node * RANKING_FEATURE_COUNT;
    uint8_t length = row[RANKING_FEATURE_COUNT - NODE_FLAG_COUNT - GLOBAL_STAT_COUNT];
    return (MatchScore){(float)row[0] / FEATURE_SCALE, (float)row[ENCODING_COUNT] / FEATURE_SCALE,
                        (float)length / FEATURE_SCALE};
}

static void fill_features(uint8_t *features, const InvertedIndex *index, const char *request) {
    g_autofree char *first_line = query_variant_extract(request, QUERY_VARIANT_SUBJECT);
    g_auto(Terms) request_terms = terms_new();
    g_auto(Terms) subject = terms_new();
    terms_extract(&request_terms, request);
    terms_extract(&subject, first_line);

    FeatureWriter writer = {index, features, index->design->block_count, 0};
    add_match_features(&writer,
                       (Terms[]){[QUERY_REQUEST] = request_terms, [QUERY_SUBJECT] = subject});
    for (BlockStat stat = 0; stat < BLOCK_STAT_COUNT; stat++) {
        add_block_feature(&writer, index->block_stats + (size_t)stat * writer.block_count);
    }
    add_request_features(&writer, &request_terms);
    add_node_flags(&writer);
}

// The ranker's graph stores a RankerEdgeRole in Edge.role. `edges` may be NULL.
static void add_bidirectional_edge(Edge *edges, uint32_t *count, Edge edge, RankerEdgeRole role,
                                   RankerEdgeRole reverse_role) {
    if (edges) {
        edges[*count] = (Edge){edge.from, edge.to, (EdgeRole)role, edge.timing};
        // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): see the function's comment
        edges[*count + 1] = (Edge){edge.to, edge.from, (EdgeRole)reverse_role, edge.timing};
    }
    *count += 2;
}

// Fills `edges` unless it is NULL, and returns their count. Clock and reset edges are omitted: they
// connect nearly all blocks and carry no information.
static uint32_t build_edges(Edge *edges, const InvertedIndex *index) {
    const Design *design = index->design;
    uint32_t count = 0;
    for (uint32_t i = 0; i < design->edge_count; i++) {
        Edge edge = design->edges[i];
        if (edge.role == ROLE_DATA) {
            add_bidirectional_edge(edges, &count, edge, RANKER_EDGE_DRIVES, RANKER_EDGE_DRIVEN_BY);
        } else if (edge.role == ROLE_PREDICATE || edge.role == ROLE_INDEX) {
            add_bidirectional_edge(edges, &count, edge, RANKER_EDGE_CONTROLS,
                                   RANKER_EDGE_CONTROLLED_BY);
        }
    }
    for (uint32_t block = 0; block < design->block_count; block++) {
        uint32_t file = index->file_indices[block];
        add_bidirectional_edge(edges, &count,
                               (Edge){.from = block, .to = design->block_count + file},
                               RANKER_EDGE_CONTAINED_IN, RANKER_EDGE_CONTAINS);
        if (block > 0 && index->file_indices[block - 1] == file) {
            add_bidirectional_edge(edges, &count, (Edge){.from = block - 1, .to = block},
                                   RANKER_EDGE_PRECEDES, RANKER_EDGE_FOLLOWS);
        }
    }
    return count;
}

RankerInput ranking_features_extract(const InvertedIndex *index, const char *request) {
    RankerInput input =
        ranker_input_new((RankerInputSizes){.node_count = count_nodes(index),
                                            .block_count = index->design->block_count,
                                            .edge_count = build_edges(NULL, index)});
    build_edges(input.edges, index);
    fill_features(input.features, index, request);
    return input;
}
