#include "models/common/tensor_list.h"

TensorList tensor_list_new(void) {
    return (TensorList){g_array_new(FALSE, FALSE, sizeof(NamedTensor)), g_string_chunk_new(4096),
                        g_ptr_array_new_with_free_func(g_free)};
}

void tensor_list_clear(TensorList *list) {
    g_array_unref(list->tensors);
    g_string_chunk_free(list->names);
    g_ptr_array_unref(list->buffers);
}

void tensor_list_add(TensorList *list, const char *name, const float *values, int row_count,
                     int column_count) {
    NamedTensor tensor = {
        g_string_chunk_insert(list->names, name), {2, {row_count, column_count}}, values};
    g_array_append_val(list->tensors, tensor);
}

Status tensor_read_rows(GArray *values, const Safetensors *file, const char *name,
                        int column_count) {
    TensorShape shape = {0};
    if (!safetensors_find_shape(&shape, file, name) || shape.rank != 2 || shape.sizes[0] < 1 ||
        shape.sizes[1] != column_count || shape.sizes[0] > G_MAXINT / column_count) {
        return error_input(
            "tensor %s is missing or has the wrong shape; expected [N, %d] with N >= 1", name,
            column_count);
    }
    g_array_set_size(values, (guint)shape.sizes[0] * column_count);
    return safetensors_read((float *)values->data, file, name, shape);
}
