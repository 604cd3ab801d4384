#include "trainer/loop.h"

#include "base/json.h"
#include "base/log.h"
#include "trainer/checkpoint.h"
#include "trainer/lock.h"
#include "trainer/stop.h"
#include "trainer/throughput.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

// Losses are buffered on the device for up to this many steps, to avoid a host synchronization per
// step. A GPU's steps are short, and it idles after each synchronization.
enum { CPU_PENDING_STEPS = 10, MAX_PENDING_STEPS = 100 };
enum { MAX_LOGGED_STEPS = 10000 };
enum { STREAM_SHUFFLE, STREAM_STEP };

typedef struct {
    float losses[MAX_PENDING_STEPS];
    float squared_norms[MAX_PENDING_STEPS];
    float step_loss, step_squared_norm; // at fixed addresses, so that a CUDA graph can be replayed
} PendingMetrics;

typedef struct {
    const Stage *stage;
    const LoopContext *context;
    Optimizer *optimizer;
    StageState state;
    char *checkpoint_path;
    PendingMetrics *pending; // on the device
    int pending_count;
    int shuffled_epoch;
    double recent_loss;
    int64_t last_clock_time, last_save_time;
    Throughput recent; // this rank's, since the last record of it
    Throughput total;  // of all ranks, in this process's records
} Loop;

static void loop_clear(Loop *loop) {
    g_clear_pointer(&loop->optimizer, optimizer_free);
    device_release(loop->context->tape->device, loop->pending);
    stage_state_clear(&loop->state);
    g_free(loop->checkpoint_path);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Loop, loop_clear)

static int get_accumulation_count(const Stage *stage) {
    return MAX(stage->schedule.accumulation_count, 1);
}

static int count_epoch_steps(const Stage *stage) {
    return (stage->steps_per_epoch + get_accumulation_count(stage) - 1) /
           get_accumulation_count(stage);
}

// Returns the number of batches that the 0-based `step` accumulates; an epoch's last has the rest.
static int count_step_batches(const Stage *stage, int64_t step) {
    int first_batch = (int)(step % count_epoch_steps(stage)) * get_accumulation_count(stage);
    return MIN(get_accumulation_count(stage), stage->steps_per_epoch - first_batch);
}

static void update_elapsed_time(Loop *loop) {
    int64_t now = g_get_monotonic_time();
    loop->state.seconds += (double)(now - loop->last_clock_time) / G_USEC_PER_SEC;
    loop->last_clock_time = now;
}

// Formatting a metrics record takes longer than a step of a tiny model, so skip it if nothing
// stores it.
static bool is_logging_enabled(const Loop *loop) {
    return loop->checkpoint_path || loop->context->log;
}

// Takes ownership of `values`.
static Status log_metrics(Loop *loop, int64_t step, json_t *values) {
    g_autoptr(json_t) line =
        json_pack("{s:s, s:I}", "stage", loop->stage->name, "step", (json_int_t)step);
    json_object_update_new(line, values);
    size_t start = loop->state.history->len;
    json_append_line(loop->state.history, line);
    return metrics_log_append(loop->context->log, loop->state.history->str + start);
}

static int get_pending_limit(const Loop *loop) {
    return loop->context->tape->device->is_gpu ? MAX_PENDING_STEPS : CPU_PENDING_STEPS;
}

