// Fuzzes the safetensors reader. Every tensor of a file that opens must be within the file's
// bounds.
#include "tests/fuzz/fuzz.h"

#include "runtime/safetensors.h"

static void add_seeds(GPtrArray *seeds) {
    fuzz_add_seed_files(seeds, SOURCE_DIR "/tests/golden/{dtypes,written}.safetensors");
}

static void read_tensor(const Safetensors *file, const char *name, size_t file_size) {
    TensorShape shape;
    if (safetensors_find_shape(&shape, file, name)) {
        g_autofree float *values = g_new(float, file_size / 2); // every dtype has at least 2 bytes
        g_autoptr(GBytes) view = safetensors_get_view(file, name, shape);
        if (safetensors_read(values, file, name, shape) == STATUS_OK && view) {
            assert_memory_equal(values, g_bytes_get_data(view, NULL), g_bytes_get_size(view));
        }
    }
}

static Status run_input(FuzzInput input) {
    g_autoptr(GBytes) bytes = g_bytes_new(input.bytes, input.size);
    g_autoptr(Safetensors) file = NULL;
    TRY(safetensors_open_bytes(&file, bytes, "input"));
    const char *names[] = {"matrix", "scalar", "empty", "f16", "bf16", "weight", "position_ids"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        read_tensor(file, names[i], input.size);
    }
    return STATUS_OK;
}

const FuzzTarget fuzz_target = {
    add_seeds, run_input,
    (const char *const[]){"F32", "F16", "BF16", "BOOL", "F4", "[]", ",0", "rtlens_sum", NULL},
    5000};
