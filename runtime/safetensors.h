// Reads and writes safetensors files.
#pragma once

#include "base/error.h"

#include <stdint.h>

enum { SAFETENSORS_MAX_RANK = 4 };

typedef struct Safetensors Safetensors;

typedef struct {
    int rank;
    int64_t sizes[SAFETENSORS_MAX_RANK];
} TensorShape;

// Maps the file and validates its header against its size and, if rtlens wrote it, its checksum.
Status safetensors_open(Safetensors **out, const char *path);
// Like safetensors_open for a file in memory. `path` is used only in error messages.
Status safetensors_open_bytes(Safetensors **out, GBytes *bytes, const char *path);
void safetensors_close(Safetensors *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Safetensors, safetensors_close)

// Returns false if the file has no tensor `name`.
bool safetensors_find_shape(TensorShape *shape, const Safetensors *file, const char *name);

// Copies tensor `name`, which must have exactly `shape`, converting F16 and BF16 to fp32.
Status safetensors_read(float *values, const Safetensors *file, const char *name,
                        TensorShape shape);

// Returns a zero-copy view of the tensor that holds a reference to the file's memory, or NULL if
// the tensor is missing, misaligned, not F32 or not of `shape`.
GBytes *safetensors_get_view(const Safetensors *file, const char *name, TensorShape shape);

// Returns NULL if `key` is absent. `file` owns the string.
const char *safetensors_get_metadata(const Safetensors *file, const char *key);

typedef struct {
    const char *name;
    TensorShape shape;
    const float *values;
} NamedTensor;

// Writes F32 tensors atomically and deterministically. `metadata` is a NULL-terminated array of
// alternating keys and values.
Status safetensors_write(const char *path, const NamedTensor *tensors, size_t count,
                         const char *const *metadata);
