// Int8 linear layers. Without VNNI the same integers are stored in 16 bits, so every processor
// computes the same sums.
//
// A row of x is minimum + step q and a row of the weight is scale w, so their dot product is
// step (scale q . w) + minimum (scale sum(w)).
#include "kernels/cpu/ops/pack.h"

enum { TASK_ROWS = 96, TASK_WORK = 1 << 22 };

// A quantized weight is an array of these.
typedef struct {
    float scales[PANEL_COLUMNS];
    float sums[PANEL_COLUMNS]; // scale sum(w)
    float words[];             // [words, PANEL_COLUMNS]
} WeightPanel;

typedef struct {
    float minimum, step;
} QuantizationParams;

static PackFormat get_integer_format(void) {
#ifdef __AVX512F__
    return __builtin_cpu_supports("avx512vnni") ? FORMAT_INT8 : FORMAT_INT16;
#else
    return FORMAT_INT16;
#endif
}

static size_t count_padded_words(int input_size) {
    return round_up(count_packed_words(get_integer_format(), input_size), LANES);
}

static WeightPanel *get_weight_panel(const void *quantized, int input_size, size_t index) {
    size_t bytes =
        sizeof(WeightPanel) + count_padded_words(input_size) * PANEL_COLUMNS * sizeof(float);
    return (WeightPanel *)((const char *)quantized + index * bytes);
}

// A NaN or an infinity in `x` makes both results NaN.
static void find_range(float *minimum, float *maximum, const float *x, int count) {
    Vector low = vector_broadcast(-x[0]), high = vector_broadcast(x[0]), zeros = {0};
    for (int i = 0; i < count; i += LANES) {
        Vector values = i + LANES <= count
                            ? vector_load(x + i)
                            : vector_select(vector_make_prefix_mask(count - i),
                                            vector_load_partial(x + i, count - i), high);
        low = vector_max(low, -values);
        high = vector_max(high, values);
        zeros += 0.0f * values;
    }
    float zero = vector_reduce_sum(zeros);
    *minimum = zero - vector_reduce_max(low);
    *maximum = zero + vector_reduce_max(high);
}

// Packs round((x - minimum) / step) into `words`, zero-padded past `count`. Returns the sum of the
// integers.
INLINE float quantize_row_as(float *words, PackFormat format, const float *x, int count,
                             QuantizationParams params) {
    float inverse_step = params.step > 1e-30f ? 1.0f / params.step : 0.0f;
    Vector sums = {0};
    for (int i = 0; i < count; words += LANES) {
        BitVector bits = {0};
#pragma GCC unroll 4
        for (int slot = 0; slot < get_values_per_word(format); slot++, i += LANES) {
            Vector values = i + LANES <= count
                                ? vector_load(x + i)
                                : vector_select(vector_make_prefix_mask(count - i),
                                                vector_load_partial(x + i, count - i),
                                                vector_broadcast(params.minimum));
            values = (values - params.minimum) * inverse_step;
            bits |= encode_slot(format, values, slot);
            sums += (values + ROUNDING_MAGIC) - ROUNDING_MAGIC;
        }
        vector_store(words, (Vector)bits);
    }
    return vector_reduce_sum(sums);
}

INLINE float quantize_row(float *words, const float *x, int count, QuantizationParams params) {
    return get_integer_format() == FORMAT_INT8
               ? quantize_row_as(words, FORMAT_INT8, x, count, params)
               : quantize_row_as(words, FORMAT_INT16, x, count, params);
}

typedef struct {
    const QuantizeOp *op;
    float *rows; // [threads, PANEL_COLUMNS, words]
} QuantizeJob;

static void quantize_panel(const void *argument, Chunk chunk) {
    const QuantizeJob *job = argument;
    const QuantizeOp *op = job->op;
    WeightPanel *panel = get_weight_panel(op->quantized, op->input_size, chunk.index);
    size_t word_count = count_padded_words(op->input_size), count = chunk.end - chunk.first;
    float *rows = job->rows + chunk.thread_index * PANEL_COLUMNS * word_count;
    memset(panel, 0, sizeof *panel);
    for (size_t i = 0; i < count; i++) {
        const float *row = op->weight + (chunk.first + i) * op->input_size;
        float minimum, maximum;
        find_range(&minimum, &maximum, row, op->input_size);
        float scale = panel->scales[i] = (maximum > -minimum ? maximum : -minimum) / 127;
        panel->sums[i] = scale * quantize_row(rows + i * word_count, row, op->input_size,
                                              (QuantizationParams){0, scale});
    }
    GemmOperand operand = {rows, word_count, (int)count, (int)word_count, true};
    CPU(pack)((PackedOperand){panel->words, word_count, PANEL_COLUMNS, true}, FORMAT_FP32, operand);
}

void CPU(quantize)(const KernelContext *context, const QuantizeOp *op) {
    QuantizeJob job = {op,
                       get_workspace_floats(context, parallel_get_thread_count() * PANEL_COLUMNS *
                                                         count_padded_words(op->input_size))};
    if (job.rows) {
        parallel_for(op->output_size, PANEL_COLUMNS, quantize_panel, &job);
    }
}

