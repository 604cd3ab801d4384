// Multiple-instance learning: a clean design is scored by its top candidate, and an infected design
// by its top candidate on a Trojan line. Each weight is a shared term plus a per-feature term, and
// only the latter has weight decay, so a feature that is absent from the training families keeps a
// nonzero weight.
#include "trainer/trojan/fit.h"

#include <math.h>

constexpr float INITIAL_WEIGHT = 2;
constexpr float INITIAL_BIAS = -6;

// One bag of candidates per design; all bags form one batch.
typedef struct {
    Tensor *feature_weights, *shared_weight, *bias;
    GArray *rows, *sums; // each candidate's features, and their sum
    GArray *offsets, *classes, *weights;
} Bags;

static void bags_clear(Bags *bags) {
    GArray *arrays[] = {bags->rows, bags->sums, bags->offsets, bags->classes, bags->weights};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++) {
        g_array_unref(arrays[i]);
    }
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bags, bags_clear)

static void add_bag(Bags *bags, const GArray *rows, int32_t label, float weight) {
    for (size_t i = 0; i < rows->len; i++) {
        const float *row = (const float *)rows->data + i * CANDIDATE_FEATURE_COUNT;
        float sum = 0;
        for (int j = 0; j < CANDIDATE_FEATURE_COUNT; j++) {
            sum += row[j];
        }
        array_push(bags->rows, row);
        array_push(bags->sums, &sum);
    }
    array_push(bags->offsets, &bags->rows->len);
    array_push(bags->classes, &label);
    array_push(bags->weights, &weight);
}

// Clean designs have total weight 0.5, and the Trojan families divide the other 0.5 equally. An
// infected design with no candidate on a Trojan line is skipped.
static void fill_bags(Bags *bags, const GPtrArray *designs) {
    g_autoptr(GPtrArray) families = split_by_family(designs);
    float clean_count = (float)(designs->len - split_count_infected(designs));
    array_push(bags->offsets, &(int32_t){0});
    for (guint i = 0; i < families->len; i++) {
        const GPtrArray *family = families->pdata[i];
        float normalizer = (float)(split_count_infected(family) * families->len);
        for (guint j = 0; j < family->len; j++) {
            const LabeledDesign *design = family->pdata[j];
            if (!design->is_infected) {
                add_bag(bags, design->analysis->candidate_features, CLASS_CLEAN,
                        0.5f / clean_count);
            } else if (design->analysis->positive_features->len > 1) {
                add_bag(bags, design->analysis->positive_features, CLASS_TROJAN, 0.5f / normalizer);
            }
        }
    }
}

static void skip_epoch_setup(void *, Random) {
}

static Status forward_batch(void *state, Tape *tape, int, Random) {
    const Bags *bags = state;
    int row_count = (int)bags->rows->len;
    tape_begin(tape, true);
    Tensor *rows = tape_make_constant(tape, (const float *)bags->rows->data, row_count,
                                      CANDIDATE_FEATURE_COUNT);
    Tensor *sums = tape_make_constant(tape, (const float *)bags->sums->data, row_count, 1);
    Tensor *logits = op_add(tape, op_linear(tape, rows, bags->feature_weights, bags->bias),
                            op_linear(tape, sums, bags->shared_weight, NULL));
    Tensor *bag_logits =
        op_max_pool(tape, logits, (const int32_t *)bags->offsets->data, (int)bags->classes->len);
    op_cross_entropy(tape, bag_logits,
                     (ClassTargets){(const int32_t *)bags->classes->data,
                                    (const float *)bags->weights->data, 1});
    return STATUS_OK;
}

static Status train_scorer(CandidateScorer *scorer, const GPtrArray *designs,
                           const GPtrArray *extra_designs, Schedule schedule,
                           const LoopContext *context) {
    Device *device = context->tape->device;
    g_autoptr(Parameters) parameters = parameters_new(device);
    g_auto(Bags) bags = {.rows = g_array_new(FALSE, FALSE, CANDIDATE_FEATURE_COUNT * sizeof(float)),
                         .sums = ARRAY_NEW(float),
                         .offsets = ARRAY_NEW(int32_t),
                         .classes = ARRAY_NEW(int32_t),
                         .weights = ARRAY_NEW(float)};
    bags.feature_weights = parameters_add_matrix(parameters, "places", "own", 1,
                                                 CANDIDATE_FEATURE_COUNT, (Initializer){0});
    bags.shared_weight = parameters_add_vector(parameters, "places", "shared", 1,
                                               (Initializer){.mean = INITIAL_WEIGHT});
    bags.bias =
        parameters_add_vector(parameters, "places", "bias", 1, (Initializer){.mean = INITIAL_BIAS});
    TRY(parameters_allocate(parameters));
    parameters_initialize(parameters, context->random);
    g_autoptr(GPtrArray) all_designs = split_concatenate(designs, extra_designs);
    fill_bags(&bags, all_designs);
    TRY(loop_run(&(Stage){"places", parameters, schedule, bags.classes->len > 0, &bags,
                          skip_epoch_setup, .forward = forward_batch},
                 context));

    float shared_weight = 0;
    device_download(device, scorer->weights, bags.feature_weights->values, sizeof scorer->weights);
    device_download(device, &shared_weight, bags.shared_weight->values, sizeof shared_weight);
    device_download(device, &scorer->bias, bags.bias->values, sizeof scorer->bias);
    TRY(device_synchronize(device));
    for (int i = 0; i < CANDIDATE_FEATURE_COUNT; i++) {
        scorer->weights[i] = MAX(0, scorer->weights[i] + shared_weight);
    }
    return STATUS_OK;
}

// The Brier score with equal class weights.
static double compute_balanced_brier(const CandidateScorer *scorer, const GPtrArray *designs) {
    guint infected_count = split_count_infected(designs);
    double sum = 0;
    for (guint i = 0; i < designs->len; i++) {
        const LabeledDesign *design = designs->pdata[i];
        double error = (double)candidate_scorer_compute_max_score(
                           scorer, design->analysis->candidate_features) -
                       design->is_infected;
        sum += error * error / 2 /
               (design->is_infected ? infected_count : designs->len - infected_count);
    }
    return sum;
}

Status fit_candidate_scorer(CandidateScorer *scorer, double *weight_decay, const GPtrArray *designs,
                            const GPtrArray *extra_designs, const NoodleSettings *settings,
                            const LoopContext *context) {
    g_autoptr(GPtrArray) families = split_by_family(designs);
    Schedule schedule = settings->candidate_scorer;
    LoopContext unlogged_context = *context;
    unlogged_context.log = NULL;
    double min_brier = INFINITY;
    for (char **choice = settings->weight_decays; *choice; choice++) {
        schedule.weight_decay = g_ascii_strtod(*choice, NULL);
        // With one family there is no cross-validation, and the first value is selected.
        double brier = 0;
        for (guint i = 0; i < families->len && families->len > 1 && settings->weight_decays[1];
             i++) {
            g_autoptr(GPtrArray) training_designs = split_merge_except(families, i);
            TRY(train_scorer(scorer, training_designs, extra_designs, schedule, &unlogged_context));
            brier += compute_balanced_brier(scorer, families->pdata[i]);
        }
        *weight_decay = brier < min_brier ? schedule.weight_decay : *weight_decay;
        min_brier = MIN(min_brier, brier);
    }
    schedule.weight_decay = *weight_decay;
    return train_scorer(scorer, designs, extra_designs, schedule, context);
}
