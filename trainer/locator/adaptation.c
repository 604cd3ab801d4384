#include "trainer/locator/adaptation.h"

#include "base/log.h"
#include "models/common/model_file.h"
#include "trainer/locator/evaluate.h"

static Status compute_mrr(double *mrr, Experiment *experiment, const RequestSet *requests) {
    g_autofree RequestMetrics *metrics = NULL;
    TRY(evaluate_requests(&metrics, experiment,
                          (EvaluateOptions){.requests = requests, .rankers = 1U << RANKER_MODEL}));
    *mrr = evaluate_compute_mean(metrics, requests->count, RANKER_MODEL).values[METRIC_MRR];
    return STATUS_OK;
}

static void swap_model(Experiment *experiment, Locator **other) {
    Locator *current = experiment->locator;
    experiment->locator = *other;
    *other = current;
}

Status adaptation_keep_better_model(Experiment *experiment, const char *start_path) {
    g_auto(RequestSet) requests =
        request_set_from_splits(experiment->summary, 1U << SPLIT_VALIDATION);
    if (requests.count == 0) {
        log_warning("without validation requests, the model cannot be compared with %s",
                    start_path);
        return STATUS_OK;
    }
    double adapted_mrr = 0;
    double start_mrr = 0;
    g_autoptr(Locator) other = NULL;
    TRY(compute_mrr(&adapted_mrr, experiment, &requests));
    TRY(model_file_read(&other, experiment->tape, start_path, NULL));
    other->kinds = experiment->locator->kinds;
    swap_model(experiment, &other);
    TRY(compute_mrr(&start_mrr, experiment, &requests));
    bool keeps_start = start_mrr > adapted_mrr;
    if (!keeps_start) {
        swap_model(experiment, &other);
    }
    log_info("validation MRR: %.3f before fine-tuning, %.3f after; keeping the %s weights",
             start_mrr, adapted_mrr, keeps_start ? "initial" : "new");
    return STATUS_OK;
}
