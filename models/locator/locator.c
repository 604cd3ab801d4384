#include "models/locator/locator.h"

#include <string.h>

Status locator_new(Locator **out, Device *device, const LocatorConfig *config,
                   const char *vocabulary, const char *origin) {
    g_autoptr(Locator) locator = g_new0(Locator, 1);
    locator->config = *config;
    int text_size = config->text.hidden_size;
    TRY(text_encoder_new(&locator->text, device, config->text, vocabulary, origin));
    if (locator_config_has_component(config, COMPONENT_ROUTER)) {
        TRY(local_encoder_new(&locator->local, device, config->local, text_size));
        TRY(glide_new(&locator->glide, device, config->glide, text_size));
        TRY(router_new(&locator->router, device, config->router, text_size));
    }
    *out = g_steal_pointer(&locator);
    return STATUS_OK;
}

Status locator_new_cascade(Locator **out, Device *device, const LocatorConfig *config,
                           const char *base) {
    g_autoptr(Locator) locator = g_new0(Locator, 1);
    locator->config = *config;
    TRY(cascade_new(&locator->cascade, device, &locator->config, base));
    *out = g_steal_pointer(&locator);
    return STATUS_OK;
}

void locator_free(Locator *locator) {
    g_clear_pointer(&locator->cascade, cascade_free);
    g_clear_pointer(&locator->text, text_encoder_free);
    g_clear_pointer(&locator->local.parameters, parameters_free);
    g_clear_pointer(&locator->glide.parameters, parameters_free);
    g_clear_pointer(&locator->router.parameters, parameters_free);
    g_free(locator);
}

Parameters *locator_get_parameters(const Locator *locator, ModelComponent component) {
    if (!locator_config_has_component(&locator->config, component)) {
        return NULL;
    }
    switch (component) {
    case COMPONENT_TEXT:
        return locator->text->parameters;
    case COMPONENT_LOCAL:
        return locator->local.parameters;
    case COMPONENT_GLIDE:
        return locator->glide.parameters;
    case COMPONENT_ROUTER:
        return locator->router.parameters;
    case COMPONENT_RANKER:
        return locator->cascade->ranker->parameters;
    case COMPONENT_LORA:
        return locator->cascade->text->lora.parameters;
    default:
        return locator->cascade->reranker->parameters;
    }
}

const TextView *locator_get_text_view(const Locator *locator) {
    return locator->cascade ? locator->cascade->text : NULL;
}

size_t locator_count_weights(const Locator *locator) {
    size_t count = 0;
    for (ModelComponent component = 0; component < COMPONENT_COUNT; component++) {
        // A merged LoRA adapter adds no weights, so count its base encoder instead.
        const Parameters *parameters = component == COMPONENT_LORA && locator_get_text_view(locator)
                                           ? locator_get_text_view(locator)->encoder->parameters
                                           : locator_get_parameters(locator, component);
        for (guint i = 0; parameters && i < parameters->list->len; i++) {
            count +=
                tensor_count_elements(&((const Parameter *)parameters->list->pdata[i])->tensor);
        }
    }
    return count;
}

View locator_get_last_view(const Locator *locator) {
    return locator_config_has_component(&locator->config, COMPONENT_GLIDE) ? VIEW_GLOBAL
                                                                           : VIEW_TEXT;
}

void block_vectors_clear(BlockVectors *blocks) {
    for (int view = 0; view < VIEW_COUNT; view++) {
        g_clear_pointer(&blocks->views[view], g_free);
    }
}

Status locator_embed_global(BlockVectors *blocks, Tape *tape, const Locator *locator,
                            const Design *design) {
    if (locator_get_last_view(locator) < VIEW_GLOBAL) {
        return STATUS_OK;
    }
    g_autoptr(GraphBatch) batch = graph_batch_new();
    g_autoptr(GArray) edges = NULL;
    TRY(glide_build_edges(&edges, &locator->glide, design));
    graph_batch_add(batch, design->block_count, (const Edge *)edges->data, edges->len);
    tape_begin(tape, false);
    Tensor *global = glide_embed_blocks(tape, &locator->glide, blocks->views[VIEW_TEXT],
                                        blocks->views[VIEW_LOCAL], batch, NULL);
    blocks->views[VIEW_GLOBAL] = g_new(float, tensor_count_elements(global));
    return tape_read(blocks->views[VIEW_GLOBAL], tape, global);
}

Status locator_compute_evidence(float *evidence, Tape *tape, const Locator *locator,
                                const BlockVectors *blocks, const float *request) {
    tape_begin(tape, false);
    Tensor *all_cosines = tape_alloc_tensor(tape, VIEW_COUNT, blocks->count);
    device_zero(tape->device, all_cosines->values,
                tensor_count_elements(all_cosines) * sizeof(float));
    Tensor *q_text = tape_make_constant(tape, request, 1, locator->config.text.hidden_size);
    for (int view = 0; view < VIEW_COUNT; view++) {
        if (blocks->views[view]) {
            Tensor *q =
                view == VIEW_GLOBAL ? glide_embed_requests(tape, &locator->glide, q_text) : q_text;
            Tensor *h =
                tape_make_constant(tape, blocks->views[view], blocks->count, q->column_count);
            Tensor *cosines = op_linear(tape, q, h, NULL);
            tape_copy(tape, all_cosines->values + (size_t)view * blocks->count, cosines->values,
                      cosines, false);
        }
    }
    return tape_read(evidence, tape, all_cosines);
}

static Status run_router(float *scores, Tape *tape, const Locator *locator, const float *evidence,
                         int block_count, const float *request) {
    tape_begin(tape, false);
    Tensor *q_text = tape_make_constant(tape, request, 1, locator->config.text.hidden_size);
    Tensor *v = tape_make_constant(tape, evidence, 1, VIEW_COUNT * block_count);
    return tape_read(scores, tape, router_forward(tape, &locator->router, q_text, v, NULL));
}

Status locator_fuse_scores(float *scores, Tape *tape, const Locator *locator, const float *evidence,
                           int block_count, const float *request) {
    if (!locator_config_has_component(&locator->config, COMPONENT_ROUTER)) {
        memcpy(scores, evidence, sizeof(float) * block_count);
        return STATUS_OK;
    }
    g_autofree float *prepared = g_memdup2(evidence, sizeof(float) * VIEW_COUNT * block_count);
    router_prepare_evidence(prepared, &locator->router, block_count);
    return run_router(scores, tape, locator, prepared, block_count, request);
}

// The weights equal the scores of three blocks whose evidence is the identity matrix.
Status locator_compute_view_weights(float weights[VIEW_COUNT], Tape *tape, const Locator *locator,
                                    const float *request) {
    static const float identity[VIEW_COUNT * VIEW_COUNT] = {1, 0, 0, 0, 1, 0, 0, 0, 1};
    return run_router(weights, tape, locator, identity, VIEW_COUNT, request);
}
