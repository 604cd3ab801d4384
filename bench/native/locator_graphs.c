// Benchmarks of the local encoder and GLIDE, on real graphs with random vectors instead of the
// frozen encoders' embeddings. Each timed step starts from unbatched graphs in memory.
#include "bench/native/locator.h"

#include <math.h>

enum { LOCAL_BATCH_SIZE = 64, GLIDE_BATCH_SIZE = 8 };
constexpr double TEMPERATURE = 0.07;

typedef struct {
    const Locator *locator;
    int embedding_size;
    BenchSample *samples; // [steps, batch]
    float *requests;      // [steps, batch, embedding_size]
    float *blocks; // [2 * max blocks per batch, embedding_size]: text embeddings, then local ones
} GraphDataset;

static void graph_dataset_clear(GraphDataset *dataset) {
    g_free(dataset->samples);
    g_free(dataset->requests);
    g_free(dataset->blocks);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GraphDataset, graph_dataset_clear)

// Returns vectors of about unit norm, and records them as `name`.
static float *make_random_vectors(Workload *workload, const char *name, int row_count,
                                  int embedding_size) {
    size_t count = (size_t)row_count * embedding_size;
    float *values = g_new(float, count + 1);
    for (size_t i = 0; i < count; i++) {
        values[i] = random_normal(&workload->random) / sqrtf((float)embedding_size);
    }
    bench_record_take_matrix(workload->record, name, g_memdup2(values, count * sizeof(float)),
                             row_count, embedding_size);
    return values;
}

static Status graph_dataset_sample(GraphDataset *dataset, ModelBench *bench, int count,
                                   DesignParts parts) {
    dataset->locator = bench->experiment->locator;
    dataset->embedding_size = dataset->locator->config.text.hidden_size;
    dataset->samples = g_new0(BenchSample, count);
    for (int i = 0; i < count; i++) {
        TRY(model_bench_sample_request(&dataset->samples[i], bench, parts));
    }
    dataset->requests =
        make_random_vectors(bench->workload, "requests", count, dataset->embedding_size);
    return STATUS_OK;
}

// Records the edges of `graph` as "edges.INDEX", and returns the FLOPs of a forward pass on it.
static double record_graph(Workload *workload, int index, Dfg graph, GraphNetworkConfig config,
                           int input_size) {
    g_autoptr(GraphBatch) batch = graph_batch_new();
    graph_batch_add(batch, graph.node_count, graph.edges, graph.edge_count);
    const TypedEdge *edges = (const TypedEdge *)batch->edges->data;
    g_autofree char *name = g_strdup_printf("edges.%d", index);
    bench_record_add_edges(workload->record, name, edges, (int)graph.edge_count);
    g_autoptr(Graph) merged =
        graph_new((int)graph.node_count, GATV2_MAX_TYPES, edges, graph.edge_count);
    double node_count = graph.node_count;
    double layer_flops =
        4 * node_count * config.hidden_size + 20.0 / 3 * (merged->edge_count + node_count);
    return (2 * node_count * input_size + config.layer_count * layer_flops) * config.hidden_size;
}

static Tensor *upload_request_batch(Tape *tape, const GraphDataset *dataset, int index, int count) {
    return tape_make_constant(tape,
                              dataset->requests + (size_t)index * count * dataset->embedding_size,
                              count, dataset->embedding_size);
}

static void local_forward(const void *batches, Tape *tape, int index, const uint32_t *keys) {
    const GraphDataset *dataset = batches;
    Dfg dfgs[LOCAL_BATCH_SIZE];
    for (int i = 0; i < LOCAL_BATCH_SIZE; i++) {
        dfgs[i] = dataset->samples[index * LOCAL_BATCH_SIZE + i].relevant_block->dfg;
    }
    Tensor *blocks =
        local_encoder_forward(tape, &dataset->locator->local, dfgs, LOCAL_BATCH_SIZE, keys);
    model_bench_add_pair_loss(tape, upload_request_batch(tape, dataset, index, LOCAL_BATCH_SIZE),
                              blocks, TEMPERATURE);
}

static json_t *nodes_to_json(Dfg dfg) {
    json_t *nodes = json_array();
    for (const DfgNode *node = dfg.nodes; node < dfg.nodes + dfg.node_count; node++) {
        json_array_append_new(nodes,
                              json_pack("[IiiI]", (json_int_t)node->name_hash, node->category,
                                        node->operator_type, (json_int_t)node->width));
    }
    return nodes;
}

