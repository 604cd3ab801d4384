// Tests the safetensors reader and writer against files from the Python library, and on corrupt
// files.
#include "tests/support/support.h"

#include "base/file.h"
#include "base/random.h"
#include "runtime/safetensors.h"

#define GOLDEN SOURCE_DIR "/tests/golden/"

static const float matrix[] = {0, 1, 2, 3, 4, 5};

TEST(test_safetensors_reads_python_file) {
    g_autoptr(Safetensors) file = NULL;
    assert_ok(safetensors_open(&file, GOLDEN "dtypes.safetensors"));
    assert_string_equal(safetensors_get_metadata(file, "format"), "pt");
    assert_null(safetensors_get_metadata(file, "absent"));
    TensorShape shape;
    assert_false(safetensors_find_shape(&shape, file, "absent"));
    assert_true(safetensors_find_shape(&shape, file, "matrix"));
    assert_true(shape.rank == 2 && shape.sizes[0] == 2 && shape.sizes[1] == 3);
    float values[8];
    assert_ok(safetensors_read(values, file, "matrix", shape));
    assert_memory_equal(values, matrix, sizeof matrix);
    assert_ok(safetensors_read(values, file, "scalar", (TensorShape){0}));
    assert_true(values[0] == 7);
    assert_ok(safetensors_read(NULL, file, "empty", (TensorShape){2, {0, 4}}));

    const char *pairs[][2] = {{"f16", "f16_widened"}, {"bf16", "bf16_widened"}};
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        float widened[8];
        assert_ok(safetensors_read(values, file, pairs[i][0], (TensorShape){1, {8}}));
        assert_ok(safetensors_read(widened, file, pairs[i][1], (TensorShape){1, {8}}));
        assert_memory_equal(values, widened, sizeof widened);
    }
}

TEST(test_safetensors_reports_tensor_mismatch) {
    g_autoptr(Safetensors) file = NULL;
    assert_ok(safetensors_open(&file, GOLDEN "dtypes.safetensors"));
    float values[6];
    assert_int_equal(safetensors_read(values, file, "absent", (TensorShape){0}), STATUS_BAD_INPUT);
    assert_contains(error_get_message(), "dtypes.safetensors: no tensor 'absent'");
    assert_int_equal(safetensors_read(values, file, "matrix", (TensorShape){2, {3, 2}}),
                     STATUS_BAD_INPUT);
    assert_contains(error_get_message(), "has shape [2, 3], not [3, 2]");
    assert_int_equal(safetensors_read(values, file, "position_ids", (TensorShape){2, {1, 3}}),
                     STATUS_BAD_INPUT);
    assert_contains(error_get_message(), "is I64");
}

TEST(test_safetensors_write_matches_python) {
    const NamedTensor tensors[] = {{"bias", {1, {2}}, (float[]){0.5F, -1}},
                                   {"weight", {2, {2, 3}}, matrix}};
    const char *path = get_temp_path("written.safetensors");
    assert_ok(safetensors_write(path, tensors, 2, (const char *[]){"note", "a \"b\"\né", NULL}));
    g_autofree char *actual = NULL;
    g_autofree char *expected = NULL;
    size_t size = 0;
    size_t expected_size = 0;
    assert_ok(file_read(&actual, &size, path));
    assert_ok(file_read(&expected, &expected_size, GOLDEN "written.safetensors"));
    size_t start = 8 + strlen("{\"__metadata__\":{");
    size_t checksum_size = strlen("\"rtlens_sum\":\"0123456789abcdef\",");
    assert_int_equal(size, expected_size + checksum_size);
    actual[0] -= (char)checksum_size; // the header's length
    assert_memory_equal(actual, expected, start);
    assert_memory_equal(actual + start + checksum_size, expected + start, expected_size - start);
}

TEST(test_safetensors_write_rejects_duplicate_name) {
    const NamedTensor tensors[] = {{"bias", {0}, matrix}, {"bias", {0}, matrix}};
    assert_int_equal(safetensors_write(get_temp_path("twice"), tensors, 2, NULL), STATUS_FAILED);
    assert_false(file_exists(get_temp_path("twice")));
}

static Status open_bytes(Safetensors **out, const char *bytes, size_t size) {
    const char *path = get_temp_path("corrupt.safetensors");
    assert_true(
        g_file_set_contents_full(path, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0666, NULL));
    return safetensors_open(out, path);
}

