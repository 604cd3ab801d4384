#include "runtime/tape.h"

#include "kernels/dropout.h"

#include <string.h>

typedef struct {
    BackwardFunction backward;
    Tensor *output;
    void *state;
} TapeRecord;

// An entry in the free list of gradient buffers. Layers repeat their shapes, so it is soon reused.
typedef struct {
    float *memory;
    size_t count;
} FreeBuffer;

Tape *tape_new(Device *device) {
    Tape *tape = g_new0(Tape, 1);
    tape->device = device;
    tape->arena = arena_new(device);
    tape->upload_arena = arena_new(device);
    tape->host_memory = g_ptr_array_new_with_free_func(g_free);
    tape->records = g_array_new(FALSE, FALSE, sizeof(TapeRecord));
    tape->weight_uses = g_hash_table_new(NULL, NULL);
    tape->free_buffers = g_array_new(FALSE, FALSE, sizeof(FreeBuffer));
    return tape;
}

// Rounds up to one of four sizes per power of two, so that padding adds at most 25%, or to a
// multiple of `max_padding` if that adds less.
static int pad_row_count(int row_count, int max_padding) {
    int step = MIN(MAX(16, (1 << g_bit_storage(row_count)) / 8), max_padding);
    return (row_count / step + 1) * step;
}

int tape_begin_tight_graph_capture(Tape *tape, int row_count, int max_padding) {
    if (!tape->device->is_gpu || row_count == 0) {
        return row_count;
    }
    if (!tape->is_capturing) {
        device_set_graph_capture(tape->device, true);
    }
    tape->is_capturing = true;
    return pad_row_count(row_count, max_padding);
}

int tape_begin_graph_capture(Tape *tape, int row_count, int max_row_count) {
    return row_count > max_row_count ? row_count
                                     : tape_begin_tight_graph_capture(tape, row_count, G_MAXINT);
}

int tape_round_up_bound(const Tape *tape, int count) {
    return tape->is_capturing ? MAX(1 << g_bit_storage(count), 256) : count;
}

void tape_end_graph_capture(Tape *tape) {
    if (tape->is_capturing) {
        device_set_graph_capture(tape->device, false);
    }
    tape->is_capturing = false;
}

void tape_add_loss(Tape *tape, const float *values, int count) {
    DEVICE_RUN(tape->device, column_sum, &(ColumnSumOp){tape->loss, values, count, 1});
}

void tape_free(Tape *tape) {
    arena_clear(&tape->upload_arena);
    arena_clear(&tape->arena);
    g_ptr_array_unref(tape->host_memory);
    g_array_unref(tape->records);
    g_hash_table_unref(tape->weight_uses);
    g_array_unref(tape->free_buffers);
    g_free(tape);
}

void tape_begin(Tape *tape, bool training) {
    tape_end_graph_capture(tape);
    tape->training = training;
    tape->upload_arena.position = (ArenaMark){0};
    tape->arena.position = (ArenaMark){0};
    tape->next_salt = 0;
    g_ptr_array_set_size(tape->host_memory, 0);
    g_array_set_size(tape->records, 0);
    g_hash_table_remove_all(tape->weight_uses);
    g_array_set_size(tape->free_buffers, 0);
}

static void release_buffer(Tape *tape, float *memory, const Tensor *shape) {
    FreeBuffer buffer = {memory, tensor_count_words(shape)};
    if (memory) {
        g_array_append_val(tape->free_buffers, buffer);
    }
}

void tape_backward_to(Tape *tape, guint first_record) {
    while (tape->records->len > first_record) {
        TapeRecord record = g_array_index(tape->records, TapeRecord, tape->records->len - 1);
        g_array_set_size(tape->records, tape->records->len - 1);
        if (!record.output) {
            record.backward(tape, record.state, NULL);
        } else if (record.output->gradients) {
            record.backward(tape, record.state, record.output);
            release_buffer(tape, g_steal_pointer(&record.output->gradients), record.output);
        }
    }
}

void tape_backward(Tape *tape) {
    tape_backward_to(tape, 0);
}