static Status collect_losses(Loop *loop) {
    Device *device = loop->context->tape->device;
    PendingMetrics host_metrics;
    TRY(comm_all_reduce(loop->context->group, loop->pending->losses, get_pending_limit(loop)));
    device_download(device, &host_metrics, loop->pending, sizeof host_metrics);
    TRY(device_synchronize(device));
    device_zero(device, loop->pending, sizeof host_metrics);

    int step_count = loop->pending_count;
    int64_t stride = 1 + loop->optimizer->total_steps / MAX_LOGGED_STEPS;
    loop->pending_count = 0;
    for (int i = 0; i < step_count; i++) {
        int64_t step = loop->state.step - step_count + i + 1;
        host_metrics.losses[i] /= (float)count_step_batches(loop->stage, step - 1);
        if (!isfinite(host_metrics.losses[i]) || !isfinite(host_metrics.squared_norms[i])) {
            return error_failed("%s: the loss or gradient norm is not finite at step %" PRId64
                                "; try a lower %s.lr",
                                loop->stage->name, step, loop->stage->name);
        }
        loop->recent_loss =
            (i > 0 ? loop->recent_loss : 0) + host_metrics.losses[i] / (double)step_count;
        if (step % stride == 0 && is_logging_enabled(loop)) {
            TRY(log_metrics(loop, step,
                            json_pack("{s:f, s:f, s:f}", "loss", (double)host_metrics.losses[i],
                                      "gradient_norm", sqrt((double)host_metrics.squared_norms[i]),
                                      "lr",
                                      optimizer_get_learning_rate(loop->optimizer, step - 1))));
        }
    }
    return STATUS_OK;
}

// Moves the step's loss and gradient norm into the next pending slot, whose index is uploaded.
static void store_step_metrics(Loop *loop) {
    Tape *tape = loop->context->tape;
    int32_t slot = loop->pending_count++;
    const int32_t host_indices[] = {slot, MAX_PENDING_STEPS + slot, 0, 1, 2};
    const int32_t *indices = tape_upload(tape, host_indices, sizeof host_indices);
    GatherOp op = {.y = (float *)loop->pending,
                   .x = &loop->pending->step_loss,
                   .targets = indices,
                   .offsets = indices + 2,
                   .sources = indices + 2,
                   .group_count = 2,
                   .column_count = 1};
    DEVICE_RUN(tape->device, gather, &op);
    device_zero(tape->device, &loop->pending->step_loss, sizeof(float));
}

static Status train_step(Loop *loop) {
    const Stage *stage = loop->stage;
    Tape *tape = loop->context->tape;
    Random random = loop->context->random;
    int64_t step = loop->state.step;
    int epoch = (int)(step / count_epoch_steps(stage));
    if (loop->shuffled_epoch != epoch) {
        stage->build_epoch_batches(stage->state,
                                   random_fork(random_fork(random, STREAM_SHUFFLE), epoch));
        loop->shuffled_epoch = epoch;
    }

    int first_batch = (int)(step % count_epoch_steps(stage)) * get_accumulation_count(stage);
    loop->optimizer->batch_count = count_step_batches(stage, step);
    loop->optimizer->has_earlier_passes =
        loop->optimizer->batch_count > 1 || loop->context->has_backward_in_forward;
    for (int batch = first_batch; batch < first_batch + loop->optimizer->batch_count; batch++) {
        if (batch > first_batch) {
            tape_backward(tape);
            tape_end_graph_capture(tape);
        }
        tape->loss = &loop->pending->step_loss;
        uint64_t stream = (uint64_t)epoch * stage->steps_per_epoch + batch;
        Status status = stage->forward(stage->state, tape, batch,
                                       random_fork(random_fork(random, STREAM_STEP), stream));
        tape->loss = NULL;
        TRY(status);
    }
    TRY(optimizer_step(loop->optimizer, tape, step, &loop->pending->step_squared_norm));
    store_step_metrics(loop);
    tape_end_graph_capture(tape);
    loop->state.step++;
    return loop->pending_count == get_pending_limit(loop) ? collect_losses(loop) : STATUS_OK;
}

static Status validate_weights(Loop *loop, int epoch) {
    const Stage *stage = loop->stage;
    StageState *state = &loop->state;
    double score = 0;
    TRY(stage->validate(&score, stage->state));
    if (!isfinite(score)) {
        return error_failed("%s: the validation score is not finite after epoch %d", stage->name,
                            epoch);
    }
    if (!state->is_validated || score > state->best_score) {
        g_free(state->best_values);
        state->best_values = parameters_download(stage->parameters, stage->parameters->values);
        state->best_epoch = epoch;
        state->best_score = score;
        state->is_validated = true;
    }
    update_elapsed_time(loop);
    return log_metrics(loop, state->step,
                       json_pack("{s:i, s:f, s:f}", "epoch", epoch, "validation", score, "seconds",
                                 state->seconds));
}

