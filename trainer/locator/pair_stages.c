// The two stages that train on (request, relevant block) pairs with in-batch negatives: the text
// encoder with MNRL (equation 2), and the local encoder with InfoNCE.
//
// Each rank encodes a shard of the batch; all ranks then gather every embedding and compute the
// same loss. A rank's backward pass reaches only the rows that it encoded, so the all-reduced
// gradient equals that of a single rank with the whole batch.
#include "trainer/locator/gradient_cache.h"
#include "trainer/locator/stages.h"

enum { TOKENS_PER_LINE = 12 }; // estimates a hard negative's cost before its text is read

typedef struct {
    const TrainingPair *pairs;
    const int32_t *indices;
    int count;
} PairBatch;

// A column of the batch's scores: the pairs' blocks, followed by the hard negatives of each.
typedef struct {
    uint32_t text_id, cost;
} Candidate;

static PairBatch get_batch(const LocatorStage *stage, int batch_index) {
    const Batches *batches = stage->batches;
    return (PairBatch){stage->examples->pairs, batches->items + batches->offsets[batch_index],
                       batches->offsets[batch_index + 1] - batches->offsets[batch_index]};
}

static const TrainingPair *get_pair(PairBatch batch, int position) {
    return &batch.pairs[batch.indices[position]];
}

// Returns the pairs of the request that has pair `index`.
static const TrainingPair *find_request_pairs(int *count, const Examples *examples, int32_t index) {
    uint32_t request = examples->pairs[index].request;
    while (index > 0 && examples->pairs[index - 1].request == request) {
        index--;
    }
    for (*count = 1; index + *count < (int32_t)examples->pair_count &&
                     examples->pairs[index + *count].request == request;) {
        ++*count;
    }
    return &examples->pairs[index];
}

static bool contains_text(const TrainingPair *pairs, int count, uint32_t text_id) {
    for (int i = 0; i < count; i++) {
        if (pairs[i].text_id == text_id) {
            return true;
        }
    }
    return false;
}

// Samples without replacement from the blocks of the request's own snapshot that are not relevant.
// If there are too few, the rest repeat the positive, which the labels then mask.
static Status sample_hard_negatives(Candidate *negatives, const LocatorStage *stage,
                                    int32_t pair_index) {
    const TrainingPair *pair = &stage->examples->pairs[pair_index];
    Experiment *experiment = stage->experiment;
    g_autoptr(Design) design = NULL;
    TRY(experiment_read_snapshot(&design, experiment,
                                 experiment->summary->requests[pair->request].snapshot, 0));
    int relevant_count = 0;
    const TrainingPair *relevant = find_request_pairs(&relevant_count, stage->examples, pair_index);
    Random random = random_fork(random_fork(stage->epoch_random, G_MAXUINT64), pair_index);
    g_autofree int32_t *order = g_new(int32_t, design->block_count);
    for (uint32_t i = 0; i < design->block_count; i++) {
        order[i] = (int32_t)i;
    }
    random_shuffle(&random, order, design->block_count);
    int count = 0;
    for (uint32_t i = 0; i < design->block_count && count < stage->settings->hard_negative_count;
         i++) {
        const Block *block = &design->blocks[order[i]];
        if (!contains_text(relevant, relevant_count, block->text_id)) {
            uint32_t cost = TOKENS_PER_LINE * (block->last_line - block->first_line + 1);
            negatives[count++] = (Candidate){
                block->text_id, MIN(cost, (uint32_t)experiment->locator->config.text.max_tokens)};
        }
    }
    while (count < stage->settings->hard_negative_count) {
        negatives[count++] = (Candidate){pair->text_id, pair->text_token_count};
    }
    return STATUS_OK;
}

