#include "models/trojan/gan.h"

#include <math.h>

Status gan_new(Gan **out, Device *device, int column_count, int noise_size, int hidden_size) {
    g_autoptr(Gan) gan = g_new(Gan, 1);
    Parameters *parameters = parameters_new(device);
    *gan =
        (Gan){noise_size, column_count, scaler_new(column_count, false), .parameters = parameters};
    gan->generator.first = linear_new(parameters, "generator.first", noise_size, hidden_size);
    gan->generator.second = linear_new(parameters, "generator.second", hidden_size, column_count);
    gan->discriminator.first =
        linear_new(parameters, "discriminator.first", column_count, hidden_size);
    gan->discriminator.second = linear_new(parameters, "discriminator.second", hidden_size, 1);
    TRY(parameters_allocate(parameters));
    *out = g_steal_pointer(&gan);
    return STATUS_OK;
}

void gan_free(Gan *gan) {
    scaler_clear(&gan->scaler);
    parameters_free(gan->parameters);
    g_free(gan);
}

static Tensor *apply_mlp(Tape *tape, GanMlp mlp, Tensor *x) {
    Tensor *h = linear_apply(tape, mlp.first, x);
    return linear_apply(tape, mlp.second,
                        op_activate(tape, h, ACTIVATION_LEAKY_RELU, (Dropout){0}));
}

static Tensor *generate_rows(Tape *tape, const Gan *gan, int row_count, Random *random) {
    float *noise = TAPE_ALLOC_HOST(tape, float, row_count * gan->noise_size);
    for (int i = 0; i < row_count * gan->noise_size; i++) {
        noise[i] = random_normal(random);
    }
    return apply_mlp(tape, gan->generator,
                     tape_make_constant(tape, noise, row_count, gan->noise_size));
}

// Returns a view of `tensor` that receives no gradient.
static Tensor *detach_tensor(Tape *tape, const Tensor *tensor) {
    Tensor *copy = TAPE_ALLOC_HOST(tape, Tensor, 1);
    *copy = (Tensor){.values = tensor->values,
                     .row_count = tensor->row_count,
                     .column_count = tensor->column_count};
    return copy;
}

static Linear detach_layer(Tape *tape, Linear layer) {
    return (Linear){detach_tensor(tape, layer.weight), detach_tensor(tape, layer.bias)};
}

static void add_discriminator_loss(Tape *tape, GanMlp discriminator, Tensor *inputs, bool is_real) {
    int32_t *classes = TAPE_ALLOC_HOST(tape, int32_t, inputs->row_count);
    for (int i = 0; i < inputs->row_count; i++) {
        classes[i] = is_real;
    }
    op_cross_entropy(tape, apply_mlp(tape, discriminator, inputs),
                     (ClassTargets){classes, NULL, inputs->row_count});
}

void gan_record_losses(Tape *tape, const Gan *gan, const float *real, int row_count,
                       Random random) {
    Tensor *synthetic = generate_rows(tape, gan, row_count, &random);
    add_discriminator_loss(tape, gan->discriminator,
                           tape_make_constant(tape, real, row_count, gan->column_count), true);
    add_discriminator_loss(tape, gan->discriminator, detach_tensor(tape, synthetic), false);
    // Non-saturating generator loss: generated rows are labeled as real.
    GanMlp frozen_discriminator = {detach_layer(tape, gan->discriminator.first),
                                   detach_layer(tape, gan->discriminator.second)};
    add_discriminator_loss(tape, frozen_discriminator, synthetic, true);
}

Status gan_sample_rows(float *rows, Tape *tape, const Gan *gan, int row_count, Random random) {
    tape_begin(tape, false);
    TRY(tape_read(rows, tape, generate_rows(tape, gan, row_count, &random)));
    const float *means = gan->scaler.parameters;
    const float *factors = means + gan->column_count;
    for (int i = 0; i < row_count * gan->column_count; i++) {
        float factor = factors[i % gan->column_count];
        rows[i] = means[i % gan->column_count] + (factor > 0 ? rows[i] / factor : 0);
    }
    return STATUS_OK;
}

void gan_impute_row(float *row, const Samples *synthetic, const Scaler *scaler) {
    const float *factors = scaler->parameters + scaler->column_count;
    const float *nearest = NULL;
    double min_distance = INFINITY;
    for (int i = 0; i < synthetic->row_count; i++) {
        const float *other = samples_get_row(synthetic, i);
        double distance = 0;
        for (int j = 0; j < synthetic->column_count; j++) {
            distance += isnan(row[j]) ? 0 : pow((row[j] - other[j]) * factors[j], 2);
        }
        nearest = distance < min_distance ? other : nearest;
        min_distance = MIN(min_distance, distance);
    }
    for (int j = 0; nearest && j < synthetic->column_count; j++) {
        row[j] = isnan(row[j]) ? nearest[j] : row[j];
    }
}