// Waits for the device, so that the time covers all of the steps.
static Status log_throughput(Loop *loop) {
    throughput_start(&loop->recent, loop->context->tape, loop->state.step);
    TRY(collect_losses(loop));
    throughput_stop(&loop->recent, loop->context->tape, loop->state.step);
    if (loop->recent.step_count == 0 || !loop->checkpoint_path) {
        return STATUS_OK;
    }
    Throughput all_ranks;
    TRY(throughput_reduce(&all_ranks, loop->recent, loop->context->group));
    throughput_add(&loop->total, all_ranks);
    loop->recent = (Throughput){0};
    return log_metrics(loop, loop->state.step, throughput_to_json(all_ranks));
}

static Status finish_epoch(Loop *loop) {
    int epoch = loop->state.completed_epochs + 1;
    TRY(log_throughput(loop));
    TRY(loop->stage->validate ? validate_weights(loop, epoch) : STATUS_OK);
    loop->state.completed_epochs = epoch;
    return STATUS_OK;
}

static bool is_finished(const Loop *loop) {
    const StageState *state = &loop->state;
    Schedule schedule = loop->stage->schedule;
    return state->completed_epochs >= schedule.epoch_count || loop->stage->steps_per_epoch == 0 ||
           (schedule.patience > 0 && state->is_validated &&
            state->completed_epochs - state->best_epoch >= schedule.patience);
}

// Collects the losses first, so that non-finite weights never reach the checkpoint.
static Status save_checkpoint(Loop *loop) {
    TRY(collect_losses(loop));
    update_elapsed_time(loop);
    if (loop->checkpoint_path && comm_is_root(loop->context->group)) {
        TRY(checkpoint_write(loop->checkpoint_path, loop->stage->parameters, loop->optimizer,
                             &loop->state));
    }
    loop->last_save_time = g_get_monotonic_time();
    return STATUS_OK;
}

static Status run_iteration(Loop *loop) {
    Communicator *group = loop->context->group;
    const StageState *state = &loop->state;
    TRY(stop_check(group));
    if (state->step / count_epoch_steps(loop->stage) > state->completed_epochs) {
        TRY(finish_epoch(loop));
    } else {
        throughput_start(&loop->recent, loop->context->tape, state->step);
        TRY(train_step(loop));
        throughput_stop(&loop->recent, loop->context->tape, state->step);
    }

    double seconds_since_save =
        (double)(g_get_monotonic_time() - loop->last_save_time) / G_USEC_PER_SEC;
    bool is_checkpoint_due = seconds_since_save >= loop->context->checkpoint_seconds;
    TRY(comm_all_reduce_or(group, &is_checkpoint_due, sizeof is_checkpoint_due));
    return is_checkpoint_due ? save_checkpoint(loop) : STATUS_OK;
}

static void show_progress(Progress *progress, const Loop *loop) {
    g_autoptr(GString) detail = g_string_new(NULL);
    g_string_printf(detail, "epoch %d",
                    MIN(loop->state.completed_epochs + 1, loop->stage->schedule.epoch_count));
    if (!isnan(loop->recent_loss)) {
        g_string_append_printf(detail, ", loss %.3f", loop->recent_loss);
    }
    if (loop->state.is_validated) {
        g_string_append_printf(detail, ", best validation %.3f", loop->state.best_score);
    }
    if (loop->recent.step_count > 0 && loop->checkpoint_path && loop->context->group->size == 1) {
        throughput_append_text(g_string_append(detail, ", "), loop->recent);
    }
    progress_update(progress, loop->state.step, detail->str);
}

