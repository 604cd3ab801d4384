#include "trainer/trojan/fit.h"

#include "models/trojan/gan.h"
#include "trainer/classifier/network_fit.h"

#include <math.h>
#include <string.h>

enum { SPLIT_TRAIN, SPLIT_VALIDATION, SPLIT_CALIBRATION, SPLIT_COUNT };
enum { STREAM_SPLITS, STREAM_SCORER, STREAM_ENCODER, STREAM_GAN, STREAM_CNN };

void trained_screener_clear(TrainedScreener *trained) {
    g_clear_pointer(&trained->screener, screener_free);
    samples_clear(&trained->synthetic);
    scaler_clear(&trained->scaler);
}

LoopContext fit_fork_context(const LoopContext *context, uint64_t stream) {
    LoopContext forked_context = *context;
    forked_context.random = random_fork(context->random, stream);
    return forked_context;
}

// With probability settings->missing_probability, sets one modality to NaN. The choice depends only
// on the seed and the design's name.
static Status compute_features(float *features, const TrainedScreener *trained,
                               const LabeledDesign *design, const NoodleSettings *settings,
                               Tape *tape) {
    TRY(screener_compute_features(features, tape, trained->screener, &design->analysis->graph,
                                  design->analysis->branch_features));
    Random random = random_fork((Random){settings->run.seed},
                                name_compute_hash(design->name, strlen(design->name)));
    if (random_uniform(&random, 0, 1) < settings->missing_probability) {
        Span dropped_columns = screener_get_columns(
            settings->model_config, random_below(&random, 2) ? METHOD_GRAPH : METHOD_TABULAR);
        for (uint32_t i = 0; i < dropped_columns.count; i++) {
            features[dropped_columns.first + i] = NAN;
        }
    }
    return STATUS_OK;
}

static Status compute_feature_rows(Samples *rows, const TrainedScreener *trained,
                                   const GPtrArray *designs, const NoodleSettings *settings,
                                   Tape *tape) {
    *rows = samples_new((int)designs->len,
                        (int)screener_get_columns(settings->model_config, METHOD_EARLY).count,
                        CLASS_COUNT);
    for (int i = 0; i < rows->row_count; i++) {
        const LabeledDesign *design = designs->pdata[i];
        rows->classes[i] = design->is_infected;
        TRY(compute_features(samples_get_row(rows, i), trained, design, settings, tape));
    }
    return STATUS_OK;
}

// Returns `columns` of the `real` rows, imputed, followed by those of `synthetic_count` synthetic
// rows.
static Samples gather_columns(const TrainedScreener *trained, const Samples *real,
                              int synthetic_count, Span columns) {
    Samples rows = samples_new(real->row_count + synthetic_count, (int)columns.count, CLASS_COUNT);
    for (int i = 0; i < rows.row_count; i++) {
        const Samples *source = i < real->row_count ? real : &trained->synthetic;
        int row = i < real->row_count ? i : i - real->row_count;
        g_autofree float *full_row =
            g_memdup2(samples_get_row(source, row), source->column_count * sizeof(float));
        if (source == real) {
            gan_impute_row(full_row, &trained->synthetic, &trained->scaler);
        }
        memcpy(samples_get_row(&rows, i), full_row + columns.first, columns.count * sizeof(float));
        rows.classes[i] = source->classes[row];
    }
    return rows;
}

static Status fit_cnns(TrainedScreener *trained, const GPtrArray *splits,
                       const NoodleSettings *settings, const LoopContext *context) {
    g_auto(Samples) real = {0};
    g_auto(Samples) real_validation = {0};
    TRY(compute_feature_rows(&real, trained, splits->pdata[SPLIT_TRAIN], settings, context->tape));
    TRY(compute_feature_rows(&real_validation, trained, splits->pdata[SPLIT_VALIDATION], settings,
                             context->tape));
    trained->scaler = scaler_new(real.column_count, false);
    scaler_fit(&trained->scaler, &real);
    LoopContext forked_context = fit_fork_context(context, STREAM_GAN);
    TRY(fit_gans(&trained->synthetic, &real, settings, &forked_context));
    for (int method = 0; method < CNN_COUNT; method++) {
        Span columns = screener_get_columns(settings->model_config, method);
        g_auto(Samples) training =
            gather_columns(trained, &real, trained->synthetic.row_count, columns);
        g_auto(Samples) validation = gather_columns(trained, &real_validation, 0, columns);
        forked_context = fit_fork_context(context, STREAM_CNN + method);
        TRY(network_fit(
            trained->screener->cnns[method],
            &(NetworkFitOptions){method_names[method], &training, &validation, settings->cnn},
            &forked_context));
    }
    return STATUS_OK;
}

