// The tensors to be written to a model file, and the buffers that back them.
#pragma once

#include "runtime/safetensors.h"

typedef struct {
    GArray *tensors; // of NamedTensor
    GStringChunk *names;
    GPtrArray *buffers;
} TensorList;

TensorList tensor_list_new(void);
void tensor_list_clear(TensorList *list);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TensorList, tensor_list_clear)

// Borrows `values`: add it to `list->buffers` unless its owner outlives the write.
void tensor_list_add(TensorList *list, const char *name, const float *values, int row_count,
                     int column_count);

// Reads the matrix `name`, which must have at least one row, into `values`, an array of float.
Status tensor_read_rows(GArray *values, const Safetensors *file, const char *name,
                        int column_count);