// A candidate is masked out if it is relevant to this request too, or is the positive of a request
// with the same text.
static uint8_t *make_labels(const LocatorStage *stage, PairBatch batch, const Candidate *candidates,
                            int candidate_count) {
    uint8_t *labels = g_malloc_n(batch.count, candidate_count);
    const Request *all_requests = stage->experiment->summary->requests;
    g_autoptr(GStringChunk) distinct_texts = g_string_chunk_new(4096);
    g_autofree const char **texts = g_new0(const char *, batch.count); // interned
    for (int i = 0; i < batch.count; i++) {
        texts[i] = g_string_chunk_insert_const(distinct_texts,
                                               all_requests[get_pair(batch, i)->request].text);
    }
    for (int row = 0; row < batch.count; row++) {
        int relevant_count = 0;
        const TrainingPair *relevant =
            find_request_pairs(&relevant_count, stage->examples, batch.indices[row]);
        for (int column = 0; column < candidate_count; column++) {
            bool is_relevant = (column < batch.count && texts[row] == texts[column]) ||
                               contains_text(relevant, relevant_count, candidates[column].text_id);
            uint8_t off_diagonal_label = is_relevant ? LABEL_IGNORED : LABEL_NEGATIVE;
            labels[(size_t)row * candidate_count + column] =
                row == column ? LABEL_POSITIVE : off_diagonal_label;
        }
    }
    return labels;
}

// This rank's shard of a batch.
typedef struct {
    PairBatch pairs;
    Candidate *candidates;
    int candidate_count;
    uint8_t *labels;   // [pairs.count, candidate_count]
    GArray *positions; // of int32_t: the indices of this rank's examples in the global batch
    Design *owner;
    TokenBatch *tokens; // in the text stage
    Dfg *dfgs;          // in the local stage, with `graphs`
    GraphBatch *graphs;
} PairShard;

// Sets *out even on failure.
static Status pair_shard_new(PairShard **out, const LocatorStage *stage, int batch_index) {
    PairShard *shard = *out = g_new(PairShard, 1);
    PairBatch pairs = get_batch(stage, batch_index);
    int negative_count = stage->settings->hard_negative_count;
    *shard = (PairShard){.pairs = pairs,
                         .candidate_count = pairs.count * (1 + negative_count),
                         .owner = design_new()};
    shard->candidates = g_new0(Candidate, shard->candidate_count);
    for (int i = 0; i < pairs.count; i++) {
        shard->candidates[i] =
            (Candidate){get_pair(pairs, i)->text_id, get_pair(pairs, i)->text_token_count};
        Candidate *negatives = shard->candidates + pairs.count + (size_t)i * negative_count;
        TRY(negative_count > 0 ? sample_hard_negatives(negatives, stage, pairs.indices[i])
                               : STATUS_OK);
    }
    shard->labels = make_labels(stage, pairs, shard->candidates, shard->candidate_count);
    return STATUS_OK;
}

static void pair_shard_free(void *memory) {
    PairShard *shard = memory;
    g_free(shard->labels);
    g_free(shard->candidates);
    g_clear_pointer(&shard->positions, g_array_unref);
    design_free(shard->owner);
    g_clear_pointer(&shard->tokens, token_batch_free);
    g_free(shard->dfgs);
    g_clear_pointer(&shard->graphs, graph_batch_free);
    g_free(shard);
}

static RankingLoss make_loss(const LocatorStage *stage, const PairShard *shard) {
    return (RankingLoss){LOSS_CONTRASTIVE, stage->settings->loss_parameter, shard->labels,
                         shard->pairs.count};
}

static void compute_in_batch_loss(Tape *tape, const LocatorStage *stage, const PairShard *shard,
                                  Tensor *requests, Tensor *blocks) {
    stage_compute_replicated_loss(tape, stage->experiment->group,
                                  op_linear(tape, requests, blocks, NULL), make_loss(stage, shard));
}

// The batch's sequences are its requests, followed by its candidates.
static Status prepare_text_batch(void **prepared, const void *state, int batch_index) {
    const LocatorStage *stage = state;
    Experiment *experiment = stage->experiment;
    TRY(pair_shard_new((PairShard **)prepared, stage, batch_index));
    PairShard *shard = *prepared;
    PairBatch batch = shard->pairs;
    int sequence_count = batch.count + shard->candidate_count;
    g_autofree uint32_t *costs = g_new(uint32_t, sequence_count);
    for (int i = 0; i < sequence_count; i++) {
        costs[i] = i < batch.count ? get_pair(batch, i)->request_token_count
                                   : shard->candidates[i - batch.count].cost;
    }
    shard->positions = partition_by_cost(experiment->group, costs, sequence_count);
    shard->tokens = token_batch_new();
    for (guint i = 0; i < shard->positions->len; i++) {
        int32_t position = g_array_index(shard->positions, int32_t, i);
        const char *text = NULL;
        if (position < batch.count) {
            text = experiment->summary->requests[get_pair(batch, position)->request].text;
        } else {
            TRY(experiment_read_text(&text, shard->owner, experiment,
                                     shard->candidates[position - batch.count].text_id));
        }
        token_batch_add_as(shard->tokens, experiment->locator->text,
                           position < batch.count ? TEXT_QUERY : TEXT_DOCUMENT, text);
    }
    return STATUS_OK;
}

