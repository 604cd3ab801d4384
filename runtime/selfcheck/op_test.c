// Guarded device buffers, their float64 references, and the comparison between them.
#include "runtime/selfcheck/op_test.h"

#include <math.h>
#include <xxhash.h>

enum { GUARD_BYTES = 256, POISON = 0xff }; // poison reads as NaN, or as index -1

// Outputs that should be 0 contain the rounding error of terms near 1, so this bounds the error's
// denominator.
constexpr double MIN_ERROR_SCALE = 0.1;

static size_t get_allocation_size(const OpTestBuffer *buffer) {
    return buffer->bytes + 2 * GUARD_BYTES + sizeof(float);
}

static size_t get_data_offset(const OpTest *test, const OpTestBuffer *buffer) {
    return GUARD_BYTES +
           (test->spec.misaligned && buffer->role != ROLE_WORKSPACE ? sizeof(float) : 0);
}

// Returns the initial contents of the allocation, guards included.
static uint8_t *make_initial_image(const OpTest *test, const OpTestBuffer *buffer) {
    uint8_t *image =
        memset(g_malloc(get_allocation_size(buffer)), POISON, get_allocation_size(buffer));
    if (buffer->initial) {
        memcpy(image + get_data_offset(test, buffer), buffer->initial, buffer->bytes);
    }
    return image;
}

// Takes ownership of `initial`; NULL poisons the buffer.
static OpTestBuffer *add_buffer(OpTest *test, const char *name, BufferRole role, void *initial,
                                size_t bytes) {
    OpTestBuffer *buffer = g_new(OpTestBuffer, 1);
    *buffer = (OpTestBuffer){.name = name, .role = role, .bytes = bytes, .initial = initial};
    g_ptr_array_add(test->buffers, buffer);
    buffer->allocation = device_allocate(test->device, get_allocation_size(buffer));
    if (buffer->allocation) {
        buffer->memory = (uint8_t *)buffer->allocation + get_data_offset(test, buffer);
    }
    g_autofree uint8_t *image = make_initial_image(test, buffer);
    device_upload(test->device, buffer->allocation, image, get_allocation_size(buffer));
    if (role != ROLE_CONSTANT && role != ROLE_WORKSPACE) {
        buffer->reference = g_new(double, bytes / sizeof(float) + 1);
    }
    return buffer;
}

static OpTestBuffer *find_buffer(const OpTest *test, const void *memory) {
    for (guint i = 0; i < test->buffers->len; i++) {
        OpTestBuffer *buffer = test->buffers->pdata[i];
        if (buffer->memory == memory) {
            return buffer;
        }
    }
    g_assert_not_reached();
}

static void reset_reference(OpTestBuffer *buffer) {
    for (size_t i = 0; i < buffer->bytes / sizeof(float); i++) {
        buffer->reference[i] = buffer->initial ? ((const float *)buffer->initial)[i] : 0;
    }
}

static void *get_workspace(void *owner, size_t bytes) {
    return add_buffer(owner, "scratch", ROLE_WORKSPACE, NULL, bytes)->memory;
}

Status op_test_new(OpTest **out, Device *device, const OpTestCase *spec) {
    g_autoptr(OpTest) test = g_new0(OpTest, 1);
    test->spec = *spec;
    test->device = device;
    test->quantum = OP_TEST_QUANTUM;
    test->context = (KernelContext){device->context.state, get_workspace, test};
    test->random = (Random){g_str_hash(spec->name)};
    test->buffers = g_ptr_array_new_with_free_func(g_free);
    spec->vtable->prepare(test);
    TRY(device_synchronize(device));
    *out = g_steal_pointer(&test);
    return STATUS_OK;
}

void op_test_free(OpTest *test) {
    for (guint i = 0; i < test->buffers->len; i++) {
        OpTestBuffer *buffer = test->buffers->pdata[i];
        device_release(test->device, buffer->allocation);
        g_free(buffer->initial);
        g_free(buffer->reference);
    }
    g_ptr_array_unref(test->buffers);
    g_free(test);
}

const void *op_test_add_constant(OpTest *test, const char *name, const void *host, size_t bytes) {
    return add_buffer(test, name, ROLE_CONSTANT, g_memdup2(host, bytes), bytes)->memory;
}

float *op_test_add_random(OpTest *test, const char *name, BufferRole role, size_t count, float low,
                          float high) {
    float *values = g_new(float, count);
    for (size_t i = 0; i < count; i++) {
        float interval = floorf(random_uniform(&test->random, low, high) / (2 * test->quantum));
        values[i] = low == high ? low : (2 * interval + 1) * test->quantum;
    }
    OpTestBuffer *buffer = add_buffer(test, name, role, values, count * sizeof(float));
    reset_reference(buffer);
    return buffer->memory;
}

float *op_test_add_input(OpTest *test, const char *name, size_t count) {
    return op_test_add_random(test, name, ROLE_INPUT, count, -2, 2);
}

float *op_test_add_output(OpTest *test, const char *name, size_t count, bool accumulate) {
    return accumulate ? op_test_add_random(test, name, ROLE_INPUT_OUTPUT, count, -2, 2)
                      : add_buffer(test, name, ROLE_OUTPUT, NULL, count * sizeof(float))->memory;
}

