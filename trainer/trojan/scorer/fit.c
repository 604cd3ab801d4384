// Multiple-instance learning: a clean example is scored by its top candidate, and an infected one
// by its top candidate that the Trojan added.
#include "runtime/ops/ops.h"
#include "trainer/trojan/scorer/examples.h"

#include <math.h>

typedef struct {
    const ScoreNetwork *network; // only its `size_weight` is set
    const GArray *examples;
    GArray *order;  // of int32_t: the training examples
    float *weights; // per example
    int batch_size;
    Parameters *parameters;
    Tensor *hidden_weights, *hidden_biases, *output_weights, *biases;
} NetworkTrainer;

static const ScorerExample *get_example(const GArray *examples, guint index) {
    return &g_array_index(examples, ScorerExample, index);
}

static const float *get_row(const ScorerExample *example, uint32_t index) {
    return (const float *)example->rows->data + (size_t)index * SCORER_INPUT_SIZE;
}

float scorer_example_compute_logit(const ScoreNetwork *network, const ScorerExample *example,
                                   uint32_t row_count) {
    float max_logit = -INFINITY;
    for (uint32_t i = 0; i < row_count; i++) {
        max_logit = fmaxf(max_logit, score_network_compute_logit(network, get_row(example, i)));
    }
    return max_logit;
}

// Each mode and label has a quarter of the weight. A Trojan that adds no candidate is skipped.
static Status select_examples(NetworkTrainer *trainer, double real_weight) {
    double totals[REVIEW_MODE_COUNT][CLASS_COUNT] = {};
    for (int32_t i = 0; i < (int32_t)trainer->examples->len; i++) {
        const ScorerExample *example = get_example(trainer->examples, i);
        if (example->split == SCORER_TRAIN &&
            (!example->is_infected || example->positive_count > 0)) {
            array_push(trainer->order, &i);
            trainer->weights[i] = example->source == SOURCE_TRUST_HUB ? (float)real_weight : 1;
            totals[example->mode][example->is_infected] += trainer->weights[i];
        }
    }
    for (int i = 0; i < REVIEW_MODE_COUNT * (int)CLASS_COUNT; i++) {
        if (totals[i / CLASS_COUNT][i % CLASS_COUNT] == 0) {
            return error_input(
                "hosts.train gives no %s %s to train on; add hosts with more logic and history",
                i % CLASS_COUNT ? "infected" : "clean", i / CLASS_COUNT ? "commit" : "design");
        }
    }
    FOR_EACH_IN_SPAN(index, trainer->order, ((Span){0, trainer->order->len})) {
        const ScorerExample *example = get_example(trainer->examples, index);
        trainer->weights[index] *=
            (float)(trainer->order->len / 4.0 / totals[example->mode][example->is_infected]);
    }
    return STATUS_OK;
}

static void shuffle_examples(void *state, Random random) {
    GArray *order = ((NetworkTrainer *)state)->order;
    random_shuffle(&random, (int32_t *)order->data, order->len);
}

// Projected gradient descent: the matrices, which precede the biases, stay nonnegative.
static void clamp_weights(Parameters *parameters) {
    g_autofree float *values = parameters_download(parameters, parameters->values);
    for (size_t i = 0; i < parameters->matrix_element_count; i++) {
        values[i] = fmaxf(values[i], 0);
    }
    parameters_upload(parameters, parameters->values, values);
}

static Status forward_batch(void *state, Tape *tape, int batch_index, Random) {
    const NetworkTrainer *trainer = state;
    clamp_weights(trainer->parameters);
    Span batch = {batch_index * trainer->batch_size, 0};
    batch.count = MIN((guint)trainer->batch_size, trainer->order->len - batch.first);
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, SCORER_INPUT_SIZE * sizeof(float));
    g_autofree int32_t *offsets = g_new0(int32_t, batch.count + 1);
    g_autofree int32_t *classes = g_new(int32_t, batch.count);
    g_autofree float *weights = g_new(float, batch.count);
    g_autofree float *modes = g_new0(float, batch.count *REVIEW_MODE_COUNT);
    g_autofree float *size_terms = g_new(float, batch.count);
    for (uint32_t i = 0; i < batch.count; i++) {
        int32_t index = g_array_index(trainer->order, int32_t, batch.first + i);
        const ScorerExample *example = get_example(trainer->examples, index);
        g_array_append_vals(rows, example->rows->data,
                            example->is_infected ? example->positive_count : example->rows->len);
        offsets[i + 1] = (int32_t)rows->len;
        classes[i] = example->is_infected;
        weights[i] = trainer->weights[index];
        modes[i * REVIEW_MODE_COUNT + example->mode] = 1;
        size_terms[i] =
            -score_network_compute_size_penalty(trainer->network, example->candidate_count);
    }
    int count = (int)batch.count;
    tape_begin(tape, true);
    Tensor *inputs =
        tape_make_constant(tape, (const float *)rows->data, (int)rows->len, SCORER_INPUT_SIZE);
    Tensor *hidden = op_linear_activate(tape, inputs, trainer->hidden_weights,
                                        trainer->hidden_biases, ACTIVATION_TANH);
    Tensor *logits =
        op_max_pool(tape, op_linear(tape, hidden, trainer->output_weights, NULL), offsets, count);
    logits = op_add(tape, logits,
                    op_linear(tape, tape_make_constant(tape, modes, count, REVIEW_MODE_COUNT),
                              trainer->biases, NULL));
    logits = op_add(tape, logits, tape_make_constant(tape, size_terms, count, 1));
    op_cross_entropy(tape, logits, (ClassTargets){classes, weights, count});
    return STATUS_OK;
}

