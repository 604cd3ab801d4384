// Training examples of a feature ranker. Their inputs are constant during a stage, so they are
// computed once and stored in a memory-mapped temporary file.
#pragma once

#include "trainer/locator/experiment.h"

typedef struct {
    RankerInput input;         // borrowed from the mapping
    const uint32_t *positives; // ascending block indices within `input`
    uint32_t positive_count;
    bool trains_encoder;
    uint32_t graph_id; // the first example with these edges; set by ranker_examples_get
} RankerExample;

typedef struct RankerExamples RankerExamples;

Status ranker_examples_new(RankerExamples **out);
void ranker_examples_free(RankerExamples *examples);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RankerExamples, ranker_examples_free)

// If `shares_edges`, the example has the edges of the previous one in `bytes`, and omits them.
void ranker_example_serialize(GString *bytes, RankerExample example, bool shares_edges);

typedef struct {
    const char *label; // for the progress log
    uint32_t item_count, chunk_size;
    // Appends to `bytes` the serialized examples of the items [first, end), at most `chunk_size`.
    Status (*encode_items)(GString *bytes, void *state, uint32_t first, uint32_t end);
    void *state;
} ExampleProducer;

// Collective, as is the next function: each rank computes a shard, and all ranks gather the result.
// Appends the examples in the order of their items.
Status ranker_examples_produce(RankerExamples *examples, Communicator *group,
                               ExampleProducer producer);
// Adds the text encoder's features to each shortlist. The encoder is overconfident on its own
// training examples, so those get no cosine similarities.
Status ranker_examples_add_text_features(RankerExamples *examples, Experiment *experiment);

int ranker_examples_count(const RankerExamples *examples);
// The result is valid until `examples` is modified.
RankerExample ranker_examples_get(const RankerExamples *examples, int index);
