#include "trainer/netflow/boosting_trainer.h"

#include "base/log.h"
#include "trainer/stop.h"

#include <stdatomic.h>

enum { POLL_INTERVAL_MICROSECONDS = 100000 };

struct BoostingTrainer {
    GPtrArray *sample_sets; // of Samples
    BoosterSettings settings;
    int seed;
    GThread *thread;
    GAsyncQueue *results;
    atomic_int completed_rounds; // rounds completed by the booster in training
    atomic_bool is_cancelled;
};

// Exactly one member is non-NULL.
typedef struct {
    Booster *booster;
    char *error_text;
} TrainResult;

static void train_result_free(TrainResult *result) {
    g_clear_pointer(&result->booster, booster_free);
    g_free(result->error_text);
    g_free(result);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TrainResult, train_result_free)

// Replaces settings that are 0 with defaults. Multiclass boosting adds one tree per class per
// round, so more classes get fewer rounds and a higher learning rate. With many features, each tree
// samples a subset.
static BoosterSettings apply_defaults(BoosterSettings settings, const Samples *samples) {
    enum { TARGET_TREE_COUNT = 500, MIN_ROUNDS = 30, MAX_ROUNDS = 100, FEATURES_PER_TREE = 16 };
    if (settings.round_count == 0) {
        settings.round_count =
            CLAMP(TARGET_TREE_COUNT / samples->class_count, MIN_ROUNDS, MAX_ROUNDS);
    }
    if (settings.lr == 0) {
        settings.lr = CLAMP(10.0 / settings.round_count, 0.05, 0.5);
    }
    if (settings.feature_fraction == 0) {
        settings.feature_fraction = MIN((double)FEATURES_PER_TREE / samples->column_count, 1);
    }
    return settings;
}

static Status train_booster(Booster **out, BoostingTrainer *trainer, const Samples *samples) {
    g_autoptr(Booster) booster = NULL;
    TRY(booster_create(&booster, samples, &trainer->settings, trainer->seed));
    bool is_finished = false;
    for (trainer->completed_rounds = 0; trainer->completed_rounds < trainer->settings.round_count &&
                                        !is_finished && !trainer->is_cancelled;
         trainer->completed_rounds++) {
        TRY(booster_train_round(&is_finished, booster));
    }
    *out = g_steal_pointer(&booster);
    return STATUS_OK;
}

static void *train_all_boosters(void *argument) {
    BoostingTrainer *trainer = argument;
    for (guint i = 0; i < trainer->sample_sets->len && !trainer->is_cancelled; i++) {
        TrainResult *result = g_new0(TrainResult, 1);
        if (train_booster(&result->booster, trainer, trainer->sample_sets->pdata[i]) != STATUS_OK) {
            result->error_text = g_strdup(error_get_message());
        }
        g_async_queue_push(trainer->results, result);
    }
    return NULL;
}

BoostingTrainer *boosting_trainer_start(const Samples *const *sample_sets, BoosterSettings settings,
                                        int seed) {
    BoostingTrainer *trainer = g_new(BoostingTrainer, 1);
    *trainer =
        (BoostingTrainer){.sample_sets = g_ptr_array_new_from_null_terminated_array(
                              (void **)sample_sets, NULL, NULL, NULL),
                          .settings = apply_defaults(settings, sample_sets[0]),
                          .seed = seed,
                          .results = g_async_queue_new_full((GDestroyNotify)train_result_free)};
    trainer->thread = g_thread_new("boosting", train_all_boosters, trainer);
    return trainer;
}

Status boosting_trainer_wait_next(Booster **out, BoostingTrainer *trainer, Communicator *comm) {
    g_autoptr(TrainResult) result = NULL;
    Progress progress =
        progress_start("boosting", trainer->completed_rounds, trainer->settings.round_count);
    while (!(result = g_async_queue_timeout_pop(trainer->results, POLL_INTERVAL_MICROSECONDS))) {
        TRY(stop_check(comm));
        progress_update(&progress, trainer->completed_rounds, NULL);
    }
    progress_finish(&progress);
    *out = g_steal_pointer(&result->booster);
    return *out ? STATUS_OK : error_failed("%s", result->error_text);
}

void boosting_trainer_free(BoostingTrainer *trainer) {
    trainer->is_cancelled = true;
    g_thread_join(trainer->thread);
    g_async_queue_unref(trainer->results);
    g_ptr_array_unref(trainer->sample_sets);
    g_free(trainer);
}
