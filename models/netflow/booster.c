// LightGBM is loaded on first use, so that other commands start without it.
#include "models/netflow/booster.h"

#include "base/parallel.h"
#include "base/shared_library.h"

#include <LightGBM/c_api.h>

// Minimum number of matrix elements per thread. In training, LightGBM's threads spin at a barrier
// after every split, which makes a smaller matrix ten times slower when other processes share the
// cores.
enum { MIN_TRAIN_ELEMENTS_PER_THREAD = 8000000, MIN_PREDICT_ELEMENTS_PER_THREAD = 200000 };

#define LIGHTGBM_FUNCTIONS(X)                                                                      \
    X(GetLastError)                                                                                \
    X(RegisterLogCallback)                                                                         \
    X(DatasetCreateFromMat)                                                                        \
    X(DatasetSetField)                                                                             \
    X(DatasetFree)                                                                                 \
    X(BoosterCreate)                                                                               \
    X(BoosterUpdateOneIter)                                                                        \
    X(BoosterFree)                                                                                 \
    X(BoosterPredictForMat)                                                                        \
    X(BoosterFeatureImportance)                                                                    \
    X(BoosterSaveModelToString)                                                                    \
    X(BoosterLoadModelFromString) X(BoosterNumModelPerIteration)
#define LIGHTGBM_MEMBER(name) typeof(LGBM_##name) *(name);
#define LIGHTGBM_SYMBOL(name) {"LGBM_" #name, (void *)&lightgbm.name},

static struct {
    LIGHTGBM_FUNCTIONS(LIGHTGBM_MEMBER)
} lightgbm;

static void ignore_log(const char *) {
}

// LightGBM logs to stdout by default and its log callback is thread-local, so each call sets it.
#define LIGHTGBM_SUCCEEDS(call) (lightgbm.RegisterLogCallback(ignore_log), (call) == 0)
#define LIGHTGBM_CHECK(call)                                                                       \
    TRY(LIGHTGBM_SUCCEEDS(call) ? STATUS_OK : error_failed("LightGBM: %s", lightgbm.GetLastError()))

struct Booster {
    DatasetHandle dataset; // NULL if the booster was loaded from a string
    BoosterHandle handle;
    int class_count;
};

// Returns an error message, or NULL on success.
static void *load_lightgbm(void *) {
    const SharedSymbol symbols[] = {LIGHTGBM_FUNCTIONS(LIGHTGBM_SYMBOL)};
    return g_strdup(
        shared_library_load("lib_lightgbm.so", RTLD_LOCAL, symbols, G_N_ELEMENTS(symbols)));
}

static Status booster_new(Booster **out, int class_count) {
    static GOnce once = G_ONCE_INIT;
    const char *load_error = g_once(&once, load_lightgbm, NULL);
    if (load_error) {
        return error_failed("cannot load LightGBM, which the boosting model requires: %s",
                            load_error);
    }
    *out = g_new0(Booster, 1);
    (*out)->class_count = class_count;
    return STATUS_OK;
}

// Binary classification uses one tree per round instead of one per class.
static int get_output_count(const Booster *booster) {
    return booster->class_count == 2 ? 1 : booster->class_count;
}

static int choose_thread_count(const Samples *samples, int min_elements_per_thread) {
    int64_t thread_count =
        (int64_t)samples->row_count * samples->column_count / min_elements_per_thread;
    return (int)CLAMP(thread_count, 1, parallel_get_thread_count());
}