static Status train_stage(Loop *loop) {
    if (is_finished(loop)) {
        return STATUS_OK; // no steps to run, so do not allocate the optimizer state
    }
    const Stage *stage = loop->stage;
    Communicator *group = loop->context->group;
    Device *device = loop->context->tape->device;
    int64_t total_steps = (int64_t)count_epoch_steps(stage) * stage->schedule.epoch_count;
    loop->pending = device_allocate(device, sizeof(PendingMetrics));
    TRY(optimizer_new(&loop->optimizer, stage->parameters, group, stage->schedule, total_steps));
    device_zero(device, loop->pending, sizeof(PendingMetrics));

    bool has_checkpoint = false;
    TRY(loop->checkpoint_path
            ? lock_check_file_exists(&has_checkpoint, group, loop->checkpoint_path)
            : STATUS_OK);
    if (has_checkpoint) {
        TRY(checkpoint_read(&loop->state, stage->parameters, loop->optimizer,
                            loop->checkpoint_path));
        TRY(comm_barrier(group)); // barrier: all ranks read it before rank 0 removes it
        TRY(metrics_log_append(loop->context->log, loop->state.history->str));
        log_info("%s: resuming at step %" PRId64 " of %" PRId64, stage->name, loop->state.step,
                 total_steps);
    }

    loop->last_clock_time = loop->last_save_time = g_get_monotonic_time();
    if (loop->context->is_fine_tuning && stage->validate && !has_checkpoint) {
        TRY(validate_weights(loop, 0));
    }
    Progress progress = progress_start(stage->name, loop->state.step, total_steps);
    // Rewriting the checkpoint that the run resumed from would change its elapsed time, which
    // requeue.c would take for progress.
    for (bool is_saved = has_checkpoint; !is_finished(loop); is_saved = false) {
        Status status = run_iteration(loop);
        if (status != STATUS_OK && stop_get_signal() && !is_saved) {
            TRY(save_checkpoint(loop));
        }
        TRY(status);
        show_progress(&progress, loop);
    }
    update_elapsed_time(loop);
    if (loop->state.best_values) {
        parameters_upload(stage->parameters, stage->parameters->values, loop->state.best_values);
    }
    return STATUS_OK;
}

static void log_summary(const Loop *loop, const char *verb) {
    const StageState *state = &loop->state;
    g_autofree char *best_summary = g_strdup_printf("; kept epoch %d, with validation %.3f",
                                                    state->best_epoch, state->best_score);
    log_info("%s: %s %" PRId64 " steps in %.1f s%s", loop->stage->name, verb, state->step,
             state->seconds, state->is_validated ? best_summary : "");
    if (loop->total.step_count > 0) {
        g_autoptr(GString) speed = g_string_new(NULL);
        throughput_append_text(speed, loop->total);
        log_info("%s: %s", loop->stage->name, speed->str);
    }
}

static char *get_weights_path(const LoopContext *context) {
    return g_build_filename(context->directory, "weights.safetensors", NULL);
}

Status loop_has_finished(bool *finished, const LoopContext *context) {
    g_autofree char *weights_path = context->directory ? get_weights_path(context) : NULL;
    *finished = false;
    return weights_path ? lock_check_file_exists(finished, context->group, weights_path)
                        : STATUS_OK;
}

Status loop_run(const Stage *stage, const LoopContext *context) {
    g_auto(Loop) loop = {.stage = stage,
                         .context = context,
                         .state = {.history = g_string_new(NULL)},
                         .shuffled_epoch = -1,
                         .recent_loss = NAN};
    if (!context->directory) {
        return train_stage(&loop);
    }
    g_autofree char *weights_path = get_weights_path(context);
    loop.checkpoint_path = g_build_filename(context->directory, "checkpoint.safetensors", NULL);
    bool finished = false;
    TRY(loop_has_finished(&finished, context));
    if (finished) {
        TRY(checkpoint_read(&loop.state, stage->parameters, NULL, weights_path));
        TRY(metrics_log_append(context->log, loop.state.history->str));
    } else {
        TRY(train_stage(&loop));
    }
    if (comm_is_root(context->group)) {
        TRY(finished ? STATUS_OK
                     : checkpoint_write(weights_path, stage->parameters, NULL, &loop.state));
        unlink(loop.checkpoint_path);
    }
    log_summary(&loop, finished ? "already trained," : "trained");
    return STATUS_OK;
}
