// A run's training curves, as metrics.jsonl and as TensorBoard events. Both are rewritten from the
// stages' saved histories at each start, so a resumed run has no missing or duplicate records.
#pragma once

#include "base/error.h"

typedef struct MetricsLog MetricsLog;

Status metrics_log_open(MetricsLog **out, const char *directory);
void metrics_log_close(MetricsLog *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MetricsLog, metrics_log_close)

// `lines` is JSON Lines: flat objects with "stage", "step" and numeric values. Does nothing if
// `log` is NULL, as it is on all ranks but rank 0.
Status metrics_log_append(MetricsLog *log, const char *lines);