WeightUse tape_get_weight_use(const Tape *tape, const Tensor *parameter) {
    const WeightUse *use = g_hash_table_lookup(tape->weight_uses, parameter);
    return use ? *use : (WeightUse){0};
}

// Before the backward pass, only parameters have gradients.
void tape_declare_weight_use(Tape *tape, Tensor *input, const int32_t *rows, int row_count) {
    if (!tape->training || !input->gradients) {
        return;
    }
    WeightUse *use = g_hash_table_lookup(tape->weight_uses, input);
    if (use) {
        use->rows = NULL;
        return;
    }
    use = TAPE_ALLOC_HOST(tape, WeightUse, 1);
    *use = (WeightUse){tape->records->len, rows, row_count};
    g_hash_table_insert(tape->weight_uses, input, use);
}

// Asserts that an op accumulates into a gradient only as tape_declare_weight_use declared.
static void assert_use_declared(const Tape *tape, const Tensor *tensor) {
    WeightUse use = tape_get_weight_use(tape, tensor);
    guint current_record = tape->records->len;
    g_assert(use.rows ? current_record == use.first_record : current_record >= use.first_record);
}

Tensor *tape_make_constant(Tape *tape, const float *host, int row_count, int column_count) {
    Tensor *tensor = TAPE_ALLOC_HOST(tape, Tensor, 1);
    *tensor = (Tensor){.row_count = row_count, .column_count = column_count};
    tensor->values = tape_upload(tape, host, tensor_count_elements(tensor) * sizeof(float));
    return tensor;
}

Status tape_read(float *host, Tape *tape, const Tensor *tensor) {
    tape_end_graph_capture(tape);
    if (tensor->values && tensor_count_elements(tensor) > 0) {
        device_download(tape->device, host, tensor->values,
                        tensor_count_elements(tensor) * sizeof(float));
    }
    return device_synchronize(tape->device);
}

Tensor *tape_reuse_buffer(Tape *tape, ArenaMark mark, Tensor *input, Tensor *output) {
    if (tape->training) {
        return output;
    }
    if (input->is_bf16) { // copies pairs of values as words
        Tensor words = {.row_count = input->row_count, .column_count = input->column_count / 2};
        tape_copy(tape, (float *)input->bf16_values, (float *)output->bf16_values, &words, false);
    } else {
        tape_copy(tape, input->values, output->values, input, false);
        input->bf16_values = NULL;
    }
    tape->arena.position = mark;
    return input;
}

Dropout tape_make_dropout(Tape *tape, double rate, const uint32_t *keys, const int32_t *offsets,
                          int count) {
    if (!tape->training || rate <= 0) {
        return (Dropout){0};
    }
    int row_count = offsets ? offsets[count] : count;
    row_count = tape->is_capturing ? pad_row_count(row_count, G_MAXINT) : row_count;
    uint32_t *row_keys = TAPE_ALLOC_HOST(tape, uint32_t, row_count);
    for (int example = 0, row = 0; example < count; example++) {
        int end = offsets ? offsets[example + 1] : example + 1;
        for (uint32_t position = 0; row < end; row++, position++) {
            row_keys[row] = hash_combine(keys[example], position);
        }
    }
    return (Dropout){.rate = (float)rate,
                     .row_keys = tape_upload(tape, row_keys, row_count * sizeof *row_keys)};
}

float *tape_alloc_floats(Tape *tape, size_t count) {
    return arena_alloc(&tape->arena, count * sizeof(float));
}

// Power-of-two sizes keep the addresses stable from step to step.
static void *upload_before_graph(Tape *tape, const void *host, size_t bytes) {
    Device *device = tape->device;
    void *memory =
        arena_alloc(&tape->upload_arena, MAX((size_t)1 << g_bit_storage(bytes), 1 << 16));
    if (memory && bytes > 0) {
        device->backend->upload_before_graph(device->context.state, memory, host, bytes);
    }
    return memory;
}

void *tape_upload(Tape *tape, const void *host, size_t bytes) {
    if (tape->is_capturing) {
        return upload_before_graph(tape, host, bytes);
    }
    void *memory = arena_alloc(&tape->arena, bytes);
    if (memory && bytes > 0) {
        device_upload(tape->device, memory, host, bytes);
    }
    return memory;
}

