// The feature ranker's input for one request: a graph whose nodes are blocks followed by their
// files, with node features. A shortlist has additional arrays. All arrays share one allocation, so
// the input can be serialized as is.
#pragma once

#include "rtl/design/design.h"

enum { RANKING_FEATURE_COUNT = 128 };
enum { FEATURE_SCALE = 64 }; // features are 8-bit fixed point; this represents 1.0

// A shortlisted block's additional features: identifier coverage by the request, then static
// features.
enum { COVERAGE_FEATURE_COUNT = 8, STATIC_FEATURE_COUNT = 16 };
enum { RERANK_FEATURE_COUNT = COVERAGE_FEATURE_COUNT + STATIC_FEATURE_COUNT };
enum { WORD_FEATURE_COUNT = 13 };

// Features of one (request word, block) pair. Each of the first four is an exact match in a field,
// and is followed by the best abbreviation score in the same field.
typedef enum {
    MATCH_CODE = 0,
    MATCH_DEFINED = 2,
    MATCH_COMMENTS = 4,
    MATCH_FILE_NAME = 6,
    MATCH_FREQUENCY = 8, // term frequency, saturated as in BM25
    MATCH_FILE_FRACTION, // of the blocks that contain the word, the fraction in this block's file
    MATCH_BEST_LINE,
    MATCH_FEATURE_COUNT
} MatchFeature;

typedef struct {
    uint32_t node_count, block_count, edge_count;
    uint32_t word_count;     // distinct stems in the request
    uint32_t token_count;    // word occurrences in the request
    uint32_t text_bytes;     // 0 unless the input is a shortlist
    uint32_t embedding_size; // 0 until a text encoder has embedded the input
} RankerInputSizes;

typedef struct {
    RankerInputSizes sizes;
    void *memory;
    size_t byte_count;
    Edge *edges;       // each role is a RankerEdgeRole
    uint8_t *features; // [node_count, RANKING_FEATURE_COUNT]

    uint32_t *block_indices;  // [block_count]: indices into the design's blocks
    float *prior_scores;      // [block_count]: the first-stage scores
    uint8_t *rerank_features; // [node_count, RERANK_FEATURE_COUNT]
    uint8_t *word_features;   // [word_count, WORD_FEATURE_COUNT]
    uint8_t *match_features;  // [block_count, MATCH_FEATURE_COUNT, word_count]
    uint8_t *token_words;     // [token_count]: 1 + each token's word index, or 0
    char *texts; // NUL-separated: the request's space-separated tokens, then each block's summary

    float *cosines; // [block_count]: mean-centered similarity to the request; all 0 if unknown
    float *word_embeddings; // [word_count, embedding_size]
} RankerInput;

// Returns a non-owning view of the arrays in `memory`, which must be 4-byte aligned.
RankerInput ranker_input_make_view(RankerInputSizes sizes, const void *memory);

// Both results own their memory. Newly allocated arrays are zeroed.
RankerInput ranker_input_new(RankerInputSizes sizes);
RankerInput ranker_input_copy_with_embeddings(const RankerInput *input, uint32_t embedding_size);
void ranker_input_clear(RankerInput *input);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RankerInput, ranker_input_clear)

// Fills `texts` [1 + block_count] with pointers into `input->texts`.
void ranker_input_get_texts(const char **texts, const RankerInput *input);

// Converts a non-negative `value` to 8-bit fixed point, saturating.
static inline uint8_t quantize_feature(float value) {
    return (uint8_t)MIN(value * FEATURE_SCALE + 0.5f, UINT8_MAX);
}