typedef struct {
    const QuantizedLinearOp *op;
    size_t word_count, panel_count;
    float *rows;                // [rows, word_count], zero-padded to a multiple of BLOCK_ROWS rows
    QuantizationParams *params; // one per row, padded likewise
} LinearJob;

static void quantize_rows(const void *argument, Chunk chunk) {
    const LinearJob *job = argument;
    int input_size = job->op->input_size;
    for (size_t row = chunk.first; row < chunk.end; row++) {
        const float *x = job->op->x + row * input_size;
        float minimum, maximum;
        find_range(&minimum, &maximum, x, input_size);
        job->params[row] = (QuantizationParams){minimum, (maximum - minimum) / 255};
        quantize_row(job->rows + row * job->word_count, x, input_size, job->params[row]);
    }
}

INLINE void multiply_block(const LinearJob *job, PackFormat format, const WeightPanel *panel,
                           const Vector *bias, size_t row, size_t column) {
    const QuantizedLinearOp *op = job->op;
    size_t row_count = size_min(BLOCK_ROWS, op->row_count - row);
    float *y = op->y + row * op->output_size + column;
    for (size_t i = 0; i < row_count; i++) {
        for (int v = 0; v < BLOCK_VECTORS; v++) {
            __builtin_prefetch(y + i * op->output_size + v * LANES, 1);
        }
    }
    AccumulatorBlock block, results;
    run_microkernel(block, format, job->rows + row * job->word_count, job->word_count, panel->words,
                    (int)job->word_count, BLOCK_VECTORS);
#pragma GCC unroll 24
    for (int index = 0; index < BLOCK_ROWS * BLOCK_VECTORS; index++) {
        int i = index / BLOCK_VECTORS, v = index % BLOCK_VECTORS;
        QuantizationParams params = job->params[row + i];
        Vector sums = __builtin_convertvector((Mask)block[i][v], Vector);
        results[i][v] = sums * params.step * vector_load(panel->scales + v * LANES) +
                        (params.minimum * vector_load(panel->sums + v * LANES) + bias[v]);
    }
    if (op->activation != ACTIVATION_IDENTITY) {
        CPU(activate_serial)((float *)results, BLOCK_ROWS * PANEL_COLUMNS, op->activation);
    }
    for (size_t i = 0; i < row_count; i++) {
        for (int v = 0; v < BLOCK_VECTORS; v++) {
            vector_store_partial(y + i * op->output_size + v * LANES, results[i][v],
                                 op->output_size - (int)column - v * LANES);
        }
    }
}

// A tile is one panel by TASK_ROWS rows.
static void multiply_tiles(const void *argument, Chunk chunk) {
    const LinearJob *job = argument;
    const QuantizedLinearOp *op = job->op;
    for (size_t tile = chunk.first; tile < chunk.end; tile++) {
        size_t first = tile / job->panel_count * TASK_ROWS,
               column = tile % job->panel_count * PANEL_COLUMNS;
        const WeightPanel *panel =
            get_weight_panel(op->quantized, op->input_size, column / PANEL_COLUMNS);
        Vector bias[BLOCK_VECTORS] = {0};
        for (int v = 0; op->bias && v < BLOCK_VECTORS; v++) {
            int index = (int)column + v * LANES;
            bias[v] = vector_load_partial(op->bias + index, op->output_size - index);
        }
        for (size_t row = first; row < size_min(first + TASK_ROWS, op->row_count);
             row += BLOCK_ROWS) {
            if (get_integer_format() == FORMAT_INT8) {
                multiply_block(job, FORMAT_INT8, panel, bias, row, column);
            } else {
                multiply_block(job, FORMAT_INT16, panel, bias, row, column);
            }
        }
    }
}

void CPU(quantized_linear)(const KernelContext *context, const QuantizedLinearOp *op) {
    LinearJob job = {op, count_padded_words(op->input_size),
                     divide_up(op->output_size, PANEL_COLUMNS), NULL, NULL};
    size_t row_count = round_up(op->row_count, BLOCK_ROWS),
           padding_row_count = row_count - op->row_count;
    job.rows = get_workspace_floats(context, row_count * (job.word_count + 2));
    if (!job.rows) {
        return;
    }
    job.params = (QuantizationParams *)(job.rows + row_count * job.word_count);
    memset(job.rows + op->row_count * job.word_count, 0,
           padding_row_count * job.word_count * sizeof(float));
    memset(job.params + op->row_count, 0, padding_row_count * sizeof(QuantizationParams));
    parallel_for(op->row_count, parallel_get_grain_size(op->input_size), quantize_rows, &job);
    size_t grain = divide_up(TASK_WORK, size_max(size_min(row_count, TASK_ROWS), 1) *
                                            PANEL_COLUMNS * op->input_size);
    parallel_for(divide_up(op->row_count, TASK_ROWS) * job.panel_count, grain, multiply_tiles,
                 &job);
}
