#include "models/locator/glide.h"

#include "rtl/design/name_links.h"

#include <math.h>

// With the skip connection, the output layer is zero-initialized and the two heads start equal, so
// the initial score is a random projection of the text score, and training learns only the graph's
// residual.
Status glide_new(Glide *glide, Device *device, GlideConfig config, int text_size) {
    Parameters *parameters = parameters_new(device);
    *glide = (Glide){.parameters = parameters, .config = config};
    glide->network = graph_network_new(parameters, "", config.graph, 2 * text_size, ROLE_COUNT);
    int hidden_size = config.graph.hidden_size;
    glide->output = config.has_skip_connection
                        ? linear_new_with_initializer(parameters, "output", hidden_size, text_size,
                                                      (Initializer){0})
                        : linear_new(parameters, "output", hidden_size, text_size);
    glide->block_head =
        parameters_add_matrix(parameters, "block_head", "weight", config.projection_size, text_size,
                              (Initializer){.stddev = 1.0f / sqrtf((float)text_size)});
    glide->request_head =
        parameters_add_matrix(parameters, "request_head", "weight", config.projection_size,
                              text_size, (Initializer){.copy_from = glide->block_head});
    return parameters_allocate(parameters);
}

DesignParts glide_get_design_parts(const Glide *glide) {
    return glide->config.edge_rule == EDGES_MENTION ? DESIGN_DFGS : DESIGN_DTG;
}

Status glide_build_edges(GArray **out, const Glide *glide, const Design *design) {
    if (glide->config.edge_rule == EDGES_MENTION) {
        return name_links_build_mention_edges(out, design);
    }
    *out = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(Edge)), design->edges,
                               design->edge_count);
    return STATUS_OK;
}

// Scales unit-norm rows to unit RMS, which matches the output of layer norm that the layers expect.
static Tensor *scale_to_unit_rms(Tape *tape, const Tensor *x) {
    return op_scale(tape, x, sqrtf((float)x->column_count));
}

Tensor *glide_forward_blocks(Tape *tape, const Glide *glide, const Tensor *text,
                             const Tensor *local, const GraphBatch *batch,
                             const uint32_t *dropout_keys) {
    Tensor *h_text = scale_to_unit_rms(tape, text);
    Tensor *h_local = scale_to_unit_rms(tape, local);

    Tensor *x = op_concat(tape, (Tensor *[]){h_text, h_local, NULL}); // equation 4
    Tensor *context = graph_network_forward(tape, &glide->network, x, batch, dropout_keys);

    // head(h_text + output(context)). Multiplying the two weight matrices first is cheaper than
    // applying both to every block.
    Tensor *weight = op_matmul(tape, glide->block_head, glide->output.weight);
    Tensor *bias = op_linear(tape, glide->output.bias, glide->block_head, NULL);
    if (!glide->config.has_skip_connection) {
        return op_l2_normalize(tape, op_linear(tape, context, weight, bias));
    }
    Tensor *projected_text = op_linear(tape, h_text, glide->block_head, NULL);
    return op_l2_normalize(tape,
                           op_add(tape, projected_text, op_linear(tape, context, weight, bias)));
}

Tensor *glide_embed_blocks(Tape *tape, const Glide *glide, const float *text, const float *local,
                           const GraphBatch *batch, const uint32_t *dropout_keys) {
    int node_count = graph_batch_count_nodes(batch);
    int text_size = glide->block_head->column_count;
    Tensor *text_tensor = tape_make_constant(tape, text, node_count, text_size);
    Tensor *local_tensor = tape_make_constant(tape, local, node_count, text_size);
    return glide_forward_blocks(tape, glide, text_tensor, local_tensor, batch, dropout_keys);
}

Tensor *glide_embed_requests(Tape *tape, const Glide *glide, Tensor *requests) {
    return op_l2_normalize(tape, op_linear(tape, requests, glide->request_head, NULL));
}
