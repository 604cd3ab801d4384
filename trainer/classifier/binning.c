#include "trainer/classifier/binning.h"

#include "base/parallel.h"
#include "datasets/tabular/radix_sort.h"

#include <math.h>

enum { CHUNK_COLUMN_COUNT = 8 }; // adjacent columns share cache lines in the row-major input

typedef struct {
    BinnedColumn *columns;
    const Samples *samples;
} BinningContext;

// `buffer` is sort workspace for 2 * row_count keys.
static void bin_column(BinnedColumn *column, const float *values, int row_count, uint64_t *buffer) {
    for (int row = 0; row < row_count; row++) {
        buffer[row] = (uint64_t)radix_encode_float(values[row]) << 32 | (uint32_t)row;
    }
    const uint64_t *keys = radix_sort(buffer, buffer + row_count, row_count, 32, 32);
    int64_t distinct_count = 1;
    for (int i = 1; i < row_count; i++) {
        distinct_count += keys[i] >> 32 != keys[i - 1] >> 32;
    }
    int64_t bin_count = MIN(distinct_count, MAX_BINS);
    *column = (BinnedColumn){g_new(uint16_t, row_count), g_new(float, bin_count),
                             g_new(float, bin_count)};
    for (int64_t i = 0, seen_count = 0, bin = -1; i < row_count; i++) {
        uint32_t row = (uint32_t)keys[i];
        if ((i == 0 || keys[i] >> 32 != keys[i - 1] >> 32) &&
            seen_count++ * bin_count >= (bin + 1) * distinct_count) {
            column->bin_min[++bin] = values[row];
        }
        column->bin_max[bin] = values[row];
        column->bins[row] = (uint16_t)bin;
    }
}

static void bin_column_chunk(const void *argument, Chunk chunk) {
    const BinningContext *context = argument;
    size_t row_count = context->samples->row_count;
    g_autofree float *values = g_new(float, CHUNK_COLUMN_COUNT *row_count);
    g_autofree uint64_t *buffer = g_new(uint64_t, 2 * row_count);
    for (size_t row = 0; row < row_count; row++) {
        for (size_t column = chunk.first; column < chunk.end; column++) {
            float value = samples_get_row(context->samples, (int)row)[column];
            values[(column - chunk.first) * row_count + row] = isnan(value) ? -INFINITY : value;
        }
    }
    for (size_t column = chunk.first; column < chunk.end; column++) {
        bin_column(&context->columns[column], values + (column - chunk.first) * row_count,
                   (int)row_count, buffer);
    }
}

BinnedColumn *binned_columns_new(const Samples *samples) {
    BinnedColumn *columns = g_new0(BinnedColumn, samples->column_count + 1);
    parallel_for(samples->column_count, CHUNK_COLUMN_COUNT, bin_column_chunk,
                 &(BinningContext){columns, samples});
    return columns;
}

void binned_columns_free(BinnedColumn *columns) {
    for (BinnedColumn *column = columns; column->bins; column++) {
        g_free(column->bins);
        g_free(column->bin_min);
        g_free(column->bin_max);
    }
    g_free(columns);
}

uint16_t *binned_columns_to_row_major(const BinnedColumn *columns, const Samples *samples) {
    uint16_t *bins = g_new(uint16_t, (size_t)samples->row_count * samples->column_count);
    for (size_t row = 0, i = 0; row < (size_t)samples->row_count; row++) {
        for (int column = 0; column < samples->column_count; column++) {
            bins[i++] = columns[column].bins[row];
        }
    }
    return bins;
}

float binned_column_get_threshold(const BinnedColumn *column, int below, int above) {
    float middle = column->bin_max[below] / 2 + column->bin_min[above] / 2;
    return middle < column->bin_min[above] && middle > column->bin_max[below]
               ? middle
               : column->bin_max[below];
}
