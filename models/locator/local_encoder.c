#include "models/locator/local_encoder.h"

#include <math.h>

enum { NAME_SIZE = 64, ATTRIBUTE_SIZE = 16 };
enum { CPU_BATCH_NODES = 4096, GPU_BATCH_NODES = 262144, MAX_CAPTURED_NODES = 65536 };

static Tensor *add_embedding_table(LocalEncoder *encoder, const char *name, int row_count,
                                   int column_count) {
    return parameters_add_matrix(encoder->parameters, name, "weight", row_count, column_count,
                                 (Initializer){.stddev = 0.1f});
}

Status local_encoder_new(LocalEncoder *encoder, Device *device, LocalEncoderConfig config,
                         int text_size) {
    *encoder = (LocalEncoder){.config = config, .parameters = parameters_new(device)};
    encoder->name_embeddings =
        add_embedding_table(encoder, "names", config.name_bucket_count + 1, NAME_SIZE);
    encoder->category_embeddings =
        add_embedding_table(encoder, "categories", NODE_CATEGORY_COUNT, ATTRIBUTE_SIZE);
    encoder->operator_embeddings =
        add_embedding_table(encoder, "operators", MAX_OPERATOR_TYPES, ATTRIBUTE_SIZE);
    encoder->width_embeddings = add_embedding_table(encoder, "widths", 2, ATTRIBUTE_SIZE);
    encoder->network = graph_network_new(encoder->parameters, "", config.graph,
                                         NAME_SIZE + 3 * ATTRIBUTE_SIZE, ROLE_COUNT);
    encoder->projection =
        add_embedding_table(encoder, "projection", text_size, config.graph.hidden_size);
    return parameters_allocate(encoder->parameters);
}

// x_v: the concatenated embeddings of the hashed identifier, category, operator and width.
static Tensor *embed_nodes(Tape *tape, const LocalEncoder *encoder, const Dfg *dfgs, int count,
                           int node_count) {
    int32_t *names = TAPE_ALLOC_HOST(tape, int32_t, node_count);
    int32_t *categories = TAPE_ALLOC_HOST(tape, int32_t, node_count);
    int32_t *operators = TAPE_ALLOC_HOST(tape, int32_t, node_count);
    int32_t *width_known = TAPE_ALLOC_HOST(tape, int32_t, node_count);
    float *widths = TAPE_ALLOC_HOST(tape, float, node_count);
    uint32_t bucket_count = (uint32_t)encoder->config.name_bucket_count;
    for (int graph = 0, row = 0; graph < count; graph++) {
        for (uint32_t i = 0; i < dfgs[graph].node_count; i++, row++) {
            DfgNode node = dfgs[graph].nodes[i];
            names[row] = node.name_hash ? 1 + (int32_t)(node.name_hash % bucket_count) : 0;
            categories[row] = node.category;
            operators[row] = node.operator_type;
            width_known[row] = node.width != 0;
            widths[row] = node.width ? log2f(1.0f + (float)node.width) / 5.0f : 1.0f;
        }
    }
    Tensor *embeddings[5] = {0};
    embeddings[0] = op_embedding(tape, encoder->name_embeddings, names, node_count);
    embeddings[1] = op_embedding(tape, encoder->category_embeddings, categories, node_count);
    embeddings[2] = op_embedding(tape, encoder->operator_embeddings, operators, node_count);
    embeddings[3] = op_gather(tape, encoder->width_embeddings,
                              (RowGroups){NULL, width_known, widths, node_count});
    return op_concat(tape, embeddings);
}

Tensor *local_encoder_forward(Tape *tape, const LocalEncoder *encoder, const Dfg *dfgs, int count,
                              const uint32_t *dropout_keys) {
    g_autoptr(GraphBatch) batch = graph_batch_new();
    for (int i = 0; i < count; i++) {
        graph_batch_add(batch, dfgs[i].node_count, dfgs[i].edges, dfgs[i].edge_count);
    }
    return local_encoder_forward_batch(tape, encoder, dfgs, batch, dropout_keys);
}

Tensor *local_encoder_forward_batch(Tape *tape, const LocalEncoder *encoder, const Dfg *dfgs,
                                    const GraphBatch *batch, const uint32_t *dropout_keys) {
    int count = (int)batch->offsets->len - 1;
    int node_count = tape_begin_graph_capture(tape, graph_batch_count_nodes(batch),
                                              MAX_CAPTURED_NODES); // padding nodes have no edges
    Tensor *x = embed_nodes(tape, encoder, dfgs, count, node_count);
    Tensor *h = graph_network_forward(tape, &encoder->network, x, batch, dropout_keys);

    // Equation 3.
    Tensor *mean = op_mean_pool(tape, h, (const int32_t *)batch->offsets->data, count);
    return op_l2_normalize(tape, op_linear(tape, mean, encoder->projection, NULL));
}

Status local_encoder_embed(float *vectors, Tape *tape, const LocalEncoder *encoder, const Dfg *dfgs,
                           size_t count) {
    size_t batch_node_limit = tape->device->is_gpu ? GPU_BATCH_NODES : CPU_BATCH_NODES;
    for (size_t next = 0; next < count;) {
        size_t first = next;
        for (size_t node_count = 0; next < count && node_count < batch_node_limit; next++) {
            node_count += dfgs[next].node_count;
        }
        tape_begin(tape, false);
        Tensor *batch =
            local_encoder_forward(tape, encoder, dfgs + first, (int)(next - first), NULL);
        TRY(tape_read(vectors + first * batch->column_count, tape, batch));
    }
    return STATUS_OK;
}
