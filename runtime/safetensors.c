// The format: a little-endian 64-bit header length, the JSON header, then the contiguous tensor
// data.
#include "runtime/safetensors.h"

#include "base/file.h"
#include "base/json.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

static_assert(G_BYTE_ORDER == G_LITTLE_ENDIAN);

enum { LENGTH_SIZE = 8, MAX_HEADER_SIZE = 100 * 1000 * 1000 };
static const char metadata_key[] = "__metadata__";

// In files that rtlens writes, the header starts with a checksum of everything after it.
#define CHECKSUM_KEY "rtlens_sum"
#define CHECKSUM_FORMAT "%016" PRIx64
enum {
    CHECKSUM_START = sizeof("{\"__metadata__\":{\"" CHECKSUM_KEY "\":\"") - 1,
    CHECKSUM_END = CHECKSUM_START + 16
};

struct Safetensors {
    char *path;
    GBytes *bytes;
    json_t *header;
    const char *data;
    int64_t data_size;
};

typedef struct {
    const char *dtype;
    json_t *shape;
    json_int_t begin, end; // byte offsets within the data section
} TensorEntry;

static bool unpack_entry(TensorEntry *entry, json_t *value) {
    return value &&
           json_unpack(value, "{s:s, s:o, s:[II!]}", "dtype", &entry->dtype, "shape", &entry->shape,
                       "data_offsets", &entry->begin, &entry->end) == 0 &&
           json_is_array(entry->shape);
}

// Every dtype except BOOL has its bit width in its name: F32, I64, BF16, F8_E4M3.
static int64_t get_dtype_bits(const char *dtype) {
    return g_str_equal(dtype, "BOOL")
               ? 8
               : g_ascii_strtoll(dtype + strcspn(dtype, "123456789"), NULL, 10);
}

static Status check_entry(TensorEntry *entry, json_t *value, int64_t data_size) {
    if (!unpack_entry(entry, value) || entry->begin < 0 || entry->end < entry->begin) {
        return error_input("lacks a valid dtype, shape or data_offsets");
    }
    int64_t bits = get_dtype_bits(entry->dtype);
    if (bits == 0) {
        return error_input("has the unknown dtype %s", entry->dtype);
    }
    for (size_t axis = 0; axis < json_array_size(entry->shape); axis++) {
        const json_t *size = json_array_get(entry->shape, axis);
        if (!json_is_integer(size) || json_integer_value(size) < 0 ||
            __builtin_mul_overflow(bits, json_integer_value(size), &bits)) {
            return error_input("has an invalid shape: axis %zu is not a non-negative integer, or "
                               "the size overflows",
                               axis);
        }
    }
    if (bits % 8 != 0 || bits / 8 != entry->end - entry->begin) {
        return error_input("has %lld bytes, but its shape needs %" PRId64,
                           entry->end - entry->begin, bits / 8);
    }
    return entry->end <= data_size
               ? STATUS_OK
               : error_input("ends at offset %lld, but the data section has %" PRId64
                             " bytes: the file is truncated",
                             entry->end, data_size);
}

static int compare_entries(const void *left, const void *right) {
    const TensorEntry *a = left;
    const TensorEntry *b = right;
    return a->begin != b->begin ? (a->begin > b->begin) - (a->begin < b->begin)
                                : (a->end > b->end) - (a->end < b->end);
}

static Status check_tensors(const Safetensors *file) {
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(TensorEntry));
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(file->header, name, value) {
        TensorEntry entry;
        if (g_str_equal(name, metadata_key)) {
            continue;
        }
        if (check_entry(&entry, value, file->data_size) != STATUS_OK) {
            return error_input("%s: tensor '%s' %s", file->path, name, error_get_message());
        }
        g_array_append_val(entries, entry);
    }
    g_array_sort(entries, compare_entries);
    int64_t covered = 0;
    for (guint i = 0; i < entries->len; i++) {
        const TensorEntry *entry = &g_array_index(entries, TensorEntry, i);
        if (entry->begin != covered) {
            return error_input(
                "%s: tensors overlap or leave a gap: one starts at offset %lld, expected %" PRId64,
                file->path, entry->begin, covered);
        }
        covered = entry->end;
    }
    return covered == file->data_size
               ? STATUS_OK
               : error_input("%s: %" PRId64 " trailing bytes follow the last tensor", file->path,
                             file->data_size - covered);
}

