#include "trainer/locator/stages.h"

#include "trainer/locator/validate.h"

enum { EVIDENCE_CACHE_BYTES = 256 << 20 };

static const StageFunctions *const stage_functions[] = {&stage_text, &stage_local, &stage_glide,
                                                        &stage_router};

uint32_t stage_get_dropout_key(Random step_random, uint32_t position) {
    return (uint32_t)random_fork(step_random, position).state;
}

const uint32_t *stage_make_dropout_keys(Tape *tape, Random step_random, const GArray *positions) {
    uint32_t *keys = TAPE_ALLOC_HOST(tape, uint32_t, positions->len);
    for (guint i = 0; i < positions->len; i++) {
        keys[i] = stage_get_dropout_key(step_random, g_array_index(positions, int32_t, i));
    }
    return keys;
}

Status stage_all_gather_rows(Tensor **all_rows, Tape *tape, Communicator *group, Tensor *local_rows,
                             const GArray *positions, int count) {
    int32_t *offsets = TAPE_ALLOC_HOST(tape, int32_t, count + 1);
    int32_t *sources = TAPE_ALLOC_HOST(tape, int32_t, positions->len);
    for (int32_t position = 0, row = 0; position < count; position++) {
        if (row < (int32_t)positions->len && g_array_index(positions, int32_t, row) == position) {
            sources[row] = row;
            row++;
        }
        offsets[position + 1] = row;
    }
    *all_rows = op_gather(tape, local_rows, (RowGroups){offsets, sources, NULL, count});
    return comm_all_reduce(group, (*all_rows)->values, tensor_count_elements(*all_rows));
}

Tensor *stage_slice_rows(Tape *tape, Tensor *x, int first, int count) {
    int32_t *rows = TAPE_ALLOC_HOST(tape, int32_t, count);
    for (int i = 0; i < count; i++) {
        rows[i] = first + i;
    }
    return op_embedding(tape, x, rows, count);
}

void stage_compute_replicated_loss(Tape *tape, const Communicator *group, Tensor *scores,
                                   RankingLoss loss) {
    if (!comm_is_root(group)) {
        tape->loss = NULL; // losses are all-reduced, and every rank computes this one in full
    }
    op_loss(tape, scores, loss);
}

// Groups the pairs by request text: a commit that changes two IPs yields two requests with the same
// text.
static Batches *make_pair_batches(const Experiment *experiment, const Examples *examples,
                                  int batch_size, BatchSizing sizing) {
    g_autofree uint32_t *group_ids = g_new(uint32_t, examples->pair_count);
    g_autoptr(GHashTable) ids_by_text = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < examples->pair_count; i++) {
        char *text = (char *)experiment->summary->requests[examples->pairs[i].request].text;
        if (!g_hash_table_contains(ids_by_text, text)) {
            g_hash_table_insert(ids_by_text, text, GUINT_TO_POINTER(i));
        }
        group_ids[i] = GPOINTER_TO_UINT(g_hash_table_lookup(ids_by_text, text));
    }
    return batches_new(group_ids, (int)examples->pair_count, batch_size, sizing);
}

static void build_epoch_batches(void *state, Random random) {
    LocatorStage *stage = state;
    stage->epoch_random = random;
    batches_shuffle(stage->batches, random);
}

// The cache is filled on first use, since a finished stage needs none.
static Status ensure_evidence_cached(LocatorStage *stage) {
    if (stage->component != COMPONENT_ROUTER || stage->evidence) {
        return STATUS_OK;
    }
    stage->evidence = evidence_cache_new(stage->experiment, EVIDENCE_CACHE_BYTES);
    TRY(evidence_cache_fill(stage->evidence, &stage->examples->validation));
    return evidence_cache_fill(stage->evidence, &stage->examples->router_requests);
}

static Status run_forward(void *state, Tape *tape, int batch_index, Random random) {
    LocatorStage *stage = state;
    TRY(ensure_evidence_cached(stage));
    void *batch = NULL;
    TRY(prefetcher_take(&batch, stage->prefetcher, batch_index));
    return stage_functions[stage->component]->forward(stage, tape, batch, random);
}

// Computes the validation MRR of the component's own scores.
static Status compute_validation_mrr(double *score, void *state) {
    LocatorStage *stage = state;
    const RequestSet *requests = &stage->examples->validation;
    if (stage->component == COMPONENT_TEXT) {
        TRY(experiment_embed_temporary(stage->experiment, SOURCE_REQUESTS, requests));
        TRY(experiment_embed_temporary(stage->experiment, SOURCE_TEXTS, requests));
    } else if (stage->component == COMPONENT_LOCAL) {
        TRY(experiment_embed_temporary(stage->experiment, SOURCE_DFGS, requests));
    }
    TRY(ensure_evidence_cached(stage));
    return validation_compute_mrr(score, stage->experiment, requests, stage->component,
                                  stage->evidence);
}

Status stage_train(Experiment *experiment, const Examples *examples, ModelComponent component,
                   const StageSettings *settings, const LoopContext *context) {
    int batch_size = settings->schedule.batch_size;
    const RequestSet *set =
        component == COMPONENT_ROUTER ? &examples->router_requests : &examples->encoder_requests;
    g_autoptr(Batches) batches =
        component <= COMPONENT_LOCAL
            ? make_pair_batches(experiment, examples, batch_size, context->batch_sizing)
            : batches_new(NULL, (int)set->group_count, batch_size, context->batch_sizing);
    LocatorStage state = {component, experiment, examples, settings, batches, NULL, NULL, {0}};
    state.prefetcher =
        prefetcher_new(stage_functions[component]->prepare, stage_functions[component]->free_batch,
                       &state, batches->count);
    Stage stage = {.name = model_component_names[component],
                   .parameters = locator_get_parameters(experiment->locator, component),
                   .schedule = settings->schedule,
                   .steps_per_epoch = batches->count,
                   .state = &state,
                   .build_epoch_batches = build_epoch_batches,
                   .forward = run_forward,
                   .validate = examples->validation.count > 0 ? compute_validation_mrr : NULL};
    Status status = loop_run(&stage, context);
    prefetcher_free(state.prefetcher);
    g_clear_pointer(&state.evidence, evidence_cache_free);
    return status;
}
