#include "trainer/checkpoint.h"

#include "base/json.h"

#include <stdlib.h>

#define CHECKPOINT_FORMAT "rtlens-checkpoint"
#define CHECKPOINT_VERSION "1"

void stage_state_clear(StageState *state) {
    g_free(state->best_values);
    g_string_free(state->history, TRUE);
}

Status checkpoint_write(const char *path, const Parameters *parameters, const Optimizer *optimizer,
                        const StageState *state) {
    g_autoptr(GArray) tensors = g_array_new(FALSE, FALSE, sizeof(NamedTensor));
    g_autoptr(GStringChunk) names = g_string_chunk_new(4096);
    g_autofree float *values = parameters_download(parameters, parameters->values);
    g_autofree float *first_moments = NULL;
    g_autofree float *second_moments = NULL;
    parameters_list_tensors(tensors, names, parameters, values, "");
    if (optimizer) {
        first_moments = parameters_download(parameters, optimizer->first_moments);
        second_moments = parameters_download(parameters, optimizer->second_moments);
        parameters_list_tensors(tensors, names, parameters, first_moments, "moment_1.");
        parameters_list_tensors(tensors, names, parameters, second_moments, "moment_2.");
    }
    if (optimizer && state->best_values) {
        parameters_list_tensors(tensors, names, parameters, state->best_values, "best.");
    }
    TRY(device_synchronize(parameters->device));

    g_autoptr(json_t) position =
        json_pack("{s:I, s:i, s:i, s:f, s:f, s:b}", "step", (json_int_t)state->step, "epochs_ended",
                  state->completed_epochs, "best_epoch", state->best_epoch, "best_score",
                  state->best_score, "seconds", state->seconds, "validated", state->is_validated);
    char *position_json = json_dumps(position, JSON_COMPACT);
    const char *metadata[] = {"format",           CHECKPOINT_FORMAT,   "version",
                              CHECKPOINT_VERSION, "position",          position_json,
                              "history",          state->history->str, NULL};
    Status status =
        safetensors_write(path, (const NamedTensor *)tensors->data, tensors->len, metadata);
    free(position_json);
    return status;
}

static Status read_state(StageState *state, const Safetensors *file, const char *path) {
    if (g_strcmp0(safetensors_get_metadata(file, "format"), CHECKPOINT_FORMAT) != 0 ||
        g_strcmp0(safetensors_get_metadata(file, "version"), CHECKPOINT_VERSION) != 0) {
        return error_input("%s: expected checkpoint metadata format '" CHECKPOINT_FORMAT
                           "', version " CHECKPOINT_VERSION,
                           path);
    }
    const char *history = safetensors_get_metadata(file, "history");
    g_autoptr(json_t) position = json_loads(safetensors_get_metadata(file, "position"), 0, NULL);
    json_int_t step = 0;
    if (!history ||
        json_unpack(position, "{s:I, s:i, s:i, s:F, s:F}", "step", &step, "epochs_ended",
                    &state->completed_epochs, "best_epoch", &state->best_epoch, "best_score",
                    &state->best_score, "seconds", &state->seconds) != 0 ||
        step < 0) {
        return error_input("%s: checkpoint metadata 'position' or 'history' is missing or corrupt",
                           path);
    }
    state->step = step;
    state->is_validated =
        state->best_epoch > 0 || json_is_true(json_object_get(position, "validated"));
    g_string_assign(state->history, history);
    return STATUS_OK;
}

Status checkpoint_read(StageState *state, Parameters *parameters, Optimizer *optimizer,
                       const char *path) {
    g_autoptr(Safetensors) file = NULL;
    if (safetensors_open(&file, path) != STATUS_OK) {
        return error_input("%s; remove the checkpoint to retrain the stage", error_get_message());
    }
    TRY(read_state(state, file, path));
    TRY(parameters_read(parameters->values, parameters, file, ""));
    if (!optimizer) {
        return STATUS_OK;
    }
    TRY(parameters_read(optimizer->first_moments, parameters, file, "moment_1."));
    TRY(parameters_read(optimizer->second_moments, parameters, file, "moment_2."));
    if (state->is_validated) {
        state->best_values = g_new0(float, parameters->element_count);
        TRY(parameters_read_flat(state->best_values, parameters, file, "best."));
    }
    return STATUS_OK;
}