static Status read_header(Safetensors *file) {
    size_t size = 0;
    const char *bytes = g_bytes_get_data(file->bytes, &size);
    static const char lfs_prefix[] = "version https://git-lfs";
    if (size > strlen(lfs_prefix) && memcmp(bytes, lfs_prefix, strlen(lfs_prefix)) == 0) {
        return error_input("%s: a Git LFS pointer, not the weights; run 'git lfs pull'",
                           file->path);
    }
    uint64_t length = UINT64_MAX;
    if (size >= LENGTH_SIZE) {
        memcpy(&length, bytes, LENGTH_SIZE);
    }
    if (length > MAX_HEADER_SIZE || length > size - LENGTH_SIZE) {
        return error_input("%s: not a safetensors file, or truncated", file->path);
    }
    json_error_t error;
    file->header = json_loadb(bytes + LENGTH_SIZE, length, JSON_REJECT_DUPLICATES, &error);
    if (!json_is_object(file->header)) {
        return error_input("%s: bad safetensors header: %s", file->path,
                           file->header ? "not a JSON object" : error.text);
    }
    file->data = bytes + LENGTH_SIZE + length;
    file->data_size = (int64_t)(size - LENGTH_SIZE - length);
    return STATUS_OK;
}

static Status verify_checksum(const Safetensors *file) {
    const char *expected = safetensors_get_metadata(file, CHECKSUM_KEY);
    if (!expected) {
        return STATUS_OK;
    }
    size_t size = 0;
    const char *bytes = g_bytes_get_data(file->bytes, &size);
    size_t skipped = MIN(size, LENGTH_SIZE + CHECKSUM_END);
    g_autofree char *actual =
        g_strdup_printf(CHECKSUM_FORMAT, XXH3_64bits(bytes + skipped, size - skipped));
    return g_str_equal(actual, expected)
               ? STATUS_OK
               : error_input("%s: modified since it was written: its checksum is %s, expected %s",
                             file->path, actual, expected);
}

Status safetensors_open(Safetensors **out, const char *path) {
    g_autoptr(GMappedFile) mapping = NULL;
    TRY(file_map(&mapping, path));
    g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(mapping);
    return safetensors_open_bytes(out, bytes, path);
}

Status safetensors_open_bytes(Safetensors **out, GBytes *bytes, const char *path) {
    g_autoptr(Safetensors) file = g_new0(Safetensors, 1);
    file->path = g_strdup(path);
    file->bytes = g_bytes_ref(bytes);
    TRY(read_header(file));
    TRY(check_tensors(file));
    TRY(verify_checksum(file));
    *out = g_steal_pointer(&file);
    return STATUS_OK;
}

void safetensors_close(Safetensors *file) {
    if (file) {
        g_bytes_unref(file->bytes);
        json_decref(file->header);
        g_free(file->path);
        g_free(file);
    }
}

static bool find_entry(TensorEntry *entry, const Safetensors *file, const char *name) {
    return !g_str_equal(name, metadata_key) &&
           unpack_entry(entry, json_object_get(file->header, name));
}

bool safetensors_find_shape(TensorShape *shape, const Safetensors *file, const char *name) {
    TensorEntry entry;
    if (!find_entry(&entry, file, name) || json_array_size(entry.shape) > SAFETENSORS_MAX_RANK) {
        return false;
    }
    *shape = (TensorShape){.rank = (int)json_array_size(entry.shape)};
    for (int axis = 0; axis < shape->rank; axis++) {
        shape->sizes[axis] = json_integer_value(json_array_get(entry.shape, axis));
    }
    return true;
}

static json_t *shape_to_json(TensorShape shape) {
    json_t *sizes = json_array();
    for (int axis = 0; axis < shape.rank; axis++) {
        json_array_append_new(sizes, json_integer(shape.sizes[axis]));
    }
    return sizes;
}

static size_t count_elements(TensorShape shape) {
    size_t count = 1;
    for (int axis = 0; axis < shape.rank; axis++) {
        count *= shape.sizes[axis];
    }
    return count;
}

static float float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static float bf16_to_float(uint16_t bits) {
    return float_from_bits((uint32_t)bits << 16);
}

// Multiplying by 2^112 changes the exponent bias from 15 to 127; subnormals are multiples of 2^-24.
static float fp16_to_float(uint16_t bits) {
    uint32_t magnitude = bits & 0x7fffU;
    float value = magnitude < 0x400    ? (float)magnitude * 0x1p-24F
                  : magnitude < 0x7c00 ? float_from_bits(magnitude << 13) * 0x1p112F
                                       : float_from_bits(magnitude << 13 | 0x7f800000U);
    return bits & 0x8000U ? -value : value;
}

