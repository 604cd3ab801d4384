#include "bench/native/record.h"

struct BenchRecord {
    const char *path;
    GArray *tensors; // of NamedTensor
    GStringChunk *names;
    GPtrArray *buffers;
    json_t *metadata;
};

BenchRecord *bench_record_new(const char *path) {
    if (!path) {
        return NULL;
    }
    BenchRecord *record = g_new(BenchRecord, 1);
    *record = (BenchRecord){path, g_array_new(FALSE, FALSE, sizeof(NamedTensor)),
                            g_string_chunk_new(4096), g_ptr_array_new_with_free_func(g_free),
                            json_object()};
    return record;
}

void bench_record_free(BenchRecord *record) {
    g_array_unref(record->tensors);
    g_string_chunk_free(record->names);
    g_ptr_array_unref(record->buffers);
    json_decref(record->metadata);
    g_free(record);
}

void bench_record_take_matrix(BenchRecord *record, const char *name, float *values, int row_count,
                              int column_count) {
    if (!record) {
        g_free(values);
        return;
    }
    NamedTensor tensor = {
        g_string_chunk_insert(record->names, name), {2, {row_count, column_count}}, values};
    g_array_append_val(record->tensors, tensor);
    g_ptr_array_add(record->buffers, values);
}

void bench_record_add_tensor(BenchRecord *record, const char *name, Tape *tape,
                             const Tensor *tensor) {
    if (record) {
        float *values = g_new(float, tensor_count_elements(tensor));
        device_download(tape->device, values, tensor->values,
                        tensor_count_elements(tensor) * sizeof(float));
        bench_record_take_matrix(record, name, values, tensor->row_count, tensor->column_count);
    }
}

void bench_record_add_edges(BenchRecord *record, const char *name, const TypedEdge *edges,
                            int count) {
    float *values = g_new(float, 3 * (size_t)count + 1);
    for (size_t i = 0; i < (size_t)count; i++) {
        values[3 * i] = (float)edges[i].source;
        values[3 * i + 1] = (float)edges[i].target;
        values[3 * i + 2] = (float)edges[i].type;
    }
    bench_record_take_matrix(record, name, values, count, 3);
}

static void record_flat(BenchRecord *record, const Parameters *parameters, const float *buffer,
                        const char *prefix) {
    if (record && buffer) {
        float *flat = parameters_download(parameters, buffer);
        g_ptr_array_add(record->buffers, flat);
        parameters_list_tensors(record->tensors, record->names, parameters, flat, prefix);
    }
}

void bench_record_add_parameters(BenchRecord *record, const Parameters *parameters) {
    record_flat(record, parameters, parameters->values, "weight.");
    record_flat(record, parameters, parameters->gradients, "gradient.");
}

void bench_record_set_metadata(BenchRecord *record, const char *key, json_t *value) {
    json_object_set_new(record ? record->metadata : NULL, key,
                        value); // frees `value` if there is no object
}

Status bench_record_write(const BenchRecord *record) {
    if (!record) {
        return STATUS_OK;
    }
    g_autofree char *metadata = json_dumps(record->metadata, JSON_COMPACT);
    return safetensors_write(record->path, (const NamedTensor *)record->tensors->data,
                             record->tensors->len, (const char *[]){"facts", metadata, NULL});
}