static Status download_network(ScoreNetwork *network, const NetworkTrainer *trainer) {
    Device *device = trainer->parameters->device;
    float hidden_weights[SCORER_HIDDEN_SIZE][SCORER_INPUT_SIZE];
    device_download(device, hidden_weights, trainer->hidden_weights->values, sizeof hidden_weights);
    device_download(device, network->hidden_biases, trainer->hidden_biases->values,
                    sizeof network->hidden_biases);
    device_download(device, network->output_weights, trainer->output_weights->values,
                    sizeof network->output_weights);
    device_download(device, network->biases, trainer->biases->values, sizeof network->biases);
    TRY(device_synchronize(device));
    for (int unit = 0; unit < SCORER_HIDDEN_SIZE; unit++) {
        for (int i = 0; i < SCORER_INPUT_SIZE; i++) {
            network->hidden_weights[i][unit] = hidden_weights[unit][i];
        }
    }
    return STATUS_OK;
}

static Status train_network(ScoreNetwork *network, const GArray *examples,
                            const ScorerSettings *settings, const LoopContext *context) {
    g_autoptr(Parameters) parameters = parameters_new(context->tape->device);
    g_autoptr(GArray) order = ARRAY_NEW(int32_t);
    g_autofree float *weights = g_new0(float, examples->len + 1);
    network->size_weight = (float)settings->size_weight;
    NetworkTrainer trainer = {
        network, examples, order, weights, settings->schedule.batch_size, .parameters = parameters};
    TRY(select_examples(&trainer, settings->real_weight));
    trainer.hidden_weights =
        parameters_add_matrix(parameters, "hidden", "weight", SCORER_HIDDEN_SIZE, SCORER_INPUT_SIZE,
                              (Initializer){0.1f, .stddev = 0.1f});
    trainer.output_weights = parameters_add_matrix(parameters, "output", "weight", 1,
                                                   SCORER_HIDDEN_SIZE, (Initializer){.mean = 0.5f});
    trainer.hidden_biases = parameters_add_vector(parameters, "hidden", "bias", SCORER_HIDDEN_SIZE,
                                                  (Initializer){-1.5f, .stddev = 0.5f});
    trainer.biases =
        parameters_add_vector(parameters, "output", "bias", REVIEW_MODE_COUNT, (Initializer){0});
    TRY(parameters_allocate(parameters));
    parameters_initialize(parameters, context->random);
    int step_count = ((int)order->len + trainer.batch_size - 1) / trainer.batch_size;
    TRY(loop_run(&(Stage){"network", parameters, settings->schedule, step_count, &trainer,
                          shuffle_examples, .forward = forward_batch},
                 context));
    clamp_weights(parameters);
    return download_network(network, &trainer);
}

static int compare_descending(const void *first, const void *second) {
    return (*(const float *)first < *(const float *)second) -
           (*(const float *)first > *(const float *)second);
}

// Returns the probabilities of the validation examples with `label`, with `shift` added to each
// logit.
static GArray *score_validation(const CandidateScorer *scorer, const GArray *examples,
                                ReviewMode mode, int label, float shift) {
    GArray *scores = ARRAY_NEW(float);
    for (guint i = 0; i < examples->len; i++) {
        const ScorerExample *example = get_example(examples, i);
        if (example->split == SCORER_VALIDATION && example->mode == mode &&
            example->is_infected == label) {
            float logit =
                scorer_example_compute_logit(&scorer->network, example, example->rows->len) + shift;
            array_push(scores, &(float){candidate_scorer_compute_probability(
                                   scorer, logit, example->candidate_count, mode)});
        }
    }
    g_array_sort(scores, compare_descending);
    return scores;
}

// Lowers the bias until no more than the allowed share of clean examples is flagged.
static void limit_false_positives(CandidateScorer *scorer, const GArray *examples, ReviewMode mode,
                                  double max_rate) {
    g_autoptr(GArray) scores = score_validation(scorer, examples, mode, CLASS_CLEAN, 0);
    double score = scores->len ? g_array_index(scores, float, (guint)(max_rate * scores->len)) : 0;
    score = CLAMP(score + 1e-4, TROJAN_FLAG_THRESHOLD, 1 - 1e-6);
    scorer->network.biases[mode] -= (float)log(score / (1 - score));
}

Status scorer_fit(Screener *screener, const GArray *examples, const ScorerSettings *settings,
                  const LoopContext *context) {
    CandidateScorer *scorer = &screener->candidate_scorer;
    scorer->has_network = true;
    TRY(train_network(&scorer->network, examples, settings, context));
    for (ReviewMode mode = 0; mode < REVIEW_MODE_COUNT; mode++) {
        limit_false_positives(scorer, examples, mode, settings->false_positive_rates[mode]);
        Calibration *calibration = mode == REVIEW_CHANGE
                                       ? &screener->change_calibration
                                       : &screener->calibrations[METHOD_CANDIDATES];
        calibration_clear(calibration);
        calibration->scores[CLASS_CLEAN] = score_validation(scorer, examples, mode, CLASS_CLEAN, 0);
        // Other people's Trojans score lower than ours.
        calibration->scores[CLASS_TROJAN] =
            score_validation(scorer, examples, mode, CLASS_TROJAN, -(float)settings->margins[mode]);
    }
    return STATUS_OK;
}
