// Encodes a dataset's requests as a feature ranker's examples, on all cores.
#pragma once

#include "trainer/locator/ranker_examples.h"

// The whole-design examples of an earlier pass over the same requests and query variants.
typedef struct {
    const RankerExamples *examples;
    int next_index; // ranker_encode_dataset advances it past the examples of one dataset
} ExampleCursor;

// Selects the requests of a dataset that become examples, and how they are encoded.
typedef struct {
    Split split;
    unsigned query_variants; // bit mask: 1 << QueryVariant
    // Use only every fourth request, with another IP's text and therefore no relevant block.
    bool out_of_domain;
    // Keep only the first ranker's top candidates. In the train split, an example that is left
    // without a relevant block is dropped.
    bool use_shortlists;
    const bool *trains_encoder;   // one entry per request of the dataset; NULL means all false
    ExampleCursor *design_inputs; // if NULL, the whole-design features are computed
} ExampleOptions;

// Collective. Appends to `examples`.
Status ranker_encode_dataset(RankerExamples *examples, Experiment *experiment, Dataset *dataset,
                             ExampleOptions options);