Status safetensors_read(float *values, const Safetensors *file, const char *name,
                        TensorShape shape) {
    TensorEntry entry;
    if (!find_entry(&entry, file, name)) {
        return error_input("%s: no tensor '%s'", file->path, name);
    }
    g_autoptr(json_t) expected = shape_to_json(shape);
    if (!json_equal(entry.shape, expected)) {
        g_autofree char *actual = json_dumps(entry.shape, 0);
        g_autofree char *expected_text = json_dumps(expected, 0);
        return error_input("%s: tensor '%s' has shape %s, not %s", file->path, name, actual,
                           expected_text);
    }
    const char *bytes = file->data + entry.begin;
    size_t count = count_elements(shape);
    bool is_fp16 = g_str_equal(entry.dtype, "F16");
    if (is_fp16 || g_str_equal(entry.dtype, "BF16")) {
        for (size_t i = 0; i < count; i++) {
            uint16_t bits;
            memcpy(&bits, bytes + i * sizeof bits, sizeof bits); // the data may be unaligned
            values[i] = is_fp16 ? fp16_to_float(bits) : bf16_to_float(bits);
        }
    } else if (!g_str_equal(entry.dtype, "F32")) {
        return error_input("%s: tensor '%s' is %s, not F32, F16 or BF16", file->path, name,
                           entry.dtype);
    } else if (count > 0) {
        memcpy(values, bytes, count * sizeof *values);
    }
    return STATUS_OK;
}

GBytes *safetensors_get_view(const Safetensors *file, const char *name, TensorShape shape) {
    TensorEntry entry;
    g_autoptr(json_t) expected = shape_to_json(shape);
    if (!find_entry(&entry, file, name) || !json_equal(entry.shape, expected) ||
        !g_str_equal(entry.dtype, "F32") ||
        (uintptr_t)(file->data + entry.begin) % sizeof(float) != 0) {
        return NULL;
    }
    size_t header = g_bytes_get_size(file->bytes) - file->data_size;
    return g_bytes_new_from_bytes(file->bytes, header + entry.begin, entry.end - entry.begin);
}

const char *safetensors_get_metadata(const Safetensors *file, const char *key) {
    return json_string_value(json_object_get(json_object_get(file->header, metadata_key), key));
}

static Status build_header(json_t *header, const NamedTensor *tensors, size_t count,
                           const char *const *metadata) {
    json_t *metadata_object = json_pack("{s:s}", CHECKSUM_KEY, "0000000000000000");
    json_object_set_new(header, metadata_key, metadata_object);
    for (const char *const *pair = metadata; pair && *pair; pair += 2) {
        json_object_set_new(metadata_object, pair[0], json_make_string(pair[1]));
    }
    json_int_t begin = 0;
    for (const NamedTensor *tensor = tensors; tensor < tensors + count; tensor++) {
        json_int_t end = begin + (json_int_t)(count_elements(tensor->shape) * sizeof(float));
        if (json_object_get(header, tensor->name) ||
            json_object_set_new(header, tensor->name,
                                json_pack("{s:s, s:o, s:[II]}", "dtype", "F32", "shape",
                                          shape_to_json(tensor->shape), "data_offsets", begin,
                                          end)) != 0) {
            return error_failed("the tensor name '%s' is duplicated or invalid", tensor->name);
        }
        begin = end;
    }
    return STATUS_OK;
}

static void write_checksum(char *header, const NamedTensor *tensors, size_t count) {
    XXH3_state_t *state = XXH3_createState();
    XXH3_64bits_reset(state);
    XXH3_64bits_update(state, header + CHECKSUM_END, strlen(header + CHECKSUM_END));
    for (size_t i = 0; i < count; i++) {
        XXH3_64bits_update(state, tensors[i].values,
                           count_elements(tensors[i].shape) * sizeof(float));
    }
    g_autofree char *checksum = g_strdup_printf(CHECKSUM_FORMAT, XXH3_64bits_digest(state));
    memcpy(header + CHECKSUM_START, checksum, CHECKSUM_END - CHECKSUM_START);
    XXH3_freeState(state);
}

Status safetensors_write(const char *path, const NamedTensor *tensors, size_t count,
                         const char *const *metadata) {
    g_autoptr(json_t) header = json_object();
    TRY(build_header(header, tensors, count, metadata));
    g_autofree char *text = json_dumps(header, JSON_COMPACT);
    uint64_t length = (strlen(text) + 7) / 8 * 8; // padded with spaces, to align the data
    g_autofree char *padded = g_strdup_printf("%-*s", (int)length, text);
    write_checksum(padded, tensors, count);

    g_autoptr(FileWriter) writer = NULL;
    TRY(file_writer_open(&writer, path));
    fwrite(&length, LENGTH_SIZE, 1, writer->stream);
    fputs(padded, writer->stream);
    for (size_t i = 0; i < count; i++) {
        size_t value_count = count_elements(tensors[i].shape);
        if (value_count > 0) {
            fwrite(tensors[i].values, sizeof(float), value_count, writer->stream);
        }
    }
    return file_writer_commit(writer);
}
