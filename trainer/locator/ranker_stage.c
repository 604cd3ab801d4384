#include "trainer/locator/ranker_stage.h"

#include "base/parallel.h"
#include "features/ranking.h"
#include "models/locator/confidence.h"
#include "trainer/locator/stages.h"

#include <string.h>

typedef struct {
    Experiment *experiment;
    const FeatureRanker *ranker;
    const RankerExamples *training, *validation;
    Batches *batches;
    GraphStore *graphs; // of `training`, by graph_id
} RankerStage;

static void build_epoch_batches(void *state, Random random) {
    batches_shuffle(((RankerStage *)state)->batches, random);
}

// Returns labels [requests, nodes]: each row spans the whole batch, but labels only the blocks of
// its own request.
static uint8_t *make_labels(Tape *tape, const RankerBatch *batch, const RankerExample *examples) {
    size_t node_count = (size_t)batch->features->row_count;
    uint8_t *labels = TAPE_ALLOC_HOST(tape, uint8_t, batch->count *node_count);
    for (int row = 0; row < batch->count; row++) {
        uint8_t *row_labels =
            labels + row * node_count + g_array_index(batch->graphs->offsets, int32_t, row);
        memset(row_labels, LABEL_NEGATIVE, examples[row].input.sizes.block_count);
        for (uint32_t i = 0; i < examples[row].positive_count; i++) {
            row_labels[examples[row].positives[i]] = LABEL_POSITIVE;
        }
    }
    return labels;
}

typedef struct {
    const RankerStage *stage;
    const RankerExample *examples;
    PackedGraph **graphs;
} GraphJob;

static void find_or_pack_graph(const void *argument, Chunk chunk) {
    const GraphJob *job = argument;
    const RankerExample *example = &job->examples[chunk.index];
    PackedGraph *graph = graph_store_find(job->stage->graphs, example->graph_id);
    job->graphs[chunk.index] =
        graph ? graph
              : feature_ranker_pack_graph(job->stage->ranker, job->stage->experiment->device,
                                          example->graph_id, &example->input);
}

// Returns the examples' graphs, which stay in device memory while the budget allows.
static GPtrArray *load_graphs(const RankerStage *stage, const RankerExample *examples, int count) {
    PackedGraph **graphs = g_new(PackedGraph *, count);
    parallel_for(count, 1, find_or_pack_graph, &(GraphJob){stage, examples, graphs});
    for (int i = 0; i < count; i++) {
        graph_store_add(stage->graphs, graphs[i]);
    }
    return g_ptr_array_new_take((gpointer *)graphs, count, (GDestroyNotify)packed_graph_unref);
}

static Status compute_loss(void *state, Tape *tape, int batch_index, Random random) {
    const RankerStage *stage = state;
    const FeatureRanker *ranker = stage->ranker;
    const int32_t *example_indices = stage->batches->items + stage->batches->offsets[batch_index];
    int batch_size =
        stage->batches->offsets[batch_index + 1] - stage->batches->offsets[batch_index];
    tape_begin(tape, true);
    uint32_t *costs = TAPE_ALLOC_HOST(tape, uint32_t, batch_size);
    for (int i = 0; i < batch_size; i++) {
        costs[i] = ranker_examples_get(stage->training, example_indices[i]).input.sizes.node_count;
    }
    g_autoptr(GArray) shard = partition_by_cost(stage->experiment->group, costs, batch_size);

    int shard_size = (int)shard->len;
    RankerExample *examples = TAPE_ALLOC_HOST(tape, RankerExample, shard_size);
    RankerInput *inputs = TAPE_ALLOC_HOST(tape, RankerInput, shard_size);
    uint32_t *dropout_keys = TAPE_ALLOC_HOST(tape, uint32_t, shard_size);
    for (int i = 0; i < shard_size; i++) {
        int32_t position = g_array_index(shard, int32_t, i);
        examples[i] = ranker_examples_get(stage->training, example_indices[position]);
        inputs[i] = examples[i].input;
        dropout_keys[i] = stage_get_dropout_key(random, (uint32_t)position);
    }
    g_autoptr(GPtrArray) graphs = load_graphs(stage, examples, shard_size);
    g_auto(RankerBatch) batch = ranker_batch_new(
        tape, ranker->input_kind, inputs, (PackedGraph **)graphs->pdata, shard_size, dropout_keys);
    RankingLoss loss = {LOSS_CONTRASTIVE, 1, make_labels(tape, &batch, examples),
                        batch_size * ranker->config.ensemble_size};
    for (int member = 0; member < ranker->config.ensemble_size; member++) {
        Tensor *scores = feature_ranker_forward(tape, ranker, member, &batch);
        op_loss(tape,
                op_embedding(tape, scores, TAPE_ALLOC_HOST(tape, int32_t, shard_size), shard_size),
                loss);
    }
    return STATUS_OK;
}

