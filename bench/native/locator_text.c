// The text encoder's benchmarks. Each timed call includes tokenization.
#include "bench/native/locator.h"

enum { PAIR_COUNT = 32, BLOCKS_PER_STEP = 400, REQUEST_TOKENS = 64, SCORED_BLOCK_COUNT = 419 };

typedef struct {
    TextEncoder *encoder;
    Tape *tape;
    GPtrArray *texts;
    Tensor *blocks; // the embeddings that a request is scored against
    float *results;
} TextDataset;

static void text_dataset_clear(TextDataset *texts) {
    g_clear_pointer(&texts->texts, g_ptr_array_unref);
    g_free(texts->results);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TextDataset, text_dataset_clear)

static Status text_dataset_open(TextDataset *texts, ModelBench *bench, Workload *workload) {
    TRY(model_bench_open(bench, workload, true));
    *texts = (TextDataset){bench->experiment->locator->text, bench->experiment->tape,
                           .texts = g_ptr_array_new()};
    if (workload->settings.int8) {
        text_encoder_quantize(texts->encoder);
    }
    return STATUS_OK;
}

static int count_tokens(const TextDataset *texts, const char *text) {
    g_autoptr(TokenBatch) batch = token_batch_new();
    return token_batch_add(batch, texts->encoder, text);
}

// A local layer counts only the query and key pairs within its window.
static double count_forward_flops(const TextEncoderConfig *config, int token_count) {
    bool is_modernbert = config->architecture == ARCHITECTURE_MODERNBERT;
    double row_size = 4.0 * config->hidden_size + (is_modernbert ? 3 : 2) * config->ffn_size;
    double excess = MAX(token_count - config->local_window, 1);
    double flop_count = 0;
    for (int layer = 0; layer < config->layer_count; layer++) {
        bool is_local = is_modernbert && layer % config->global_interval != 0;
        double pair_count =
            (double)token_count * token_count - (is_local ? excess * (excess - 1) : 0);
        flop_count += 2.0 * config->hidden_size * (token_count * row_size + 2 * pair_count);
    }
    return flop_count;
}

// Records the texts, and returns the GEMM FLOPs of their forward pass.
static double record_texts(Workload *workload, const TextDataset *texts) {
    TextEncoderConfig config = texts->encoder->config;
    json_t *list = json_array();
    double flop_count = 0;
    for (guint i = 0; i < texts->texts->len; i++) {
        int token_count = count_tokens(texts, texts->texts->pdata[i]);
        flop_count += count_forward_flops(&config, token_count);
        json_array_append_new(list, json_make_string(texts->texts->pdata[i]));
    }
    bench_record_set_metadata(workload->record, "texts", list);
    bench_record_set_metadata(
        workload->record, "model",
        json_string(workload->settings.model ? workload->settings.model : ""));
    bench_record_set_metadata(workload->record, "vocabulary",
                              json_make_string(texts->encoder->vocabulary));
    return flop_count;
}

// A batch is PAIR_COUNT requests, each followed by its relevant block.
static void pairs_forward(const void *batches, Tape *tape, int index, const uint32_t *keys) {
    const TextDataset *texts = batches;
    g_autoptr(TokenBatch) batch = token_batch_new();
    for (int i = 0; i < 2 * PAIR_COUNT; i++) {
        token_batch_add(batch, texts->encoder, texts->texts->pdata[2 * PAIR_COUNT * index + i]);
    }
    Tensor *vectors = text_encoder_forward(tape, texts->encoder, batch, keys);
    int embedding_size = vectors->column_count;
    Tensor *pairs = op_reshape(tape, vectors, PAIR_COUNT, 2 * embedding_size);
    Tensor *requests = op_slice_columns(tape, pairs, 0, embedding_size);
    model_bench_add_pair_loss(tape, requests,
                              op_slice_columns(tape, pairs, embedding_size, embedding_size), 0.05);
}