Status trained_screener_predict_design(MethodProbabilities *probabilities,
                                       const TrainedScreener *trained, const LabeledDesign *design,
                                       const NoodleSettings *settings, Tape *tape) {
    g_autofree float *features = g_new(float, trained->scaler.column_count);
    TRY(compute_features(features, trained, design, settings, tape));
    gan_impute_row(features, &trained->synthetic, &trained->scaler);
    probabilities->by_method[METHOD_CANDIDATES] = candidate_scorer_compute_max_score(
        &trained->screener->candidate_scorer, design->analysis->candidate_features);
    return screener_predict_probabilities(probabilities, tape, trained->screener, features);
}

// Defaults to early fusion if there are no validation designs.
static Status select_best_method(TrainedScreener *trained, const GPtrArray *designs,
                                 const NoodleSettings *settings, Tape *tape) {
    for (guint i = 0; i < designs->len; i++) {
        const LabeledDesign *design = designs->pdata[i];
        MethodProbabilities probabilities;
        TRY(trained_screener_predict_design(&probabilities, trained, design, settings, tape));
        for (int method = 0; method < METHOD_NOODLE; method++) {
            trained->validation_brier[method] +=
                pow((double)probabilities.by_method[method] - design->is_infected, 2);
        }
    }
    ScreenerMethod best_method = METHOD_EARLY;
    for (int method = 0; method < METHOD_NOODLE; method++) {
        best_method = trained->validation_brier[method] < trained->validation_brier[best_method]
                          ? (ScreenerMethod)method
                          : best_method;
    }
    for (int method = 0; method < METHOD_NOODLE; method++) {
        trained->validation_brier[method] /= designs->len;
    }
    trained->screener->best_method = best_method;
    return STATUS_OK;
}

static Status calibrate_methods(TrainedScreener *trained, const GPtrArray *designs,
                                const GPtrArray *extra_designs, const NoodleSettings *settings,
                                Tape *tape) {
    Calibration *calibrations = trained->screener->calibrations;
    for (guint i = 0; i < designs->len; i++) {
        const LabeledDesign *design = designs->pdata[i];
        MethodProbabilities probabilities;
        TRY(trained_screener_predict_design(&probabilities, trained, design, settings, tape));
        for (int method = 0; method < METHOD_COUNT; method++) {
            array_push(calibrations[method].scores[design->is_infected],
                       &probabilities.by_method[method]);
        }
    }
    for (guint i = 0; i < extra_designs->len; i++) {
        float score = candidate_scorer_compute_max_score(
            &trained->screener->candidate_scorer,
            ((const LabeledDesign *)extra_designs->pdata[i])->analysis->candidate_features);
        array_push(calibrations[METHOD_CANDIDATES].scores[CLASS_CLEAN], &score);
    }
    return STATUS_OK;
}

Status fit_screener(TrainedScreener *trained, FitInputs inputs, const NoodleSettings *settings,
                    const LoopContext *context) {
    Random random = random_fork(context->random, STREAM_SPLITS);
    const double fractions[] = {1 - settings->validation_fraction - settings->calibration_fraction,
                                settings->validation_fraction, settings->calibration_fraction};
    g_autoptr(GPtrArray) splits =
        split_by_fractions(inputs.designs, fractions, SPLIT_COUNT, random);
    const GPtrArray *training_designs = splits->pdata[SPLIT_TRAIN];
    guint infected_count = split_count_infected(training_designs);
    if (infected_count == 0 || infected_count == training_designs->len) {
        return error_input("%s: a training fold has no %s design to train on; add designs or "
                           "families, or change the split.* settings",
                           settings->run.data, infected_count ? "clean" : "infected");
    }
    double calibration_fraction = inputs.calibrates_extra ? settings->calibration_fraction : 0;
    g_autoptr(GPtrArray) extra_splits =
        split_by_fractions(inputs.extra_designs,
                           (double[]){1 - calibration_fraction, calibration_fraction}, 2, random);
    g_autoptr(GPtrArray) scorer_designs = split_merge_except(splits, SPLIT_CALIBRATION);

    TRY(screener_new(&trained->screener, context->tape->device, settings->model_config));
    LoopContext forked_context = fit_fork_context(context, STREAM_SCORER);
    TRY(fit_candidate_scorer(&trained->screener->candidate_scorer, &trained->weight_decay,
                             scorer_designs, extra_splits->pdata[0], settings, &forked_context));
    forked_context = fit_fork_context(context, STREAM_ENCODER);
    TRY(fit_encoder(&trained->screener->encoder, training_designs, settings->encoder,
                    &forked_context));
    TRY(fit_cnns(trained, splits, settings, context));
    TRY(select_best_method(trained, splits->pdata[SPLIT_VALIDATION], settings, context->tape));
    return calibrate_methods(trained, splits->pdata[SPLIT_CALIBRATION], extra_splits->pdata[1],
                             settings, context->tape);
}
