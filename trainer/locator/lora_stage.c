#include "trainer/locator/lora_stage.h"

#include "trainer/locator/stages.h"

#include <math.h>
#include <string.h>

// Blocks are sampled from a softmax of the first ranker's scores at this temperature.
constexpr float SAMPLING_TEMPERATURE = 2;

typedef struct {
    Experiment *experiment;
    const StageSettings *settings;
    const RankerExamples *shortlists;
    GArray *eligible_indices; // of int: the examples that have both a positive and a negative
    Batches *batches;
} LoraStage;

static void build_epoch_batches(void *state, Random random) {
    batches_shuffle(((LoraStage *)state)->batches, random);
}

static bool is_relevant(RankerExample example, uint32_t block) {
    for (uint32_t i = 0; i < example.positive_count; i++) {
        if (example.positives[i] == block) {
            return true;
        }
    }
    return false;
}

// Samples a positive or a negative block with the Gumbel-max trick.
static uint32_t sample_block(Random *random, RankerExample example, bool is_positive) {
    uint32_t best_block = 0;
    float best_key = -INFINITY;
    for (uint32_t block = 0; block < example.input.sizes.block_count; block++) {
        float noise = -logf(-logf(random_uniform(random, 1e-6f, 1 - 1e-6f)));
        float key = example.input.prior_scores[block] / SAMPLING_TEMPERATURE + noise;
        if (key > best_key && is_relevant(example, block) == is_positive) {
            best_key = key;
            best_block = block;
        }
    }
    return best_block;
}

// Returns the batch's request texts, followed by one positive and the negatives of each request.
static const char **sample_texts(Tape *tape, const LoraStage *stage, const int32_t *batch_items,
                                 int batch_size, Random random) {
    int blocks_per_request = 1 + stage->settings->negative_count;
    const char **texts = TAPE_ALLOC_HOST(tape, const char *, batch_size * (1 + blocks_per_request));
    for (int i = 0; i < batch_size; i++) {
        RankerExample example = ranker_examples_get(
            stage->shortlists, g_array_index(stage->eligible_indices, int, batch_items[i]));
        const char **example_texts =
            TAPE_ALLOC_HOST(tape, const char *, 1 + example.input.sizes.block_count);
        ranker_input_get_texts(example_texts, &example.input);
        texts[i] = example_texts[0];
        for (int j = 0; j < blocks_per_request; j++) {
            texts[batch_size + i * blocks_per_request + j] =
                example_texts[1 + sample_block(&random, example, j == 0)];
        }
    }
    return texts;
}

// A block with the same text as the positive is masked out instead of being a negative.
static uint8_t *make_labels(Tape *tape, const char *const *blocks, int batch_size,
                            int blocks_per_request) {
    size_t column_count = (size_t)batch_size * blocks_per_request;
    uint8_t *labels = TAPE_ALLOC_HOST(tape, uint8_t, batch_size *column_count);
    for (size_t row = 0; row < (size_t)batch_size; row++) {
        for (size_t column = 0; column < column_count; column++) {
            bool is_duplicate = g_str_equal(blocks[column], blocks[row * blocks_per_request]);
            labels[row * column_count + column] = is_duplicate ? LABEL_IGNORED : LABEL_NEGATIVE;
        }
        labels[row * column_count + row * blocks_per_request] = LABEL_POSITIVE;
    }
    return labels;
}

static Status compute_loss(void *state, Tape *tape, int batch_index, Random random) {
    const LoraStage *stage = state;
    Communicator *group = stage->experiment->group;
    const TextView *view = stage->experiment->locator->cascade->text;
    int batch_size =
        stage->batches->offsets[batch_index + 1] - stage->batches->offsets[batch_index];
    int blocks_per_request = 1 + stage->settings->negative_count;
    int sequence_count = batch_size * (1 + blocks_per_request);
    tape_begin(tape, true);
    const char **texts =
        sample_texts(tape, stage, stage->batches->items + stage->batches->offsets[batch_index],
                     batch_size, random_fork(random, (uint64_t)sequence_count));
    uint32_t *costs = TAPE_ALLOC_HOST(tape, uint32_t, sequence_count);
    for (int i = 0; i < sequence_count; i++) {
        costs[i] = (uint32_t)strlen(texts[i]);
    }
    g_autoptr(GArray) shard = partition_by_cost(group, costs, sequence_count);
    g_autoptr(TokenBatch) tokens = token_batch_new();
    uint32_t *dropout_keys = TAPE_ALLOC_HOST(tape, uint32_t, shard->len);
    for (guint i = 0; i < shard->len; i++) {
        int32_t position = g_array_index(shard, int32_t, i);
        token_batch_add_as(tokens, view->encoder,
                           position < batch_size ? TEXT_QUERY : TEXT_DOCUMENT, texts[position]);
        dropout_keys[i] = stage_get_dropout_key(random, (uint32_t)position);
    }

    TextEncoder encoder = lora_adapter_apply(tape, &view->lora, view->encoder);
    Tensor *vectors = NULL;
    TRY(stage_all_gather_rows(&vectors, tape, group,
                              text_encoder_forward(tape, &encoder, tokens, dropout_keys), shard,
                              sequence_count));
    Tensor *cosines = op_linear(
        tape, stage_slice_rows(tape, vectors, 0, batch_size),
        stage_slice_rows(tape, vectors, batch_size, batch_size * blocks_per_request), NULL);
    stage_compute_replicated_loss(
        tape, group, cosines,
        (RankingLoss){LOSS_CONTRASTIVE, stage->settings->loss_parameter,
                      make_labels(tape, texts + batch_size, batch_size, blocks_per_request),
                      batch_size});
    return STATUS_OK;
}

Status lora_stage_train(Experiment *experiment, const StageSettings *settings,
                        const RankerExamples *shortlists, const LoopContext *context) {
    g_autoptr(GArray) eligible_indices = g_array_new(FALSE, FALSE, sizeof(int));
    for (int i = 0; i < ranker_examples_count(shortlists); i++) {
        RankerExample example = ranker_examples_get(shortlists, i);
        if (example.trains_encoder && example.positive_count < example.input.sizes.block_count) {
            g_array_append_val(eligible_indices, i);
        }
    }
    g_autoptr(Batches) batches = batches_new(NULL, (int)eligible_indices->len,
                                             settings->schedule.batch_size, context->batch_sizing);
    LoraStage state = {experiment, settings, shortlists, eligible_indices, batches};
    Stage stage = {.name = model_component_names[COMPONENT_LORA],
                   .parameters = locator_get_parameters(experiment->locator, COMPONENT_LORA),
                   .schedule = settings->schedule,
                   .steps_per_epoch = batches->count,
                   .state = &state,
                   .build_epoch_batches = build_epoch_batches,
                   .forward = compute_loss};
    return loop_run(&stage, context);
}
