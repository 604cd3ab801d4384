// Writes scalars to TensorBoard event files.
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef struct TensorboardWriter TensorboardWriter;

// Resets the curves in `directory`, also for a TensorBoard that is already watching it. The caller
// must hold the directory's lock.
Status tensorboard_open(TensorboardWriter **out, const char *directory);
void tensorboard_close(TensorboardWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TensorboardWriter, tensorboard_close)

// `step` must increase for each `tag`. Events are buffered until tensorboard_flush.
void tensorboard_add_scalar(TensorboardWriter *writer, const char *tag, int64_t step, float value);
Status tensorboard_flush(TensorboardWriter *writer);
