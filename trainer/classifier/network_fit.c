#include "trainer/classifier/network_fit.h"

#include "trainer/classifier/metrics.h"

#include <string.h>

enum { STREAM_WEIGHTS = 100 }; // RNG stream ID, distinct from those of the training loop

typedef struct {
    FeatureNetwork *network;
    const NetworkFitOptions *options;
    Tape *tape;
    const float *scaled_values; // the training rows after scaling
    int32_t *order;
    int steps_per_epoch;
} NetworkTrainState;

static void shuffle_rows(void *state, Random random) {
    NetworkTrainState *train_state = state;
    int row_count = train_state->options->training->row_count;
    for (int i = 0; i < row_count; i++) {
        train_state->order[i] = i;
    }
    random_shuffle(&random, train_state->order, row_count);
}

// Batch sizes differ by at most one row, so that no step uses a small remainder batch.
static Status forward_batch(void *state, Tape *tape, int step, Random random) {
    const NetworkTrainState *train_state = state;
    const NetworkFitOptions *options = train_state->options;
    size_t column_count = options->training->column_count;
    int64_t row_count = options->training->row_count;
    int first = (int)(row_count * step / train_state->steps_per_epoch);
    int batch_size = (int)(row_count * (step + 1) / train_state->steps_per_epoch) - first;

    tape_begin(tape, true);
    float *values = TAPE_ALLOC_HOST(tape, float, batch_size *column_count);
    int32_t *classes = TAPE_ALLOC_HOST(tape, int32_t, batch_size);
    uint32_t *dropout_keys = TAPE_ALLOC_HOST(tape, uint32_t, batch_size);
    for (int i = 0; i < batch_size; i++) {
        int32_t row = train_state->order[first + i];
        memcpy(values + i * column_count, train_state->scaled_values + row * column_count,
               sizeof(float) * column_count);
        classes[i] = options->training->classes[row];
        dropout_keys[i] = (uint32_t)random_next(&random);
    }
    Tensor *x = tape_make_constant(tape, values, batch_size, (int)column_count);
    op_cross_entropy(tape, feature_network_forward(tape, train_state->network, x, dropout_keys),
                     (ClassTargets){classes, NULL, batch_size});
    return STATUS_OK;
}

static Status compute_validation_score(double *score, void *state) {
    const NetworkTrainState *train_state = state;
    const Samples *samples = train_state->options->validation;
    g_autofree float *probabilities =
        g_new(float, (size_t)samples->row_count * samples->class_count);
    TRY(feature_network_predict(probabilities, train_state->tape, train_state->network,
                                samples->values, samples->row_count));
    *score = 1 - metrics_compute_brier(predictions_from_samples(probabilities, samples));
    return STATUS_OK;
}

Status network_fit(FeatureNetwork *network, const NetworkFitOptions *options,
                   const LoopContext *context) {
    const Samples *training = options->training;
    g_autofree float *scaled_values =
        g_new(float, (size_t)training->row_count * training->column_count);
    g_autofree int32_t *order = g_new(int32_t, training->row_count);
    scaler_fit(&network->scaler, training);
    scaler_transform(scaled_values, &network->scaler, training->values, training->row_count);
    parameters_initialize(network->parameters, random_fork(context->random, STREAM_WEIGHTS));

    int steps_per_epoch =
        (training->row_count + options->schedule.batch_size - 1) / options->schedule.batch_size;
    NetworkTrainState train_state = {network,       options, context->tape,
                                     scaled_values, order,   steps_per_epoch};
    Stage stage = {.name = options->name,
                   .parameters = network->parameters,
                   .schedule = options->schedule,
                   .steps_per_epoch = steps_per_epoch,
                   .state = &train_state,
                   .build_epoch_batches = shuffle_rows,
                   .forward = forward_batch,
                   .validate = options->validation && options->validation->row_count > 0
                                   ? compute_validation_score
                                   : NULL};
    return loop_run(&stage, context);
}
