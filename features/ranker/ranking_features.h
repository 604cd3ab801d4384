// Extracts the feature ranker's input from a request and a design: a graph whose nodes are the
// design's blocks followed by its files.
//
// Trained weights depend on these features: any change must increment RANKING_FEATURES_VERSION.
#pragma once

#include "features/ranker/inverted_index.h"
#include "features/ranker/ranker_input.h"

#define RANKING_FEATURES_VERSION 1

// The roles of the graph's edges.
typedef enum {
    RANKER_EDGE_DRIVES,
    RANKER_EDGE_CONTROLS,
    RANKER_EDGE_DRIVEN_BY,
    RANKER_EDGE_CONTROLLED_BY,
    RANKER_EDGE_PRECEDES,
    RANKER_EDGE_FOLLOWS,
    RANKER_EDGE_CONTAINED_IN,
    RANKER_EDGE_CONTAINS,
    RANKER_EDGE_ROLE_COUNT
} RankerEdgeRole;

RankerInput ranking_features_extract(const InvertedIndex *index, const char *request);

// One node's absolute match scores, independent of other nodes. Each is a logarithm in about [0,
// 2].
typedef struct {
    float stems, bigrams, request_length;
} MatchScore;
MatchScore ranking_features_get_match_score(const uint8_t *features, uint32_t node);