void *tape_alloc_host(Tape *tape, size_t bytes) {
    void *memory = g_malloc0(MAX(bytes, 1));
    g_ptr_array_add(tape->host_memory, memory);
    return memory;
}

Tensor *tape_alloc_tensor(Tape *tape, int row_count, int column_count) {
    Tensor *tensor = TAPE_ALLOC_HOST(tape, Tensor, 1);
    *tensor = (Tensor){.row_count = row_count, .column_count = column_count};
    tensor->values = tape_alloc_floats(tape, tensor_count_elements(tensor));
    return tensor;
}

uint16_t *tape_alloc_bf16(Tape *tape, Tensor *tensor) {
    if (tape->device->is_gpu && tape->device->precision == PRECISION_BF16) {
        tensor->bf16_values =
            arena_alloc(&tape->arena, tensor_count_elements(tensor) * sizeof(uint16_t));
    }
    return tensor->bf16_values;
}

Dropout tape_salt_dropout(Tape *tape, Dropout dropout) {
    dropout.salt = tape->next_salt++;
    return dropout;
}

void tape_record(Tape *tape, BackwardFunction backward, Tensor *output, const void *state,
                 size_t bytes) {
    if (!tape->training) {
        return;
    }
    if (output) {
        output->needs_gradient = true;
    }
    TapeRecord record = {backward, output, memcpy(tape_alloc_host(tape, bytes), state, bytes)};
    g_array_append_val(tape->records, record);
}

float *tape_alloc_partial_gradient(Tape *tape, const Tensor *tensor) {
    for (guint i = tape->free_buffers->len; i-- > 0;) {
        FreeBuffer buffer = g_array_index(tape->free_buffers, FreeBuffer, i);
        if (buffer.count == tensor_count_words(tensor)) {
            g_array_remove_index(tape->free_buffers, i);
            return buffer.memory;
        }
    }
    return tape_alloc_floats(tape, tensor_count_words(tensor));
}

void tape_add_partial_gradient(Tape *tape, Tensor *tensor, float *partial_gradient) {
    assert_use_declared(tape, tensor);
    if (tensor->needs_gradient && !tensor->gradients) {
        tensor->gradients = partial_gradient;
        return;
    }
    if (tensor->needs_gradient) {
        tape_copy(tape, tensor->gradients, partial_gradient, tensor, true);
    }
    release_buffer(tape, partial_gradient, tensor);
}

float *tape_get_gradient(Tape *tape, Tensor *tensor, bool *accumulate) {
    assert_use_declared(tape, tensor);
    *accumulate = tensor->gradients != NULL;
    if (!tensor->needs_gradient) { // a frozen weight outlives the step, so it must not keep this
                                   // buffer
        return tape_alloc_floats(tape, tensor_count_elements(tensor));
    }
    if (!*accumulate) {
        tensor->gradients = tape_alloc_partial_gradient(tape, tensor);
    }
    return tensor->gradients;
}

float *tape_get_gradient_accumulator(Tape *tape, Tensor *tensor) {
    bool has_gradient = false;
    float *gradients = tape_get_gradient(tape, tensor, &has_gradient);
    if (gradients && !has_gradient && tensor_count_elements(tensor) > 0) {
        device_zero(tape->device, gradients, tensor_count_elements(tensor) * sizeof(float));
    }
    return gradients;
}

void tape_copy_segments(Tape *tape, const CopySegment *segments, int count) {
    CopySegmentsOp op = {tape_upload(tape, segments, count * sizeof *segments), count};
    DEVICE_RUN(tape->device, copy_segments, &op);
}

void tape_copy(Tape *tape, float *y, const float *x, const Tensor *shape, bool accumulate) {
    CopyOp op = {.y = y,
                 .x = x,
                 .row_count = shape->row_count,
                 .column_count = shape->column_count,
                 .y_stride = shape->column_count,
                 .x_stride = shape->column_count,
                 .scale = 1.0f,
                 .accumulate = accumulate};
    DEVICE_RUN(tape->device, copy, &op);
}
