// A model's named parameters, in one flat buffer: first the matrices, in insertion order, then the
// vectors, which are exempt from weight decay.
#pragma once

#include "base/random.h"
#include "runtime/device.h"
#include "runtime/safetensors.h"
#include "runtime/tensor.h"

typedef struct {
    float mean, stddev;      // of the normal distribution to sample from
    const Tensor *copy_from; // if not NULL, an earlier parameter of the same shape to copy instead
} Initializer;

typedef struct {
    Tensor tensor;
    GStrv names; // one per part, if the tensor stacks several of a file's tensors
    bool is_vector;
    Initializer initializer;
    size_t offset;  // in the flat buffer
    GBytes *mapped; // the mapped file region that holds the values instead, or NULL
} Parameter;

typedef struct {
    Device *device;
    GPtrArray *list;             // of Parameter
    size_t element_count;        // floats in the flat buffer, including alignment padding
    size_t matrix_element_count; // how many of those belong to matrices
    guint frozen_count;          // the first parameters of `list`, which training does not change
    float *values;
    float *gradients;      // NULL outside training
    uint16_t *bf16_values; // see parameters_update_bf16; NULL until then
    bool is_bf16_current;
} Parameters;

Parameters *parameters_new(Device *device);
void parameters_free(Parameters *parameters);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Parameters, parameters_free)

// Adds a parameter named `prefix`.`name`. A `prefix` of "a.query|a.key" stacks two parts, each of
// `row_count` rows or `size` values. The tensor has no memory until parameters_allocate.
Tensor *parameters_add_matrix(Parameters *parameters, const char *prefix, const char *name,
                              int row_count, int column_count, Initializer initializer);
Tensor *parameters_add_vector(Parameters *parameters, const char *prefix, const char *name,
                              int size, Initializer initializer);
Status parameters_allocate(Parameters *parameters);

// Allocates zeroed gradients if `trainable`; otherwise frees them.
Status parameters_set_trainable(Parameters *parameters, bool trainable);

// Returns the offset of the first vector, or the first matrix, that is not frozen.
size_t parameters_get_trainable_offset(const Parameters *parameters, bool vectors);

void parameters_initialize(Parameters *parameters, Random random);

// On a GPU, gives each tensor a bf16 copy of its current values. The optimizer then keeps the
// copies current; any other change of the values takes effect at the next call.
void parameters_update_bf16(Parameters *parameters);

// For inference only: after these calls the parameters must not be trained, saved or modified.

// Like parameters_read, but on the CPU the matrices alias the file's memory instead of `values`.
Status parameters_map(Parameters *parameters, const Safetensors *file, const char *prefix);
// Copies a mapped `weight` into `values`, where it may be modified until it is quantized.
void parameters_unmap(Parameters *parameters, Tensor *weight);
// On the CPU, makes op_linear use an int8 copy of `weight` outside training.
void parameters_quantize(Parameters *parameters, Tensor *weight);
// Hashes the values, and which parameters are quantized.
uint64_t parameters_compute_hash(const Parameters *parameters);

// These transfer any buffer with the flat layout: the values or the optimizer's moments. Tensor
// names in files start with `prefix`.

// Appends to `tensors` a NamedTensor for each part in the host buffer `flat`. `names` owns their
// names.
void parameters_list_tensors(GArray *tensors, GStringChunk *names, const Parameters *parameters,
                             const float *flat, const char *prefix);
// Reads into the host buffer `flat`.
Status parameters_read_flat(float *flat, const Parameters *parameters, const Safetensors *file,
                            const char *prefix);
// Reads into the device buffer `buffer`.
Status parameters_read(float *buffer, Parameters *parameters, const Safetensors *file,
                       const char *prefix);
// Returns a host copy of the device buffer `buffer`. The caller frees it.
float *parameters_download(const Parameters *parameters, const float *buffer);
void parameters_upload(Parameters *parameters, float *buffer, const float *flat);
