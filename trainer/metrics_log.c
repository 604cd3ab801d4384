#include "trainer/metrics_log.h"

#include "base/file.h"
#include "base/json.h"
#include "trainer/tensorboard.h"

#include <stdio.h>
#include <string.h>

struct MetricsLog {
    char *path;
    FILE *stream;
    TensorboardWriter *tensorboard;
};

Status metrics_log_open(MetricsLog **out, const char *directory) {
    g_autoptr(MetricsLog) log = g_new0(MetricsLog, 1);
    log->path = g_build_filename(directory, "metrics.jsonl", NULL);
    log->stream = fopen(log->path, "we");
    if (!log->stream) {
        return file_report_write_error(log->path);
    }
    TRY(tensorboard_open(&log->tensorboard, directory));
    *out = g_steal_pointer(&log);
    return STATUS_OK;
}

void metrics_log_close(MetricsLog *log) {
    g_clear_pointer(&log->stream, fclose);
    g_clear_pointer(&log->tensorboard, tensorboard_close);
    g_free(log->path);
    g_free(log);
}

// Logs each numeric value of the record as the TensorBoard scalar STAGE/KEY.
static Status log_scalars(const MetricsLog *log, const char *line, size_t length) {
    g_autoptr(json_t) record = json_loadb(line, length, 0, NULL);
    const char *stage = NULL;
    json_int_t step = 0;
    if (json_unpack(record, "{s:s, s:I}", "stage", &stage, "step", &step) != 0) {
        return error_failed("%s: expected 'stage' and 'step' in the record: %.*s", log->path,
                            (int)length, line);
    }
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(record, key, value) {
        if (json_is_number(value) && !g_str_equal(key, "step")) {
            g_autofree char *tag = g_strconcat(stage, "/", key, NULL);
            tensorboard_add_scalar(log->tensorboard, tag, step, (float)json_number_value(value));
        }
    }
    return STATUS_OK;
}

Status metrics_log_append(MetricsLog *log, const char *lines) {
    if (!log) {
        return STATUS_OK;
    }
    if (fputs(lines, log->stream) < 0 || fflush(log->stream) != 0) {
        return file_report_write_error(log->path);
    }
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1) {
        TRY(log_scalars(log, lines, end - lines));
    }
    return tensorboard_flush(log->tensorboard);
}