Status bench_text_step(Workload *workload) {
    g_auto(ModelBench) bench = {0};
    g_auto(TextDataset) texts = {0};
    workload->settings.int8 = false;
    TRY(text_dataset_open(&texts, &bench, workload));
    for (int i = 0; i < PAIR_COUNT * workload->settings.step_count; i++) {
        BenchSample sample;
        TRY(model_bench_sample_request(&sample, &bench, DESIGN_TEXTS));
        g_ptr_array_add(texts.texts, (gpointer)sample.request->text);
        g_ptr_array_add(texts.texts, (gpointer)sample.relevant_block->text);
    }
    return model_bench_time_training(&bench,
                                     (TrainingBench){"text_step", texts.encoder->parameters,
                                                     &texts.encoder->config.dropout, pairs_forward,
                                                     &texts, record_texts(workload, &texts)});
}

static void embed_texts(Device *, const void *argument) {
    const TextDataset *texts = argument;
    // The device stores any error, which bench_run_one reports.
    (void)text_encoder_embed(texts->results, texts->tape, texts->encoder,
                             (const char *const *)texts->texts->pdata, texts->texts->len);
}

static void time_inference(Workload *workload, const char *name, TimedFunction *function,
                           TextDataset *texts, int column_count) {
    int row_count = (int)texts->texts->len;
    texts->results = g_new0(float, (size_t)row_count *column_count);
    json_t *result = workload_time_function(workload, name, function, texts,
                                            (OpCost){record_texts(workload, texts), 0});
    json_object_set_new(result, "texts", json_integer(row_count));
    bench_record_take_matrix(workload->record, "results", g_steal_pointer(&texts->results),
                             row_count, column_count);
    bench_record_add_parameters(workload->record, texts->encoder->parameters);
}

// Embeds consecutive blocks of a few designs, BLOCKS_PER_STEP per step.
Status bench_embed(Workload *workload) {
    g_auto(ModelBench) bench = {0};
    g_auto(TextDataset) texts = {0};
    TRY(text_dataset_open(&texts, &bench, workload));
    guint target_count = BLOCKS_PER_STEP * workload->settings.step_count;
    while (texts.texts->len < target_count) {
        BenchSample sample;
        TRY(model_bench_sample_request(&sample, &bench, DESIGN_TEXTS));
        for (uint32_t i = 0; i < sample.design->block_count && texts.texts->len < target_count;
             i++) {
            g_ptr_array_add(texts.texts, (gpointer)sample.design->blocks[i].text);
        }
    }
    time_inference(workload, "embed", embed_texts, &texts, texts.encoder->config.hidden_size);
    return STATUS_OK;
}

static void score_request(Device *, const void *argument) {
    const TextDataset *texts = argument;
    g_autoptr(TokenBatch) batch = token_batch_new();
    token_batch_add(batch, texts->encoder, texts->texts->pdata[0]);
    tape_begin(texts->tape, false);
    Tensor *request = text_encoder_forward(texts->tape, texts->encoder, batch, NULL);
    // The device stores any error, which bench_run_one reports.
    (void)tape_read(texts->results, texts->tape,
                    op_linear(texts->tape, request, texts->blocks, NULL));
}

// Encodes the request whose length is closest to REQUEST_TOKENS, and scores it against one design's
// embeddings.
Status bench_request(Workload *workload) {
    g_auto(ModelBench) bench = {0};
    g_auto(TextDataset) texts = {0};
    TRY(text_dataset_open(&texts, &bench, workload));
    const DatasetSummary *summary = bench.experiment->summary;
    const char *nearest = "";
    for (int i = 0, min_distance = INT_MAX; i < (int)summary->request_count && min_distance > 0;
         i++) {
        int distance = abs(count_tokens(&texts, summary->requests[i].text) - REQUEST_TOKENS);
        nearest = distance < min_distance ? summary->requests[i].text : nearest;
        min_distance = MIN(min_distance, distance);
    }
    g_ptr_array_add(texts.texts, (gpointer)nearest);
    Tensor blocks = {.row_count = SCORED_BLOCK_COUNT,
                     .column_count = texts.encoder->config.hidden_size};
    blocks.values = workload_make_random_floats(workload, tensor_count_elements(&blocks));
    texts.blocks = &blocks;
    bench_record_add_tensor(workload->record, "blocks", texts.tape, &blocks);
    time_inference(workload, "request", score_request, &texts, SCORED_BLOCK_COUNT);
    texts.blocks = NULL;
    return STATUS_OK;
}