Status bench_local_steps(Workload *workload) {
    g_auto(ModelBench) bench = {0};
    g_auto(GraphDataset) dataset = {0};
    int count = LOCAL_BATCH_SIZE * workload->settings.step_count;
    TRY(model_bench_open(&bench, workload, false));
    TRY(graph_dataset_sample(&dataset, &bench, count, DESIGN_DFGS));
    LocalEncoder *encoder = &bench.experiment->locator->local;
    TrainingBench training = {"local_steps",
                              encoder->parameters,
                              &encoder->network.config.dropout,
                              local_forward,
                              &dataset,
                              0};
    json_t *nodes = json_array();
    for (int i = 0; i < count; i++) {
        Dfg dfg = dataset.samples[i].relevant_block->dfg;
        training.flop_count += record_graph(workload, i, dfg, encoder->network.config,
                                            encoder->network.input.weight->column_count);
        json_array_append_new(nodes, nodes_to_json(dfg));
    }
    bench_record_set_metadata(workload->record, "nodes", nodes);
    return model_bench_time_training(&bench, training);
}

// Every block of a request's snapshot that is not relevant is a negative.
static void glide_forward(const void *batches, Tape *tape, int index, const uint32_t *keys) {
    const GraphDataset *dataset = batches;
    const BenchSample *samples = dataset->samples + (size_t)index * GLIDE_BATCH_SIZE;
    g_autoptr(GraphBatch) batch = graph_batch_new();
    for (int i = 0; i < GLIDE_BATCH_SIZE; i++) {
        graph_batch_add(batch, samples[i].design->block_count, samples[i].design->edges,
                        samples[i].design->edge_count);
    }
    size_t node_count = graph_batch_count_nodes(batch);
    uint8_t *labels = TAPE_ALLOC_HOST(tape, uint8_t, GLIDE_BATCH_SIZE *node_count);
    for (int i = 0; i < GLIDE_BATCH_SIZE; i++) {
        uint8_t *design_labels =
            labels + i * node_count + g_array_index(batch->offsets, int32_t, i);
        memset(design_labels, LABEL_NEGATIVE, samples[i].design->block_count);
        for (uint32_t j = 0; j < samples[i].request->relevant_count; j++) {
            design_labels[samples[i].request->relevant_blocks[j]] = LABEL_POSITIVE;
        }
    }
    const Glide *glide = &dataset->locator->glide;
    Tensor *blocks =
        glide_embed_blocks(tape, glide, dataset->blocks,
                           dataset->blocks + node_count * dataset->embedding_size, batch, keys);
    Tensor *requests = glide_embed_requests(
        tape, glide, upload_request_batch(tape, dataset, index, GLIDE_BATCH_SIZE));
    op_loss(tape, op_linear(tape, requests, blocks, NULL),
            (RankingLoss){LOSS_CONTRASTIVE, TEMPERATURE, labels, GLIDE_BATCH_SIZE});
}

static json_t *snapshot_to_json(BenchSample sample) {
    json_t *answers = json_array();
    for (uint32_t i = 0; i < sample.request->relevant_count; i++) {
        json_array_append_new(answers, json_integer(sample.request->relevant_blocks[i]));
    }
    return json_pack("{si so}", "blocks", (int)sample.design->block_count, "answers", answers);
}

Status bench_glide_steps(Workload *workload) {
    g_auto(ModelBench) bench = {0};
    g_auto(GraphDataset) dataset = {0};
    int count = GLIDE_BATCH_SIZE * workload->settings.step_count;
    TRY(model_bench_open(&bench, workload, false));
    TRY(graph_dataset_sample(&dataset, &bench, count, DESIGN_DTG));
    Glide *glide = &bench.experiment->locator->glide;
    TrainingBench training = {"glide_steps", glide->parameters, &glide->network.config.dropout,
                              glide_forward, &dataset,          0};
    json_t *snapshots = json_array();
    int max_node_count = 0;
    for (int i = 0, node_count = 0; i < count; i++) {
        const Design *design = dataset.samples[i].design;
        Dfg dtg = {NULL, design->edges, design->block_count, design->edge_count};
        training.flop_count +=
            record_graph(workload, i, dtg, glide->network.config, 3 * dataset.embedding_size);
        json_array_append_new(snapshots, snapshot_to_json(dataset.samples[i]));
        node_count = (i % GLIDE_BATCH_SIZE ? node_count : 0) + (int)design->block_count;
        max_node_count = MAX(max_node_count, node_count);
    }
    bench_record_set_metadata(workload->record, "snapshots", snapshots);
    dataset.blocks =
        make_random_vectors(workload, "blocks", 2 * max_node_count, dataset.embedding_size);
    return model_bench_time_training(&bench, training);
}
