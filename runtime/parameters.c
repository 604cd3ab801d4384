#include "runtime/parameters.h"

#include "base/parallel.h"
#include "runtime/host_memory.h"

#include <string.h>
#include <xxhash.h>

enum { ALIGNMENT = 64 }; // in floats

static void parameter_free(gpointer pointer) {
    Parameter *parameter = pointer;
    g_strfreev(parameter->names);
    g_bytes_unref(parameter->mapped);
    g_free(parameter);
}

Parameters *parameters_new(Device *device) {
    Parameters *parameters = g_new0(Parameters, 1);
    parameters->device = device;
    parameters->list = g_ptr_array_new_with_free_func(parameter_free);
    return parameters;
}

void parameters_free(Parameters *parameters) {
    for (guint i = 0; i < parameters->list->len; i++) {
        const Parameter *parameter = parameters->list->pdata[i];
        device_release(parameters->device, parameter->tensor.quantized);
    }
    device_release(parameters->device, parameters->values);
    device_release(parameters->device, parameters->gradients);
    device_release(parameters->device, parameters->bf16_values);
    g_ptr_array_unref(parameters->list);
    g_free(parameters);
}

static Parameter *add_parameter(Parameters *parameters, const char *prefix, const char *name,
                                Initializer initializer) {
    Parameter *parameter = g_new0(Parameter, 1);
    parameter->initializer = initializer;
    parameter->names = g_strsplit(prefix, "|", -1);
    for (char **part = parameter->names; *part; part++) {
        g_autofree char *part_prefix = *part;
        *part = g_strconcat(part_prefix, ".", name, NULL);
    }
    g_ptr_array_add(parameters->list, parameter);
    return parameter;
}

Tensor *parameters_add_matrix(Parameters *parameters, const char *prefix, const char *name,
                              int row_count, int column_count, Initializer initializer) {
    Parameter *parameter = add_parameter(parameters, prefix, name, initializer);
    parameter->tensor.row_count = row_count * (int)g_strv_length(parameter->names);
    parameter->tensor.column_count = column_count;
    return &parameter->tensor;
}

Tensor *parameters_add_vector(Parameters *parameters, const char *prefix, const char *name,
                              int size, Initializer initializer) {
    Parameter *parameter = add_parameter(parameters, prefix, name, initializer);
    parameter->is_vector = true;
    parameter->tensor.row_count = 1;
    parameter->tensor.column_count = size * (int)g_strv_length(parameter->names);
    return &parameter->tensor;
}