typedef struct {
    double reciprocal_rank;
    ConfidenceSample confidence;
} ExampleResult;

static Status evaluate_example(ExampleResult *result, Tape *tape, const FeatureRanker *ranker,
                               RankerExample example) {
    uint32_t block_count = example.input.sizes.block_count;
    g_autofree float *scores = g_new(float, block_count);
    g_autofree uint32_t *order = g_new(uint32_t, block_count);
    TRY(feature_ranker_score_blocks(scores, tape, ranker, &example.input));
    ranking_sort_indices(order, scores, block_count);
    result->reciprocal_rank = ranking_compute_reciprocal_rank(order, block_count, example.positives,
                                                              example.positive_count);
    result->confidence = confidence_make_sample(scores, order, block_count, example.input.features);
    result->confidence.label = result->reciprocal_rank >= 1.0 / CONFIDENCE_TOP_K ? 1.0f : 0.0f;
    return STATUS_OK;
}

static Status evaluate_examples(ExampleResult *results, Experiment *experiment,
                                const FeatureRanker *ranker, const RankerExamples *examples) {
    Communicator *group = experiment->group;
    int example_count = ranker_examples_count(examples);
    for (int i = group->rank; i < example_count; i += group->size) {
        TRY(evaluate_example(&results[i], experiment->tape, ranker,
                             ranker_examples_get(examples, i)));
    }
    return comm_all_reduce_or(group, results, example_count * sizeof *results);
}

// Computes the MRR over the examples that have a relevant block among their candidates.
static Status compute_validation_mrr(double *score, void *state) {
    const RankerStage *stage = state;
    int example_count = ranker_examples_count(stage->validation);
    g_autofree ExampleResult *results = g_new0(ExampleResult, example_count);
    TRY(evaluate_examples(results, stage->experiment, stage->ranker, stage->validation));
    double sum = 0;
    int relevant_count = 0;
    for (int i = 0; i < example_count; i++) {
        sum += results[i].reciprocal_rank;
        relevant_count += results[i].reciprocal_rank > 0;
    }
    *score = sum / MAX(relevant_count, 1);
    return STATUS_OK;
}

Status ranker_stage_train(Experiment *experiment, const FeatureRanker *ranker, Stage stage,
                          const RankerExamples *training, const RankerExamples *validation,
                          const LoopContext *context) {
    g_autoptr(Batches) batches = batches_new(NULL, ranker_examples_count(training),
                                             stage.schedule.batch_size, context->batch_sizing);
    size_t budget_bytes = experiment->resident_budget_bytes;
    GraphStore *graphs = graph_store_new(experiment->device,
                                         (uint32_t)ranker_examples_count(training), &budget_bytes);
    RankerStage state = {experiment, ranker, training, validation, batches, graphs};
    stage.parameters = ranker->parameters;
    stage.steps_per_epoch = batches->count;
    stage.state = &state;
    stage.build_epoch_batches = build_epoch_batches;
    stage.forward = compute_loss;
    stage.validate = ranker_examples_count(validation) > 0 ? compute_validation_mrr : NULL;
    Status status = loop_run(&stage, context);
    graph_store_free(graphs);
    return status;
}

Status ranker_stage_fit_confidence(Experiment *experiment, const FeatureRanker *ranker,
                                   const RankerExamples *examples) {
    int example_count = ranker_examples_count(examples);
    g_autofree ExampleResult *results = g_new0(ExampleResult, example_count + 1);
    g_autofree ConfidenceSample *cases = g_new(ConfidenceSample, example_count + 1);
    TRY(evaluate_examples(results, experiment, ranker, examples));
    for (int i = 0; i < example_count; i++) {
        cases[i] = results[i].confidence;
    }
    float weights[CONFIDENCE_INPUT_COUNT];
    TRY(tape_read(weights, experiment->tape, ranker->confidence_weights));
    confidence_fit(weights, cases, (size_t)example_count);
    device_upload(experiment->device, ranker->confidence_weights->values, weights, sizeof weights);
    return STATUS_OK;
}