Status booster_create(Booster **out, const Samples *samples, const BoosterSettings *settings,
                      int seed) {
    g_autoptr(Booster) booster = NULL;
    TRY(booster_new(&booster, samples->class_count));
    // max_delta_step bounds leaf values; without it, the first steps for a rare class overshoot and
    // diverge.
    g_autofree char *parameters = g_strdup_printf(
        "objective=%s num_class=%d num_leaves=%d min_data_in_leaf=%d max_bin=%d "
        "learning_rate=%.17g feature_fraction=%.17g lambda_l2=%.17g max_delta_step=4 "
        "min_gain_to_split=0.01 feature_pre_filter=false seed=%d num_threads=%d "
        "deterministic=true force_col_wise=true metric=None verbosity=-1",
        booster->class_count == 2 ? "binary" : "multiclass", get_output_count(booster),
        settings->max_leaves, settings->min_leaf_rows, settings->max_bins, settings->lr,
        settings->feature_fraction, settings->l2, seed,
        choose_thread_count(samples, MIN_TRAIN_ELEMENTS_PER_THREAD));
    g_autofree float *labels = g_new(float, samples->row_count);
    for (int row = 0; row < samples->row_count; row++) {
        labels[row] = (float)samples->classes[row];
    }
    LIGHTGBM_CHECK(lightgbm.DatasetCreateFromMat(samples->values, C_API_DTYPE_FLOAT32,
                                                 samples->row_count, samples->column_count, 1,
                                                 parameters, NULL, &booster->dataset));
    LIGHTGBM_CHECK(lightgbm.DatasetSetField(booster->dataset, "label", labels, samples->row_count,
                                            C_API_DTYPE_FLOAT32));
    LIGHTGBM_CHECK(lightgbm.BoosterCreate(booster->dataset, parameters, &booster->handle));
    *out = g_steal_pointer(&booster);
    return STATUS_OK;
}

Status booster_train_round(bool *is_finished, Booster *booster) {
    int is_empty = 0;
    LIGHTGBM_CHECK(lightgbm.BoosterUpdateOneIter(booster->handle, &is_empty));
    *is_finished = is_empty;
    return STATUS_OK;
}

void booster_free(Booster *booster) {
    g_clear_pointer(&booster->handle, lightgbm.BoosterFree);
    g_clear_pointer(&booster->dataset, lightgbm.DatasetFree);
    g_free(booster);
}

Status booster_predict(float *probabilities, const Booster *booster, const Samples *samples) {
    g_autofree double *results =
        g_new(double, (size_t)samples->row_count *get_output_count(booster));
    g_autofree char *parameters = g_strdup_printf(
        "num_threads=%d", choose_thread_count(samples, MIN_PREDICT_ELEMENTS_PER_THREAD));
    int64_t result_count = 0;
    LIGHTGBM_CHECK(lightgbm.BoosterPredictForMat(
        booster->handle, samples->values, C_API_DTYPE_FLOAT32, samples->row_count,
        samples->column_count, 1, C_API_PREDICT_NORMAL, 0, -1, parameters, &result_count, results));
    for (int64_t i = 0; i < result_count; i++) {
        if (booster->class_count == 2) {
            *probabilities++ = (float)(1 - results[i]);
        }
        *probabilities++ = (float)results[i];
    }
    return STATUS_OK;
}

Status booster_get_feature_gains(double *gains, const Booster *booster) {
    LIGHTGBM_CHECK(lightgbm.BoosterFeatureImportance(booster->handle, -1,
                                                     C_API_FEATURE_IMPORTANCE_GAIN, gains));
    return STATUS_OK;
}

Status booster_save_to_string(char **text, const Booster *booster) {
    g_autofree char *buffer = NULL;
    for (int64_t capacity = 0, size = 1 << 24; size > capacity;) {
        capacity = size;
        buffer = g_realloc(buffer, capacity);
        LIGHTGBM_CHECK(lightgbm.BoosterSaveModelToString(
            booster->handle, 0, -1, C_API_FEATURE_IMPORTANCE_GAIN, capacity, &size, buffer));
    }
    *text = g_steal_pointer(&buffer);
    return STATUS_OK;
}

// LightGBM itself checks the feature count at each prediction.
Status booster_load_from_string(Booster **out, const char *text, int class_count) {
    g_autoptr(Booster) booster = NULL;
    int output_count = 0;
    TRY(booster_new(&booster, class_count));
    if (!LIGHTGBM_SUCCEEDS(
            lightgbm.BoosterLoadModelFromString(text, &(int){0}, &booster->handle)) ||
        lightgbm.BoosterNumModelPerIteration(booster->handle, &output_count) != 0 ||
        output_count != get_output_count(booster)) {
        return error_input("the \"boosting\" metadata is corrupt: expected a LightGBM model with "
                           "%d outputs, found %d",
                           get_output_count(booster), output_count);
    }
    *out = g_steal_pointer(&booster);
    return STATUS_OK;
}
