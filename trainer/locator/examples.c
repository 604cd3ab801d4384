#include "trainer/locator/examples.h"

#include <string.h>
#include <xxhash.h>

// In GLIDE, the dense layers of one block cost about as much as this many edges.
enum { EDGES_PER_BLOCK = 64 };

static uint64_t hash_text(uint64_t digest, const char *text) {
    return XXH3_64bits_withSeed(text, strlen(text), digest);
}

static uint32_t count_tokens(const Experiment *experiment, const char *text) {
    g_autoptr(TokenBatch) batch = token_batch_new();
    return (uint32_t)token_batch_add(batch, experiment->locator->text, text);
}

static Status read_pairs(TrainingPair *pairs, uint64_t *digest, Experiment *experiment,
                         Design *design, uint32_t request_index) {
    const Request *request = &experiment->summary->requests[request_index];
    uint32_t request_tokens = count_tokens(experiment, request->text);
    *digest = hash_text(0, request->text);
    for (uint32_t i = 0; i < request->relevant_count; i++) {
        const Block *block = &design->blocks[request->relevant_blocks[i]];
        const char *text = NULL;
        Dfg dfg;
        TRY(experiment_read_text(&text, design, experiment, block->text_id));
        TRY(dataset_read_dfg(&dfg, design, experiment->dataset, block->dfg_id));
        pairs[i] = (TrainingPair){.request = request_index,
                                  .text_id = block->text_id,
                                  .dfg_id = block->dfg_id,
                                  .text_token_count = count_tokens(experiment, text),
                                  .request_token_count = request_tokens,
                                  .dfg_size = dfg.node_count + dfg.edge_count};
        *digest = hash_text(*digest, text);
    }
    return STATUS_OK;
}

uint32_t examples_get_snapshot_cost(const Experiment *experiment, uint32_t snapshot) {
    SnapshotSize size = dataset_get_snapshot_size(experiment->dataset, snapshot);
    return size.block_count + size.edge_count / EDGES_PER_BLOCK;
}

// Each rank reads its shard of the snapshots and leaves the other entries zero.
static Status read_training_examples(Examples *examples, uint64_t *digests,
                                     Experiment *experiment) {
    const Communicator *group = experiment->group;
    const RequestSet *set = &examples->encoder_requests;
    TrainingPair *next_pair = examples->pairs;
    for (uint32_t i = 0; i < set->group_count; i++) {
        g_autoptr(Design) design = NULL;
        if ((int)(i % group->size) == group->rank) {
            TRY(experiment_read_snapshot(&design, experiment,
                                         request_set_get_snapshot(set, experiment->summary, i), 0));
        }
        for (uint32_t j = set->offsets[i]; j < set->offsets[i + 1]; j++) {
            uint32_t request = set->requests[j];
            if (design) {
                TRY(read_pairs(next_pair, &digests[request], experiment, design, request));
            }
            next_pair += experiment->summary->requests[request].relevant_count;
        }
    }
    return STATUS_OK;
}

static Status hash_validation_requests(uint64_t *digests, Experiment *experiment,
                                       const RequestSet *set) {
    for (uint32_t i = experiment->group->rank; i < set->count; i += experiment->group->size) {
        const Request *request = &experiment->summary->requests[set->requests[i]];
        g_autoptr(Design) design = NULL;
        TRY(dataset_read_snapshot(&design, experiment->dataset, request->snapshot, DESIGN_TEXTS));
        uint64_t digest =
            XXH3_64bits(request->relevant_blocks, request->relevant_count * sizeof(uint32_t));
        for (uint32_t j = 0; j < design->block_count; j++) {
            digest = hash_text(digest, design->blocks[j].text);
        }
        digests[set->requests[i]] = hash_text(digest, request->text);
    }
    return STATUS_OK;
}

Status examples_read(Examples **out, Experiment *experiment, double holdout_fraction,
                     char *const *holdout_ips) {
    const DatasetSummary *summary = experiment->summary;
    g_autoptr(Examples) examples = g_new0(Examples, 1);
    TRY(requests_split_holdout(&examples->encoder_requests, &examples->router_requests, summary,
                               holdout_fraction, holdout_ips));
    examples->validation = request_set_from_splits(summary, 1U << SPLIT_VALIDATION);
    for (uint32_t i = 0; i < examples->encoder_requests.count; i++) {
        examples->pair_count +=
            summary->requests[examples->encoder_requests.requests[i]].relevant_count;
    }
    examples->pairs = g_new0(TrainingPair, examples->pair_count);
    g_autofree uint64_t *digests = g_new0(uint64_t, summary->request_count);
    TRY(read_training_examples(examples, digests, experiment));
    TRY(hash_validation_requests(digests, experiment, &examples->validation));

    Communicator *group = experiment->group;
    TRY(comm_all_reduce_or(group, examples->pairs, examples->pair_count * sizeof(TrainingPair)));
    TRY(comm_all_reduce_or(group, digests, summary->request_count * sizeof *digests));
    examples->text_digest = XXH3_64bits(digests, summary->request_count * sizeof *digests);
    *out = g_steal_pointer(&examples);
    return STATUS_OK;
}

void examples_free(Examples *examples) {
    request_set_clear(&examples->encoder_requests);
    request_set_clear(&examples->router_requests);
    request_set_clear(&examples->validation);
    g_free(examples->pairs);
    g_free(examples);
}
