#include "models/common/request_hashes.h"

enum { HALF_BITS = 24, HALF_MASK = (1 << HALF_BITS) - 1 };

static gpointer make_key(uint64_t hash) {
    return GSIZE_TO_POINTER(hash & ((1ULL << 2 * HALF_BITS) - 1));
}

RequestHashes request_hashes_new(void) {
    return (RequestHashes){g_hash_table_new(NULL, NULL), true};
}

void request_hashes_clear(RequestHashes *hashes) {
    g_clear_pointer(&hashes->set, g_hash_table_unref);
}

void request_hashes_add(RequestHashes *hashes, uint64_t hash) {
    g_hash_table_add(hashes->set, make_key(hash));
}

bool request_hashes_contain(const RequestHashes *hashes, uint64_t hash) {
    return g_hash_table_contains(hashes->set, make_key(hash));
}

static int compare_keys(gconstpointer a, gconstpointer b) {
    return (GPOINTER_TO_SIZE(a) > GPOINTER_TO_SIZE(b)) -
           (GPOINTER_TO_SIZE(a) < GPOINTER_TO_SIZE(b));
}

NamedTensor request_hashes_make_tensor(const RequestHashes *hashes) {
    g_autoptr(GPtrArray) keys = g_hash_table_get_keys_as_ptr_array(hashes->set);
    g_ptr_array_sort_values(keys, compare_keys);
    float *values = g_new(float, 2 * (size_t)keys->len);
    for (size_t i = 0; i < keys->len; i++) {
        values[2 * i] = (float)(GPOINTER_TO_SIZE(keys->pdata[i]) >> HALF_BITS);
        values[2 * i + 1] = (float)(GPOINTER_TO_SIZE(keys->pdata[i]) & HALF_MASK);
    }
    return (NamedTensor){REQUEST_HASHES_TENSOR, {2, {keys->len, 2}}, values};
}

Status request_hashes_read_tensor(RequestHashes *hashes, const Safetensors *file,
                                  const char *path) {
    TensorShape shape;
    if (!safetensors_find_shape(&shape, file, REQUEST_HASHES_TENSOR)) {
        return STATUS_OK;
    }
    if (shape.rank != 2 || shape.sizes[1] != 2) {
        return error_input("%s: the tensor " REQUEST_HASHES_TENSOR " must have two columns", path);
    }
    g_autofree float *values = g_new(float, 2 * shape.sizes[0] + 1);
    TRY(safetensors_read(values, file, REQUEST_HASHES_TENSOR, shape));
    for (const float *pair = values; pair < values + 2 * shape.sizes[0]; pair += 2) {
        if (!(pair[0] >= 0 && pair[0] <= HALF_MASK && pair[1] >= 0 && pair[1] <= HALF_MASK)) {
            return error_input("%s: the tensor " REQUEST_HASHES_TENSOR " must hold 24-bit integers",
                               path);
        }
        request_hashes_add(hashes, (uint64_t)pair[0] << HALF_BITS | (uint64_t)pair[1]);
    }
    return STATUS_OK;
}
