// Trains a screener on one training fold. Every model goes through the one training loop.
#pragma once

#include "trainer/loop.h"
#include "trainer/trojan/settings.h"
#include "trainer/trojan/splits.h"

// What a fold's training gave.
typedef struct {
    Screener *screener;
    Samples made;                     // the GANs' vectors
    Scaler scaler;                    // of the real vectors
    double decay;                     // the place scorer's, as chosen
    double validation[METHOD_NOODLE]; // Brier scores
} Fit;

void fit_clear(Fit *fit);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fit, fit_clear)

typedef struct {
    const GPtrArray *designs; // of the Trojan set: shared out to fit, validate and calibrate
    const GPtrArray *extra;   // clean IPs, for the place scorer alone
    bool calibrates_extra;    // hold a share of those back too: the model will meet their like
} FitInputs;

// Call fit_clear afterwards, whether or not it succeeded.
Status fit_screener(Fit *fit, FitInputs inputs, const NoodleSettings *settings,
                    const LoopContext *context);
Status fit_judge(Opinions *opinions, const Fit *fit, const Specimen *specimen,
                 const NoodleSettings *settings, Tape *tape);

// The same context with other random numbers.
LoopContext fit_context(const LoopContext *context, uint64_t stream);

// fit_places.c: chooses the weight decay by holding out each of the designs' families in turn.
Status fit_places(PlaceScorer *scorer, double *decay, const GPtrArray *designs,
                  const GPtrArray *extra, const NoodleSettings *settings,
                  const LoopContext *context);

// fit_encoder.c
Status fit_encoder(FlowEncoder *encoder, const GPtrArray *designs, Schedule schedule,
                   const LoopContext *context);

// fit_gan.c: trains a GAN on each class's complete rows of `real`, and gives as many made rows as
// bring each class to half of settings->points.
Status fit_gans(Samples *made, const Samples *real, const NoodleSettings *settings,
                const LoopContext *context);
