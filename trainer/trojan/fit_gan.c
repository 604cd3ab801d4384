// Augments each class's feature vectors with its own GAN.
#include "models/trojan/gan.h"
#include "trainer/trojan/fit.h"

#include <math.h>

typedef struct {
    const Gan *gan;
    const Samples *real;
    int batch_size;
} GanTrainState;

static void skip_epoch_setup(void *, Random) {
}

// An epoch is one batch, sampled with replacement.
static Status forward_batch(void *state, Tape *tape, int, Random random) {
    const GanTrainState *train_state = state;
    const Samples *real = train_state->real;
    tape_begin(tape, true);
    float *rows = TAPE_ALLOC_HOST(tape, float, train_state->batch_size * real->column_count);
    for (int i = 0; i < train_state->batch_size; i++) {
        scaler_transform(rows + i * real->column_count, &train_state->gan->scaler,
                         samples_get_row(real, (int)random_below(&random, real->row_count)), 1);
    }
    gan_record_losses(tape, train_state->gan, rows, train_state->batch_size, random);
    return STATUS_OK;
}

static Samples select_complete_rows(const Samples *samples, int label) {
    g_autoptr(GArray) rows = ARRAY_NEW(int32_t);
    for (int32_t i = 0; i < samples->row_count; i++) {
        const float *row = samples_get_row(samples, i);
        if (samples->classes[i] == label && !isnan(row[0]) &&
            !isnan(row[samples->column_count - 1])) {
            array_push(rows, &i);
        }
    }
    return samples_select_rows(samples, (const int32_t *)rows->data, (int)rows->len);
}

static Status augment_class(float *rows, int synthetic_count, const Samples *real, int label,
                            const NoodleSettings *settings, const LoopContext *context) {
    g_autoptr(Gan) gan = NULL;
    TRY(gan_new(&gan, context->tape->device, real->column_count, settings->noise_size,
                settings->gan_hidden_size));
    scaler_fit(&gan->scaler, real);
    parameters_initialize(gan->parameters, context->random);
    g_autofree char *name = g_strconcat("gan_", class_names[label], NULL);
    GanTrainState train_state = {gan, real, settings->gan.batch_size};
    TRY(loop_run(&(Stage){name, gan->parameters, settings->gan, 1, &train_state, skip_epoch_setup,
                          .forward = forward_batch},
                 context));
    return gan_sample_rows(rows, context->tape, gan, synthetic_count,
                           random_fork(context->random, UINT32_MAX));
}

Status fit_gans(Samples *synthetic, const Samples *real, const NoodleSettings *settings,
                const LoopContext *context) {
    *synthetic = samples_new(settings->augmented_count, real->column_count, CLASS_COUNT);
    synthetic->row_count = 0;
    g_autofree int *class_counts = samples_count_classes(real);
    for (int label = 0; label < CLASS_COUNT; label++) {
        g_auto(Samples) rows = select_complete_rows(real, label);
        int synthetic_count = settings->augmented_count / CLASS_COUNT - class_counts[label];
        if (synthetic_count > 0 && rows.row_count > 0) {
            LoopContext class_context = fit_fork_context(context, label);
            TRY(augment_class(samples_get_row(synthetic, synthetic->row_count), synthetic_count,
                              &rows, label, settings, &class_context));
            for (int i = 0; i < synthetic_count; i++) {
                synthetic->classes[synthetic->row_count++] = label;
            }
        }
    }
    return STATUS_OK;
}
