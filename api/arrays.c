#include "api/arrays.h"

struct rtlens_arrays {
    GArray *items; // of rtlens_array
    GStringChunk *strings;
};

static const size_t element_sizes[] = {[RTLENS_UINT8] = sizeof(uint8_t),
                                       [RTLENS_INT32] = sizeof(int32_t),
                                       [RTLENS_INT64] = sizeof(int64_t),
                                       [RTLENS_FLOAT32] = sizeof(float),
                                       [RTLENS_STRING] = sizeof(char *)};

static void clear_array(void *array) {
    g_free(((rtlens_array *)array)->data);
}

rtlens_arrays *arrays_new(void) {
    rtlens_arrays *arrays = g_new(rtlens_arrays, 1);
    arrays->items = g_array_new(FALSE, FALSE, sizeof(rtlens_array));
    g_array_set_clear_func(arrays->items, clear_array);
    arrays->strings = g_string_chunk_new(1 << 14);
    return arrays;
}

void arrays_adopt(rtlens_arrays *arrays, rtlens_array array) {
    g_array_append_val(arrays->items, array);
}

static void *add_array(rtlens_arrays *arrays, rtlens_array array) {
    array.data = g_malloc0_n(array.shape[0] * array.shape[1], element_sizes[array.type]);
    arrays_adopt(arrays, array);
    return array.data;
}

void *arrays_add_vector(rtlens_arrays *arrays, const char *name, rtlens_element_type type,
                        size_t length) {
    return add_array(arrays, (rtlens_array){name, type, 1, {length, 1}, NULL});
}

void *arrays_add_matrix(rtlens_arrays *arrays, const char *name, rtlens_element_type type,
                        size_t row_count, size_t column_count) {
    return add_array(arrays, (rtlens_array){name, type, 2, {row_count, column_count}, NULL});
}

const char *arrays_copy_string(rtlens_arrays *arrays, const char *text) {
    return g_string_chunk_insert_const(arrays->strings, text ? text : "");
}

const rtlens_array *rtlens_arrays_get(const rtlens_arrays *arrays, size_t index) {
    return index < arrays->items->len ? &g_array_index(arrays->items, rtlens_array, index) : NULL;
}

void rtlens_arrays_free(rtlens_arrays *arrays) {
    if (arrays) {
        g_array_unref(arrays->items);
        g_string_chunk_free(arrays->strings);
        g_free(arrays);
    }
}
