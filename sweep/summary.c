#include "sweep/summary.h"

#include "sweep/attempt.h"

#include <string.h>

static const char *const reported_splits[] = {"validation", "test"};

// Returns NULL if the run has no score for `split`.
static json_t *get_score(const SweepRun *run, const RunStatus *status, const char *split) {
    return json_object_get(json_object_get(status->results, split), run->config.task->metric);
}

static void print_row(FILE *stream, guint task_index, const SweepRun *run,
                      const RunStatus *status) {
    fprintf(stream, "%4u  %-7s", task_index, run_state_names[status->state]);
    for (size_t i = 0; i < G_N_ELEMENTS(reported_splits); i++) {
        const json_t *score = get_score(run, status, reported_splits[i]);
        int width =
            (int)(strlen(reported_splits[i]) + strlen(run->config.task->metric_heading)) + 3;
        if (json_is_number(score)) {
            fprintf(stream, "%*.3f", width, json_number_value(score));
        } else {
            fprintf(stream, "%*s", width, "-");
        }
    }
    fprintf(stream, "  %s\n", run->name);
    if (status->state == RUN_FAILED) {
        fprintf(stream, "      %s\n      log: %s\n", status->cause, status->log_path);
    } else if (status->state == RUN_SKIPPED) {
        fprintf(stream, "      %s\n", status->cause);
    }
}

void summary_print_table(FILE *stream, const Sweep *sweep) {
    guint state_counts[RUN_STATE_COUNT] = {0};
    const char *heading = sweep->task->metric_heading;
    fprintf(stream, "task  state    validation %s  test %s  run\n", heading, heading);
    for (guint i = 0; i < sweep->runs->len; i++) {
        g_auto(RunStatus) status = run_status_read(sweep->runs->pdata[i]);
        print_row(stream, i, sweep->runs->pdata[i], &status);
        state_counts[status.state]++;
    }
    fprintf(stream, "%u run%s in %s", sweep->runs->len, sweep->runs->len == 1 ? "" : "s",
            sweep->out);
    const char *separator = ":";
    for (RunState state = 0; state < RUN_STATE_COUNT; state++) {
        if (state_counts[state] > 0) {
            fprintf(stream, "%s %u %s", separator, state_counts[state], run_state_names[state]);
            separator = ",";
        }
    }
    fputc('\n', stream);
}

void summary_print_json(FILE *stream, const Sweep *sweep) {
    for (guint i = 0; i < sweep->runs->len; i++) {
        const SweepRun *run = sweep->runs->pdata[i];
        g_auto(RunStatus) status = run_status_read(run);
        g_autoptr(json_t) line = json_pack(
            "{s:i, s:o, s:o, s:O, s:s, s:o, s:o, s:o?}", "task", (int)i, "name",
            json_make_string(run->name), "variant", json_make_string(run->variant), "values",
            run->values, "state", run_state_names[status.state], "directory",
            json_make_string(run->config.run->out), "log", json_make_string(status.log_path),
            "cause", status.cause ? json_make_string(status.cause) : NULL);
        for (size_t split = 0; split < G_N_ELEMENTS(reported_splits); split++) {
            g_autofree char *key =
                g_strjoin("_", reported_splits[split], sweep->task->metric, NULL);
            json_t *score = get_score(run, &status, reported_splits[split]);
            json_object_set(line, key, score ? score : json_null());
        }
        json_print_line(stream, line);
    }
}

void summary_print_stages(FILE *stream, const Sweep *sweep) {
    if (sweep->task != &task_locating) {
        return;
    }
    fputs("distinct stages", stream);
    const char *separator = ":";
    for (ModelComponent component = 0; component < COMPONENT_COUNT; component++) {
        guint stage_count = sweep_count_stages(sweep, component);
        if (stage_count > 0) {
            fprintf(stream, "%s %u %s", separator, stage_count, model_component_names[component]);
            separator = ",";
        }
    }
    fputc('\n', stream);
}
