// Trains the graph encoder as a binary classifier.
#include "trainer/trojan/fit.h"

typedef struct {
    const DataflowEncoder *encoder;
    const GPtrArray *designs;
    int32_t *order;
    int batch_size;
} EncoderTrainState;

static void shuffle_designs(void *state, Random random) {
    EncoderTrainState *train_state = state;
    random_shuffle(&random, train_state->order, train_state->designs->len);
}

static Status forward_batch(void *state, Tape *tape, int batch_index, Random random) {
    const EncoderTrainState *train_state = state;
    int first = batch_index * train_state->batch_size;
    int design_count = MIN(train_state->batch_size, (int)train_state->designs->len - first);
    tape_begin(tape, true);
    const DataflowGraph **graphs = TAPE_ALLOC_HOST(tape, const DataflowGraph *, design_count);
    int32_t *classes = TAPE_ALLOC_HOST(tape, int32_t, design_count);
    uint32_t *dropout_keys = TAPE_ALLOC_HOST(tape, uint32_t, design_count);
    for (int i = 0; i < design_count; i++) {
        const LabeledDesign *design = train_state->designs->pdata[train_state->order[first + i]];
        graphs[i] = &design->analysis->graph;
        classes[i] = design->is_infected;
        dropout_keys[i] = (uint32_t)random_next(&random);
    }
    Tensor *embeddings =
        dataflow_encoder_forward(tape, train_state->encoder, graphs, design_count, dropout_keys);
    op_cross_entropy(tape, linear_apply(tape, train_state->encoder->head, embeddings),
                     (ClassTargets){classes, NULL, train_state->batch_size});
    return STATUS_OK;
}

Status fit_encoder(DataflowEncoder *encoder, const GPtrArray *designs, Schedule schedule,
                   const LoopContext *context) {
    g_autofree int32_t *order = g_new(int32_t, designs->len);
    for (guint i = 0; i < designs->len; i++) {
        order[i] = (int32_t)i;
    }
    parameters_initialize(encoder->parameters, context->random);
    EncoderTrainState train_state = {encoder, designs, order, schedule.batch_size};
    int step_count = ((int)designs->len + schedule.batch_size - 1) / schedule.batch_size;
    return loop_run(&(Stage){"encoder", encoder->parameters, schedule, step_count, &train_state,
                             shuffle_designs, .forward = forward_batch},
                    context);
}
