// A small GAN over the feature vectors of one class. It generates vectors, not designs.
#pragma once

#include "datasets/tabular/scaler.h"
#include "runtime/layers.h"

typedef struct {
    Linear first, second;
} GanMlp;

typedef struct {
    int noise_size, column_count;
    Scaler scaler; // both networks operate on standardized vectors
    Parameters *parameters;
    GanMlp generator, discriminator;
} Gan;

Status gan_new(Gan **out, Device *device, int column_count, int noise_size, int hidden_size);
void gan_free(Gan *gan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Gan, gan_free)

// Records the generator and discriminator losses on `real` [row_count, column_count], which is
// standardized, and on as many generated rows. Each loss has gradients only for its own network, so
// one optimizer step updates both.
void gan_record_losses(Tape *tape, const Gan *gan, const float *real, int row_count, Random random);

// Fills `rows` [row_count, column_count] with generated vectors in the original scale.
Status gan_sample_rows(float *rows, Tape *tape, const Gan *gan, int row_count, Random random);

// Imputes the NaN values of `row` from its nearest neighbor in `synthetic`, by distance over the
// other columns.
void gan_impute_row(float *row, const Samples *synthetic, const Scaler *scaler);