static Status run_text_forward(const LocatorStage *stage, Tape *tape, void *prepared,
                               Random random) {
    const PairShard *shard = prepared;
    const Experiment *experiment = stage->experiment;
    int count = shard->pairs.count;
    int sequence_count = count + shard->candidate_count;
    if (stage->settings->mini_batch_size > 0) {
        return gradient_cache_run(tape, experiment->group,
                                  &(CachedBatch){experiment->locator->text, shard->tokens,
                                                 shard->positions, sequence_count,
                                                 stage->settings->mini_batch_size,
                                                 make_loss(stage, shard), random});
    }
    tape_begin(tape, true);
    Tensor *shard_vectors =
        text_encoder_forward(tape, experiment->locator->text, shard->tokens,
                             stage_make_dropout_keys(tape, random, shard->positions));
    Tensor *vectors = NULL;
    TRY(stage_all_gather_rows(&vectors, tape, experiment->group, shard_vectors, shard->positions,
                              sequence_count));
    Tensor *requests = stage_slice_rows(tape, vectors, 0, count);
    Tensor *blocks = stage_slice_rows(tape, vectors, count, shard->candidate_count);
    compute_in_batch_loss(tape, stage, shard, requests, blocks);
    return STATUS_OK;
}

const StageFunctions stage_text = {prepare_text_batch, pair_shard_free, run_text_forward};

static Status prepare_local_batch(void **prepared, const void *state, int batch_index) {
    const LocatorStage *stage = state;
    const Experiment *experiment = stage->experiment;
    TRY(pair_shard_new((PairShard **)prepared, stage, batch_index));
    PairShard *shard = *prepared;
    PairBatch batch = shard->pairs;
    g_autofree uint32_t *costs = g_new(uint32_t, batch.count);
    for (int i = 0; i < batch.count; i++) {
        costs[i] = get_pair(batch, i)->dfg_size;
    }
    shard->positions = partition_by_cost(experiment->group, costs, batch.count);
    shard->dfgs = g_new(Dfg, shard->positions->len);
    shard->graphs = graph_batch_new();
    for (guint i = 0; i < shard->positions->len; i++) {
        uint32_t id = get_pair(batch, g_array_index(shard->positions, int32_t, i))->dfg_id;
        Dfg *dfg = &shard->dfgs[i];
        TRY(dataset_read_dfg(dfg, shard->owner, experiment->dataset, id));
        PackedGraph *graph = graph_store_find(experiment->dfgs, id);
        if (!graph) {
            graph = graph_network_pack(&experiment->locator->local.network, experiment->device, id,
                                       dfg->node_count, dfg->edges, dfg->edge_count);
        }
        graph_batch_add_packed(shard->graphs, graph);
    }
    return STATUS_OK;
}

static Status run_local_forward(const LocatorStage *stage, Tape *tape, void *prepared,
                                Random random) {
    const PairShard *shard = prepared;
    const Experiment *experiment = stage->experiment;
    int count = shard->pairs.count;
    graph_batch_make_resident(shard->graphs, experiment->dfgs);
    tape_begin(tape, true);
    Tensor *shard_vectors =
        local_encoder_forward_batch(tape, &experiment->locator->local, shard->dfgs, shard->graphs,
                                    stage_make_dropout_keys(tape, random, shard->positions));
    Tensor *blocks = NULL;
    TRY(stage_all_gather_rows(&blocks, tape, experiment->group, shard_vectors, shard->positions,
                              count));
    uint32_t *request_ids = TAPE_ALLOC_HOST(tape, uint32_t, count);
    for (int i = 0; i < count; i++) {
        request_ids[i] = get_pair(shard->pairs, i)->request;
    }
    Tensor *requests =
        experiment_gather_embeddings(tape, experiment, SOURCE_REQUESTS, request_ids, count, count);
    compute_in_batch_loss(tape, stage, shard, requests, blocks);
    return STATUS_OK;
}

const StageFunctions stage_local = {prepare_local_batch, pair_shard_free, run_local_forward};