float *op_test_add_gradient(OpTest *test, const char *name, const float *value_memory,
                            bool accumulate) {
    OpTestBuffer *value = find_buffer(test, value_memory);
    size_t count = value->bytes / sizeof(float);
    float *memory = value->role == ROLE_INPUT ? op_test_add_output(test, name, count, accumulate)
                                              : op_test_add_input(test, name, count);
    value->gradient = find_buffer(test, memory);
    return memory;
}

void op_test_init_dropout(OpTest *test, Dropout *dropout, int row_count) {
    if (dropout->rate > 0) {
        g_autofree uint32_t *keys = g_new(uint32_t, row_count + 1);
        for (int row = 0; row < row_count; row++) {
            keys[row] = (uint32_t)random_next(&test->random);
        }
        dropout->salt = random_below(&test->random, 100);
        dropout->row_keys = op_test_add_constant(test, "row_keys", keys, row_count * sizeof *keys);
    }
}

uint16_t *op_test_alloc_bf16(OpTest *test, int row_count, int column_count) {
    bool uses_bf16 = test->device->is_gpu && test->spec.precision == PRECISION_BF16;
    return uses_bf16 ? get_workspace(test, sizeof(uint16_t) * row_count * column_count) : NULL;
}

void op_test_widen_bf16(OpTest *test, float *y, uint16_t *y_bf16, int row_count, int column_count) {
    if (!y_bf16) {
        return;
    }
    size_t count = (size_t)column_count * column_count;
    g_autofree float *identity = g_new0(float, count);
    for (size_t i = 0; i < count; i += column_count + 1) {
        identity[i] = 1;
    }
    MatmulOp op = {.m = row_count, .n = column_count, .k = column_count, .a_bf16.is_ready = true};
    op.c = y;
    op.a_bf16.values = y_bf16;
    op.b = op_test_add_constant(test, "identity", identity, count * sizeof *identity);
    OP_TEST_RUN(test, matmul, &op);
}

double *op_test_get_reference(const OpTest *test, const float *memory) {
    return memory ? find_buffer(test, memory)->reference : NULL;
}

const void *op_test_get_initial(const OpTest *test, const void *memory) {
    return memory ? find_buffer(test, memory)->initial : NULL;
}

Dropout op_test_get_host_dropout(const OpTest *test, Dropout dropout) {
    dropout.row_keys = op_test_get_initial(test, dropout.row_keys);
    return dropout;
}

static bool is_result(const OpTestBuffer *buffer) {
    return buffer->role == ROLE_OUTPUT || buffer->role == ROLE_INPUT_OUTPUT;
}

void op_test_run_reference(OpTest *test) {
    for (guint i = 0; i < test->buffers->len; i++) {
        if (is_result(test->buffers->pdata[i])) {
            reset_reference(test->buffers->pdata[i]);
        }
    }
    test->spec.vtable->run_reference(test);
}

static double compute_relative_error(const float *actual, const double *expected, size_t count) {
    double difference = 0;
    double scale = MIN_ERROR_SCALE;
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(actual[i] - expected[i])) {
            return INFINITY;
        }
        difference = fmax(difference, fabs(actual[i] - expected[i]));
        scale = fmax(scale, fabs(expected[i]));
    }
    return difference / scale;
}

static double compute_buffer_error(uint64_t *digest, OpTest *test, const OpTestBuffer *buffer) {
    g_autofree uint8_t *actual = g_malloc(get_allocation_size(buffer));
    device_download(test->device, actual, buffer->allocation, get_allocation_size(buffer));
    g_autofree uint8_t *expected = make_initial_image(test, buffer);
    size_t data_offset = get_data_offset(test, buffer);
    if (is_result(buffer) || buffer->role == ROLE_WORKSPACE) {
        memcpy(expected + data_offset, actual + data_offset, buffer->bytes);
    }
    if (memcmp(actual, expected, get_allocation_size(buffer)) != 0) {
        return INFINITY;
    }
    if (!is_result(buffer)) {
        return 0;
    }
    *digest = XXH3_64bits_withSeed(actual + data_offset, buffer->bytes, *digest);
    return compute_relative_error((const float *)(actual + data_offset), buffer->reference,
                                  buffer->bytes / sizeof(float));
}

Status op_test_compare_results(SelfcheckResult *result, OpTest *test) {
    *result = (SelfcheckResult){.name = test->spec.name, .buffer_name = ""};
    result->tolerance = test->spec.precision == PRECISION_BF16 ? 2e-2 : 1e-4;
    for (guint i = 0; i < test->buffers->len; i++) {
        const OpTestBuffer *buffer = test->buffers->pdata[i];
        double error = compute_buffer_error(&result->digest, test, buffer);
        if (error > result->error) {
            result->error = error;
            result->buffer_name = buffer->name;
        }
    }
    result->passed = result->error <= result->tolerance;
    return device_synchronize(test->device);
}

double reference_softmax(double *scores, int count) {
    double max_score = -INFINITY;
    double sum = 0;
    for (int i = 0; i < count; i++) {
        max_score = fmax(max_score, scores[i]);
    }
    for (int i = 0; i < count; i++) {
        scores[i] = exp(scores[i] - max_score);
        sum += scores[i];
    }
    for (int i = 0; i < count; i++) {
        scores[i] /= sum;
    }
    return max_score + log(sum);
}

void reference_softmax_backward(double *gradient, const double *probabilities, int count) {
    double mean = reference_dot(gradient, probabilities, count);
    for (int i = 0; i < count; i++) {
        gradient[i] = probabilities[i] * (gradient[i] - mean);
    }
}