static void assign_offsets(Parameters *parameters, bool vectors) {
    for (guint i = 0; i < parameters->list->len; i++) {
        Parameter *parameter = parameters->list->pdata[i];
        if (parameter->is_vector == vectors) {
            parameter->offset = parameters->element_count;
            size_t count = tensor_count_elements(&parameter->tensor);
            parameters->element_count += (count + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
        }
    }
}

static void bind_tensors(Parameters *parameters) {
    for (guint i = 0; i < parameters->list->len; i++) {
        Parameter *parameter = parameters->list->pdata[i];
        Tensor *tensor = &parameter->tensor;
        g_assert(!parameter->mapped && !tensor->quantized);
        tensor->values = parameters->values + parameter->offset;
        tensor->needs_gradient = parameters->gradients && i >= parameters->frozen_count;
        tensor->gradients =
            tensor->needs_gradient ? parameters->gradients + parameter->offset : NULL;
    }
}

Status parameters_allocate(Parameters *parameters) {
    assign_offsets(parameters, false);
    parameters->matrix_element_count = parameters->element_count;
    assign_offsets(parameters, true);
    parameters->values =
        device_allocate(parameters->device, parameters->element_count * sizeof(float));
    TRY(device_synchronize(parameters->device));
    bind_tensors(parameters);
    return STATUS_OK;
}

Status parameters_set_trainable(Parameters *parameters, bool trainable) {
    device_release(parameters->device, g_steal_pointer(&parameters->gradients));
    if (trainable) {
        size_t bytes = parameters->element_count * sizeof(float);
        parameters->gradients = device_allocate(parameters->device, bytes);
        TRY(device_synchronize(parameters->device));
        device_zero(parameters->device, parameters->gradients, bytes);
    }
    bind_tensors(parameters);
    return STATUS_OK;
}

size_t parameters_get_trainable_offset(const Parameters *parameters, bool vectors) {
    for (guint i = parameters->frozen_count; i < parameters->list->len; i++) {
        const Parameter *parameter = parameters->list->pdata[i];
        if (parameter->is_vector == vectors) {
            return parameter->offset;
        }
    }
    return vectors ? parameters->element_count : parameters->matrix_element_count;
}

void parameters_update_bf16(Parameters *parameters) {
    Device *device = parameters->device;
    if (parameters->is_bf16_current) {
        return;
    }
    if (!parameters->bf16_values) {
        parameters->bf16_values =
            device_allocate(device, parameters->element_count * sizeof(uint16_t));
    }
    for (guint i = 0; parameters->bf16_values && i < parameters->list->len; i++) {
        Parameter *parameter = parameters->list->pdata[i];
        parameter->tensor.bf16_values = parameters->bf16_values + parameter->offset;
    }
    ConvertOp op = {parameters->values, parameters->bf16_values, parameters->element_count, true};
    DEVICE_RUN(device, convert, &op);
    parameters->is_bf16_current = true;
}

typedef struct {
    float *values;
    Initializer initializer;
    Random random;
} NormalFill;

static void fill_normal(const void *argument, Chunk chunk) {
    const NormalFill *fill = argument;
    Random random = random_skip_normals(fill->random, chunk.first);
    for (size_t i = chunk.first; i < chunk.end; i++) {
        fill->values[i] =
            fill->initializer.mean + fill->initializer.stddev * random_normal(&random);
    }
}

void parameters_initialize(Parameters *parameters, Random random) {
    size_t byte_count = parameters->element_count * sizeof(float);
    g_autofree float *flat = memset(host_memory_allocate(byte_count), 0, byte_count);
    for (guint i = 0; i < parameters->list->len; i++) {
        const Parameter *parameter = parameters->list->pdata[i];
        Initializer initializer = parameter->initializer;
        size_t count = tensor_count_elements(&parameter->tensor);
        float *values = flat + parameter->offset;
        if (initializer.copy_from) {
            const float *source = flat + (initializer.copy_from->values - parameters->values);
            memcpy(values, source, count * sizeof(float));
            continue;
        }
        parallel_for(count, parallel_get_grain_size(1), fill_normal,
                     &(NormalFill){values, initializer, random_fork(random, i)});
    }
    parameters_upload(parameters, parameters->values, flat);
}

static int count_parts(const Parameter *parameter) {
    return (int)g_strv_length(parameter->names);
}

static TensorShape get_part_shape(const Parameter *parameter) {
    const Tensor *tensor = &parameter->tensor;
    int part_count = count_parts(parameter);
    return parameter->is_vector
               ? (TensorShape){1, {tensor->column_count / part_count}}
               : (TensorShape){2, {tensor->row_count / part_count, tensor->column_count}};
}

static size_t get_part_offset(const Parameter *parameter, int part) {
    return parameter->offset +
           tensor_count_elements(&parameter->tensor) / count_parts(parameter) * part;
}

void parameters_list_tensors(GArray *tensors, GStringChunk *names, const Parameters *parameters,
                             const float *flat, const char *prefix) {
    for (guint i = 0; i < parameters->list->len; i++) {
        const Parameter *parameter = parameters->list->pdata[i];
        g_assert(!parameter->mapped);
        for (int part = 0; part < count_parts(parameter); part++) {
            g_autofree char *name = g_strconcat(prefix, parameter->names[part], NULL);
            NamedTensor named = {.name = g_string_chunk_insert(names, name),
                                 .shape = get_part_shape(parameter),
                                 .values = flat + get_part_offset(parameter, part)};
            g_array_append_val(tensors, named);
        }
    }
}

static Status read_parts(float *flat, const Parameter *parameter, const Safetensors *file,
                         const char *prefix) {
    for (int part = 0; part < count_parts(parameter); part++) {
        g_autofree char *name = g_strconcat(prefix, parameter->names[part], NULL);
        TRY(safetensors_read(flat + get_part_offset(parameter, part), file, name,
                             get_part_shape(parameter)));
    }
    return STATUS_OK;
}

Status parameters_read_flat(float *flat, const Parameters *parameters, const Safetensors *file,
                            const char *prefix) {
    for (guint i = 0; i < parameters->list->len; i++) {
        TRY(read_parts(flat, parameters->list->pdata[i], file, prefix));
    }
    return STATUS_OK;
}

Status parameters_read(float *buffer, Parameters *parameters, const Safetensors *file,
                       const char *prefix) {
    if (!parameters->device->is_gpu) {
        device_zero(parameters->device, buffer,
                    parameters->element_count * sizeof(float)); // zeroes the padding
        return parameters_read_flat(buffer, parameters, file, prefix);
    }
    g_autofree float *flat = g_new0(float, parameters->element_count);
    TRY(parameters_read_flat(flat, parameters, file, prefix));
    parameters_upload(parameters, buffer, flat);
    return STATUS_OK;
}

float *parameters_download(const Parameters *parameters, const float *buffer) {
    float *flat = host_memory_allocate(parameters->element_count * sizeof(float));
    device_download(parameters->device, flat, buffer, parameters->element_count * sizeof(float));
    return flat;
}

void parameters_upload(Parameters *parameters, float *buffer, const float *flat) {
    parameters->is_bf16_current = false;
    device_upload(parameters->device, buffer, flat, parameters->element_count * sizeof(float));
}

Status parameters_map(Parameters *parameters, const Safetensors *file, const char *prefix) {
    if (parameters->device->is_gpu) {
        return parameters_read(parameters->values, parameters, file, prefix);
    }
    for (guint i = 0; i < parameters->list->len; i++) {
        Parameter *parameter = parameters->list->pdata[i];
        g_autofree char *name = g_strconcat(prefix, parameter->names[0], NULL);
        if (!parameter->is_vector && count_parts(parameter) == 1) {
            parameter->mapped = safetensors_get_view(file, name, get_part_shape(parameter));
        }
        if (parameter->mapped) {
            parameter->tensor.values = (float *)g_bytes_get_data(parameter->mapped, NULL);
        } else {
            TRY(read_parts(parameters->values, parameter, file, prefix));
        }
    }
    return STATUS_OK;
}

void parameters_unmap(Parameters *parameters, Tensor *weight) {
    Parameter *parameter = (Parameter *)weight; // `tensor` is its first member
    parameters->is_bf16_current = false;
    if (parameter->mapped) {
        weight->values = memcpy(parameters->values + parameter->offset, weight->values,
                                tensor_count_elements(weight) * sizeof(float));
        g_clear_pointer(&parameter->mapped, g_bytes_unref);
    }
}

void parameters_quantize(Parameters *parameters, Tensor *weight) {
    Device *device = parameters->device;
    if (device->kernels->quantize && !weight->quantized) {
        weight->quantized =
            device_allocate(device, get_quantized_size(weight->row_count, weight->column_count));
        QuantizeOp op = {weight->quantized, weight->values, weight->row_count,
                         weight->column_count};
        DEVICE_RUN(device, quantize, &op);
    }
}

typedef struct {
    const float *values;
    uint64_t *hashes;
} HashJob;

static void hash_chunk(const void *argument, Chunk chunk) {
    const HashJob *job = argument;
    job->hashes[chunk.index] =
        XXH3_64bits(job->values + chunk.first, (chunk.end - chunk.first) * sizeof(float));
}

uint64_t parameters_compute_hash(const Parameters *parameters) {
    enum { GRAIN = 1 << 17 };
    g_autofree float *copy =
        parameters->device->is_gpu ? parameters_download(parameters, parameters->values) : NULL;
    uint64_t hash = 0;
    for (guint i = 0; i < parameters->list->len; i++) {
        const Parameter *parameter = parameters->list->pdata[i];
        const Tensor *tensor = &parameter->tensor;
        size_t chunk_count = divide_up(tensor_count_elements(tensor), GRAIN);
        g_autofree uint64_t *hashes = g_new(uint64_t, chunk_count + 1);
        hashes[chunk_count] = tensor->quantized != NULL;
        HashJob job = {copy ? copy + parameter->offset : tensor->values, hashes};
        parallel_for(tensor_count_elements(tensor), GRAIN, hash_chunk, &job);
        hash = XXH3_64bits_withSeed(hashes, (chunk_count + 1) * sizeof *hashes, hash);
    }
    return hash;
}
