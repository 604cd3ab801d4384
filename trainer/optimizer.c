#include "trainer/optimizer.h"

#include "trainer/gradients.h"

#include <math.h>

const char *const learning_rate_decay_names[] = {"linear", "cosine", "constant", NULL};

constexpr double ADAM_BETA_1 = 0.9;
constexpr double ADAM_BETA_2 = 0.999;
constexpr float ADAM_EPSILON = 1e-8f;

Status optimizer_new(Optimizer **out, Parameters *parameters, Communicator *group,
                     Schedule schedule, int64_t total_steps) {
    g_autoptr(Optimizer) optimizer = g_new(Optimizer, 1);
    Device *device = parameters->device;
    size_t byte_count = parameters->element_count * sizeof(float);
    schedule.beta_1 = schedule.beta_1 > 0 ? schedule.beta_1 : ADAM_BETA_1;
    schedule.beta_2 = schedule.beta_2 > 0 ? schedule.beta_2 : ADAM_BETA_2;
    *optimizer = (Optimizer){
        .parameters = parameters, .group = group, .schedule = schedule, .total_steps = total_steps};
    optimizer->first_moments = device_allocate(device, byte_count);
    optimizer->second_moments = device_allocate(device, byte_count);
    TRY(parameters_set_trainable(parameters, true));
    device_zero(device, optimizer->first_moments, byte_count);
    device_zero(device, optimizer->second_moments, byte_count);
    *out = g_steal_pointer(&optimizer);
    return STATUS_OK;
}

void optimizer_free(Optimizer *optimizer) {
    device_release(optimizer->parameters->device, optimizer->first_moments);
    device_release(optimizer->parameters->device, optimizer->second_moments);
    (void)parameters_set_trainable(optimizer->parameters, false); // only enabling can fail
    g_free(optimizer);
}

double optimizer_get_learning_rate(const Optimizer *optimizer, int64_t step) {
    double total_steps = (double)optimizer->total_steps;
    double warmup_steps = ceil(optimizer->schedule.warmup_fraction * total_steps);
    double current_step = (double)step;
    if (current_step < warmup_steps) {
        return optimizer->schedule.learning_rate * ((current_step + 1) / warmup_steps);
    }
    double remaining = (total_steps - current_step) / (total_steps - warmup_steps);
    const double factors[] = {[DECAY_LINEAR] = remaining,
                              [DECAY_COSINE] = (1 - cos(G_PI * remaining)) / 2,
                              [DECAY_NONE] = 1};
    return optimizer->schedule.learning_rate * factors[optimizer->schedule.decay];
}

static void update_range(Optimizer *optimizer, AdamwOp op, size_t start, size_t end) {
    Parameters *parameters = optimizer->parameters;
    op.values = parameters->values + start;
    op.gradients = parameters->gradients + start;
    op.bf16_values = parameters->bf16_values ? parameters->bf16_values + start : NULL;
    op.moments_1 = optimizer->first_moments + start;
    op.moments_2 = optimizer->second_moments + start;
    op.count = end - start;
    DEVICE_RUN(parameters->device, adamw, &op);
}

static void average_gradients(const Parameters *parameters, int batch_count) {
    enum { ROW_SIZE = 64 }; // the flat buffer is padded to multiples of this
    CopyOp op = {.y = parameters->gradients,
                 .x = parameters->gradients,
                 .row_count = (int)(parameters->element_count / ROW_SIZE),
                 .column_count = ROW_SIZE,
                 .y_stride = ROW_SIZE,
                 .x_stride = ROW_SIZE,
                 .scale = 1.0f / (float)batch_count};
    DEVICE_RUN(parameters->device, copy, &op);
}

Status optimizer_step(Optimizer *optimizer, Tape *tape, int64_t step, float *squared_norm) {
    Parameters *parameters = optimizer->parameters;
    TRY(gradients_compute(parameters, tape, optimizer->group, optimizer->has_earlier_passes));
    if (optimizer->batch_count > 1) {
        average_gradients(parameters, optimizer->batch_count);
    }

    SumSquaresOp norm_op = {squared_norm, parameters->gradients, parameters->element_count};
    DEVICE_RUN(tape->device, sum_squares, &norm_op);
    AdamwStep step_values = {
        .learning_rate = (float)optimizer_get_learning_rate(optimizer, step),
        .bias_correction_1 = (float)(1 - pow(optimizer->schedule.beta_1, (double)step + 1)),
        .bias_correction_2 = (float)(1 - pow(optimizer->schedule.beta_2, (double)step + 1))};
    AdamwOp op = {.squared_norm = squared_norm,
                  .step = tape_upload(tape, &step_values, sizeof step_values),
                  .beta_1 = (float)optimizer->schedule.beta_1,
                  .beta_2 = (float)optimizer->schedule.beta_2,
                  .epsilon = ADAM_EPSILON,
                  .weight_decay = (float)optimizer->schedule.weight_decay,
                  .max_norm = (float)optimizer->schedule.max_gradient_norm};
    update_range(optimizer, op, parameters_get_trainable_offset(parameters, false),
                 parameters->matrix_element_count);
    op.weight_decay = 0.0f;
    update_range(optimizer, op, parameters_get_trainable_offset(parameters, true),
                 parameters->element_count);
    return STATUS_OK;
}