#define TENSOR(name, shape, offsets)                                                               \
    "'" name "':{'dtype':'F32','shape':[" shape "],'data_offsets':[" offsets "]}"

TEST(test_safetensors_rejects_invalid_headers) {
    const char *cases[][2] = {
        {"[]", "not a JSON object"},
        {"{", "bad safetensors header"},
        {"{'a':1}", "tensor 'a' lacks"},
        {"{" TENSOR("a", "2", "0,8") "," TENSOR("a", "2", "0,8") "}", "duplicate"},
        {"{" TENSOR("a", "2", "-8,0") "}", "lacks"},
        {"{" TENSOR("a", "2", "8,0") "}", "lacks"},
        {"{" TENSOR("a", "-2,-1", "0,8") "}", "invalid shape"},
        {"{" TENSOR("a", "4611686018427387906", "0,8") "}", "invalid shape"},
        {"{" TENSOR("a", "3", "0,8") "}", "has 8 bytes, but its shape needs 12"},
        {"{" TENSOR("a", "3", "0,12") "}", "the file is truncated"},
        {"{" TENSOR("a", "2", "0,8") "," TENSOR("b", "1", "4,8") "}", "overlap"},
        {"{" TENSOR("a", "1", "0,4") "}", "4 trailing bytes"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        char bytes[256] = {(char)strlen(cases[i][0])};
        g_strlcpy(bytes + 8, cases[i][0], sizeof bytes - 8);
        g_strdelimit(bytes + 8, "'", '"');
        Safetensors *file = NULL;
        assert_int_equal(open_bytes(&file, bytes, 8 + strlen(cases[i][0]) + 8), STATUS_BAD_INPUT);
        assert_contains(error_get_message(), cases[i][1]);
    }
    Safetensors *file = NULL;
    const char *pointer = "version https://git-lfs.github.com/spec/v1\n";
    assert_int_equal(open_bytes(&file, pointer, strlen(pointer)), STATUS_BAD_INPUT);
    assert_contains(error_get_message(), "git lfs pull");
}

TEST(test_safetensors_detects_truncation_and_header_corruption) {
    g_autofree char *bytes = NULL;
    size_t size = 0;
    assert_ok(file_read(&bytes, &size, GOLDEN "written.safetensors"));
    for (size_t length = 0; length < size; length++) {
        Safetensors *file = NULL;
        assert_int_equal(open_bytes(&file, bytes, length), STATUS_BAD_INPUT);
    }
    Random random = {4};
    for (int round = 0; round < 1000; round++) {
        g_autofree char *changed = g_memdup2(bytes, size);
        changed[random_below(&random, size - sizeof matrix)] =
            (char)('(' + random_below(&random, 32));
        g_autoptr(Safetensors) file = NULL;
        float values[6];
        if (open_bytes(&file, changed, size) == STATUS_OK &&
            safetensors_read(values, file, "weight", (TensorShape){2, {2, 3}}) == STATUS_OK) {
            assert_memory_equal(values, matrix, sizeof matrix);
        }
    }
}

TEST(test_safetensors_checksum_detects_bit_flips) {
    const char *path = get_temp_path("own.safetensors");
    assert_ok(safetensors_write(path, &(NamedTensor){"weight", {2, {2, 3}}, matrix}, 1,
                                (const char *[]){"step", "10", NULL}));
    g_autofree char *bytes = NULL;
    size_t size = 0;
    assert_ok(file_read(&bytes, &size, path));
    size_t accepted_count = 0;
    for (size_t offset = 0; offset < size; offset++) {
        g_autoptr(Safetensors) file = NULL;
        bytes[offset] ^= 1;
        accepted_count += open_bytes(&file, bytes, size) == STATUS_OK;
        bytes[offset] ^= 1;
    }
    assert_int_equal(accepted_count,
                     strlen("rtlens_sum")); // a changed key only disables the checksum
    assert_contains(error_get_message(), "corrupt.safetensors: modified since it was written");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_safetensors_reads_python_file),
        cmocka_unit_test(test_safetensors_reports_tensor_mismatch),
        cmocka_unit_test(test_safetensors_write_matches_python),
        cmocka_unit_test(test_safetensors_checksum_detects_bit_flips),
        cmocka_unit_test(test_safetensors_write_rejects_duplicate_name),
        cmocka_unit_test(test_safetensors_rejects_invalid_headers),
        cmocka_unit_test(test_safetensors_detects_truncation_and_header_corruption),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
