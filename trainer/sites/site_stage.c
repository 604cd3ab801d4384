#include "trainer/sites/site_stage.h"

#include "trainer/sites/site_examples.h"

#include <math.h>

typedef struct {
    const SiteRanker *ranker;
    const GArray *training, *validation;
    Batches *batches;
    Tape *tape;
} SiteStage;

static void build_epoch_batches(void *state, Random random) {
    batches_shuffle(((SiteStage *)state)->batches, random);
}

static void add_example_loss(Tape *tape, const SiteRanker *ranker, const SiteExample *example,
                             int batch_size, uint32_t dropout_key) {
    int row_count = (int)example->input->row_count;
    int logit_count = row_count * TOUCH_COUNT;
    int target_count = (int)example->target_count;
    float *values = TAPE_ALLOC_HOST(tape, float, logit_count);
    for (int i = 0; i < logit_count; i++) {
        values[i] = example->corrections[i / TOUCH_COUNT];
    }
    Tensor *corrections = tape_make_constant(tape, values, row_count, TOUCH_COUNT);
    const int32_t *copies = TAPE_ALLOC_HOST(tape, int32_t, target_count);
    SiteBatch batch = site_batch_new(tape, example->input);
    for (int member = 0; member < ranker->config.ensemble_size; member++) {
        Tensor *logits = site_ranker_forward(tape, ranker, member, &batch, dropout_key);
        logits = op_reshape(tape, op_add(tape, logits, corrections), 1, logit_count);
        op_cross_entropy(tape, op_embedding(tape, logits, copies, target_count),
                         (ClassTargets){example->targets, example->weights,
                                        batch_size * ranker->config.ensemble_size});
    }
}

static Status compute_loss(void *state, Tape *tape, int batch_index, Random random) {
    const SiteStage *stage = state;
    const int32_t *offsets = stage->batches->offsets + batch_index;
    tape_begin(tape, true);
    for (int32_t i = offsets[0]; i < offsets[1]; i++) {
        add_example_loss(tape, stage->ranker,
                         &g_array_index(stage->training, SiteExample, stage->batches->items[i]),
                         offsets[1] - offsets[0], (uint32_t)random_next(&random));
    }
    return STATUS_OK;
}

static Status compute_log_likelihood(double *score, void *state) {
    const SiteStage *stage = state;
    double sum = 0;
    double total_weight = 0;
    for (guint i = 0; i < stage->validation->len; i++) {
        const SiteExample *example = &g_array_index(stage->validation, SiteExample, i);
        size_t logit_count = (size_t)example->input->row_count * TOUCH_COUNT;
        g_autofree float *logits = g_new(float, logit_count);
        TRY(site_ranker_score(logits, stage->tape, stage->ranker, example->input));
        double denominator = 0;
        for (size_t j = 0; j < logit_count; j++) {
            denominator += exp((double)logits[j] + example->corrections[j / TOUCH_COUNT]);
        }
        for (uint32_t j = 0; j < example->target_count; j++) {
            sum += example->weights[j] * (logits[example->targets[j]] - log(denominator));
            total_weight += example->weights[j];
        }
    }
    *score = sum / total_weight;
    return STATUS_OK;
}

Status site_stage_train(const SiteRanker *ranker, Schedule schedule, const GArray *training,
                        const GArray *validation, const LoopContext *context) {
    g_autoptr(Batches) batches =
        batches_new(NULL, (int)training->len, schedule.batch_size, context->batch_sizing);
    SiteStage state = {ranker, training, validation, batches, context->tape};
    Stage stage = {"ranker",     ranker->parameters,
                   schedule,     batches->count,
                   &state,       build_epoch_batches,
                   compute_loss, validation->len > 0 ? compute_log_likelihood : NULL};
    return loop_run(&stage, context);
}
